#include "learned/many.hpp"

#include <unordered_map>

#include "base/parallel.hpp"
#include "learned/newton.hpp"
#include "train/probability.hpp"

namespace smm {
namespace {

constexpr Index kMostExact = 12000;
constexpr Index kPilot = 3000;
constexpr Index kMostClasses = 64;
constexpr Index kProbes = 256;
constexpr double kLeastEmphasis = 0.05;

std::shared_ptr<Model::State> learn_exactly(const Measures& x, Problem problem,
                                            const TrainOptions& options,
                                            const std::vector<double>& emphasis,
                                            bool with_intervals = false) {
  const Indices rows = problem.renumber();
  return for_measures(rows, [&] {
    const Study study(x.subset(rows), problem.sample.weights, options.machine.seed, emphasis);
    auto model = Learner(study, problem, {}, options).fit(with_intervals);
    model->solution.support = take(rows, model->solution.support);
    return model;
  });
}

// Moves a fifth of the groups to the end of the sample, and returns how many rows they have.
Index hold_out_last(Problem& problem) {
  Sample& sample = problem.sample;
  const Index usual = std::min(sample.size() / 5, 4 * kPilot);
  if (problem.groups.empty()) return usual;
  // Numbered as they come, which does not depend on the rows' order or the groups' names.
  std::unordered_map<Index, Index> numbers;
  Indices order;
  Indices last;
  for (Index i = 0; i < sample.size(); ++i) {
    const Index number =
        numbers.emplace(problem.groups[sample.rows[i]], length(numbers)).first->second;
    (number % 5 == 1 ? last : order).push_back(i);
  }
  if (last.empty() || length(order) < 2 * kPilot) return usual;
  order.insert(order.end(), last.begin(), last.end());
  sample = sample.subset(order);
  return length(last);
}

class Trainer {
 public:
  /// The problem's measures are distinct, and in an order as good as random, but for the last
  /// `n_held_out`, which share no group with the others.
  Trainer(const Measures& x, const Problem& problem, const TrainOptions& options, Index n_held_out)
      : x_(x),
        problem_(problem),
        options_(options),
        n_(problem.sample.size()),
        n_held_out_(n_held_out) {
    options_.machine.probability = false;
    // Every class comes into the sample, however rare.
    const Index k = length(problem.classes);
    Indices counts(k, 0);
    for (Index at = 0; at < n_; ++at) {
      const bool needed =
          k > 0 && counts[static_cast<Index>(problem.sample.y[at])]++ < kPilot / (4 * k);
      (at < kPilot || needed ? pilot_ : rest_).push_back(at);
    }
  }

  std::shared_ptr<Model::State> fit() const {
    std::shared_ptr<Model::State> model = pilot({});
    if (last_step<Description>(model->steps)->atlas->shape.single) emphasise(model);
    choose_landmarks(*model);
    // The first steps only find the measures near the boundary, so they need not see all. That
    // leaves the last ones held out.
    for (const Index size : {2 * kPilot, 4 * kPilot, n_ < 100'000 ? n_ : n_ / 8}) {
      newton_step(*model, x_, problem_, range(0, std::min(size, n_ - n_held_out_)));
    }
    calibrate(*model);
    newton_step(*model, x_, problem_, range(0, n_));
    return model;
  }

 private:
  Measures measures(const Indices& places) const {
    return x_.subset(take(problem_.sample.rows, places));
  }
  Indices some_of_the_rest(Index count) const {
    return {rest_.end() - std::min(count, length(rest_)), rest_.end()};
  }

  // The exact machine on the sample. It only shapes the kernel, so its measures count alike.
  std::shared_ptr<Model::State> pilot(const std::vector<double>& emphasis) const {
    Problem small = problem_;
    small.options = options_.machine;
    small.sample = problem_.sample.subset(pilot_);
    small.sample.weights.assign(pilot_.size(), 1.0);
    small.class_weights.assign(small.classes.size(), 1.0);
    return learn_exactly(x_, std::move(small), options_, emphasis);
  }

  double loss(const std::shared_ptr<Model::State>& model) const {
    const Indices places = some_of_the_rest(kPilot);
    const std::vector<double> predictions =
        Model(model).predictions_from(decisions(*model, measures(places)));
    double total = 0;
    for (Index k = 0; k < length(places); ++k) {
      const double y = problem_.sample.y[places[k]];
      total += problem_.classes.empty()
                   ? std::abs(predictions[k] - y)
                   : double(predictions[k] != problem_.classes[static_cast<Index>(y)]);
    }
    return total;
  }

  // How far the decisions move when one feature's values are shuffled. Unlike an F ratio, that sees
  // a feature that acts only in a product.
  std::vector<double> effects(const Model::State& model) const {
    const Measures probes = measures(some_of_the_rest(kProbes)).loaded();
    const Matrix before = decisions(model, probes);
    const Matrix means = probes.means();
    std::vector<double> moved(means.cols);
    parallel_for(means.cols, kMuchWork, [&](Index k) {
      Components changed = probes.compact();
      changed.float_means = {};
      changed.atoms = {};
      changed.means = means.values;
      for (Index i = 0; i < means.rows; ++i)
        changed.means[i * means.cols + k] = means((i + 1) % means.rows, k);
      const Matrix after =
          decisions(model, Measures(std::move(changed)).with_covariates(probes.covariates()));
      for (Index at = 0; at < length(after.values); ++at)
        moved[k] += square(after.values[at] - before.values[at]);
      moved[k] = std::sqrt(moved[k]);
    });
    return moved;
  }

  // Features that move the decisions little are shrunk, for as long as that lowers the held-out
  // loss.
  void emphasise(std::shared_ptr<Model::State>& model) const {
    const Measures probes = measures(some_of_the_rest(kProbes));
    if (x_.n_features() < 2 || x_.n_features() > 256 || probes.end(0) - probes.begin(0) != 1)
      return;
    double least = loss(model);
    for (int round = 0; round < 2; ++round) {
      std::vector<double> emphasis = effects(*model);
      const double largest = *std::max_element(emphasis.begin(), emphasis.end());
      if (!(largest > 0)) return;
      for (double& factor : emphasis) factor = std::max(factor / largest, kLeastEmphasis);
      std::shared_ptr<Model::State> next = pilot(emphasis);
      const double now = loss(next);
      if (now > 1.02 * least) return;
      model = std::move(next);
      least = std::min(least, now);
    }
  }

  // Support measures lie where the boundary is. Each class gives some, in proportion.
  void choose_landmarks(Model::State& model) const {
    Solution& solution = model.solution;
    const Index n = length(solution.support);
    const Index wanted =
        std::clamp<Index>(100'000'000 / n_, 384, 1024) * (solution.classes.size() > 2 ? 2 : 1);
    Random random(options_.machine.seed);
    Indices chosen;
    Index first = 0;
    for (Index& count : solution.n_support) {
      const Index kept = std::min(count, ceil_div(count * wanted, std::max<Index>(n, 1)));
      for (const Index j : random.sample(count, kept)) chosen.push_back(first + j);
      first += std::exchange(count, kept);
    }
    const Evaluator& all = model.support->evaluator();
    model.support = std::make_shared<const SupportMeasures>(all.kernel(), model.support->measures(),
                                                            all.columns(), chosen);
    solution.support = take(solution.support, chosen);
    solution.dual_coef = Matrix(solution.dual_coef.rows, length(chosen), 0.0);
    solution.iterations.assign(solution.intercept.size(), 0);
    solution.converged = true;
    if (solution.task == Task::classification) {
      solution.intercept.assign(solution.intercept.size(), 0.0);
      return;
    }
    const auto [least, most] =
        std::minmax_element(problem_.sample.y.begin(), problem_.sample.y.end());
    model.limits = {*least, *most};
    solution.epsilon = std::max(solution.epsilon, 1e-3 * (*most - *least) + 1e-30);
  }

  void calibrate(Model::State& model) const {
    if (!problem_.options.probability && model.limits.empty()) return;
    const Indices places = range(n_ - std::min(n_held_out_, 4 * kPilot), n_);
    Problem some = problem_;
    some.sample = problem_.sample.subset(places);
    const Matrix values = decisions(model, measures(places));
    if (problem_.options.probability) {
      model.sigmoids = HeldOutDecisions(some, values).sigmoids(true);
      return;
    }
    auto held_out = std::make_shared<HeldOutErrors>();
    for (const Index k : spaced(some.sample.size(), 4 * HeldOutErrors::kEnough)) {
      held_out->errors.push_back(std::abs(values(k, 0) - some.sample.y[k]));
      held_out->masses.push_back(some.sample.weights[k]);
    }
    held_out->n_units = problem_.groups.empty()
                            ? length(held_out->errors)
                            : length(Distinct(take(problem_.groups, some.sample.rows)).values);
    model.held_out = std::move(held_out);
  }

  const Measures& x_;
  const Problem& problem_;
  TrainOptions options_;
  Index n_;
  Index n_held_out_;
  Indices pilot_;  // Places in the problem's sample, as is the next.
  Indices rest_;
};

}  // namespace

bool is_many(Index n_measures, const MachineOptions& options) {
  return n_measures > kMostExact && !options.nu &&
         (options.task == Task::classification || options.task == Task::regression);
}

std::shared_ptr<Model::State> learn_many(const Measures& x, const Problem& problem,
                                         const TrainOptions& options) {
  const Sample& sample = problem.sample;
  Indices hashes =
      for_measures(sample.rows, [&] { return Census(x.subset(sample.rows), 0).hashes; });
  const Matrix covariates = x.covariates().values;
  for (Index i = 0; i < sample.size(); ++i) {
    std::uint64_t hash = mix(hashes[i], sample.y[i]);
    for (Index k = 0; k < covariates.cols; ++k) hash = mix(hash, covariates(sample.rows[i], k));
    hashes[i] = static_cast<Index>(hash);
  }
  const Distinct copies(hashes);
  Indices order(copies.values.size());
  for (Index i = sample.size() - 1; i >= 0; --i) order[copies.places[i]] = i;
  if (length(order) <= kMostExact || length(problem.classes) > kMostClasses)
    return learn_exactly(x, problem, options, {}, true);
  Problem merged = problem;
  merged.sample = sample.subset(order);
  merged.sample.weights.assign(order.size(), 0.0);
  for (Index i = 0; i < sample.size(); ++i)
    merged.sample.weights[copies.places[i]] += sample.weights[i];
  const Index n_held_out = hold_out_last(merged);
  return Trainer(x, merged, options, n_held_out).fit();
}

}  // namespace smm

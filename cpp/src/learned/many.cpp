#include "learned/many.hpp"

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

class Trainer {
 public:
  /// The problem's measures are distinct, and in an order as good as random.
  Trainer(const Measures& x, const Problem& problem, const TrainOptions& options)
      : x_(x), problem_(problem), options_(options), n_(problem.sample.size()) {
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
    // The first steps, which only find the measures near the boundary, see a part of them.
    for (const Index size : {2 * kPilot, 4 * kPilot, n_ / 8}) {
      newton_step(*model, x_, problem_, range(0, std::max(size, 2 * kPilot)));
    }
    for (int pass = 0; pass < (n_ < 100'000 ? 2 : 1); ++pass)
      newton_step(*model, x_, problem_, range(0, n_));
    calibrate(*model);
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

  // With so many measures to a coefficient, their own decisions are as good as held out.
  void calibrate(Model::State& model) const {
    if (!problem_.options.probability && model.limits.empty()) return;
    Indices places = some_of_the_rest(4 * kPilot);
    places.insert(places.end(), pilot_.begin(), pilot_.end());
    Problem some = problem_;
    some.sample = problem_.sample.subset(places);
    // The sample holds more than their share of rare classes.
    std::vector<double> all(problem_.classes.size(), 0.0), held = all;
    for (Index i = 0; !all.empty() && i < problem_.sample.size(); ++i)
      all[static_cast<Index>(problem_.sample.y[i])] += problem_.sample.weights[i];
    for (Index i = 0; !all.empty() && i < some.sample.size(); ++i)
      held[static_cast<Index>(some.sample.y[i])] += some.sample.weights[i];
    for (Index c = 0; c < length(all); ++c) some.class_weights[c] *= all[c] / held[c];
    const Matrix values = decisions(model, measures(places));
    if (problem_.options.probability) {
      model.sigmoids = HeldOutDecisions(some, values).sigmoids(true);
      return;
    }
    auto held_out = std::make_shared<HeldOutErrors>();
    const double fitted =
        1 - static_cast<double>(model.solution.support.size()) / static_cast<double>(n_);
    for (const Index k : spaced(some.sample.size(), 4 * HeldOutErrors::kEnough)) {
      held_out->errors.push_back(std::abs(values(k, 0) - some.sample.y[k]) / fitted);
      held_out->masses.push_back(some.sample.weights[k]);
    }
    held_out->n_units = length(held_out->errors);
    model.held_out = std::move(held_out);
  }

  const Measures& x_;
  const Problem& problem_;
  TrainOptions options_;
  Index n_;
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
  return Trainer(x, merged, options).fit();
}

}  // namespace smm

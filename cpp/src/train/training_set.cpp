#include "train/training_set.hpp"

#include "base/parallel.hpp"
#include "gram/rows.hpp"
#include "measures/copies.hpp"
#include "model/state.hpp"
#include "train/probability.hpp"

namespace smm {
namespace {

constexpr double kMebibyte = 0x1p20;

TrainingSet without_rows(const Measures& x, Kernel kernel, Operand prepared) {
  TrainingKernel rows{nullptr, kernel.diagonal(prepared), x.is_plain() ? 1.0 : 10.0};
  return {std::move(rows), x, {}, std::move(kernel), std::move(prepared)};
}

}  // namespace

bool is_set(const KernelOptions& options) {
  const auto values = [](const KernelOptions& k) {
    return std::tuple(k.gamma, k.degree, k.coef0, k.normalize, k.level2, k.level2_gamma,
                      k.level2_degree, k.level2_coef0, k.kernel_tol.value_or(1e-5), k.standardize,
                      k.neighbour_widths, k.gamma_factor, k.low_rank);
  };
  return values(options) != values({});
}

TrainingSet make_training_set(const Measures& x, Kernel kernel, Operand prepared, double cache_size,
                              bool reused) {
  require(cache_size > 0, "cache_size is ", cache_size, "; it must be a positive number of MiB");
  TrainingSet set = without_rows(x, std::move(kernel), std::move(prepared));
  set.rows.kernel = make_rows(set.kernel, set.prepared.value(), cache_size * kMebibyte, reused);
  return set;
}

TrainingGram::TrainingGram(Measures x, const std::vector<double>& weights,
                           const KernelOptions& options, const std::vector<Level2Kernel>& level2s,
                           double cache_size)
    : x_(std::move(x)), cache_size_(cache_size) {
  require(cache_size > 0, "cache_size is ", cache_size, "; it must be a positive number of MiB");
  Term term = make_training_term(options, x_, weights);
  if (options.neighbour_widths) {
    const auto widths = std::make_shared<const NeighbourWidths>(x_, weights, options.standardize);
    double& gamma = term.level1.gamma;
    if (!options.gamma) gamma = std::max(gamma, options.gamma_factor * widths->least_gamma());
    x_ = widths->smooth(x_);
    steps_.list = {widths};
  }
  Demand demand{level2s, weights, options.low_rank, {}, true};
  compute(term, demand);
  if (!demand.needs_distance() || plan_.term.method() == Method::double_precision) return;
  // The precision was chosen for a guess at level2_gamma. Start again if that was too low.
  demand.distance = distance_;
  if (demand.allowed(term.kernel_tol, plan_.x.diagonal, weights, 0) <
      plan_.term.tolerance.absolute) {
    compute(term, demand);
  }
}

void TrainingGram::compute(const Term& term, const Demand& demand) {
  gram_ = {};
  plan_ = make_plan(term, x_, nullptr, demand);
  const Index n = x_.size();
  const bool several = demand.level2s.size() > 1;
  const bool exact_distance = demand.needs_distance() && n <= kExactDistanceLimit;
  const double bytes = (several ? 2 : 1) * square(static_cast<double>(n)) * sizeof(double);
  if ((several || exact_distance) && bytes <= cache_size_ * kMebibyte) {
    gram_ = Evaluator(plan_.term.with_level2({}), plan_.x).symmetric();
  }
  std::vector<double> selves = plan_.x.diagonal;
  if (plan_.term.tile_kernel().is(distance_form())) selves = plan_.x.vectors.squared_lengths();
  mean_self_ = weighted_mean(selves, demand.weights);
  require(!term.level1.is_bounded() || mean_self_ > 1e-300, kUnderflow);
  if (!demand.needs_distance()) return;
  distance_ = mean_distance(plan_.term, plan_.x, demand.weights, gram_.rows > 0 ? &gram_ : nullptr);
}

TrainingSet TrainingGram::under(const Level2Kernel& level2, bool reused, bool last) {
  const Term term = plan_.term.with_level2(resolved(level2));
  TrainingSet set = gram_.rows == 0 ? make_training_set(x_, term, plan_.x, cache_size_, reused)
                                    : without_rows(x_, term, plan_.x);
  set.steps = steps_;
  if (gram_.rows == 0) return set;
  Matrix values = last ? std::exchange(gram_, {}) : Matrix(gram_.rows, gram_.cols);
  term.finish(plan_.x, last ? values : gram_, values);
  set.rows.kernel = dense_rows(std::move(values));
  return set;
}

std::shared_ptr<Model::State> solve_model(const Problem& problem, const TrainingSet& set,
                                          std::vector<Dual>& warm) {
  auto state = std::make_shared<Model::State>();
  state->steps = set.steps;
  state->solution = solve_problem(problem, set.rows, warm);
  state->break_ties = problem.options.break_ties;
  if (set.prepared)
    state->support = std::make_shared<const SupportMeasures>(set.kernel, set.x, *set.prepared,
                                                             state->solution.support);
  return state;
}

Model relabelled(std::shared_ptr<Model::State> state, const Indices& labels, Index n_training) {
  state->solution.support = take(labels, state->solution.support);
  state->solution.n_training = n_training;
  return Model(std::move(state));
}

Model fit_model(const Problem& problem, const TrainingSet& set, std::vector<Dual>& warm,
                const Indices& labels, Index n_training, Solution* on_rows) {
  const MachineOptions& options = problem.options;
  const auto state = solve_model(problem, set, warm);
  const Solution& solution = state->solution;
  if (on_rows != nullptr) *on_rows = solution;
  const bool calibrate = options.task == Task::one_class && options.calibrate;
  if (options.probability || calibrate) {
    // A precomputed Gram shows no contents, so its rows all count as distinct.
    Indices numbers = range(0, length(set.rows.diagonal));
    for (Index& number : numbers) number += set.prepared ? length(numbers) : 0;
    if (set.prepared) {
      const Measures used = set.x.subset(problem.sample.rows);
      const Indices own = calibrate ? number_by_content(used, set.kernel.terms[0].level1.scaling)
                                    : number_by_appearance(used);
      for (Index k = 0; k < used.size(); ++k) numbers[problem.sample.rows[k]] = own[k];
    }
    const std::vector<std::uint64_t> prints = fingerprints(numbers, options.seed);
    const std::vector<std::uint64_t> units =
        fingerprints(fold_units(numbers, problem.groups), options.seed);
    if (calibrate) state->normality = Normality(problem, set, solution.support, prints, units);
    if (!calibrate) state->sigmoids = fit_sigmoids(problem, set.rows, solution, units);
  }
  return relabelled(state, labels, n_training);
}

}  // namespace smm

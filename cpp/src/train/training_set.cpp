#include "train/training_set.hpp"

#include "base/parallel.hpp"
#include "gram/rows.hpp"
#include "measures/copies.hpp"
#include "model/state.hpp"
#include "train/probability.hpp"

namespace smm {
namespace {

constexpr double kMebibyte = 0x1p20;

TrainingSet without_rows(const Measures& x, Kernel kernel, Prepared prepared) {
  TrainingSet set{{nullptr, prepared.diagonal, x.is_plain()},
                  x,
                  std::move(kernel),
                  std::move(prepared),
                  nullptr};
  for (double& self : set.rows.diagonal) self = set.kernel.level2.on_diagonal(self);
  require_finite_kernel(set.rows.diagonal.data(), x.size());
  return set;
}

}  // namespace

TrainingSet make_training_set(const Measures& x, Kernel kernel, Prepared prepared,
                              double cache_size, bool reused) {
  TrainingSet set = without_rows(x, std::move(kernel), std::move(prepared));
  set.rows.kernel = make_rows(set.kernel, set.prepared.value(), cache_size * kMebibyte, reused);
  return set;
}

TrainingGram::TrainingGram(Measures x, const std::vector<double>& weights,
                           const KernelOptions& options, const std::vector<Level2Kernel>& level2s,
                           double cache_size)
    : x_(std::move(x)), cache_size_(cache_size) {
  require(cache_size > 0, "cache_size is ", cache_size, "; it must be a positive number of MiB");
  Kernel kernel = make_training_kernel(options, x_, weights);
  if (options.neighbour_widths) {
    widths_ = std::make_shared<const NeighbourWidths>(x_, weights, options.standardize);
    double& gamma = kernel.level1.gamma;
    if (!options.gamma) gamma = std::max(gamma, options.gamma_factor * widths_->least_gamma());
    x_ = widths_->smooth(x_);
  }
  Demand demand{level2s, weights, options.low_rank, {}, true};
  compute(kernel, demand);
  if (!demand.needs_distance() || plan_.kernel.method() == Method::double_precision) return;
  // The precision was chosen for a guess at level2_gamma. Start again if that was too low.
  demand.distance = distance_;
  if (demand.allowed(kernel.kernel_tol, plan_.x.diagonal, weights, 0) <
      plan_.kernel.tolerance.absolute) {
    compute(kernel, demand);
  }
}

void TrainingGram::compute(const Kernel& kernel, const Demand& demand) {
  gram_ = {};
  plan_ = make_plan(kernel, x_, nullptr, demand);
  const Index n = x_.size();
  const bool several = demand.level2s.size() > 1;
  const bool exact_distance = demand.needs_distance() && n <= kExactDistanceLimit;
  const double bytes = (several ? 2 : 1) * square(static_cast<double>(n)) * sizeof(double);
  if ((several || exact_distance) && bytes <= cache_size_ * kMebibyte) {
    gram_ = Evaluator(plan_.kernel.with_level2({}), plan_.x).symmetric();
  }
  std::vector<double> selves = plan_.x.diagonal;
  for (Index i = 0; plan_.kernel.distances_only && i < n; ++i) {
    selves[i] = square(plan_.x.vectors.spans[i].norm);
  }
  mean_self_ = weighted_mean(selves, demand.weights);
  require(!kernel.level1.is_bounded() || mean_self_ > 1e-300, kUnderflow);
  if (!demand.needs_distance()) return;
  distance_ =
      mean_distance(plan_.kernel, plan_.x, demand.weights, gram_.rows > 0 ? &gram_ : nullptr);
}

TrainingSet TrainingGram::under(const Level2Kernel& level2, bool reused, bool last) {
  const Kernel kernel = plan_.kernel.with_level2(resolved(level2));
  TrainingSet set = gram_.rows == 0 ? make_training_set(x_, kernel, plan_.x, cache_size_, reused)
                                    : without_rows(x_, kernel, plan_.x);
  set.widths = widths_;
  if (gram_.rows == 0) return set;
  Matrix values = last ? std::exchange(gram_, {}) : Matrix(gram_.rows, gram_.cols);
  const std::vector<double>& selves = plan_.x.diagonal;
  parallel_each(values.rows, 2 * static_cast<double>(values.cols), [&](Index i) {
    if (!last) std::copy_n(gram_.row(i), values.cols, values.row(i));
    kernel.level2.apply(values.row(i), values.cols, selves[i], selves.data());
  });
  set.rows.kernel = dense_rows(std::move(values));
  return set;
}

Model fit_model(const Problem& problem, const TrainingSet& set, std::vector<Dual>& warm,
                const Indices& labels, Index n_training, Solution* on_rows) {
  const MachineOptions& options = problem.options;
  auto state = std::make_shared<Model::State>();
  Solution& solution = state->solution;
  solution = solve_problem(problem, set.rows, warm);
  if (on_rows != nullptr) *on_rows = solution;
  const bool calibrate = options.task == Task::one_class && options.calibrate;
  if (options.probability || calibrate) {
    // A precomputed Gram shows no contents, so its rows all count as distinct.
    Indices numbers = range(0, length(set.rows.diagonal));
    if (set.prepared) {
      const Measures used = set.x.subset(problem.sample.rows);
      const Indices own = calibrate ? number_by_content(used, set.kernel.level1.scaling)
                                    : number_by_appearance(used);
      for (Index k = 0; k < used.size(); ++k) numbers[problem.sample.rows[k]] = own[k];
    }
    const std::vector<std::uint64_t> prints = fingerprints(numbers, options.seed);
    if (calibrate) state->normality = Normality(problem, set, solution.support, prints);
    if (!calibrate) state->sigmoids = fit_sigmoids(problem, set.rows, solution, prints);
  }
  if (set.prepared) {
    state->reference =
        std::make_shared<const SupportMeasures>(set.kernel, set.x, *set.prepared, solution.support);
  }
  state->widths = set.widths;
  solution.support = take(labels, solution.support);
  solution.n_training = n_training;
  return Model(std::move(state));
}

}  // namespace smm

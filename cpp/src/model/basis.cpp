#include "model/basis.hpp"

#include "base/parallel.hpp"
#include "gram/rows.hpp"
#include "measures/copies.hpp"
#include "model/probability.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

constexpr double kMebibyte = 0x1p20;

Basis without_rows(const Measures& x, Kernel kernel, Embedded embedded) {
  Basis basis{{nullptr, embedded.diagonal, x.is_plain()},
              x,
              std::move(kernel),
              std::move(embedded),
              nullptr};
  for (double& self : basis.rows.diagonal) self = basis.kernel.outer.on_diagonal(self);
  require_finite_kernel(basis.rows.diagonal.data(), x.size());
  return basis;
}

}  // namespace

Basis make_basis(const Measures& x, Kernel kernel, Embedded embedded, double cache_size,
                 bool reused) {
  Basis basis = without_rows(x, std::move(kernel), std::move(embedded));
  basis.rows.kernel =
      make_rows(basis.kernel, basis.embedded.value(), cache_size * kMebibyte, reused);
  return basis;
}

TrainingGram::TrainingGram(Measures x, const std::vector<double>& weights,
                           const KernelOptions& options, const std::vector<Outer>& outers,
                           double cache_size)
    : x_(std::move(x)), cache_size_(cache_size) {
  require(cache_size > 0, "cache_size is ", cache_size, "; it must be a positive number of MiB");
  Kernel kernel = make_training_kernel(options, x_, weights);
  if (options.neighbour_widths) {
    widths_ = std::make_shared<const NeighbourWidths>(x_, weights, options.standardize);
    double& gamma = kernel.embedding.gamma;
    if (!options.gamma) gamma = std::max(gamma, options.gamma_factor * widths_->least_gamma());
    x_ = widths_->smooth(x_);
  }
  Demand demand{outers, weights, options.low_rank, {}, true};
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
  level1_ = {};
  plan_ = make_plan(kernel, x_, nullptr, demand);
  const Index n = x_.size();
  const bool several = demand.outers.size() > 1;
  const bool exact_distance = demand.needs_distance() && n <= kExactDistanceLimit;
  const double bytes = (several ? 2 : 1) * square(static_cast<double>(n)) * sizeof(double);
  if ((several || exact_distance) && bytes <= cache_size_ * kMebibyte) {
    level1_ = Evaluator(plan_.kernel.with_outer({}), plan_.x).symmetric();
  }
  std::vector<double> selves = plan_.x.diagonal;
  for (Index i = 0; plan_.kernel.distances_only && i < n; ++i) {
    selves[i] = square(plan_.x.vectors.spans[i].norm);
  }
  mean_self_ = weighted_mean(selves, demand.weights);
  require(!kernel.embedding.is_bounded() || mean_self_ > 1e-300, kUnderflow);
  if (!demand.needs_distance()) return;
  distance_ =
      mean_distance(plan_.kernel, plan_.x, demand.weights, level1_.rows > 0 ? &level1_ : nullptr);
}

Basis TrainingGram::basis(const Outer& outer, bool reused, bool last) {
  const Kernel kernel = plan_.kernel.with_outer(resolved(outer));
  Basis basis = level1_.rows == 0 ? make_basis(x_, kernel, plan_.x, cache_size_, reused)
                                  : without_rows(x_, kernel, plan_.x);
  basis.widths = widths_;
  if (level1_.rows == 0) return basis;
  Matrix gram = last ? std::exchange(level1_, {}) : Matrix(level1_.rows, level1_.cols);
  const std::vector<double>& selves = plan_.x.diagonal;
  parallel_each(gram.rows, 2 * static_cast<double>(gram.cols), [&](Index i) {
    if (!last) std::copy_n(level1_.row(i), gram.cols, gram.row(i));
    kernel.outer.apply(gram.row(i), gram.cols, selves[i], selves.data());
  });
  basis.rows.kernel = dense_rows(std::move(gram));
  return basis;
}

Model fit_model(const Problem& problem, const Basis& basis, std::vector<Dual>& warm,
                const Indices& labels, Index n_training, Solution* on_rows) {
  const MachineOptions& options = problem.options;
  auto state = std::make_shared<Model::State>();
  Solution& solution = state->solution;
  solution = solve_problem(problem, basis.rows, warm);
  if (on_rows != nullptr) *on_rows = solution;
  const bool calibrate = options.task == Task::one_class && options.calibrate;
  if (options.probability || calibrate) {
    // A precomputed Gram shows no contents, so its rows all count as distinct.
    Indices numbers = range(0, length(basis.rows.diagonal));
    if (basis.embedded) {
      const Measures used = basis.x.subset(problem.sample.rows);
      const Indices own = calibrate ? number_by_content(used, basis.kernel.embedding.scaling)
                                    : number_by_appearance(used);
      for (Index k = 0; k < used.size(); ++k) numbers[problem.sample.rows[k]] = own[k];
    }
    const std::vector<std::uint64_t> prints = fingerprints(numbers, options.seed);
    if (calibrate) state->normality = Normality(problem, basis, solution.support, prints);
    if (!calibrate) state->sigmoids = fit_sigmoids(problem, basis.rows, solution, prints);
  }
  if (basis.embedded) {
    state->reference =
        std::make_shared<const Reference>(basis.kernel, basis.x, *basis.embedded, solution.support);
  }
  state->widths = basis.widths;
  solution.support = take(labels, solution.support);
  solution.n_training = n_training;
  return Model(std::move(state));
}

}  // namespace smm

// From a problem to its solution: the "scale" rules of the machines, and one-against-one.
#include "base/parallel.hpp"
#include "measures/moments.hpp"
#include "train/problem.hpp"

namespace smm {
namespace {

constexpr Index kMostWarmPairs = 5000;

Stopping stopping_of(const MachineOptions& options, double unit = 1) {
  return {options.tol * unit, options.max_iter, {}};
}

double mean_diagonal(const TrainingKernel& rows, const Sample& sample) {
  const double mean = weighted_mean(take(rows.diagonal, sample.rows), sample.weights);
  return mean > 0 ? mean : 1;
}

// `unit` multiplies the "scale" value.
double resolve_c(const Problem& problem, const TrainingKernel& rows, double unit = 1) {
  const double scale = unit * rows.usual_C / mean_diagonal(rows, problem.sample);
  const double C = problem.options.C_factor * problem.options.C.value_or(scale);
  require(C <= 1e300, kUnderflow);
  return C;
}

void set_single(Solution& solution, const Sample& sample, const Fit& fit) {
  const Indices used = nonzero(fit.coef);
  solution.support = take(sample.rows, used);
  solution.n_support = {length(used)};
  solution.dual_coef = Matrix(1, length(used));
  for (Index s = 0; s < length(used); ++s) solution.dual_coef(0, s) = fit.coef[used[s]];
  solution.intercept = {fit.intercept};
  solution.iterations = {fit.summary.iterations};
  solution.converged = fit.summary.converged;
}

void classify(const Problem& problem, const TrainingKernel& rows, std::vector<Dual>& warm,
              Solution& solution) {
  const Sample& sample = problem.sample;
  const Index k = length(problem.classes);
  const Pairs pairs = class_pairs(k);
  if (!problem.options.nu) solution.C = resolve_c(problem, rows);
  // With very many pairs, keeping each one's problem would take more memory than the kernel.
  const bool keeps_warm = length(pairs) <= kMostWarmPairs;
  if (keeps_warm) warm.resize(pairs.size());
  const std::vector<Indices> members = problem.members();
  // A measure of class c has its coefficient against class o in row o, or o - 1 past c.
  Matrix coef(sample.size(), k - 1, 0.0);
  solution.intercept.resize(pairs.size());
  solution.iterations.resize(pairs.size());
  std::atomic<bool> converged{true};
  {
    std::optional<Stage> stage;
    if (k > 2) stage.emplace("Solver");
    rows.for_each_fit(length(pairs), [&](Index p) {
      const auto [a, b] = pairs[p];
      const Indices places = merged(members[a], members[b]);
      Dual cold;
      const Fit fit = fit_binary(problem, rows, problem.pair_sample(a, places), solution.C,
                                 keeps_warm ? warm[p] : cold);
      for (Index at = 0; at < length(places); ++at)
        coef(places[at], static_cast<Index>(sample.y[places[at]]) == a ? b - 1 : a) = fit.coef[at];
      solution.intercept[p] = fit.intercept;
      solution.iterations[p] = fit.summary.iterations;
      if (!fit.summary.converged) converged = false;
      if (stage) stage->advance(1 / static_cast<double>(pairs.size()));
    });
    if (stage) stage->finish();
  }
  solution.converged = converged;

  Indices used;
  solution.n_support.assign(k, 0);
  for (Index i = 0; i < sample.size(); ++i) {
    if (std::all_of(coef.row(i), coef.row(i + 1), [](double c) { return c == 0; })) continue;
    used.push_back(i);
    ++solution.n_support[static_cast<Index>(sample.y[i])];
  }
  std::stable_sort(used.begin(), used.end(),
                   [&](Index a, Index b) { return sample.y[a] < sample.y[b]; });
  solution.classes = problem.classes;
  solution.support = take(sample.rows, used);
  solution.dual_coef = Matrix(k - 1, length(used));
  for (Index s = 0; s < length(used); ++s) {
    for (Index m = 0; m < k - 1; ++m) solution.dual_coef(m, s) = coef(used[s], m);
  }
}

// Solved on centred targets, so that an offset costs no precision.
void regress(const Problem& problem, const TrainingKernel& rows, Dual& warm, Solution& solution) {
  const MachineOptions& options = problem.options;
  Sample sample = problem.sample;
  const Moments moments =
      robust_moments(points({sample.y.data(), sample.size(), 1}), sample.weights);
  const double spread = moments.variance[0] > 0 ? std::sqrt(moments.variance[0]) : 1;
  for (double& y : sample.y) y -= moments.mean[0];
  solution.C = resolve_c(problem, rows, spread);
  const double epsilon = options.epsilon.value_or(spread * rows.usual_epsilon);
  const Stopping stopping = stopping_of(options, spread);
  Fit fit = options.nu
                ? fit_nu_regressor(*rows.kernel, sample, solution.C, *options.nu, stopping)
                : fit_epsilon_regressor(*rows.kernel, sample, solution.C, epsilon, stopping, warm);
  fit.intercept += moments.mean[0];
  solution.epsilon = options.nu ? fit.epsilon : epsilon;
  set_single(solution, sample, fit);
}

// By default a measure's pairs share the C that it would have in a classifier.
void rank(const Problem& problem, const TrainingKernel& rows, Dual& warm, Solution& solution) {
  const std::vector<double>& weights = problem.sample.weights;
  double paired = 0;
  for (const auto& [better, worse] : problem.pairs) paired += weights[better] * weights[worse];
  const double share = sum(weights) / paired;
  solution.C = resolve_c(problem, rows, std::min(share, 1.0));
  set_single(solution, problem.sample,
             fit_ranker(*rows.kernel, problem.sample, problem.pairs, solution.C,
                        stopping_of(problem.options), warm));
}

}  // namespace

void TrainingKernel::for_each_fit(Index n, const std::function<void(Index)>& fit) const {
  parallel_for(n, kernel->is_dense() ? 1e3 * static_cast<double>(n * kernel->size()) : 0, fit);
}

Fit fit_binary(const Problem& problem, const TrainingKernel& rows, const Sample& sample, double C,
               Dual& warm) {
  Stopping stopping = stopping_of(problem.options);
  if (!problem.options.nu) return fit_c_classifier(*rows.kernel, sample, C, stopping, warm);
  // A margin m stands for C = 1 / m. As it vanishes, the solver would chase it for ever.
  stopping.least_margin = std::sqrt(stopping.tol) * mean_diagonal(rows, sample) *
                          sum(sample.weights) / static_cast<double>(sample.size());
  return fit_nu_classifier(*rows.kernel, sample, *problem.options.nu, stopping);
}

// The decision's scale is the kernel's times the sum of the coefficients, if that is small.
Fit fit_one_class(const Problem& problem, const TrainingKernel& rows, const Sample& sample) {
  const double nu = problem.options.nu.value_or(0.1);
  const double unit = mean_diagonal(rows, sample) * std::min(1.0, nu * sum(sample.weights));
  return fit_one_class(*rows.kernel, sample, nu, stopping_of(problem.options, unit));
}

Solution solve_problem(const Problem& problem, const TrainingKernel& rows,
                       std::vector<Dual>& warm) {
  Solution solution;
  solution.task = problem.options.task;
  if (warm.empty()) warm.resize(1);
  switch (solution.task) {
    case Task::classification:
      classify(problem, rows, warm, solution);
      break;
    case Task::regression:
      regress(problem, rows, warm[0], solution);
      break;
    case Task::one_class:
      set_single(solution, problem.sample, fit_one_class(problem, rows, problem.sample));
      break;
    case Task::ranking:
      rank(problem, rows, warm[0], solution);
      break;
  }
  return solution;
}

void for_each_run(const Solution& solution,
                  const std::function<void(Index, Index, Index, Index)>& visit) {
  if (solution.intercept.size() == 1) {
    visit(0, 0, 0, length(solution.support));
    return;
  }
  Indices starts(solution.n_support.size() + 1, 0);
  std::partial_sum(solution.n_support.begin(), solution.n_support.end(), starts.begin() + 1);
  Index output = 0;
  for (Index a = 0, k = length(solution.classes); a < k; ++a) {
    for (Index b = a + 1; b < k; ++b) {
      visit(output, b - 1, starts[a], starts[a + 1]);
      visit(output++, a, starts[b], starts[b + 1]);
    }
  }
}

Matrix sums_on_rows(const Solution& solution, const KernelRows& kernel, const Indices& test) {
  Matrix out(length(test), length(solution.intercept), 0.0);
  const Distinct columns(test);
  for_each_run(solution, [&](Index output, Index m, Index first, Index end) {
    const double* coef = solution.dual_coef.row(m);
    const std::vector<double> sums =
        weighted_rows(kernel, {solution.support.begin() + first, solution.support.begin() + end},
                      {coef + first, coef + end}, columns);
    for (Index i = 0; i < out.rows; ++i) out(i, output) += sums[i];
  });
  return out;
}

}  // namespace smm

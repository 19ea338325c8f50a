#include "model/intervals.hpp"

#include <supportmeasure/findings.hpp>

#include "base/parallel.hpp"
#include "measures/copies.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

constexpr Index kFolds = 10;

// The problem on the rows that were kept. Those left out lay inside the tube, and shaped nothing.
HeldOutErrors cross_validated(const Model::State& model, const HeldOutErrors& kept) {
  const SupportMeasures& support = model.measures();
  const Measures x = kept.others.size() == 0 ? support.measures()
                     : support.measures().size() == 0
                         ? kept.others
                         : concatenate({support.measures(), kept.others});
  Problem problem;
  problem.options.task = Task::regression;
  problem.sample = {range(0, x.size()), kept.y, kept.weights};
  problem.groups = fold_units(number_by_appearance(x), kept.groups);
  const Indices folds = assign_folds(problem.sample, fingerprints(problem.groups, 0), kFolds);
  const Kernel& kernel = support.evaluator().kernel();
  const TrainingSet set =
      make_training_set(x, kernel, kernel.prepare(x, true), TrainOptions().cache_size, true);
  return {problem, model, folds, kept.masses,
          [&](const Indices& /*train*/) -> const TrainingKernel& { return set.rows; }};
}

}  // namespace

HeldOutErrors::HeldOutErrors(const Problem& problem, const Measures& x, const Solution& solution) {
  const Sample& sample = problem.sample;
  std::vector<bool> supports(sample.size(), false);
  for (const Index row : solution.support) supports[row] = true;
  Indices rest;
  for (const Index row : sample.rows) {
    if (!supports[row]) rest.push_back(row);
  }
  const Indices drawn = take(rest, Random(0).sample(length(rest), std::min(length(rest), kEnough)));
  if (!drawn.empty()) others = Measures(x.subset(drawn).compact());
  Indices rows = solution.support;
  rows.insert(rows.end(), drawn.begin(), drawn.end());
  y = take(sample.y, rows);
  masses = weights = take(sample.weights, rows);
  for (Index r = length(solution.support); r < length(rows); ++r)
    masses[r] *= static_cast<double>(rest.size()) / static_cast<double>(drawn.size());
  if (!problem.groups.empty()) groups = take(problem.groups, rows);
}

HeldOutErrors::HeldOutErrors(Problem problem, const Model::State& model, const Indices& folds,
                             const std::vector<double>& stand_for, const KernelOf& kernel_of) {
  const Stage stage("Calibration");
  const Sample all = problem.sample;
  problem.options.C = model.solution.C;
  problem.options.C_factor = 1;
  problem.options.epsilon = std::max(model.solution.epsilon, 0.0);
  problem.options.nu.reset();
  const Index n_folds = 1 + *std::max_element(folds.begin(), folds.end());
  for (Index fold = 0; n_folds > 1 && fold < n_folds && n_units < kEnough; ++fold) {
    Indices train;
    Indices test;
    for (Index i = 0; i < all.size(); ++i) (folds[i] == fold ? test : train).push_back(i);
    const TrainingKernel& rows = kernel_of(train);
    problem.sample = all.subset(train);
    std::vector<Dual> cold;
    const Solution fit = solve_problem(problem, rows, cold);
    const Matrix sums = sums_on_rows(fit, *rows.kernel, test);
    const auto [least, most] =
        std::minmax_element(problem.sample.y.begin(), problem.sample.y.end());
    for (Index k = 0; k < length(test); ++k) {
      double value = sums(k, 0) + fit.intercept[0];
      if (!model.limits.empty()) value = std::clamp(value, *least, *most);
      errors.push_back(std::abs(value - all.y[test[k]]));
      masses.push_back(stand_for[test[k]]);
    }
    n_units += length(Distinct(take(problem.groups, test)).values);
    stage.reach(std::max(static_cast<double>(fold + 1) / static_cast<double>(n_folds),
                         std::min(static_cast<double>(n_units) / kEnough, 1.0)));
  }
}

HeldOutErrors::HeldOutErrors(const Reader& in, const Model::State& model) {
  in("errors", errors);
  in("masses", masses);
  in("n_units", n_units);
  in("y", y);
  in("weights", weights);
  in("groups", groups);
  if (in.has("others.offsets")) in("others", others);
  const auto within = [](const std::vector<double>& values, double least) {
    return std::all_of(values.begin(), values.end(),
                       [&](double v) { return v >= least && v < 1e300; });
  };
  const Index rows = y.empty() ? 0 : length(model.solution.support) + others.size();
  in.check(model.solution.task == Task::regression && model.support && model.solution.C > 0 &&
               length(y) == rows && length(weights) == rows &&
               (groups.empty() || length(groups) == rows) &&
               length(masses) == (rows > 0 ? rows : length(errors)) && within(errors, 0) &&
               within(masses, 1e-300) && within(weights, 1e-300) && within(y, -kLargestValue) &&
               (errors.empty() || (rows == 0 && n_units > 0)),
           "errors");
  if (others.size() > 0) model.support->require_comparable(others);
}

void HeldOutErrors::write(const Writer& out) const {
  out("errors", errors);
  out("masses", masses);
  out("n_units", n_units);
  out("y", y);
  out("weights", weights);
  out("groups", groups);
  if (others.size() > 0) out("others", others);
}

bool has_intervals(const Model& model) { return model.state().held_out != nullptr; }

Model with_intervals(const Model& model, const Runtime& runtime) {
  const Scope scope(runtime);
  require(has_intervals(model),
          "this model has no held-out errors to make intervals from, as it is no regressor, was "
          "saved by supportmeasure 0.1, or was trained on a finished Gram; fit a regressor on the "
          "measures again");
  const Model::State& state = model.state();
  if (state.held_out->y.empty()) return model;
  auto copy = std::make_shared<Model::State>(state);
  copy->held_out = std::make_shared<const HeldOutErrors>(cross_validated(state, *state.held_out));
  return Model(std::move(copy));
}

// The new measure counts as one more unit, whose error may be the largest.
double interval_radius(const Model& model, double coverage, const Runtime& runtime) {
  require(coverage > 0 && coverage < 1, "coverage is ", coverage,
          "; it must be between 0 and 1, such as 0.9");
  const Model ready = with_intervals(model, runtime);
  const HeldOutErrors& held = *ready.state().held_out;
  const auto n = static_cast<double>(held.errors.size());
  if (coverage * (n + 1) > n + 1e-9) return HUGE_VAL;
  Indices order = range(0, length(held.errors));
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return held.errors[a] < held.errors[b]; });
  double wanted = coverage * sum(held.masses) * (1 + 1 / static_cast<double>(held.n_units) - 1e-12);
  for (const Index k : order) {
    wanted -= held.masses[k];
    if (wanted <= 0) return held.errors[k];
  }
  return order.empty() ? HUGE_VAL : held.errors[order.back()];
}

}  // namespace smm

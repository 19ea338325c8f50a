#include "base/parallel.hpp"
#include "gram/rows.hpp"
#include "learned/inspector.hpp"
#include "learned/many.hpp"
#include "measures/validation.hpp"
#include "model/intervals.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

void require_symmetric(MatrixView gram) {
  const Indices few = spaced(gram.rows, 48);
  double largest = 0;
  for (const Index i : few) {
    for (const Index j : few) largest = std::max(largest, std::abs(gram(i, j)));
  }
  for (const Index i : few) {
    for (const Index j : few) {
      require(std::abs(gram(i, j) - gram(j, i)) <= 1e-3 * largest, "the precomputed Gram is not ",
              "symmetric at (", i, ", ", j,
              "); give the training measures' kernel with themselves");
    }
  }
}

}  // namespace

PointKernel kernel_for(const Measures& x, const KernelOptions& options,
                       const MachineOptions& machine) {
  PointKernel kernel = options.kernel;
  const bool learnable = machine.task != Task::one_class || machine.calibrate;
  if (kernel == PointKernel::automatic) {
    const bool suits = x.n_covariates() > 0 || (!x.is_plain() && x.data()->pool == Pool::mean);
    kernel = suits && learnable && !is_set(options) ? PointKernel::learned : PointKernel::rbf;
  }
  if (kernel == PointKernel::learned) {
    require(learnable,
            "calibrate=False is LIBSVM's machine, on a kernel such as 'rbf'; kernel='learned' "
            "needs calibrate=True");
    check_learned(options, x);
  } else {
    require(x.n_covariates() == 0,
            "X has covariates, which only kernel='learned' reads; use that, without other kernel "
            "arguments, or remove them with X.annotated(covariates=None)");
  }
  return kernel;
}

Model train(const Measures& x, const Targets& targets, const TrainOptions& options,
            const Runtime& runtime) {
  const Scope scope(runtime);
  Problem problem = make_problem(targets, x.size(), options.machine, range(0, x.size()));
  // Rows without weight are left out of everything, the Gram included.
  const Indices used = problem.renumber();
  const bool learns =
      kernel_for(x.subset(used), options.kernel, options.machine) == PointKernel::learned;
  return for_measures(used, [&] {
    if (learns && is_many(length(used), options.machine)) {
      return relabelled(learn_many(x.subset(used), problem, options), used, x.size());
    }
    if (learns) {
      const Study study(x.subset(used), problem.sample.weights, options.machine.seed);
      if (options.machine.task == Task::one_class)
        return relabelled(learn_one_class(study, problem, options), used, x.size());
      Targets own = targets;
      if (!own.queries.empty()) own.queries = take(own.queries, used);
      return relabelled(Learner(study, problem, own, options).fit(true), used, x.size());
    }
    const Measures measures = x.subset(used).loaded();
    require_usable(measures, x.n_features());
    const Level2Kernel level2 = training_level2(options.kernel, measures);
    const bool reused = problem.classes.size() > 2 || options.machine.probability ||
                        options.machine.task == Task::ranking ||
                        (options.machine.task == Task::one_class && options.machine.calibrate);
    const TrainingSet set =
        TrainingGram(measures, problem.sample.weights, options.kernel, {level2}, options.cache_size)
            .under(level2, reused, true);
    std::vector<Dual> cold;
    if (options.machine.task != Task::regression)
      return fit_model(problem, set, cold, used, x.size());
    const auto model = solve_model(problem, set, cold);
    model->held_out = std::make_shared<const HeldOutErrors>(problem, set.x, model->solution);
    return relabelled(model, used, x.size());
  });
}

Model train(MatrixView gram, const Targets& targets, const MachineOptions& options,
            const Runtime& runtime) {
  const Scope scope(runtime);
  require(gram.rows == gram.cols, "a precomputed Gram must be a square matrix, not ", gram.rows,
          " x ", gram.cols);
  const Indices all = range(0, gram.rows);
  const Problem problem = make_problem(targets, gram.rows, options, all);
  require_finite(gram, "the precomputed Gram");
  require_symmetric(gram);
  TrainingSet set;
  set.rows.kernel = dense_rows(gram);
  for (const Index i : all) set.rows.diagonal.push_back(gram(i, i));
  std::vector<Dual> cold;
  return fit_model(problem, set, cold, all, gram.rows);
}

}  // namespace smm

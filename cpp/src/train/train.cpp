#include "base/parallel.hpp"
#include "gram/rows.hpp"
#include "measures/validation.hpp"
#include "train/training_set.hpp"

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

Model train(const Measures& given, const Targets& targets, const TrainOptions& options,
            const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = given.loaded();
  Problem problem = make_problem(targets, x.size(), options.machine, range(0, x.size()));
  require_usable(x, x.n_features());
  // Rows without weight are left out of everything, the Gram included.
  const Indices used = problem.renumber();
  const Measures measures = x.subset(used);
  const Level2Kernel level2 = training_level2(options.kernel, measures);
  const bool reused = problem.classes.size() > 2 || options.machine.probability ||
                      options.machine.task == Task::ranking ||
                      (options.machine.task == Task::one_class && options.machine.calibrate);
  try {
    const TrainingSet set =
        TrainingGram(measures, problem.sample.weights, options.kernel, {level2}, options.cache_size)
            .under(level2, reused, true);
    std::vector<Dual> cold;
    return fit_model(problem, set, cold, used, x.size());
  } catch (const MeasureError& error) {
    throw MeasureError(used[error.index()], error.cause());
  }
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

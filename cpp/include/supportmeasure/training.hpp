// Training one machine, or many on one Gram matrix.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <supportmeasure/model.hpp>

namespace smm {

/// An option left unset is derived from the data ("scale").
struct MachineOptions {
  Task task = Task::classification;
  std::optional<double> C;
  double C_factor = 1.0;  ///< On C, given or derived.
  /// Replaces C in classification and epsilon in regression. One class: 0.1 if unset.
  std::optional<double> nu;
  std::optional<double> epsilon;
  /// Factors on C, one for each distinct label in sorted order. Empty: all 1.
  std::vector<double> class_weights;
  /// Sets the class weights so that all classes weigh the same.
  bool balanced = false;
  bool probability = false;
  bool break_ties = false;  ///< By confidence. Otherwise a tie of votes goes to the first class.
  /// One class: take the threshold from held-out groups. False gives LIBSVM's.
  bool calibrate = true;
  double tol = 1e-3;
  std::optional<Index> max_iter;  ///< Unset: the larger of 10^7 and 100 a variable.
  std::uint64_t seed = 0;         ///< For calibration folds and sampled pairs.
};

/// What is known about the training measures, one entry a measure.
struct Targets {
  std::vector<double> y;        ///< Labels, values or grades. Empty for one class.
  std::vector<double> weights;  ///< Repetitions; 0 removes a row. Empty: all 1.
  /// Ranking, in place of y: {i, j} says that measure i is preferred to measure j.
  std::vector<std::array<Index, 2>> pairs;
  Indices queries;  ///< Ranking by grades: only measures of one query are compared.
  Indices groups;   ///< Any integers. Each inner fold keeps a group, and equal measures, together.

  Targets() = default;
  Targets(std::vector<double> values) : y(std::move(values)) {}
};

struct TrainOptions {
  KernelOptions kernel;
  MachineOptions machine;
  double cache_size = 1024.0;  ///< MiB of kernel values.
};

/// The kernel that training uses. `automatic` is `learned`, except for plain points, `Pool::sum`,
/// or where any other kernel option is set; then it is `rbf`.
PointKernel kernel_for(const Measures& x, const KernelOptions& options,
                       const MachineOptions& machine = {});

Model train(const Measures& x, const Targets& targets, const TrainOptions& options = {},
            const Runtime& runtime = {});

/// Trains on a finished n x n Gram matrix, which is not copied. The kernel options are not used.
Model train(MatrixView gram, const Targets& targets, const MachineOptions& options = {},
            const Runtime& runtime = {});

struct Fold {
  Indices train;
  Indices test;
  std::vector<double> y = {};  ///< If given, replaces the targets' y, as in a permutation test.
};

/// One candidate on one fold.
struct Trial {
  Index candidate;
  Index fold;
  std::optional<Model> model;  ///< Its `support` indexes the fold's training rows.
  Matrix decisions;            ///< On the fold's test rows.
  double seconds;              ///< After what the folds share.
  std::string error;  ///< Why there is no model, such as a nu that is infeasible on this fold.
};

/// Trains every candidate on every fold, and hands each trial to `report` on the calling thread.
/// Each level-1 Gram is computed once, folds run in parallel, and each C starts from the solution
/// of the next smaller one. Scaling and the kernel's "scale" rules use all of `x`, without labels.
/// So do the learned kernel's landmarks; all of it that sees labels is fitted in each fold.
void cross_validate(const Measures& x, const Targets& targets,
                    const std::vector<TrainOptions>& candidates, const std::vector<Fold>& folds,
                    const std::function<void(const Trial&)>& report, const Runtime& runtime = {});

}  // namespace smm

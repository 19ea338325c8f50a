// Class probabilities from decision values.
#pragma once

#include "train/problem.hpp"

namespace smm {

/// Each pair of classes' decisions on measures that its machine did not see.
class HeldOutDecisions {
 public:
  /// `folds` has one for each row of the problem's sample.
  HeldOutDecisions(const Problem& problem, Indices folds);

  /// Decisions that are known already: one row for each of the sample's.
  HeldOutDecisions(const Problem& problem, const Matrix& decisions);

  /// Trains without the fold, and decides it. Safe to call for different folds at once.
  void add_fold(const TrainingKernel& rows, double C, Index fold);
  /// For each pair, the slope (positive) and offset of a sigmoid.
  Matrix sigmoids(bool with_class_weights) const;

 private:
  /// Calls visit(pair p's sample, its places in the sample), unless a class of it is too
  /// small to hold out.
  void with_pair(Index p,
                 const std::function<void(const Sample&, const Indices& places)>& visit) const;
  /// Where the sample's row i has its decision in pair p.
  Index slot(Index i, Index p) const;

  const Problem& problem_;
  Indices folds_;
  Pairs pairs_;
  std::vector<Indices> members_;
  Array<double> decisions_;  // For each row, one against each class.
};

/// The same sigmoids, where all folds have one kernel.
Matrix fit_sigmoids(const Problem& problem, const TrainingKernel& rows, const Solution& solution,
                    const std::vector<std::uint64_t>& fingerprints);

Matrix class_probabilities(const Matrix& sigmoids, MatrixView decisions, Index n_classes);

}  // namespace smm

// A regressor's held-out errors, from which its prediction intervals follow (cross-conformal).
#pragma once

#include "file/fields.hpp"
#include "train/training_set.hpp"

namespace smm {

/// Either the errors, or what is needed to find them later, so that a fit need not pay for them.
struct HeldOutErrors {
  /// Enough for the coverage to be right within about a point.
  static constexpr Index kEnough = 1000;

  std::vector<double> errors;
  std::vector<double> masses;  // How many training measures each error, or each row, stands for.
  Index n_units = 0;           // The independent groups among the errors.

  // Until then the rows are the support measures, and after them `others`: a sample of the rest.
  Measures others;
  std::vector<double> y;
  std::vector<double> weights;
  Indices groups;  // Or empty.

  HeldOutErrors() = default;
  /// For later. The problem's rows, and the solution's support, index `x`.
  HeldOutErrors(const Problem& problem, const Measures& x, const Solution& solution);
  HeldOutErrors(const Reader& in, const Model::State& model);
  void write(const Writer& out) const;

  /// Refits the solution without each fold in turn, until there are enough errors. `kernel_of`
  /// gives the kernel on all rows, for a fold's training rows. `stand_for` become the masses.
  using KernelOf = std::function<const TrainingKernel&(const Indices& train)>;
  HeldOutErrors(Problem problem, const Model::State& model, const Indices& folds,
                const std::vector<double>& stand_for, const KernelOf& kernel_of);
};

}  // namespace smm

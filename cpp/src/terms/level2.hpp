// Level 2: an elementwise function of K(P, Q), K(P, P) and K(Q, Q).
#pragma once

#include <optional>

#include <supportmeasure/kernel.hpp>

namespace smm {

struct Level2Kernel {
  Level2 type = Level2::linear;
  std::optional<double> gamma;  // Unset: "scale".
  int degree = 2;
  double coef0 = 1;
  double factor = 1;  // On gamma, once it is resolved.

  bool needs_distance() const { return type != Level2::linear && !gamma; }
  /// A copy with "scale" filled in from the mean squared distance and the mean K(P, P).
  Level2Kernel resolved(double mean_distance, double mean_self) const;

  /// In place, on one row. `selves` is read only by the RBF.
  void apply(double* values, Index n, double self, const double* selves) const;
  double on_diagonal(double self) const;
  /// The derivative in K(P, Q) at fixed K(P, P) and K(Q, Q).
  double slope(double value, double self, double other) const;
  /// The largest slope where no K(P, P) exceeds `largest_self`.
  double sensitivity(double largest_self) const;
};

}  // namespace smm

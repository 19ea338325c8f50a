// The one place that chooses how level 1 is computed.
#pragma once

#include "gram/evaluator.hpp"

namespace smm {

/// What level 1 will be used for.
struct Demand {
  std::vector<Level2Kernel> level2s;
  std::vector<double> weights;  // Of the measures of x; empty is all 1.
  bool low_rank = true;
  /// The mean squared distance, once known; until then "scale" is estimated.
  std::optional<double> distance;
  /// A machine learns from how entries differ. Where they differ by under 1% of their size, as on
  /// data far from the origin, the tolerance shrinks with that.
  bool training = false;

  /// The error allowed in level 1, so that each level 2 meets `tol`.
  double allowed(double tol, const std::vector<double>& selves,
                 const std::vector<double>& self_weights, double mean_distance) const;
  bool needs_distance() const;
};

struct Plan {
  Term term;
  Prepared x;
  Prepared y;
};

/// For x against y, or against itself if y is null.
Plan make_plan(Term term, const Measures& x, const Measures* y, const Demand& demand);

/// Measures up to which `mean_distance` is exact.
constexpr Index kExactDistanceLimit = 4096;

/// The weighted mean of |mu_P - mu_Q|^2 over all ordered pairs. Past the limit it is estimated in
/// linear time, from the pairs within random blocks. `gram` may give the finished Gram.
double mean_distance(const Term& term, const Prepared& x, const std::vector<double>& weights,
                     const Matrix* gram = nullptr);

}  // namespace smm

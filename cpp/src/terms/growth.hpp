// Grows an expansion until it meets a tolerance, or gives up as soon as that looks too costly.
#pragma once

#include <functional>
#include <optional>

#include "terms/expansion.hpp"

namespace smm {

struct LowRankGoal {
  double tol;
  bool normalize;
  double exact_pairs;  // Of components, in the exact Gram.
  double entries;
  /// The error allowed in an entry of level 1, given some measures' K(P, P) and the mean squared
  /// distance among them.
  std::function<double(const Indices& measures, const std::vector<double>& selves, double distance)>
      allowed;
  /// Each measure's weight in the mean squared distance.
  std::vector<double> weights;
};

struct LowRank {
  Expansion expansion;
  Projection projection;
  double allowed;
};

/// Whether the sizes alone leave a chance.
bool low_rank_may_win(const Level1Kernel& level1, const std::vector<const Side*>& sides,
                      const LowRankGoal& goal);

std::optional<LowRank> try_low_rank(const Level1Kernel& level1, const Side& side,
                                    const LowRankGoal& goal);

/// The expansion with further landmarks from measure i, if a few more cover it.
std::optional<Expansion> extend_to(Expansion expansion, const Side& side, Index i, bool normalize,
                                   double allowed);

/// A measure's residual as a multiple of what it may be. With e_P and e_Q at most half of
/// `allowed`, K errs by under `allowed`, normalised or not, and the squared distance by twice it.
inline double excess(const Projection& projection, Index i, const Span& span, bool normalize,
                     double allowed) {
  const double unit = normalize ? 1 / projection.lengths[i] : square(span.scale);
  return projection.residuals[i] == 0 ? 0 : 2 * projection.residuals[i] * unit / allowed;
}

}  // namespace smm

#include "tiles/whitener.hpp"

#include <cmath>

#include "simd/simd.hpp"

namespace smm {

// A - I is positive semidefinite, so each pivot is at least 1. Holding it there keeps the factor
// finite for a huge singular S, where a library's factorisation would stop.
Whitener::Whitener(const Level1Kernel& level1, const Components& data, Index c, Covariance kind,
                   int copies)
    : d_(data.n_features), inverse_pivots_(d_) {
  const auto entry = [&](Index i, Index j) {
    return 2 * level1.gamma * copies * scaled_covariance(level1.scaling, data, c, i, j);
  };
  if (kind == Covariance::full) lower_.resize(d_ * (d_ + 1) / 2);
  const auto dot = simd::table().dot;
  for (Index i = 0, at = 0; i < d_; at += ++i) {
    double pivot = 1 + entry(i, i);
    for (Index j = 0, above = 0; kind == Covariance::full && j < i; above += ++j) {
      lower_[at + j] = (entry(i, j) - dot(&lower_[at], &lower_[above], j)) * inverse_pivots_[j];
      pivot -= square(lower_[at + j]);
    }
    pivot = std::max(pivot, 1.0);
    inverse_pivots_[i] = 1 / std::sqrt(pivot);
    log_det_ += std::log2(pivot);
  }
}

void Whitener::apply(double* x) const {
  const auto dot = simd::table().dot;
  for (Index i = 0, at = 0; i < d_; at += ++i) {
    x[i] = (x[i] - (lower_.empty() ? 0 : dot(&lower_[at], x, i))) * inverse_pivots_[i];
  }
}

}  // namespace smm

#pragma once

#include <algorithm>

#include <supportmeasure/measures.hpp>

namespace smm {

/// Entry (i, j) of a stored covariance of any kind.
inline double covariance_entry(const double* cov, Covariance kind, Index d, Index i, Index j) {
  if (kind == Covariance::full) return cov[i * d + j];
  if (kind == Covariance::none || i != j) return 0;
  return cov[kind == Covariance::diagonal ? i : 0];
}

inline double covariance_entry(const Components& data, Index component, Index i, Index j) {
  return covariance_entry(data.covariance_of(component), data.covariance, data.n_features, i, j);
}

inline bool has_spread(const Components& data, Index c) {
  return std::any_of(data.covariance_of(c), data.covariance_of(c) + data.covariance_size(),
                     [](double entry) { return entry != 0; });
}

}  // namespace smm

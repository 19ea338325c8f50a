// Reading and copying single components, however they are stored.
#pragma once

#include <algorithm>

#include <supportmeasure/measures.hpp>

namespace smm {

/// Means as doubles. Each is valid until the next is asked for.
class MeanReader {
 public:
  explicit MeanReader(const Components& data)
      : data_(data), buffer_(data.float_means.empty() ? 0 : data.n_features) {}
  const double* operator()(Index c) { return data_.mean_of(c, buffer_.data()); }
  /// Only `count` features, from `first` on.
  const double* operator()(Index c, Index first, Index count) {
    if (buffer_.empty()) return (*this)(c) + first;
    std::copy_n(&data_.float_means[c * data_.n_features + first], count, buffer_.data());
    return buffer_.data();
  }

 private:
  const Components& data_;
  std::vector<double> buffer_;
};

/// Appends component c's mean to `to.means`.
inline void append_mean(Components& to, const Components& from, Index c) {
  MeanReader mean_of(from);
  const double* mean = mean_of(c);
  to.means.insert(to.means.end(), mean, mean + from.n_features);
}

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

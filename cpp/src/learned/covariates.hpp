// Covariates as columns of a description.
#pragma once

#include "learned/floats.hpp"

namespace smm {

/// A number gives two columns: itself, with its tails drawn in and a gap at the median, and whether
/// it is a gap. Each common category gives one.
class CovariateColumns {
 public:
  CovariateColumns() = default;
  explicit CovariateColumns(const Covariates& training);
  explicit CovariateColumns(const Reader& in);
  void write(const Writer& out) const;

  const std::vector<std::string>& names() const { return known_.names; }
  /// The covariate behind each column.
  Indices owners() const;
  FloatMatrix columns(const Measures& x) const;

 private:
  Covariates known_;  // Its two rows are each number's median and its step.
};

}  // namespace smm

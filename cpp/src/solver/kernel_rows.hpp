// All that the solver knows of the kernel. Rows carry no signs and keep their original index, so
// class pairs, folds and both halves of a regression share them.
#pragma once

#include <vector>

#include "base/util.hpp"

namespace smm {

class KernelRows {
 public:
  virtual ~KernelRows() = default;

  virtual Index size() const = 0;
  /// Whether the whole matrix is stored. Only then are single rows cheap, and threads may share it.
  virtual bool is_dense() const { return false; }
  /// Dense only.
  virtual double diagonal(Index /*i*/) const { return 0; }
  /// Where entries are differences, the size of what cancels in them, which sets their rounding.
  virtual double cancelled_size() const { return 0; }
  /// All of row i: where it is stored, or written to `buffer`. Null if only `block` gives rows.
  virtual const double* whole_row(Index /*i*/, double* /*buffer*/) const { return nullptr; }

  /// out[r * stride + j] = K(rows[r], columns[j])
  virtual void block(const Index* rows, Index count, const Indices& columns, double* out,
                     Index stride) const = 0;
  /// out[j] += sum of factors[r] K(rows[r], columns[j]). Both lists are distinct, and the columns
  /// rise.
  virtual void accumulate(const Indices& rows, const std::vector<double>& factors,
                          const Indices& columns, double* out) const = 0;
};

/// Indices without their repeats, in rising order, and where each went.
struct Distinct {
  Indices values;
  Indices places;

  Distinct() = default;
  explicit Distinct(const Indices& indices) : values(indices), places(indices.size()) {
    const bool sorted = std::is_sorted(values.begin(), values.end());
    if (!sorted) std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    for (Index k = 0, at = 0; k < length(indices); ++k) {
      if (!sorted) at = std::lower_bound(values.begin(), values.end(), indices[k]) - values.begin();
      if (values[at] != indices[k]) ++at;
      places[k] = at;
    }
  }
};

/// The sum of factors[r] K(rows[r], column) for each column. Rows may repeat.
inline std::vector<double> weighted_rows(const KernelRows& kernel, const Indices& rows,
                                         const std::vector<double>& factors,
                                         const Distinct& columns) {
  const Distinct sources(rows);
  std::vector<double> merged(sources.values.size(), 0.0);
  for (Index r = 0; r < length(rows); ++r) merged[sources.places[r]] += factors[r];
  const Indices used = nonzero(merged);
  std::vector<double> sums(columns.values.size(), 0.0);
  if (!used.empty() && !sums.empty()) {
    kernel.accumulate(take(sources.values, used), take(merged, used), columns.values, sums.data());
  }
  return take(sums, columns.places);
}

}  // namespace smm

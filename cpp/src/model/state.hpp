// What a model holds.
#pragma once

#include "model/support.hpp"
#include "train/normality.hpp"

namespace smm {

struct Model::State {
  Solution solution;
  Names names;
  std::shared_ptr<const SupportMeasures> reference;  // Null for a precomputed Gram.
  Matrix sigmoids;                                   // Empty without probabilities.
  std::optional<Normality> normality;
  std::shared_ptr<const NeighbourWidths> widths;

  Measures smoothed(const Measures& x) const { return widths ? widths->fill(x) : x; }

  /// Throws for a precomputed Gram.
  const SupportMeasures& support() const;

  /// The sums of coef K, without intercepts. `groups` and `similarity` are as in `Prepared`.
  Matrix sums(const Measures& x, const Indices& groups = {},
              const std::shared_ptr<const Matrix>& similarity = {}) const;
  Matrix sums(MatrixView kernel_rows) const;
  /// `x` gives the sample sizes, and may be null.
  std::vector<double> scores_from(const Matrix& sums, const Measures* x) const;
  Matrix decisions_from(Matrix sums, const Measures* x) const;

  void write(const Writer& out) const;
  static Model read(const Reader& in);
};

}  // namespace smm

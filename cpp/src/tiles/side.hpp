// Measures as the tiles see them.
#pragma once

#include <memory>
#include <vector>

#include "tiles/form.hpp"

namespace smm {

/// A run of components. Tiles sum (weight * unit) 2^shift k, which can neither overflow nor, on
/// the diagonal, underflow; `scale` then gives the measure's own kernel.
struct Span {
  Index begin = 0;
  Index size = 1;
  double unit = 1;  // 1 / the largest weight.
  double scale = 1;
  double shift = 0;
  double norm = 1;                     // Before `scale`: at least the length of the embedding.
  double variance = 0;                 // The largest, after scaling.
  Covariance kind = Covariance::none;  // The simplest that describes it, after scaling.
};

struct Side {
  std::shared_ptr<const Components> data;
  std::vector<Span> spans;

  Index size() const { return length(spans); }
  Side subset(const Indices& indices) const { return {data, take(spans, indices)}; }
  double weight(const Span& span, Index c) const { return data->weight_of(c) * span.unit; }
  /// Span i of a side that `side_of_vectors` made.
  const double* vector(Index i) const {
    return data->means.data() + spans[i].begin * data->n_features;
  }
  std::vector<double> squared_lengths() const;  // Of those vectors.
  Index n_components() const;
  Covariance kind() const;
};

/// Refuses a kernel that has no closed form for these measures.
Side make_side(const Level1Kernel& level1, const Measures& x);

/// Each row of `vectors` as a point, for the dot product.
Side side_of_vectors(Matrix vectors);

/// The given components of `data`, one a measure and without their weights.
Measures gather_components(const Components& data, const Indices& components);

}  // namespace smm

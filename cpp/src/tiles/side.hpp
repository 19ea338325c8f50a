// A point kernel, and measures as the tiles see them.
#pragma once

#include <memory>
#include <vector>

#include "base/util.hpp"
#include "measures/moments.hpp"

namespace smm {

/// The point kernels, then -|x - z|^2 / 2 and the Fourier feature cos(x.z + phase).
enum class Form { dot, poly, rbf, laplacian, energy, distance, wave };

/// Level 1: a point kernel on scaled features. The data itself is never copied to scale it.
struct Level1Kernel {
  Form form = Form::dot;
  double gamma = 1;
  double coef0 = 0;
  int degree = 1;
  Scaling scaling;

  static Level1Kernel plain(Form form, Index d) { return {form, 1, 0, 1, Scaling::identity(d)}; }
  Index d() const { return scaling.size(); }
  /// Whether k lies in [0, 1].
  bool is_bounded() const { return form == Form::rbf || form == Form::laplacian; }
};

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

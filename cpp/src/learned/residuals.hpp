// How points usually depart from their nearest landmarks. A point is odd if it departs far in a
// direction in which few do.
#pragma once

#include "learned/landmarks.hpp"

namespace smm {

/// The residuals' widest axes are shrunk to the level of the others. With those axes as the rows of
/// A, scaled, a residual r has the oddness |r|^2 - |A r|^2.
class Residuals {
 public:
  Residuals() = default;
  /// From the first n columns of y.
  Residuals(const FloatMatrix& y, Index n, const Landmarks& landmarks, Random& random);
  Residuals(const Reader& in, const Landmarks& landmarks);
  void write(const Writer& out) const { matrix_field(out, "axes", axes_); }

  /// Lowers each point's squared distance from its nearest landmark to its oddness.
  void discount(const simd::Lanes& y, const std::int32_t* nearest, float* distances) const;
  /// Shrinks residuals in place, so that their squared lengths are their oddness. It is symmetric.
  void whiten(const simd::Lanes& residuals) const;

 private:
  void set_axes(FloatMatrix axes, const Landmarks& landmarks);

  FloatMatrix axes_;
  FloatMatrix landmarks_;  // A z, one a row.
  FloatMatrix back_;       // Whitening adds this times A r.
};

}  // namespace smm

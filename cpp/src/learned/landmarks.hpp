// Places that stand for the points near them: centres of k-means.
#pragma once

#include "base/random.hpp"
#include "learned/floats.hpp"

namespace smm {

class Landmarks {
 public:
  Landmarks() = default;
  /// At most `count` from the first n columns of y. Each is the mean of at least `least` of them.
  Landmarks(const FloatMatrix& y, Index n, Index count, Index least, Random& random);
  Landmarks(const Reader& in, Index d);
  void write(const Writer& out) const;

  Index size() const { return centres_.rows; }
  const FloatMatrix& centres() const { return centres_; }
  /// A point is shared among the landmarks in proportion to exp(-squared distance / softness).
  float softness() const { return static_cast<float>(softness_); }

  /// out[k][j] = |y_j|^2 - |y_j - z_k|^2
  void score(const simd::Lanes& y, const simd::Lanes& out) const {
    simd::table().multiply(doubled_.values.data(), bias_.data(), y, out);
  }

  struct Nearest {
    Array<float> distances;  // Squared.
    Array<std::int32_t> indices;
  };
  /// For the first n columns of y.
  Nearest nearest(const FloatMatrix& y, Index n) const;

 private:
  void set_centres(FloatMatrix centres);

  FloatMatrix centres_;
  double softness_ = 1;
  FloatMatrix doubled_;
  Array<float> bias_;
};

}  // namespace smm

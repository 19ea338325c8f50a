// From the data's units to coordinates in which every feature has a fair say.
#pragma once

#include "learned/floats.hpp"

namespace smm {

/// Some components of the training measures, in rounds of one from each measure.
struct Draws {
  Matrix means;
  Matrix deviations;    // No rows if there are no errors.
  Index round = 0;      // The number of measures.
  double rounding = 0;  // Of a stored value, relative to its size.
};

/// Two kinds of coordinates. In x a heavy-tailed feature has gone through asinh about its median,
/// the variances sum to 1, and a constant feature is gone. y is x, whitened if it has few features.
class Space {
 public:
  static constexpr Index kMostWhitened = 40;

  Space() = default;
  /// `emphasis`, if given, is a factor for each feature.
  Space(const Draws& draws, const std::vector<double>& emphasis);
  explicit Space(const Reader& in);
  void write(const Writer& out) const;

  Index n_features() const { return n_features_; }
  Index d() const { return length(live_); }
  /// The feature behind each coordinate.
  const Indices& live() const { return live_; }
  /// What each feature is divided by, near its median.
  std::vector<double> scales() const;

  /// x of some components, one a column. The padding repeats the first.
  void scale(const Components& data, const Index* components, Index n, FloatMatrix& x) const;
  /// The same for all draws.
  FloatMatrix scaled(const Draws& draws) const;
  /// The derivative of each coordinate of x at a component's mean.
  void slopes(const double* mean, double* out) const;
  /// Writes y, and returns it; or returns x where they are the same.
  const FloatMatrix& whiten(FloatMatrix& x, Index n, FloatMatrix& y) const;
  /// The values of the live features at a place in y.
  std::vector<double> unscaled(const float* y) const;
  const FloatMatrix& whitening() const { return whitening_; }

 private:
  template <class IO, class Self>
  static void fields(const IO& io, Self& self) {
    io("live", self.live_);
    io("heavy", self.heavy_);
    io("raw.", self.raw_);
    io("bent.", self.bent_);
    matrix_field(io, "whitening", self.whitening_);
  }
  void choose_features(const Draws& draws);
  void set_variances(const Draws& draws, const std::vector<double>& emphasis);
  void set_whitening(const Draws& draws, const std::vector<double>& emphasis);

  Index n_features_ = 0;
  Indices live_;
  Indices heavy_;
  Scaling raw_;   // By the median and the median distance from it.
  Scaling bent_;  // After asinh.
  FloatMatrix whitening_;
};

}  // namespace smm

// The flexible SVM's own widths: a point's variance is 4 r / d, where r is its mean squared
// distance to the 7 nearest distinct training points.
#pragma once

#include "steps/step.hpp"

namespace smm {

class NeighbourWidths final : public Step {
 public:
  NeighbourWidths(const Measures& points, const std::vector<double>& weights, bool standardize);
  explicit NeighbourWidths(const Reader& in);
  void write(const Writer& out) const override;
  Index n_features() const override { return scaling_.size(); }

  /// One Gaussian a point, in the data's units.
  Measures smooth(const Measures& points) const;
  /// The same for those measures that come without a covariance.
  Measures apply(const Measures& x) const override;
  /// The least RBF gamma that resolves the densest tenth of the training points.
  double least_gamma() const;

 private:
  std::vector<double> radii(const Measures& x) const;

  Scaling scaling_;
  std::vector<double> varies_;  // 1 or 0 for each feature. A constant one gets no width.
  Measures distinct_;
};

}  // namespace smm

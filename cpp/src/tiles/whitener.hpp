// The algebra on single covariances that the RBF kernel needs outside the tiles.
#pragma once

#include "measures/components.hpp"
#include "tiles/side.hpp"

namespace smm {

inline double scaled_covariance(const Scaling& scaling, const Components& data, Index c, Index i,
                                Index j) {
  return covariance_entry(data, c, i, j) * scaling.inverse_scale[i] * scaling.inverse_scale[j];
}

/// With A = I + 2 gamma copies S = L L', Gaussians that share S are points at L^-1 x.
class Whitener {
 public:
  Whitener(const Level1Kernel& level1, const Components& data, Index c, Covariance kind,
           int copies);

  void apply(double* x) const;
  double log_det() const { return log_det_; }  // log2 det(A)

 private:
  Index d_;
  std::vector<double> inverse_pivots_;
  std::vector<double> lower_;  // L, packed row by row; empty if it is diagonal.
  double log_det_ = 0;
};

}  // namespace smm

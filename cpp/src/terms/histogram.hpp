// Histograms H on one support with the kernel matrix G have K = (H G) H'.
#pragma once

#include "kernels/forms.hpp"
#include "tiles/columns.hpp"

namespace smm {

class Bins {
 public:
  static constexpr Index kLargest = 4096;

  /// Whether that is cheaper than the tiles for a Gram of these measures.
  static bool pays(const Level1Kernel& level1, const Side& side);

  Bins(const Level1Kernel& level1, const Components& histograms);

  Index size() const { return points_.size(); }
  bool holds(const Side& side) const;
  /// H, before each span's `scale`. The support must hold the side.
  Matrix counts(const Side& side) const;
  /// H G
  Matrix smoothed(const Side& counts) const { return gram_.matrix(counts); }
  /// The same for measures of any other kind: K(measure, point of the support).
  Matrix against(Side side) const;

 private:
  Side points_;
  PackedColumns kernel_;
  PackedColumns gram_;
};

}  // namespace smm

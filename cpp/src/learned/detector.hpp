// Finds a few deciding points among many. A score is log E exp(g) over a bag's odd points, where
// g(y) = direction . y + the offset of the nearest landmark + sum of bumps[k] exp(-|y - z_k|^2).
#pragma once

#include "learned/examples.hpp"

namespace smm {

struct Detector {
  // One row a score: two for each class, or for high and for low values.
  FloatMatrix directions;
  FloatMatrix offsets;
  FloatMatrix bumps;

  Index size() const { return directions.rows; }
  /// From a summary with its odd points. `attention`, if given, receives each odd point's share in
  /// each score.
  void score(const Atlas& atlas, const float* summary, float* out,
             FloatMatrix* attention = nullptr) const;
};

/// A bag's odd points against the fine landmarks.
struct OddPoints {
  simd::Lanes y;
  const float* weights;
  FloatMatrix kernel;  // exp(-|y - z_k|^2)
  std::int32_t nearest[Atlas::kMostOdd];

  OddPoints(const Atlas& atlas, const float* summary);
};

/// The mean of five folds' detectors. `scores` receives each example's from one that did not see
/// it.
Detector fit_detector(const Atlas& atlas, const Examples& examples, FloatMatrix& scores);

}  // namespace smm

// Finds a few deciding points among many: a direction in which some odd points of a bag depart from
// their landmarks. Its score is a soft maximum of that departure over the bag's odd points.
#pragma once

#include "learned/examples.hpp"

namespace smm {

struct Detector {
  /// One a row: for each class, or for high and for low values. A departure has deviation 1.
  FloatMatrix directions;
  Array<float> offsets;

  Index size() const { return directions.rows; }
  /// One score a direction, from a summary with its odd points. `attention`, if given, receives
  /// each odd point's share in each score.
  void score(const Atlas& atlas, const float* summary, float* out,
             FloatMatrix* attention = nullptr) const;
};

/// `held_out` receives each example's scores from directions that its fold had no part in.
Detector fit_detector(const Atlas& atlas, const Examples& examples, FloatMatrix& held_out);

}  // namespace smm

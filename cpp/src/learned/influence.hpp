// What each point of a bag does to its facts, and through them to a learned model's decisions.
#pragma once

#include "learned/chunk.hpp"
#include "learned/slopes.hpp"

namespace smm {

/// A bag's odd points, as the detector sees them.
struct Detections {
  Indices places;  // In the bag.
  FloatMatrix g;   // One row a score, which is a soft maximum of that row.

  /// `summary` has its odd points.
  Detections(const Description& description, const Bag& bag, const float* summary);
};

/// `Model::explain`, for a learned model.
Matrix explain_learned(const Model::State& model, const Measures& measures);

}  // namespace smm

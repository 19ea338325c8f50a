// Some points of one bag against the landmarks: the unit of work in describing and explaining it.
#pragma once

#include "learned/atlas.hpp"

namespace smm {

/// The components of a measure that have weight, with their shares of it.
struct Bag {
  const Components& data;
  Indices components;
  Array<float> weights;

  Bag(const Measures& x, Index i);
  Index size() const { return length(components); }
};

struct Chunk {
  static constexpr Index kSize = 128;

  explicit Chunk(const Atlas& of);

  /// Fills in everything up to `nearest`, for at most `kSize` points of the bag from `first` on.
  void locate(const Bag& bag, Index first, Index count);
  /// Fills `members` with weight times membership in the fine landmarks, and adds to the sums.
  void share_fine(double* shares, double* kernels, double* closest);
  /// The same for the coarse ones, in `coarse_members`.
  void share_coarse(double* shares);

  /// How odd each of its points is. The padding is written too.
  void oddness(float* out) const;

  const FloatMatrix& y() const { return atlas.space.whitening().rows > 0 ? white : x; }
  float distance(Index landmark, Index j) const {
    return std::max(norms[j] - scores(landmark, j), 0.0F);
  }

  const Atlas& atlas;
  Index n = 0;
  FloatMatrix x, white, scores;
  float weights[kSize] = {};  // 0 in the padding.
  float norms[kSize] = {};
  float best[kSize] = {};
  std::int32_t nearest[kSize] = {};
  FloatMatrix members, coarse_scores, coarse_members;
};

/// The places in the bag of its `Atlas::n_odd` oddest points, the oddest first.
Indices odd_places(const Atlas& atlas, const Array<float>& oddness);

}  // namespace smm

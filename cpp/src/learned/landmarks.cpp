#include "learned/landmarks.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr int kRounds = 6;
constexpr Index kChunk = 64;
constexpr float kSamePlace = 1e-5F;  // A squared distance within the rounding of the expanded form.

}  // namespace

void Landmarks::set_centres(FloatMatrix centres) {
  doubled_ = centres_ = std::move(centres);
  bias_.assign(size(), 0.0F);
  for (Index k = 0; k < size(); ++k) {
    for (Index j = 0; j < centres_.cols; ++j) {
      bias_[k] -= centres_(k, j) * centres_(k, j);
      doubled_(k, j) *= 2;
    }
  }
}

Landmarks::Nearest Landmarks::nearest(const FloatMatrix& y, Index n) const {
  Nearest found{Array<float>(whole_lanes(n)), Array<std::int32_t>(whole_lanes(n))};
  const auto work = static_cast<double>(kChunk * size() * (y.rows + 8)) / 16;
  parallel_ranges(ceil_div(n, kChunk), work, [&](Index begin, Index end) {
    FloatMatrix part(y.rows, kChunk), scores(size(), kChunk);
    float norms[kChunk];
    for (Index first = begin * kChunk; first < std::min(n, end * kChunk); first += kChunk) {
      const Index count = whole_lanes(std::min(kChunk, n - first));
      for (Index k = 0; k < y.rows; ++k) std::copy_n(y.row(k) + first, count, part.row(k));
      score(lanes(part, count), lanes(scores, count));
      float* const distances = &found.distances[first];
      simd::table().column_best(lanes(scores, count), distances, &found.indices[first]);
      simd::table().column_norms(lanes(part, count), norms);
      for (Index j = 0; j < count; ++j) {
        const float distance = norms[j] - distances[j];
        distances[j] = distance > kSamePlace * (norms[j] + 1e-3F) ? distance : 0;
      }
    }
  });
  found.distances.resize(n);
  return found;
}

// Seeds are drawn a few at a time, in proportion to the squared distance from the earlier ones.
Landmarks::Landmarks(const FloatMatrix& y, Index n, Index count, Index least, Random& random) {
  const Index d = y.rows;
  FloatMatrix points(n, d);
  parallel_ranges(ceil_div(n, 16), 32 * static_cast<double>(d), [&](Index begin, Index end) {
    for (Index k = 0; k < d; ++k) {
      for (Index i = 16 * begin; i < std::min(n, 16 * end); ++i) points(i, k) = y(k, i);
    }
  });
  Indices seeds;
  std::vector<double> distances(n, 1e6), running(n);
  while (length(seeds) < count) {
    std::partial_sum(distances.begin(), distances.end(), running.begin());
    if (running.back() == 0) break;
    Indices fresh(std::min(1 + length(seeds) / 2, count - length(seeds)));
    for (Index& i : fresh)
      i = std::lower_bound(running.begin(), running.end(), random.uniform() * running.back()) -
          running.begin();
    seeds.insert(seeds.end(), fresh.begin(), fresh.end());
    set_centres(points.subset(fresh));
    const Nearest found = nearest(y, n);
    for (Index i = 0; i < n; ++i) distances[i] = std::min<double>(distances[i], found.distances[i]);
  }
  set_centres(points.subset(seeds));
  for (int round = 1; round <= kRounds; ++round) {
    const Nearest found = nearest(y, n);
    FloatMatrix sums(size(), d, 0.0F);
    Indices members(size(), 0);
    for (Index i = 0; i < n; ++i) {
      float* const sum = sums.row(found.indices[i]);
      const float* point = points.row(i);
      for (Index k = 0; k < d; ++k) sum[k] += point[k];
      ++members[found.indices[i]];
    }
    const Index needed =
        round < kRounds ? 1 : std::min(least, *std::max_element(members.begin(), members.end()));
    for (Index c = 0; c < size(); ++c) {
      if (members[c] < needed) members[c] = 0;
      for (Index k = 0; members[c] > 0 && k < d; ++k) sums(c, k) /= static_cast<float>(members[c]);
    }
    set_centres(sums.subset(nonzero(members)));
    // In many features all distances are alike, and their differences count.
    const double spread = std::max(sum(found.distances) / static_cast<double>(n), 1e-3);
    softness_ = 0.5 * spread * std::sqrt(std::min(1.0, 8 / static_cast<double>(d)));
  }
}

Landmarks::Landmarks(const Reader& in, Index d) {
  FloatMatrix centres;
  matrix_field(in, "centres", centres);
  in("softness", softness_);
  in.check((centres.rows == 0 || centres.cols == d) && softness_ > 1e-12 && softness_ < 1e12,
           "centres");
  set_centres(std::move(centres));
}

void Landmarks::write(const Writer& out) const {
  matrix_field(out, "centres", centres_);
  out("softness", softness_);
}

}  // namespace smm

#include "learned/chunk.hpp"

namespace smm {
namespace {

constexpr Index kStride = Chunk::kSize + 16;  // Keeps rows out of each other's cache sets.

}  // namespace

Bag::Bag(const Measures& x, Index i) : data(*x.data()) {
  const double total = x.total_weight(i);
  components.reserve(x.end(i) - x.begin(i));
  weights.reserve(components.capacity());
  for (Index c = x.begin(i), end = x.end(i); c < end; ++c) {
    const double share = data.weight_of(c) / total;
    if (share < 1e-30) continue;
    components.push_back(c);
    weights.push_back(static_cast<float>(share));
  }
}

Chunk::Chunk(const Atlas& of)
    : atlas(of),
      x(of.space.d(), kStride),
      white(of.space.whitening().rows, kStride),
      scores(of.fine.size(), kStride),
      members(of.fine.size() + 1, kStride),
      coarse_scores(of.coarse.size(), kStride),
      coarse_members(of.coarse.size() + 1, kStride) {}

void Chunk::locate(const Bag& bag, Index first, Index count) {
  n = count;
  std::fill(std::copy_n(&bag.weights[first], n, weights), weights + whole_lanes(n), 0.0F);
  atlas.space.scale(bag.data, &bag.components[first], n, x);
  atlas.space.whiten(x, n, white);
  atlas.fine.score(lanes(y(), n), lanes(scores, n));
  simd::table().column_norms(lanes(y(), n), norms);
  simd::table().column_best(lanes(scores, n), best, nearest);
}

void Chunk::share_fine(double* shares, double* kernels, double* closest) {
  simd::table().soften(lanes(scores, n), {norms, best, weights, atlas.fine.softness(), kGamma,
                                          members.values.data(), shares, kernels, closest});
}

void Chunk::share_coarse(double* shares) {
  float top[kSize];
  std::int32_t where[kSize];
  atlas.coarse.score(lanes(y(), n), lanes(coarse_scores, n));
  simd::table().column_best(lanes(coarse_scores, n), top, where);
  simd::table().soften(lanes(coarse_scores, n),
                       {norms, top, weights, atlas.coarse.softness(), 0,
                        coarse_members.values.data(), shares, nullptr, nullptr});
}

void Chunk::oddness(float* out) const {
  for (Index j = 0; j < whole_lanes(n); ++j) out[j] = norms[j] - best[j];
  atlas.residuals.discount(lanes(y(), n), nearest, out);
}

Indices odd_places(const Atlas& atlas, const Array<float>& oddness) {
  Indices order = range(0, length(oddness));
  const Index count = std::min(atlas.n_odd, length(order));
  std::partial_sort(order.begin(), order.begin() + count, order.end(),
                    [&](Index a, Index b) { return oddness[a] > oddness[b]; });
  order.resize(count);
  return order;
}

}  // namespace smm

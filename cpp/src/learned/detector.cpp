#include "learned/detector.hpp"

namespace smm {

OddPoints::OddPoints(const Atlas& atlas, const float* summary)
    : y{const_cast<float*>(summary) + atlas.starts[kOddPoints], atlas.space.d(), atlas.n_odd,
        atlas.n_odd},
      weights(summary + atlas.starts[kParts] - atlas.n_odd),
      kernel(atlas.fine.size(), atlas.n_odd),
      nearest{} {
  float norms[Atlas::kMostOdd];
  atlas.fine.score(y, lanes(kernel, y.n));
  simd::table().column_best(lanes(kernel, y.n), norms, nearest);
  simd::table().column_norms(y, norms);
  for (Index k = 0; k < kernel.rows; ++k) {
    for (Index j = 0; j < y.n; ++j) kernel(k, j) = std::max(norms[j] - kernel(k, j), 0.0F);
  }
  simd::table().decay(kernel.values.data(), length(kernel.values));
}

void Detector::score(const Atlas& atlas, const float* summary, float* out,
                     FloatMatrix* attention) const {
  if (size() == 0) return;
  const OddPoints points(atlas, summary);
  const Index n = atlas.n_odd;
  FloatMatrix g(size(), n), bumped(size(), n);
  simd::table().multiply(directions.values.data(), nullptr, points.y, lanes(g, n));
  simd::table().multiply(bumps.values.data(), nullptr, lanes(points.kernel, n), lanes(bumped, n));
  for (Index t = 0; t < size(); ++t) {
    for (Index j = 0; j < n; ++j) g(t, j) += bumped(t, j) + offsets(t, points.nearest[j]);
    out[t] = simd::table().soft_maximum(g.row(t), points.weights, n);
  }
  if (attention != nullptr) *attention = std::move(g);
}

}  // namespace smm

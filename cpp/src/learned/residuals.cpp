#include "learned/residuals.hpp"

#include "learned/spectrum.hpp"

namespace smm {
namespace {

constexpr Index kMostAxes = 32;
constexpr int kRounds = 3;

// The farthest twentieth become 0, since they may be what is sought.
FloatMatrix usual_residuals(const FloatMatrix& y, Index n, const Landmarks& landmarks) {
  const Landmarks::Nearest found = landmarks.nearest(y, n);
  Array<float> sorted = found.distances;
  std::nth_element(sorted.begin(), sorted.begin() + n * 19 / 20, sorted.end());
  FloatMatrix residuals(y.rows, whole_lanes(n) + 16, 0.0F);
  for (Index k = 0; k < y.rows; ++k) {
    for (Index i = 0; i < n; ++i) {
      if (found.distances[i] <= sorted[n * 19 / 20])
        residuals(k, i) = y(k, i) - landmarks.centres()(found.indices[i], k);
    }
  }
  return residuals;
}

}  // namespace

// Subspace iteration: the axes V become the singular vectors of V C.
Residuals::Residuals(const FloatMatrix& y, Index n, const Landmarks& landmarks, Random& random) {
  const Index d = y.rows;
  const Index q = std::min(d, kMostAxes);
  const FloatMatrix residuals = usual_residuals(y, n, landmarks);
  FloatMatrix axes(q, d), projected(q, residuals.cols);
  for (Index at = 0; at < q * d; ++at)
    axes.values[at] = q == d ? float(at / d == at % d) : static_cast<float>(random.uniform() - 0.5);
  std::vector<double> variances(q);
  for (int round = 0; round < (q == d ? 1 : kRounds); ++round) {
    Matrix image(q, d, 0.0), gram(q, q);
    simd::table().multiply(axes.values.data(), nullptr, lanes(residuals, n), lanes(projected, n));
    simd::table().cross(lanes(projected, n), lanes(residuals, n), false, image.values.data(), d);
    for (Index at = 0; at < q * q; ++at)
      gram.values[at] = simd::table().dot(image.row(at / q), image.row(at % q), d);
    const Spectrum spectrum(gram);
    std::vector<const double*> rows(q);
    for (Index a = 0; a < q; ++a) rows[a] = image.row(a);
    for (Index a = 0; a < q; ++a) {
      std::vector<double> axis(d, 0.0);
      simd::table().add_rows(rows.data(), spectrum.vectors.row(a), q, d, axis.data());
      variances[a] = std::sqrt(simd::table().dot(axis.data(), axis.data(), d));
      for (Index k = 0; k < d; ++k)
        axes(a, k) = static_cast<float>(axis[k] / (variances[a] + 1e-30));
    }
  }
  // The level of the other axes, or as high as chance would lift one of them in n draws.
  double total = 0;
  for (const float value : residuals.values) total += value * value;
  const double rest = q < d ? (total - sum(variances)) / static_cast<double>(d - q) : 0;
  const double level =
      std::max(rest * square(1 + std::sqrt(static_cast<double>(d) / static_cast<double>(n))),
               0.05 * total / static_cast<double>(d));
  Indices wide;
  for (Index a = 0; a < q; ++a) {
    if (!(variances[a] > level && level > 1e-12)) continue;
    wide.push_back(a);
    for (Index k = 0; k < d; ++k)
      axes(a, k) *= static_cast<float>(std::sqrt(1 - level / variances[a]));
  }
  set_axes(axes.subset(wide), landmarks);
}

Residuals::Residuals(const Reader& in, const Landmarks& landmarks) {
  FloatMatrix axes;
  matrix_field(in, "axes", axes);
  in.check(axes.rows <= kMostAxes && (axes.rows == 0 || axes.cols == landmarks.centres().cols),
           "axes");
  set_axes(std::move(axes), landmarks);
}

// An axis a of squared length 1 - s^2 is shrunk by s if r loses a (a.r) / (1 + s).
void Residuals::set_axes(FloatMatrix axes, const Landmarks& landmarks) {
  axes_ = std::move(axes);
  const Index d = axes_.cols;
  landmarks_ = FloatMatrix(landmarks.size(), axes_.rows);
  back_ = FloatMatrix(d, axes_.rows);
  for (Index a = 0; a < axes_.rows; ++a) {
    const auto along = [&](const float* x) {
      float total = 0;
#pragma omp simd reduction(+ : total)
      for (Index k = 0; k < d; ++k) total += axes_(a, k) * x[k];
      return total;
    };
    for (Index c = 0; c < landmarks.size(); ++c)
      landmarks_(c, a) = along(landmarks.centres().row(c));
    const float shrinking = std::sqrt(std::max(1 - along(axes_.row(a)), 0.0F));
    for (Index k = 0; k < d; ++k) back_(k, a) = -axes_(a, k) / (1 + shrinking);
  }
}

void Residuals::discount(const simd::Lanes& y, const std::int32_t* nearest,
                         float* distances) const {
  if (axes_.rows == 0) return;
  FloatMatrix own(axes_.rows, y.n), theirs(axes_.rows, y.n);
  std::vector<const float*> rows(y.n);
  for (Index j = 0; j < y.n; ++j) rows[j] = landmarks_.row(nearest[j]);
  simd::table().multiply(axes_.values.data(), nullptr, y, lanes(own, y.n));
  simd::table().transpose(rows.data(), nullptr, nullptr, lanes(theirs, y.n));
  for (Index at = 0; at < length(own.values); ++at) own.values[at] -= theirs.values[at];
  simd::table().column_norms(lanes(own, y.n), theirs.row(0));
  for (Index j = 0; j < y.n; ++j) distances[j] -= theirs(0, j);
}

void Residuals::whiten(const simd::Lanes& residuals) const {
  if (axes_.rows == 0) return;
  const Index n = residuals.n;
  FloatMatrix along(axes_.rows, n), change(residuals.rows, n);
  simd::table().multiply(axes_.values.data(), nullptr, residuals, lanes(along, n));
  simd::table().multiply(back_.values.data(), nullptr, lanes(along, n), lanes(change, n));
  for (Index k = 0; k < change.rows; ++k) {
    for (Index j = 0; j < n; ++j) residuals.values[k * residuals.stride + j] += change(k, j);
  }
}

}  // namespace smm

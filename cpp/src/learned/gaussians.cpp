// The summary of single Gaussians, one a lane. Any other measure counts as the Gaussian with its
// mean and covariance.
#include "base/parallel.hpp"
#include "learned/atlas.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

constexpr Index kChunk = 64;

Measures matched_gaussians(const Measures& x, bool full) {
  const Components& data = *x.data();
  const Index d = data.n_features;
  const Matrix means = x.means();
  Components to;
  to.n_features = d;
  to.means = means.values;
  to.covariance = full ? Covariance::full : Covariance::diagonal;
  const Index size = to.covariance_size();
  to.covariances.assign(checked_size(x.size(), size), 0.0);
  MeanReader mean_of(data);
  for (Index i = 0; i < x.size(); ++i) {
    const double total = x.total_weight(i);
    for (Index c = x.begin(i); c < x.end(i); ++c) {
      const double* point = mean_of(c);
      for (Index at = 0; at < size; ++at) {
        const Index a = full ? at / d : at;
        const Index b = full ? at % d : at;
        const double spread = (point[a] - means(i, a)) * (point[b] - means(i, b));
        to.covariances[i * size + at] +=
            data.weight_of(c) / total * (spread + covariance_entry(data, c, a, b));
      }
    }
  }
  return Measures(std::move(to));
}

// With the variances s of y, and a = 1 + 2 s, the mean of exp(-|y - z|^2) is
// exp(-sum of (y - z)^2 / a + log(a) / 2): a product of the row (y / a, 1 / a, rest) with (-2z,
// z^2, 1).
class Summariser {
 public:
  explicit Summariser(const Atlas& atlas)
      : atlas_(atlas), d_(atlas.space.d()), landmarks_(atlas.fine.size(), 2 * d_ + 1, 1.0F) {
    for (Index r = 0; r < landmarks_.rows; ++r) {
      for (Index k = 0; k < d_; ++k) {
        const float z = atlas.fine.centres()(r, k);
        landmarks_(r, k) = -2 * z;
        landmarks_(r, d_ + k) = z * z;
      }
    }
  }

  void run(const Measures& measures, Index first, Index n, float* out) const {
    const Components& data = *measures.data();
    const Index width = atlas_.width(false);
    const bool full = d_ <= Space::kMostWhitened &&
                      std::max(data.covariance, atlas_.shape.covariance) == Covariance::full;
    Index components[kChunk];
    for (Index j = 0; j < n; ++j) components[j] = measures.begin(first + j);
    FloatMatrix x(d_, kChunk), white(d_, kChunk), rows(2 * d_ + 1, kChunk, 0.0F);
    atlas_.space.scale(data, components, n, x);
    const FloatMatrix& y = atlas_.space.whiten(x, n, white);
    std::vector<double> errors(full ? d_ * d_ : d_);
    for (Index j = 0; j < n; ++j) {
      float* const row = out + j * width;
      scaled_errors(atlas_.space, data, components[j], full, errors.data());
      double determinant = 1;
      double rest = 0;
      for (Index k = 0; k < d_; ++k) {
        row[k] = x(k, j);
        if (atlas_.size_of(kErrors) > 0)
          row[d_ + k] =
              std::log(static_cast<float>(errors[full ? k * d_ + k : k] + least_variance(d_)));
        const double a = 1 + 2 * whitened_variance(errors, full, k);
        rows(k, j) = static_cast<float>(y(k, j) / a);
        rows(d_ + k, j) = static_cast<float>(1 / a);
        rest += square(y(k, j)) / a;
        determinant = std::min(determinant * a, 1e100);
      }
      rows(2 * d_, j) = static_cast<float>(rest + std::log(determinant) / 2);
      if (atlas_.size_of(kCorrelations) > 0)
        write_correlations(errors.data(), d_, row + atlas_.starts[kCorrelations]);
    }
    FloatMatrix kernel(landmarks_.rows, kChunk, 0.0F), features(landmarks_.rows, kChunk);
    simd::table().multiply(landmarks_.values.data(), nullptr, lanes(rows, n), lanes(kernel, n));
    simd::table().decay(kernel.values.data(), length(kernel.values));
    simd::table().multiply(atlas_.nystroem.values.data(), nullptr, lanes(kernel, n),
                           lanes(features, n));
    for (Index j = 0; j < n; ++j) {
      float* const embedding = out + j * width + atlas_.starts[kEmbedding];
      for (Index r = 0; r < features.rows; ++r) embedding[r] = features(r, j);
    }
  }

 private:
  double whitened_variance(const std::vector<double>& errors, bool full, Index k) const {
    const FloatMatrix& map = atlas_.space.whitening();
    if (map.rows == 0) return errors[full ? k * d_ + k : k];
    double variance = 0;
    for (Index a = 0; a < d_; ++a) {
      if (!full) variance += square(map(k, a)) * errors[a];
      for (Index b = 0; full && b < d_; ++b)
        variance += double{map(k, a)} * map(k, b) * errors[a * d_ + b];
    }
    return std::max(variance, 0.0);
  }

  const Atlas& atlas_;
  Index d_;
  FloatMatrix landmarks_;
};

}  // namespace

void summarise_gaussians(const Atlas& atlas, const Measures& x, float* out) {
  bool single = true;
  for (Index i = 0; i < x.size(); ++i) single = single && x.end(i) - x.begin(i) == 1;
  const Measures gaussians =
      single ? x : matched_gaussians(x, x.n_features() <= Space::kMostWhitened);
  const Summariser summariser(atlas);
  parallel_for(ceil_div(x.size(), kChunk), 2e3 * static_cast<double>(x.size()), [&](Index chunk) {
    const Index first = chunk * kChunk;
    summariser.run(gaussians, first, std::min(kChunk, x.size() - first),
                   out + first * atlas.width(false));
  });
}

}  // namespace smm

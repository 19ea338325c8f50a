#include "learned/space.hpp"

#include <Eigen/LU>

#include "base/parallel.hpp"
#include "learned/spectrum.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

constexpr Index kQuantileSample = 1024;
constexpr double kHeavyTail = 8;      // Median distances to the 1% or 99% quantile; 3.4 if normal.
constexpr double kLeastSpread = 0.5;  // In those distances, so that a rare value is not blown up.
constexpr double kEdge = 50;          // In those too. A wild value is held here.
constexpr Index kChunk = 256;

double quantile(std::vector<double>& values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// The median of those |value - centre| that exceed `least`, from the first rounds that have enough.
double usual_distance(const Matrix& values, Index k, double centre, double least, Index round) {
  std::vector<double> distances;
  for (Index i = 0; i < values.rows && (i % round != 0 || length(distances) < kQuantileSample);
       ++i) {
    if (std::abs(values(i, k) - centre) > least)
      distances.push_back(std::abs(values(i, k) - centre));
  }
  return distances.empty() ? 0 : quantile(distances, 0.5);
}

}  // namespace

Space::Space(const Draws& draws, const std::vector<double>& emphasis)
    : n_features_(draws.means.cols) {
  choose_features(draws);
  set_variances(draws, emphasis);
  if (d() <= kMostWhitened) set_whitening(draws, emphasis);
}

void Space::choose_features(const Draws& draws) {
  const Index n = std::min(draws.means.rows, round_up(kQuantileSample, draws.round));
  std::vector<double> medians(n_features_), steps(n_features_), tails(n_features_);
  parallel_each(n_features_, 100 * static_cast<double>(n), [&](Index k) {
    std::vector<double> values(n);
    for (Index i = 0; i < n; ++i) values[i] = draws.means(i, k);
    const double median = medians[k] = quantile(values, 0.5);
    tails[k] = std::max(quantile(values, 0.99) - median, median - quantile(values, 0.01));
    steps[k] = usual_distance(draws.means, k, median,
                              std::max(draws.rounding * std::abs(median), 1e-290), draws.round);
    if (steps[k] == 0) steps[k] = usual_distance(draws.deviations, k, 0, 1e-290, draws.round);
  });
  live_ = nonzero(steps);
  if (live_.empty()) live_ = {0};
  for (const Index k : live_) {
    heavy_.push_back(steps[k] > 0 && tails[k] > kHeavyTail * steps[k] ? 1 : 0);
    raw_.centre.push_back(medians[k]);
    raw_.inverse_scale.push_back(steps[k] > 0 ? 1 / steps[k] : 0);
  }
}

FloatMatrix Space::scaled(const Draws& draws) const {
  const Index n = draws.means.rows;
  Components data;
  data.n_features = n_features_;
  data.means = draws.means.values;
  FloatMatrix x(d(), whole_lanes(n));
  parallel_for(ceil_div(n, kChunk), 4 * static_cast<double>(n * d()), [&](Index chunk) {
    const Indices some = range(chunk * kChunk, std::min(n, (chunk + 1) * kChunk));
    FloatMatrix part(d(), kChunk);
    scale(data, some.data(), length(some), part);
    for (Index k = 0; k < d(); ++k)
      std::copy_n(part.row(k), whole_lanes(length(some)), x.row(k) + some[0]);
  });
  return x;
}

void Space::set_variances(const Draws& draws, const std::vector<double>& emphasis) {
  bent_ = Scaling::identity(d());
  const FloatMatrix x = scaled(draws);
  const Index n = draws.means.rows;
  double total = 0;
  for (Index k = 0; k < d(); ++k) {
    double sum = 0;
    double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (Index i = 0; i < n; ++i) {
      sum += x(k, i);
      squares += square(x(k, i));
    }
    bent_.centre[k] = sum / static_cast<double>(n);
    const double variance =
        std::max(squares / static_cast<double>(n) - square(bent_.centre[k]), 0.0);
    bent_.inverse_scale[k] =
        (emphasis.empty() ? 1 : emphasis[live_[k]]) / std::max(std::sqrt(variance), kLeastSpread);
    total += variance * square(bent_.inverse_scale[k]);
  }
  for (double& unit : bent_.inverse_scale)
    unit /= std::sqrt(total > 1e-12 ? total : static_cast<double>(d()));
}

// y = V diag(e + ridge)^(-1/2) V' x, with a total variance of 1. This symmetric form keeps each
// coordinate close to its feature. Noisy data gets a larger ridge, as its thin directions are
// noise.
void Space::set_whitening(const Draws& draws, const std::vector<double>& emphasis) {
  const Index n = draws.means.rows;
  FloatMatrix x = scaled(draws);
  const std::vector<double> factors =
      emphasis.empty() ? std::vector<double>(d(), 1.0) : take(emphasis, live_);
  for (Index k = 0; k < d(); ++k) std::fill(x.row(k) + n, x.row(k + 1), 0.0F);
  Matrix covariance(d(), d(), 0.0);  // Without the emphasis, which whitening would undo.
  simd::table().cross(lanes(x, n), lanes(x, n), false, covariance.values.data(), d());
  for (Index at = 0; at < d() * d(); ++at)
    covariance.values[at] /= static_cast<double>(n) * factors[at / d()] * factors[at % d()];
  std::vector<double> noise(draws.deviations.rows, 0.0), slope(d());
  for (Index i = 0; i < length(noise); ++i) {
    slopes(draws.means.row(i), slope.data());
    for (Index k = 0; k < d(); ++k) noise[i] += square(draws.deviations(i, live_[k]) * slope[k]);
  }
  const double ridge = 0.05 + (noise.empty() ? 0 : std::min(10 * quantile(noise, 0.5), 1e6));
  const Spectrum spectrum(covariance);
  const double mean = sum(spectrum.values) / static_cast<double>(d());
  if (!(mean > 1e-12)) return;
  Matrix map(d(), d(), 0.0);
  double total = 0;
  for (Index e = 0; e < d(); ++e) {
    const double* axis = spectrum.vectors.row(e);
    const double root = 1 / std::sqrt(spectrum.values[e] + ridge * mean);
    for (Index a = 0; a < d(); ++a) {
      total += spectrum.values[e] * square(root * factors[a] * axis[a]);
      for (Index b = 0; b < d(); ++b)
        map(a, b) += factors[a] * axis[a] * root * axis[b] / factors[b];
    }
  }
  whitening_ = FloatMatrix(d(), d());
  for (Index at = 0; at < d() * d(); ++at)
    whitening_.values[at] = static_cast<float>(map.values[at] / std::sqrt(total));
}

// The dropped features are listed, not counted, so that no file asks for more memory than it fills.
void Space::write(const Writer& out) const {
  fields(out, *this);
  const Indices all = range(0, n_features_);
  Indices dropped;
  std::set_difference(all.begin(), all.end(), live_.begin(), live_.end(),
                      std::back_inserter(dropped));
  out("dropped", dropped);
}

Space::Space(const Reader& in) {
  fields(in, *this);
  Indices dropped;
  in("dropped", dropped);
  n_features_ = d() + length(dropped);
  const auto is_feature = [&](Index k) { return k >= 0 && k < n_features_; };
  const auto moderate = [](double v) { return std::abs(v) < 1e12; };
  in.check(
      std::all_of(live_.begin(), live_.end(), is_feature) &&
          std::adjacent_find(live_.begin(), live_.end(), std::greater_equal<>()) == live_.end() &&
          length(heavy_) == d() && raw_.size() == d() && bent_.size() == d() &&
          std::all_of(bent_.centre.begin(), bent_.centre.end(), moderate) &&
          std::all_of(bent_.inverse_scale.begin(), bent_.inverse_scale.end(), moderate) &&
          (whitening_.rows == 0 || (whitening_.rows == d() && whitening_.cols == d())),
      "live");
}

std::vector<double> Space::scales() const {
  std::vector<double> all(n_features_, 1.0);
  for (Index k = 0; k < d(); ++k)
    all[live_[k]] = 1 / (raw_.inverse_scale[k] * bent_.inverse_scale[k]);
  return all;
}

void Space::scale(const Components& data, const Index* components, Index n, FloatMatrix& x) const {
  thread_local Array<float> centre, unit, copies;
  thread_local std::vector<const float*> points;
  const Index d = this->d();
  points.resize(whole_lanes(n));
  centre.assign(raw_.centre.begin(), raw_.centre.end());
  unit.assign(raw_.inverse_scale.begin(), raw_.inverse_scale.end());
  // Floats that are all needed are read in place. Doubles are centred and brought into range by a
  // power of two before they are rounded, so that equal values give equal results either way.
  if (!data.float_means.empty() && d == n_features_ &&
      std::all_of(unit.begin(), unit.end(), [](float u) { return std::isnormal(u); }) &&
      std::equal(centre.begin(), centre.end(), raw_.centre.begin())) {
    for (Index j = 0; j < n; ++j) points[j] = &data.float_means[components[j] * d];
  } else {
    copies.resize(n * d);
    std::vector<double> powers(d);
    for (Index k = 0; k < d; ++k) {
      int exponent = 0;
      unit[k] = static_cast<float>(std::frexp(raw_.inverse_scale[k], &exponent));
      powers[k] = std::ldexp(1.0, exponent);
    }
    MeanReader mean_of(data);
    for (Index j = 0; j < n; ++j) {
      const double* mean = mean_of(components[j]);
      float* const to = &copies[j * d];
      for (Index k = 0; k < d; ++k) {
        const double value = (mean[live_[k]] - raw_.centre[k]) * powers[k];
        to[k] = static_cast<float>(std::min(std::max(value, -1e18), 1e18));
      }
      points[j] = to;
    }
    centre.assign(d, 0.0F);
  }
  std::fill(points.begin() + n, points.end(), points[0]);
  simd::table().transpose(points.data(), centre.data(), unit.data(), lanes(x, n));
  for (Index k = 0; k < d; ++k) {
    const auto factor = static_cast<float>(bent_.inverse_scale[k]);
    simd::table().bend(x.row(k), whole_lanes(n), heavy_[k] != 0,
                       static_cast<float>(bent_.centre[k]), factor,
                       static_cast<float>(kEdge * factor));
  }
}

void Space::slopes(const double* mean, double* out) const {
  for (Index k = 0; k < d(); ++k) {
    out[k] = raw_.inverse_scale[k] * bent_.inverse_scale[k];
    if (heavy_[k] != 0) out[k] /= std::hypot(1, raw_.apply(k, mean[live_[k]]));
  }
}

std::vector<double> Space::unscaled(const float* y) const {
  Eigen::VectorXd x = Eigen::Map<const Eigen::VectorXf>(y, d()).cast<double>();
  if (whitening_.rows > 0) {
    const Eigen::Map<const Eigen::MatrixXf> transposed(whitening_.values.data(), d(), d());
    x = Eigen::MatrixXd(transposed.transpose().cast<double>()).partialPivLu().solve(x).eval();
  }
  std::vector<double> values(d());
  for (Index k = 0; k < d(); ++k) {
    const double bent = bent_.centre[k] + x[k] / bent_.inverse_scale[k];
    const double steps = heavy_[k] != 0 ? std::sinh(bent) : bent;
    values[k] = raw_.centre[k] + (steps != 0 ? steps / raw_.inverse_scale[k] : 0);
  }
  return values;
}

const FloatMatrix& Space::whiten(FloatMatrix& x, Index n, FloatMatrix& y) const {
  if (whitening_.rows == 0) return x;
  simd::table().multiply(whitening_.values.data(), nullptr, lanes(x, n), lanes(y, n));
  return y;
}

}  // namespace smm

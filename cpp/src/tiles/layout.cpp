#include "tiles/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

constexpr double kSingleRoundoff = 0x1p-24;
constexpr double kDoubleRoundoff = 0x1p-53;

struct Extent {
  double squared_radius = 0;  // The weighted root mean square of |x - centre|^2.
  double mass = 1;
  double averaging = 1;  // The root of the number of independent roundings.
};

double squared_radius(const Level1Kernel& level1, const Frame& frame, const double* mean) {
  const double* centre = level1.scaling.centre.data();
  const double* unit = level1.scaling.inverse_scale.data();
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (Index k = 0; k < level1.d(); ++k) {
    total += square((mean[k] - centre[k]) * unit[k] - frame.centre[k]);
  }
  return total;
}

// Copies of a point round alike. Equal radii reveal them, and share a bin.
Extent extent_of(const Level1Kernel& level1, const Frame& frame, const Side& rows,
                 const Span& row) {
  MeanReader mean_of(*rows.data);
  if (row.size == 1) return {squared_radius(level1, frame, mean_of(row.begin))};
  std::array<double, 128> bins{};
  double total = 0;
  double fourth = 0;
  double collisions = 0;
  for (Index c = row.begin; c < row.begin + row.size; ++c) {
    const double weight = rows.weight(row, c);
    if (weight == 0) continue;
    const double radius = squared_radius(level1, frame, mean_of(c));
    double& bin = bins[mix(0, static_cast<float>(std::min(radius, 1e30))) % bins.size()];
    collisions += weight * (2 * bin + weight);
    bin += weight;
    total += weight;
    fourth += weight * square(radius);
  }
  return {std::sqrt(fourth / total), total, total / std::sqrt(collisions)};
}

// Judges an error, given in units of roundoff: the part that averages out, at about four
// deviations, and the part that does not.
class Judge {
 public:
  Judge(const Frame& frame, const Tolerance& tolerance, const Span& row, const Extent& extent)
      : single_(tolerance.single),
        averaging_(extent.averaging),
        // In a tight measure all pairs have nearly one value, and so nearly one error.
        floor_(1 + 4 * std::min(square(square(row.norm / extent.mass)), 1.0)) {
    const double length = row.norm * row.scale;
    allowed_ = std::max(tolerance.absolute / (length * std::max(length, frame.length)),
                        tolerance.relative);
  }
  bool single(double random, double steady = 0) const {
    return single_ && passes(kSingleRoundoff, random, steady);
  }
  bool passes(double roundoff, double random, double steady) const {
    return roundoff * (random / averaging_ + steady + floor_) <= std::min(allowed_, 1e-2);
  }

 private:
  bool single_;
  double averaging_;
  double floor_;
  double allowed_;
};

// 1 if only the columns have their shared covariance, 2 if the row has it too, and else 0.
int shared_copies(const Frame& frame, const Side& rows, const Span& row) {
  const Components& columns = *frame.data;
  if (frame.kind == Covariance::none || !columns.shares_covariance()) return 0;
  if (row.kind == Covariance::none) return 1;
  if (rows.data->covariance != columns.covariance) return 0;
  const Index end = row.begin + (rows.data->shares_covariance() ? 1 : row.size);
  for (Index c = row.begin; rows.data != frame.data && c < end; ++c) {
    const double* own = rows.data->covariance_of(c);
    if (!std::equal(columns.covariances.begin(), columns.covariances.end(), own)) return 0;
  }
  return 2;
}

// How many of the factors 1 + 2 gamma (s + t) can be multiplied before rescaling; 0 if none.
Index product_block(double row_factor, double column_factor, bool single) {
  const double cap = std::max(column_factor, single ? 0x1p7 : 0x1p40);
  if (row_factor > cap || !(cap < 1e300)) return 0;
  const int bits = std::ilogb(2 * cap - 1) + 1;
  return std::max((single ? 104 : 960) / bits - 1, 0);
}

Layout rbf_layout(const Level1Kernel& level1, const Frame& frame, const Tolerance& tolerance,
                  const Side& rows, const Span& row) {
  const auto d = static_cast<double>(level1.d());
  const Extent extent = extent_of(level1, frame, rows, row);
  const Judge judge(frame, tolerance, row, extent);
  const double radius2 = level1.gamma * extent.squared_radius;
  const Covariance kind = std::max(row.kind, frame.kind);
  const int copies = shared_copies(frame, rows, row);
  const double heights = 2 * (row.shift + std::min(frame.shift, row.shift + 8));
  if (kind == Covariance::none || copies > 0) {
    // |x|^2 + |z|^2 - 2 x.z rounds at the size of its terms. Only a z near x matters.
    // The terms hold log2 of the weights, whose mean is bounded by `lightness`.
    const double lightness = std::log2(static_cast<double>(row.size) / extent.mass);
    const double error =
        4 + 3.2 * std::sqrt(2 + d / 3) * (radius2 + 0.25 + (heights + lightness) / 4);
    if (judge.single(error, heights)) return {simd::kRbfExpanded, true, copies};
    if (judge.passes(kDoubleRoundoff, error, heights)) return {simd::kRbfExpanded, false, copies};
    if (kind == Covariance::none) return {simd::kRbfDirect};
  }
  const double row_factor = 0.5 + 2 * level1.gamma * row.variance;
  const double column_factor = 0.5 + 2 * level1.gamma * frame.variance;
  const double error = 6 + 4 * std::sqrt(radius2);
  const Index single_block = product_block(row_factor, column_factor, true);
  if (kind == Covariance::spherical) {
    return {simd::kRbfSpherical, single_block > 0 && judge.single(error, heights + d)};
  }
  if (kind == Covariance::full) {
    const double conditioning = std::sqrt(d) * 2 * (row_factor + column_factor);
    return {simd::kRbfFull, single_block > 0 && judge.single(error, heights + conditioning)};
  }
  // Equal variances round alike in every feature, so d roundings need not average.
  if (single_block > 0 && judge.single(error, heights + d / 2)) {
    return {simd::kRbfDiagonal, true, 0, single_block};
  }
  const Index block = product_block(row_factor, column_factor, false);
  return {simd::kRbfDiagonal, false, 0, std::max<Index>(block, 1)};
}

simd::Formula growing_formula(const Level1Kernel& level1, Covariance kind) {
  if (level1.form == Form::dot) return simd::kDot;
  if (level1.form == Form::energy) return simd::kEnergy;
  if (kind == Covariance::none || level1.degree < 2) return simd::kPower;
  return kind == Covariance::full ? simd::kPowerFull : simd::kPowerDiagonal;
}

}  // namespace

Frame::Frame(const Level1Kernel& level1, const Side& columns, Index samples)
    : data(columns.data), centre(level1.d(), 0.0) {
  for (const Span& span : columns.spans) {
    kind = std::max(kind, span.kind);
    variance = std::max(variance, span.variance);
    shift = std::max(shift, span.shift);
    norm = std::max(norm, span.norm);
    length = std::max(length, span.norm * span.scale);
  }
  if (!level1.is_bounded() || columns.spans.empty()) return;
  // Medians of three, then of three of those: as robust as needed here, and free of branches.
  const Index d = level1.d();
  const Index total = columns.n_components();
  Matrix values(samples, d);
  MeanReader mean_of(*data);
  auto span = columns.spans.begin();
  for (Index s = 0, passed = 0; s < samples; ++s) {
    const Index position = (2 * s + 1) * total / (2 * samples);
    while (position >= passed + span->size) passed += (span++)->size;
    std::copy_n(mean_of(span->begin + position - passed), d, values.row(s));
  }
  for (Index third = samples / 3; third > 0; third /= 3) {
    double* const a = values.row(0);
    const double* b = values.row(third);
    const double* c = values.row(2 * third);
    for (Index at = 0; at < third * d; ++at) {
      a[at] = std::max(std::min(a[at], b[at]), std::min(std::max(a[at], b[at]), c[at]));
    }
  }
  for (Index k = 0; k < d; ++k) centre[k] = level1.scaling.apply(k, values(0, k));
}

Layout choose_layout(const Level1Kernel& level1, const Frame& frame, const Tolerance& tolerance,
                     const Side& rows, const Span& row) {
  if (level1.form == Form::rbf) return rbf_layout(level1, frame, tolerance, rows, row);
  if (level1.form == Form::distance) return {simd::kDistance};
  if (level1.form == Form::wave) return {simd::kWave};
  const bool laplacian = level1.form == Form::laplacian;
  const simd::Formula formula =
      laplacian ? simd::kLaplacian : growing_formula(level1, std::max(row.kind, frame.kind));
  if (!tolerance.single) return {formula};
  const Extent extent = extent_of(level1, frame, rows, row);
  const Judge judge(frame, tolerance, row, extent);
  const double summing = 4 + std::sqrt(static_cast<double>(level1.d()));
  if (laplacian) {
    return {formula,
            judge.single(summing + 4 * level1.gamma * std::sqrt(extent.squared_radius), 2)};
  }
  const bool in_range = std::max(row.norm, frame.norm) < 1e7 && frame.norm > 1e-7;
  const int degree = level1.form == Form::poly ? level1.degree : 1;
  return {formula, in_range && judge.single(summing * degree, degree)};
}

double pair_cost(const Level1Kernel& level1, Covariance kind) {
  const auto d = static_cast<double>(level1.d());
  const bool rbf = level1.form == Form::rbf;
  if (level1.form == Form::dot) return d + 2;
  if (kind == Covariance::none) return (rbf || level1.form == Form::poly ? d : 2 * d) + 14;
  if (kind == Covariance::full) return (rbf ? d * d * d / 3 : 0) + 4 * d * d + 40;
  return (rbf && kind == Covariance::spherical ? 2 : 6) * d + 40;
}

}  // namespace smm

#include "tiles/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

double squared_distance(const Level1Kernel& level1, const Frame& frame, const double* mean) {
  const double* centre = level1.scaling.centre.data();
  const double* unit = level1.scaling.inverse_scale.data();
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (Index k = 0; k < level1.d(); ++k) {
    total += square((mean[k] - centre[k]) * unit[k] - frame.centre[k]);
  }
  return total;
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

// Copies of a point round alike. Equal radii reveal them, and share a bin.
const Judge::Extent& Judge::extent() const {
  if (extent_) return *extent_;
  MeanReader mean_of(*rows.data);
  if (row.size == 1)
    return extent_.emplace(Extent{squared_distance(level1_, frame, mean_of(row.begin))});
  std::array<double, 128> bins{};
  double total = 0;
  double fourth = 0;
  double collisions = 0;
  for (Index c = row.begin; c < row.begin + row.size; ++c) {
    const double weight = rows.weight(row, c);
    if (weight == 0) continue;
    const double radius = squared_distance(level1_, frame, mean_of(c));
    double& bin = bins[mix(0, static_cast<float>(std::min(radius, 1e30))) % bins.size()];
    collisions += weight * (2 * bin + weight);
    bin += weight;
    total += weight;
    fourth += weight * square(radius);
  }
  return extent_.emplace(Extent{std::sqrt(fourth / total), total, total / std::sqrt(collisions)});
}

// Every entry has one rounding. In a tight measure all pairs have nearly one value, and so nearly
// one error, which adds up to four more. Past 1% the first-order model says nothing.
bool Judge::passes(double roundoff, double random, double steady) const {
  const double floor = 1 + 4 * std::min(square(square(row.norm / mass())), 1.0);
  const double length = row.norm * row.scale;
  const double allowed = std::max(tolerance_.absolute / (length * std::max(length, frame.length)),
                                  tolerance_.relative);
  return roundoff * (random / extent().averaging + steady + floor) <= std::min(allowed, 1e-2);
}

bool Judge::single_power(int degree) const {
  return std::max(row.norm, frame.norm) < 1e7 && frame.norm > 1e-7 &&
         single(summing() * degree, degree);
}

bool Judge::single_decay(double rate) const {
  return may_be_single() && single(summing() + 4 * rate * std::sqrt(squared_radius()), 2);
}

}  // namespace smm

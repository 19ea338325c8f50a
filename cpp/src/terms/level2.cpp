#include "terms/level2.hpp"

#include <cmath>

#include "simd/simd.hpp"

namespace smm {
namespace {

double power(double base, int degree) {
  double value = 1;
  for (; degree > 0; degree >>= 1, base *= base) {
    if ((degree & 1) != 0) value *= base;
  }
  return value;
}

}  // namespace

Level2Kernel Level2Kernel::resolved(double mean_distance, double mean_self) const {
  const bool distinct = mean_distance > 1e-12 * std::abs(mean_self) && mean_distance > 1e-300;
  const double scale = type != Level2::linear && distinct ? 2 / mean_distance : 1;
  return {type, factor * gamma.value_or(scale), degree, coef0};
}

void Level2Kernel::apply(double* values, Index n, double self, const double* selves) const {
  const double rate = gamma.value_or(1);
  if (type == Level2::rbf) simd::table().rbf_of_distance(values, n, self, selves, rate);
  if (type != Level2::poly) return;
  for (Index j = 0; j < n; ++j) values[j] = power(rate * values[j] + coef0, degree);
}

double Level2Kernel::on_diagonal(double self) const {
  if (type == Level2::rbf) return 1;
  apply(&self, 1, 0, nullptr);
  return self;
}

double Level2Kernel::slope(double value, double self, double other) const {
  const double rate = gamma.value_or(1);
  if (type == Level2::linear) return 1;
  if (type == Level2::poly) return degree * rate * power(rate * value + coef0, degree - 1);
  apply(&value, 1, self, &other);
  return 2 * rate * value;
}

double Level2Kernel::sensitivity(double largest_self) const {
  const double edge = std::copysign(largest_self, coef0);
  return std::abs(slope(edge, edge, edge));
}

}  // namespace smm

// The two passes of an SMO iteration. Ties go to the lowest index on every instruction set.
#pragma once

#include "simd/vector.hpp"

namespace smm::simd {
namespace {

// Calls visit(j, chain, read) for each vector of variables. `read` loads from a kernel row, which
// has no padding. Two chains of maxima hide their latency.
template <class Visit>
SMM_INLINE void for_each_vector(Index n, const Visit& visit) {
  Index j = 0;
  for (; j + 16 <= n; j += 16) {
    SMM_UNROLL
    for (Index k = 0; k < 16 / kWidth; ++k) {
      visit(j + k * kWidth, k & 1, [](const double* row, Index at) { return load_wide(row + at); });
    }
  }
  for (; j < n; j += kWidth) {
    visit(j, 0, [n](const double* row, Index at) { return load_first(row + at, n - at); });
  }
}

struct ArgMax {
  Doubles best[2];
  Longs where[2] = {};

  explicit ArgMax(double floor) : best{splat<Doubles>(floor), splat<Doubles>(floor)} {}

  SMM_INLINE void offer(Index chain, Doubles values, Index first) {
    where[chain] = values > best[chain] ? Longs{} + first : where[chain];
    best[chain] = max(values, best[chain]);
  }

  SMM_INLINE Index winner(double floor, double& value) const {
    const Doubles both = max(best[0], best[1]);
    value = floor;
    for (Index k = 0; k < kWidth; ++k) value = both[k] > value ? both[k] : value;
    if (!(value > floor)) return -1;
    const Longs none = Longs{} + INT64_MAX;
    const Longs a = best[0] == value ? where[0] + lane_numbers() : none;
    const Longs b = best[1] == value ? where[1] + lane_numbers() : none;
    const Longs first = a < b ? a : b;
    Index index = first[0];
    for (Index k = 1; k < kWidth; ++k) index = first[k] < index ? first[k] : index;
    return index;
  }
};

template <class Gradient>
SMM_INLINE Extremes scan(const Variables& v, const Gradient& gradient_at) {
  ArgMax top(-kInfinity);
  const Doubles infinity = splat<Doubles>(kInfinity);
  Doubles lowest[2] = {infinity, infinity};
  for_each_vector(v.n, [&](Index j, Index chain, auto read) __attribute__((always_inline)) {
    const Doubles g = gradient_at(j, read);
    top.offer(chain, where_set(v.can_rise, j, g, -infinity), j);
    lowest[chain] = min(where_set(v.can_fall, j, g, infinity), lowest[chain]);
  });
  Extremes found{0, kInfinity, -1};
  found.top = top.winner(-kInfinity, found.highest);
  const Doubles both = min(lowest[0], lowest[1]);
  for (Index k = 0; k < kWidth; ++k) found.lowest = both[k] < found.lowest ? both[k] : found.lowest;
  return found;
}

inline Extremes extremes(const Variables& v) {
  return scan(v, [&](Index j, auto /*read*/) { return load<Doubles>(v.gradient + j); });
}

inline Extremes take_step(const Variables& shared, const double* row_i, const double* row_j,
                          double momentum, double step) {
  const Variables v = shared;  // A local copy, which the stores cannot alias.
  return scan(v, [&](Index j, auto read) {
    const Doubles direction = fma(splat<Doubles>(momentum), load<Doubles>(v.direction + j),
                                  read(row_i, j) - read(row_j, j));
    const Doubles g = fma(splat<Doubles>(-step), direction, load<Doubles>(v.gradient + j));
    store(v.direction + j, direction);
    store(v.gradient + j, g);
    return g;
  });
}

inline Index best_partner(const Variables& v, Index i, const double* row_i,
                          double least_curvature) {
  const double top = v.gradient[i];
  const double self = v.diagonal[i];
  ArgMax best(0);
  for_each_vector(v.n, [&](Index j, Index chain, auto read) __attribute__((always_inline)) {
    const Doubles slope = max(top - load<Doubles>(v.gradient + j), Doubles{});
    const Doubles curvature =
        max(fma(read(row_i, j), splat<Doubles>(-2), self + load<Doubles>(v.diagonal + j)),
            splat<Doubles>(least_curvature));
    // Negating the exponent's bits gives the reciprocal to 6%, which is enough to choose by.
    const auto inverse = (Doubles)(0x7FDE600000000000U - (Bits<Doubles>)curvature);
    best.offer(chain, where_set(v.can_fall, j, slope * inverse * slope, Doubles{}), j);
  });
  double gain = 0;
  return best.winner(0, gain);
}

}  // namespace
}  // namespace smm::simd

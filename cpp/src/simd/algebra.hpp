// Loops over finished kernel values. A row's result never depends on the rows beside it.
#pragma once

#include "simd/functions.hpp"

namespace smm::simd {
namespace {

inline double dot(const double* a, const double* b, Index n) {
  Doubles sums[4] = {};
  Index j = 0;
  for (; j + 4 * kWidth <= n; j += 4 * kWidth) {
    SMM_UNROLL
    for (int k = 0; k < 4; ++k) {
      sums[k] = fma(load<Doubles>(a + j + k * kWidth), load<Doubles>(b + j + k * kWidth), sums[k]);
    }
  }
  for (; j < n; j += kWidth) {
    sums[0] = fma(load_first(a + j, n - j), load_first(b + j, n - j), sums[0]);
  }
  return horizontal_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// 0 x is a zero for finite x, and has bits in its exponent otherwise.
inline bool all_finite(const float* values, Index n) {
  Bits<Floats> seen{};
  Index j = 0;
  for (; j + kLanes<Floats> <= n; j += kLanes<Floats>)
    seen |= (Bits<Floats>)(load<Floats>(values + j) * 0);
  for (; j < n; ++j) seen |= (Bits<Floats>)splat<Floats>(values[j] * 0);
  for (Index k = 1; k < kLanes<Floats>; ++k) seen[0] |= seen[k];
  return seen[0] << 1 == 0;
}

template <int R>
SMM_INLINE void sum_segments_of(const double* sums, Index stride, const double* weights,
                                const Index* borders, Index n_segments, double* out,
                                Index out_stride) {
  for (Index m = 0; m < n_segments; ++m) {
    Doubles totals[8] = {};
    for (Index j = borders[m], end = borders[m + 1]; j < end; j += kWidth) {
      const Doubles w = load_first(weights + j, end - j);
      SMM_UNROLL
      for (int r = 0; r < R; ++r) {
        totals[r] = fma(w, load_first(sums + r * stride + j, end - j), totals[r]);
      }
    }
    double values[8];
    horizontal_sums(totals, values);
    SMM_UNROLL
    for (int r = 0; r < R; ++r) out[r * out_stride + m] += values[r];
  }
}

inline void sum_segments(const double* sums, Index stride, Index n_rows, const double* weights,
                         const Index* borders, Index n_segments, double* out, Index out_stride) {
  Index r = 0;
  for (; r + 8 <= n_rows; r += 8) {
    sum_segments_of<8>(sums + r * stride, stride, weights, borders, n_segments,
                       out + r * out_stride, out_stride);
  }
  for (; r < n_rows; ++r) {
    sum_segments_of<1>(sums + r * stride, stride, weights, borders, n_segments,
                       out + r * out_stride, out_stride);
  }
}

inline void scale_row(double* values, Index n, const double* weights, double factor) {
  if (weights != nullptr) {
    for (Index j = 0; j < n; ++j) values[j] = values[j] * weights[j] * factor;
  } else {
    for (Index j = 0; j < n; ++j) values[j] *= factor;
  }
}

inline void rbf_of_distance(double* values, Index n, double self, const double* selves,
                            double gamma) {
  [[maybe_unused]] const FlushDenormals guard;
  const auto kernel = [&](Doubles inner, Doubles other) {
    const Doubles distance = fma(inner, splat<Doubles>(-2), other + self);
    return exp2(max(distance, Doubles{}) * (-gamma * kLog2E));
  };
  Index j = 0;
  for (; j + kWidth <= n; j += kWidth) {
    store(values + j, kernel(load<Doubles>(values + j), load<Doubles>(selves + j)));
  }
  const Doubles last = kernel(load_first(values + j, n - j), load_first(selves + j, n - j));
  for (Index k = 0; j + k < n; ++k) values[j + k] = last[k];
}

template <int R, class T>
SMM_INLINE void add_rows_of(const T* const* shared_rows, const double* factors, Index n,
                            double* out) {
  const T* rows[R];
  Doubles scales[R];
  for (int r = 0; r < R; ++r) {
    rows[r] = shared_rows[r];
    scales[r] = splat<Doubles>(factors[r]);
  }
  Index j = 0;
  for (; j + kWidth <= n; j += kWidth) {
    Doubles total = load<Doubles>(out + j);
    SMM_UNROLL
    for (int r = 0; r < R; ++r) total = fma(scales[r], load_wide(rows[r] + j), total);
    store(out + j, total);
  }
  for (; j < n; ++j) {
    Doubles total = splat<Doubles>(out[j]);
    for (int r = 0; r < R; ++r) total = fma(scales[r], splat<Doubles>(rows[r][j]), total);
    out[j] = total[0];
  }
}

template <class T>
void add_rows(const T* const* rows, const double* factors, Index n_rows, Index n, double* out) {
  Index r = 0;
  for (; r + 6 <= n_rows; r += 6) add_rows_of<6>(rows + r, factors + r, n, out);
  for (; r < n_rows; ++r) add_rows_of<1>(rows + r, factors + r, n, out);
}

constexpr int kSolveVectors = kRegisters / 8;
constexpr Index kSolveWidth = kSolveVectors * kWidth;

// Forward substitution for the R rows from `first` on, one right-hand side a lane.
template <int R, int C = kSolveVectors>
SMM_INLINE void solve_rows(const double* triangle, Index first, double* x) {
  const auto at = [x](Index i, int c) { return x + i * kSolveWidth + c * kWidth; };
  const double* rows[R];
  for (int r = 0; r < R; ++r) rows[r] = triangle + (first + r) * (first + r + 1) / 2;
  Doubles rest[R][C];
  SMM_EACH_PAIR rest[r][c] = load<Doubles>(at(first + r, c));
  for (Index k = 0; k < first; ++k) {
    SMM_EACH_PAIR {
      rest[r][c] = fma(-splat<Doubles>(rows[r][k]), load<Doubles>(at(k, c)), rest[r][c]);
    }
  }
  SMM_EACH_PAIR {
    SMM_UNROLL
    for (int k = 0; k < r; ++k) {
      rest[r][c] = fma(-splat<Doubles>(rows[r][first + k]), rest[k][c], rest[r][c]);
    }
    rest[r][c] /= rows[r][first + r];
    store(at(first + r, c), rest[r][c]);
  }
}

inline void solve_lower(const double* triangle, Index r, double* x) {
  [[maybe_unused]] const FlushDenormals guard;
  Index i = 0;
  for (; i + 5 <= r; i += 5) solve_rows<5>(triangle, i, x);
  for (; i < r; ++i) solve_rows<1>(triangle, i, x);
}

}  // namespace
}  // namespace smm::simd

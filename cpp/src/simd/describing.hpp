// The loops that describe a measure. simd.hpp states each.
#pragma once

#include "simd/functions.hpp"

namespace smm::simd {
namespace {

constexpr Index kFloats = kLanes<Floats>;

SMM_INLINE float* at(const Lanes& m, Index r, Index j) { return m.values + r * m.stride + j; }
SMM_INLINE Floats get(const Lanes& m, Index r, Index j) { return load<Floats>(at(m, r, j)); }
SMM_INLINE Floats within(Floats v, float edge) {
  return -max(-max(v, splat<Floats>(-edge)), splat<Floats>(-edge));
}
SMM_INLINE double total(Floats v) { return horizontal_sum(half_of<0>(v) + half_of<1>(v)); }

SMM_INLINE double lowest(Floats v) {
  const Doubles both = min(half_of<0>(v), half_of<1>(v));
#if defined(__AVX512F__)
  return _mm512_reduce_min_pd(both);
#else
  double least = both[0];
  for (Index k = 1; k < kWidth; ++k) least = both[k] < least ? both[k] : least;
  return least;
#endif
}

// The last square overlaps the one before it, so nothing is read past a point's end.
inline void transpose_points(const float* const* points, const float* centre, const float* unit,
                             const Lanes& out) {
  const auto scaled = [&](Floats v, Index k) {
    return centre != nullptr ? within((v - centre[k]) * unit[k], 1e18F) : v;
  };
  for (Index k = 0; out.rows < kFloats && k < out.rows; ++k) {
    for (Index j = 0; j < out.n; j += kFloats) {
      Floats v;
      SMM_UNROLL
      for (Index i = 0; i < kFloats; ++i) v[i] = points[j + i][k];
      store(at(out, k, j), scaled(v, k));
    }
  }
  for (Index j = 0; out.rows >= kFloats && j < out.n; j += kFloats) {
    for (Index next = 0; next < out.rows; next += kFloats) {
      const Index k = next + kFloats <= out.rows ? next : out.rows - kFloats;
      Floats square[kFloats];
      SMM_UNROLL
      for (Index i = 0; i < kFloats; ++i) square[i] = load<Floats>(points[j + i] + k);
      transpose(square);
      SMM_UNROLL
      for (Index i = 0; i < kFloats; ++i) store(at(out, k + i, j), scaled(square[i], k + i));
    }
  }
}

inline void bend(float* x, Index n, bool heavy, float centre, float unit, float edge) {
  for (Index j = 0; j < n; j += kFloats) {
    Floats v = load<Floats>(x + j);
    if (heavy) {
      const Floats square = fma(v, v, splat<Floats>(1));
      const Floats size = log2(fma(square, rsqrt(square), abs(v))) * static_cast<float>(1 / kLog2E);
      v = v < 0 ? -size : size;
    }
    store(x + j, within((v - centre) * unit, edge));
  }
}

// exp(-x), which is kept clear of denormal numbers.
SMM_INLINE Floats falling(Floats x) {
  return exp2(max(x * static_cast<float>(-kLog2E), splat<Floats>(-80)));
}

inline void decay(float* x, Index n) {
  for (Index j = 0; j < n; j += kFloats) store(x + j, falling(load<Floats>(x + j)));
}

inline float soft_maximum(float* g, const float* weights, Index n) {
  [[maybe_unused]] const FlushDenormals guard;
  Floats highest = splat<Floats>(-3e38F);
  for (Index j = 0; j < n; j += kFloats) {
    highest = load<Floats>(weights + j) > 0 ? max(load<Floats>(g + j), highest) : highest;
  }
  const auto top = static_cast<float>(-lowest(-highest));
  Floats sum{};
  for (Index j = 0; j < n; j += kFloats) {
    const Floats share =
        load<Floats>(weights + j) * falling(max(top - load<Floats>(g + j), Floats{}));
    store(g + j, share);
    sum += share;
  }
  const Floats whole = splat<Floats>(total(sum));
  for (Index j = 0; j < n; j += kFloats) store(g + j, load<Floats>(g + j) / whole);
  return top + log2(whole)[0] * static_cast<float>(1 / kLog2E);
}

template <int R, int C>
SMM_INLINE void multiply_block(const float* a, const float* bias, const Lanes& b, const Lanes& out,
                               Index first, Index j) {
  Floats sums[R][C];
  SMM_EACH_PAIR sums[r][c] = splat<Floats>(bias != nullptr ? bias[first + r] : 0);
  for (Index k = 0; k < b.rows; ++k) {
    SMM_EACH_PAIR sums[r][c] =
        fma(splat<Floats>(a[(first + r) * b.rows + k]), get(b, k, j + c * kFloats), sums[r][c]);
  }
  SMM_EACH_PAIR store(at(out, first + r, j + c * kFloats), sums[r][c]);
}

template <int R, int C>
SMM_INLINE void multiply_columns(const float* a, const float* bias, const Lanes& b,
                                 const Lanes& out, Index j) {
  Index r = 0;
  for (; r + R <= out.rows; r += R) multiply_block<R, C>(a, bias, b, out, r, j);
  for (; r + 2 <= out.rows; r += 2) multiply_block<2, C>(a, bias, b, out, r, j);
  if (r < out.rows) multiply_block<1, C>(a, bias, b, out, r, j);
}

inline void multiply(const float* a, const float* bias, const Lanes& shared_b,
                     const Lanes& shared_out) {
  [[maybe_unused]] const FlushDenormals guard;
  const Lanes b = shared_b;  // Local copies, which the stores cannot alias.
  const Lanes out = shared_out;
  constexpr int wide = kRegisters / 8;
  Index j = 0;
  for (; j + wide * kFloats <= b.n; j += wide * kFloats)
    multiply_columns<6, wide>(a, bias, b, out, j);
  for (; j < b.n; j += kFloats) multiply_columns<8, 1>(a, bias, b, out, j);
}

// A block at the edge repeats its last row, and drops the repeats.
inline void cross(const Lanes& a, const Lanes& b, bool upper, double* out, Index stride) {
  [[maybe_unused]] const FlushDenormals guard;
  constexpr int R = kRegisters == 32 ? 5 : 3;
  constexpr int C = 4;
  for (Index i = 0; i < a.rows; i += R) {
    for (Index s = upper ? i : 0; s < b.rows; s += C) {
      const float* left[R];
      const float* right[C];
      for (int r = 0; r < R; ++r) left[r] = at(a, i + r < a.rows ? i + r : i, 0);
      for (int c = 0; c < C; ++c) right[c] = at(b, s + c < b.rows ? s + c : s, 0);
      Floats sums[R][C] = {};
      for (Index j = 0; j < a.n; j += kFloats) {
        SMM_EACH_PAIR sums[r][c] =
            fma(load<Floats>(left[r] + j), load<Floats>(right[c] + j), sums[r][c]);
      }
      SMM_EACH_PAIR {
        if (i + r < a.rows && s + c < b.rows) out[(i + r) * stride + s + c] += total(sums[r][c]);
      }
    }
  }
}

inline void column_norms(const Lanes& x, float* norms) {
  for (Index j = 0; j < x.n; ++j) norms[j] = 0;
  for (Index k = 0; k < x.rows; ++k) {
    for (Index j = 0; j < x.n; j += kFloats)
      store(norms + j, fma(get(x, k, j), get(x, k, j), load<Floats>(norms + j)));
  }
}

// The sums are taken about the row's first value, so that equal values have no spread.
inline void row_moments(const Lanes& x, const float* weights, double* out) {
  double mass = 0;
  for (Index j = 0; j < x.n; j += kFloats) mass += total(load<Floats>(weights + j));
  for (Index k = 0; k < x.rows; ++k, out += 4) {
    const float origin = *at(x, k, 0);
    Floats sum{}, squares{}, low{}, high{};
    for (Index j = 0; j < x.n; j += kFloats) {
      const Floats v = get(x, k, j) - origin;
      const Floats weighted = v * load<Floats>(weights + j);
      sum += weighted;
      squares = fma(weighted, v, squares);
      low = max(low, -v);
      high = max(high, v);
    }
    const double shift = total(sum);
    const double least = origin + lowest(-low);
    const double most = origin - lowest(-high);
    out[0] += shift + mass * origin;
    out[1] += total(squares) + (2 * shift + mass * origin) * origin;
    out[2] = least < out[2] ? least : out[2];
    out[3] = most > out[3] ? most : out[3];
  }
}

template <int C>
SMM_INLINE void best_of(const Lanes& scores, Index j, float* best, std::int32_t* where) {
  constexpr int R = 1;
  Floats top[C];
  Ints row[C] = {};
  SMM_EACH_PAIR top[c] = get(scores, 0, j + c * kFloats);
  for (std::int32_t k = 1; k < scores.rows; ++k) {
    SMM_EACH_PAIR {
      const Floats v = get(scores, k, j + c * kFloats);
      row[c] = v > top[c] ? Ints{} + k : row[c];
      top[c] = max(v, top[c]);
    }
  }
  __builtin_memcpy(best + j, top, sizeof top);
  __builtin_memcpy(where + j, row, sizeof row);
}

inline void column_best(const Lanes& scores, float* best, std::int32_t* where) {
  Index j = 0;
  for (; j + 4 * kFloats <= scores.n; j += 4 * kFloats) best_of<4>(scores, j, best, where);
  for (; j < scores.n; j += kFloats) best_of<1>(scores, j, best, where);
}

inline void soften(const Lanes& shared_scores, const Softening& shared) {
  [[maybe_unused]] const FlushDenormals guard;
  const Lanes scores = shared_scores;
  const Softening s = shared;
  const Lanes members{s.memberships, scores.rows, scores.n, scores.stride};
  float* const factors = at(members, scores.rows, 0);  // One more row is room to work in.
  const float rate = 1 / s.softness;
  for (Index j = 0; j < scores.n; j += kFloats) {
    const Floats best = load<Floats>(s.best + j);
    Floats sum{};
    for (Index k = 0; k < scores.rows; ++k) {
      const Floats e = falling((best - get(scores, k, j)) * rate);
      store(at(members, k, j), e);
      sum += e;
    }
    store(factors + j, load<Floats>(s.weights + j) / sum);
  }
  for (Index k = 0; k < scores.rows; ++k) {
    Floats share{}, kernel{};
    Floats nearest = splat<Floats>(-3e38F);
    for (Index j = 0; j < scores.n; j += kFloats) {
      const Floats m = get(members, k, j) * load<Floats>(factors + j);
      store(at(members, k, j), m);
      share += m;
      if (s.kernels == nullptr) continue;
      const Floats minus_distance = get(scores, k, j) - load<Floats>(s.norms + j);
      kernel = fma(falling(minus_distance * -s.gamma), load<Floats>(s.weights + j), kernel);
      nearest = max(nearest, minus_distance);
    }
    s.shares[k] += total(share);
    if (s.kernels == nullptr) continue;
    s.kernels[k] += total(kernel);
    const double least = lowest(-nearest);
    s.closest[k] = least < s.closest[k] ? least : s.closest[k];
  }
}

}  // namespace
}  // namespace smm::simd

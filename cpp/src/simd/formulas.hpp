// The formula for a pair of components, one pair a lane. simd.hpp states each.
//
// A formula has a block shape (`rows` x `vectors`) that fills the registers. `Pairs` gives it
// R packed rows and C vectors of packed columns; `evaluate` fills a value for each, and `weighted`
// makes that the kernel's, times the row's weight.
#pragma once

#include "simd/functions.hpp"

#define SMM_EACH_PAIR SMM_UNROLL for (int r = 0; r < R; ++r) SMM_UNROLL for (int c = 0; c < C; ++c)

namespace smm::simd {
namespace {

template <class V>
struct Pairs {
  const Tile& tile;
  const Scalar<V>* rows;
  const Scalar<V>* columns;
  Index row_size;
  Index panel;

  SMM_INLINE V weight(int r) const { return splat<V>(rows[r * row_size]); }
  SMM_INLINE V x(int r, Index field) const { return splat<V>(rows[r * row_size + 1 + field]); }
  SMM_INLINE V z(int c, Index field) const {
    return load<V>(columns + field * panel + c * kLanes<V>);
  }
  SMM_INLINE V terms(int r, int c) const { return x(r, 0) + z(c, 0); }
  SMM_INLINE V minus_factor() const { return splat<V>(-tile.factor); }
};

template <class V>
SMM_INLINE V integer_power(V base, int degree) {
  V value = (degree & 1) != 0 ? base : splat<V>(1);
  for (int rest = degree >> 1; rest > 0; rest >>= 1) {
    base *= base;
    if ((rest & 1) != 0) value *= base;
  }
  return value;
}

enum class Step { product, square, absolute };

/// Formulas that are a function of one sum over the features.
template <Formula F, Step S>
struct Summed {
  static constexpr int rows = kRegisters == 32 ? 6 : S == Step::product ? 6 : 4;
  static constexpr int vectors = kRegisters == 32 ? 4 : 2;

  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    SMM_EACH_PAIR out[r][c] = F == kRbfExpanded ? p.terms(r, c) : V{};
    Index k = 1;
    do {
      SMM_EACH_PAIR {
        const V gap = p.x(r, k) - p.z(c, k);
        out[r][c] = S == Step::product  ? fma(p.x(r, k), p.z(c, k), out[r][c])
                    : S == Step::square ? fma(gap, gap, out[r][c])
                                        : out[r][c] + abs(gap);
      }
    } while (++k <= p.tile.d);
  }

  template <class V>
  static SMM_INLINE Factors<V> weighted(const Pairs<V>& p, int r, int c, V sum) {
    if constexpr (F == kRbfExpanded) return exp2_factors(sum);
    if constexpr (F != kRbfExpanded) return {p.weight(r), finish(p, r, c, sum)};
  }

  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int r, int c, V sum) {
    if constexpr (F == kDot) return sum;
    if constexpr (F == kDistance) return sum * splat<V>(-0.5);
    if constexpr (F == kPower) return integer_power(sum + splat<V>(p.tile.coef0), p.tile.degree);
    if constexpr (F == kLaplacian) return exp2(sum * p.minus_factor());
    if constexpr (F == kEnergy) return (p.terms(r, c) - sqrt(sum)) * splat<V>(0.5);
    if constexpr (F == kRbfDirect) return exp2(fma(sum, p.minus_factor(), p.terms(r, c)));
    if constexpr (F == kRbfSpherical) {
      const V a = p.x(r, p.tile.d + 1) + p.z(c, p.tile.d + 1);
      const V height = fma(log2(a), splat<V>(-0.5 * static_cast<double>(p.tile.d)), p.terms(r, c));
      return exp2(fma(sum / a, p.minus_factor(), height));
    }
  }
};

/// Formulas that `evaluate` completes.
template <int Rows, int Vectors>
struct Whole {
  static constexpr int rows = Rows;
  static constexpr int vectors = Vectors;

  template <class V>
  static SMM_INLINE Factors<V> weighted(const Pairs<V>& p, int r, int /*c*/, V value) {
    return {p.weight(r), value};
  }
};

/// The sum of gap^2 / a is one running fraction whose denominator is det(A), so a pair costs one
/// reciprocal root. Both parts are rescaled by a power of two before they can overflow.
struct RbfDiagonal : Whole<kRegisters / 8, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    V top[R][C];
    V det[R][C];
    SMM_EACH_PAIR {
      const V gap = p.x(r, 1) - p.z(c, 1);
      top[r][c] = gap * gap;
      det[r][c] = p.x(r, d + 1) + p.z(c, d + 1);
      out[r][c] = V{};
    }
    for (Index k = 2, stop = p.tile.block;; stop += p.tile.block) {
      for (const Index last = stop < d ? stop : d; k <= last; ++k) {
        SMM_EACH_PAIR {
          const V gap = p.x(r, k) - p.z(c, k);
          const V a = p.x(r, d + k) + p.z(c, d + k);
          top[r][c] = fma(top[r][c], a, gap * gap * det[r][c]);
          det[r][c] *= a;
        }
      }
      if (k > d) break;
      SMM_EACH_PAIR {
        const V shrink = split_exponent(det[r][c], out[r][c]);
        top[r][c] *= shrink;
        det[r][c] *= shrink;
      }
    }
    SMM_EACH_PAIR {
      const V root = rsqrt(det[r][c]);
      const V height = fma(out[r][c], splat<V>(-0.5), p.terms(r, c));
      out[r][c] = root * exp2(fma(top[r][c] * root * root, p.minus_factor(), height));
    }
  }
};

/// One factorisation A = L D L' a lane, row by row, with y = L^-1 (x - z) beside it.
struct RbfFull : Whole<1, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    using Slot = V[C];
    Slot* const scaled = static_cast<Slot*>(p.tile.scratch);  // The present row of L D.
    Slot* const y = scaled + d;
    Slot* const lower = y + d;  // L, with 1 / D on its diagonal.
    V form[C] = {};
    V exponent[C] = {};
    V det[C];
    SMM_EACH_PAIR det[c] = splat<V>(1);
    for (Index i = 0, at = 0; i < d; at += ++i) {
      V pivot[C];
      V gap[C];
      SMM_EACH_PAIR {
        pivot[c] = p.x(r, d + 1 + at + i) + p.z(c, d + 1 + at + i);
        gap[c] = p.x(r, 1 + i) - p.z(c, 1 + i);
      }
      for (Index j = 0, above = 0; j < i; above += ++j) {
        V entry[C];
        SMM_EACH_PAIR entry[c] = p.x(r, d + 1 + at + j) + p.z(c, d + 1 + at + j);
        for (Index k = 0; k < j; ++k) {
          SMM_EACH_PAIR entry[c] = fma(-scaled[k][c], lower[above + k][c], entry[c]);
        }
        SMM_EACH_PAIR {
          const V ratio = entry[c] * lower[above + j][c];
          scaled[j][c] = entry[c];
          lower[at + j][c] = ratio;
          pivot[c] = fma(-ratio, entry[c], pivot[c]);
          gap[c] = fma(-ratio, y[j][c], gap[c]);
        }
      }
      SMM_EACH_PAIR {
        pivot[c] = max(pivot[c], splat<V>(1));  // A - I is positive semidefinite.
        lower[at + i][c] = splat<V>(1) / pivot[c];
        y[i][c] = gap[c];
        form[c] = fma(gap[c] * lower[at + i][c], gap[c], form[c]);
        det[c] *= pivot[c];
        det[c] *= split_exponent(det[c], exponent[c]);
      }
    }
    SMM_EACH_PAIR {
      const V height = fma(exponent[c], splat<V>(-0.5), p.terms(r, c));
      out[r][c] = rsqrt(det[c]) * exp2(fma(form[c], p.minus_factor(), height));
    }
  }
};

/// For N(a, S) and N(b, T): u = a.b + coef0 and v = tr(ST) + a'Ta + b'Sb. The square has the mean
/// u^2 + v, and the cube u^3 + 3uv + 6 (Ta).(Sb).
template <bool Full>
struct PowerGaussian : Whole<1, kRegisters / 8> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    V u[C];
    V v[C] = {};
    V cross[C] = {};
    SMM_EACH_PAIR u[c] = splat<V>(p.tile.coef0);
    for (Index i = 0; i < d; ++i) {
      V ta[C] = {};
      V sb[C] = {};
      for (Index j = Full ? 0 : i; j < (Full ? d : i + 1); ++j) {
        const Index at = d + 1 + (!Full ? i : j < i ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i);
        SMM_EACH_PAIR {
          ta[c] = fma(p.z(c, at), p.x(r, 1 + j), ta[c]);
          sb[c] = fma(p.x(r, at), p.z(c, 1 + j), sb[c]);
          v[c] = fma(p.x(r, at), p.z(c, at), v[c]);
        }
      }
      SMM_EACH_PAIR {
        u[c] = fma(p.x(r, 1 + i), p.z(c, 1 + i), u[c]);
        v[c] += fma(p.x(r, 1 + i), ta[c], p.z(c, 1 + i) * sb[c]);
        cross[c] = fma(ta[c], sb[c], cross[c]);
      }
    }
    SMM_EACH_PAIR {
      out[r][c] = p.tile.degree == 2
                      ? fma(u[c], u[c], v[c])
                      : fma(u[c], fma(u[c], u[c], splat<V>(3) * v[c]), splat<V>(6) * cross[c]);
    }
  }
};

struct Wave : Whole<kRegisters / 8, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    SMM_EACH_PAIR out[r][c] = p.z(c, 0);
    for (Index k = 1; k <= p.tile.d; ++k) {
      SMM_EACH_PAIR out[r][c] = fma(p.x(r, k), p.z(c, k), out[r][c]);
    }
    SMM_EACH_PAIR out[r][c] = cos_turns(out[r][c]);
    if (p.tile.fields == p.tile.d + 1) return;
    V damping[R][C] = {};
    for (Index k = p.tile.d + 1; k < p.tile.fields; ++k) {
      SMM_EACH_PAIR damping[r][c] = fma(-p.x(r, k), p.z(c, k), damping[r][c]);
    }
    SMM_EACH_PAIR out[r][c] *= exp2(damping[r][c]);
  }
};

}  // namespace
}  // namespace smm::simd

// What the formulas in kernels/ are made of. Each is for a pair of components, one pair a lane.
//
// A formula has a block shape (`rows` x `vectors`) that fills the registers. `Pairs` gives it
// R packed rows and C vectors of packed columns; `evaluate` fills a value for each, and `weighted`
// makes that the kernel's, times the row's weight.
#pragma once

#include "simd/functions.hpp"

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
  SMM_INLINE V leads(int r, int c) const { return x(r, 0) + z(c, 0); }
  SMM_INLINE V minus_factor() const { return splat<V>(-tile.factor); }
};

enum class Step { product, square, absolute };

/// Formulas that are a function of one sum over the features: `Self::finish`.
template <class Self, Step S>
struct Summed {
  static constexpr int rows = kRegisters == 32 ? 6 : S == Step::product ? 6 : 4;
  static constexpr int vectors = kRegisters == 32 ? 4 : 2;

  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    SMM_EACH_PAIR out[r][c] = Self::start(p, r, c);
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
  static SMM_INLINE V start(const Pairs<V>& /*p*/, int /*r*/, int /*c*/) {
    return V{};
  }

  template <class V>
  static SMM_INLINE Factors<V> weighted(const Pairs<V>& p, int r, int c, V sum) {
    return {p.weight(r), Self::finish(p, r, c, sum)};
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

}  // namespace
}  // namespace smm::simd

// The one tile: for each run of rows and each column, the weighted sum of a formula.
#pragma once

#include "simd/formulas.hpp"

namespace smm::simd {
namespace {

SMM_INLINE void flush(double* to, Doubles sum, bool add) {
  store(to, add ? load<Doubles>(to) + sum : sum);
}

SMM_INLINE void flush(double* to, Floats sum, bool add) {
  flush(to, half_of<0>(sum), add);
  flush(to + kWidth, half_of<1>(sum), add);
}

// Adds R rows to the running sums. Runs start and end anywhere among them.
template <class Op, int R, int C, class V>
SMM_INLINE void add_block(const Pairs<V>& pairs, const std::int32_t* flushes, double* sums,
                          V (&running)[C]) {
  V values[R][C];
  Op::template evaluate<R, C>(pairs, values);
  SMM_UNROLL
  for (int r = 0; r < R; ++r) {
    SMM_UNROLL
    for (int c = 0; c < C; ++c) {
      const Factors<V> term = Op::weighted(pairs, r, c, values[r][c]);
      running[c] = fma(term.first, term.second, running[c]);
    }
    if (flushes[r] < 0) continue;
    double* const to = sums + (flushes[r] >> 1) * pairs.tile.stride;
    const bool add = (flushes[r] & 1) != 0;
    SMM_UNROLL
    for (int c = 0; c < C; ++c) {
      flush(to + c * kLanes<V>, running[c], add);
      running[c] = V{};
    }
  }
}

// All rows against C vectors of one panel.
template <class Op, class V, int C>
void sweep(const Tile& shared, const Scalar<V>* columns, double* sums) {
  const Tile tile = shared;  // A local copy, which stores to `sums` cannot alias.
  Pairs<V> pairs{tile, static_cast<const Scalar<V>*>(tile.rows), columns, tile.fields + 1,
                 Op::vectors * kLanes<V>};
  V running[C] = {};
  Index i = 0;
  for (; i + Op::rows <= tile.n_rows; i += Op::rows, pairs.rows += Op::rows * pairs.row_size) {
    add_block<Op, Op::rows, C>(pairs, tile.flush + i, sums, running);
  }
  for (; i < tile.n_rows; ++i, pairs.rows += pairs.row_size) {
    add_block<Op, 1, C>(pairs, tile.flush + i, sums, running);
  }
}

template <class Op, class V>
void run_tile(const Tile& tile) {
  [[maybe_unused]] const FlushDenormals guard;
  constexpr Index panel = Op::vectors * kLanes<V>;
  const auto* columns = static_cast<const Scalar<V>*>(tile.columns);
  for (Index j = 0; j < tile.n_columns; j += panel, columns += panel * tile.fields) {
    const Index left = tile.n_columns - j;
    if (left > panel - kLanes<V>) {
      sweep<Op, V, Op::vectors>(tile, columns, tile.sums + j);
      continue;
    }
    for (Index lane = 0; lane < left; lane += kLanes<V>) {
      sweep<Op, V, 1>(tile, columns + lane, tile.sums + j + lane);
    }
  }
}

template <class Op>
constexpr Formula in_double{{run_tile<Op, Doubles>, Op::vectors * kLanes<Doubles>}, {}};

template <class Op>
constexpr Formula in_both{in_double<Op>.in_double,
                          {run_tile<Op, Floats>, Op::vectors * kLanes<Floats>}};

}  // namespace
}  // namespace smm::simd

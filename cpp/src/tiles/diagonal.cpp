// K(P, P), which level 2 subtracts from its near equals and so needs in full precision.
#include <cmath>

#include "base/parallel.hpp"
#include "tiles/columns.hpp"

namespace smm {
namespace {

constexpr Index kChunk = 512;
constexpr Index kStrip = 64;  // Rows; starts a panel.

// Buffers that one thread reuses from measure to measure.
struct Workspace {
  Bytes rows;
  Bytes columns;
  Array<std::int32_t> flush;
  Array<double> weights;
  std::vector<double> strips;
};

// By symmetry, a strip of rows needs its own columns once and the later ones twice.
double sum_triangle(const Tiler& tiler, const Side& side, const Span& span, Workspace& space) {
  const Index n = span.size;
  space.rows.resize(n * tiler.row_bytes());
  space.columns.resize(round_up(n, tiler.panel()) * tiler.column_bytes());
  space.flush.resize(n);
  space.weights.resize(n);
  space.strips.assign(ceil_div(n, kStrip), 0.0);
  tiler.pack_rows(side, span, 0, space.rows.data(), space.flush.data());
  tiler.pack_columns(side, span, 0, space.columns.data());
  tiler.pad_columns(n, space.columns.data());
  for (Index k = 0; k < n; ++k) {
    space.weights[k] = side.weight(span, span.begin + k);
    space.flush[k] = (k + 1) % kStrip == 0 || k + 1 == n ? 0 : -1;
  }
  const auto sum_strip = [&](Index strip) {
    alignas(64) double sums[kChunk];
    const Index row = strip * kStrip;
    const Index height = std::min(kStrip, n - row);
    for (Index column = row; column < n; column += kChunk) {
      const Index width = std::min(kChunk, n - column);
      tiler.run(&space.rows[row * tiler.row_bytes()], &space.flush[row], height,
                space.columns.data(), column, width, sums, 0);
      const Index own = column == row ? height : 0;
      const double* weights = &space.weights[column];
      space.strips[strip] += simd::table().dot(sums, weights, own) +
                             2 * simd::table().dot(sums + own, weights + own, width - own);
    }
  };
  if (n <= kStrip) {
    sum_strip(0);
  } else {
    parallel_for(length(space.strips), square(static_cast<double>(n)) * tiler.pair_cycles() / 2,
                 sum_strip);
  }
  return sum(space.strips);
}

double self_kernel(const Level1Kernel& level1, const Side& side, Index i,
                   const Tolerance& tolerance, const Tiler& direct, Workspace& space) {
  const Span& span = side.spans[i];
  if (span.size == 1 && level1.is_bounded()) return 1;
  if (span.size <= 32 && span.kind == Covariance::none) {
    return sum_triangle(direct, side, span, space);
  }
  const Side alone{side.data, {span}};
  const Frame frame(level1, alone, 9);
  const Tiler tiler(level1, frame, choose_layout(level1, frame, tolerance, side, span));
  return sum_triangle(tiler, side, span, space);
}

}  // namespace

std::vector<double> self_kernels(const Level1Kernel& level1, const Side& side,
                                 const Tolerance& tolerance) {
  std::vector<double> selves(side.size());
  if (side.size() == 0) return selves;
  const Frame nowhere(level1, Side{side.data, {}});
  const Tiler direct(level1, nowhere, choose_layout(level1, nowhere, {}, side, Span{}));
  const double cost = pair_cost(level1, side.kind()) / kOperationsPerCycle;
  const auto work = [&](Index i) {
    return 300 + square(static_cast<double>(side.spans[i].size + 8)) * cost / 2;
  };
  double total = 0;
  for (Index i = 0; i < side.size(); ++i) total += work(i);
  // A measure too large to balance waits, and then has all threads to itself.
  const double fair = std::max(total / (8 * available_threads()), 1e6);
  const Stage stage("Diagonal");
  const auto run = [&](Index begin, Index end, bool heavy) {
    Workspace space;
    double done = 0;
    for (Index i = begin; i < end; ++i) {
      if ((work(i) > fair) != heavy) continue;
      selves[i] = self_kernel(level1, side, i, tolerance, direct, space);
      done += work(i);
    }
    stage.advance(done / total);
  };
  parallel_ranges(side.size(), total / static_cast<double>(side.size()),
                  [&](Index begin, Index end) { run(begin, end, false); });
  run(0, side.size(), true);
  return selves;
}

}  // namespace smm

#include "gram/nearest.hpp"

#include <cmath>

#include "base/parallel.hpp"

namespace smm {

Neighbours nearest(const Scaling& scaling, const Measures& queries, const Measures& candidates,
                   Index k, bool skip_equal) {
  constexpr Index kBatch = 4 * kGroupMeasures;
  const Index n = queries.size();
  const Level1Kernel level1{&distance_form(), 1, 0, 1, scaling};
  const PackedColumns columns(level1, make_side(level1, candidates), {});
  Neighbours found{k, Array<Index>(checked_size(n, k), -1), Array<double>(n * k, HUGE_VAL)};
  const Stage stage("Neighbours");
  parallel_for(ceil_div(n, kBatch), static_cast<double>(n * candidates.size()) * 20, [&](Index b) {
    const Indices batch = range(b * kBatch, std::min(n, (b + 1) * kBatch));
    const Side rows = make_side(level1, queries.subset(batch));
    columns.evaluate(rows, Sweep::serial, [&](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r) {
        Index* const indices = &found.indices[batch[tile.rows[r]] * k];
        double* const best = &found.squared_distances[batch[tile.rows[r]] * k];
        const double* values = tile.row(r);
        double bar = best[k - 1] / -2;
        for (Index j = 0; j < tile.n_columns; ++j) {
          if (values[j] <= bar || (skip_equal && values[j] == 0)) continue;
          Index at = k - 1;
          for (; at > 0 && best[at - 1] > -2 * values[j]; --at) {
            best[at] = best[at - 1];
            indices[at] = indices[at - 1];
          }
          best[at] = -2 * values[j];
          indices[at] = tile.first + j;
          bar = best[k - 1] / -2;
        }
      }
    });
    stage.advance(static_cast<double>(batch.size()) / static_cast<double>(n));
  });
  return found;
}

}  // namespace smm

// Level 1 between any rows and one packed set of columns, tile by tile.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "tiles/tiler.hpp"

namespace smm {

constexpr Index kGroupMeasures = simd::kBlockRows;  // The most rows in a tile.

/// Kernel values of some rows, in rising order, against a range of columns.
struct TileValues {
  const Index* rows;
  Index n_rows;
  Index block;  // Which of `PackedColumns::borders()` holds the columns.
  Index first;
  Index n_columns;
  double* values;
  Index stride;

  double* row(Index r) const { return values + r * stride; }
};

/// Called from many threads, once a tile. It must not evaluate kernels itself.
using Sink = std::function<void(const TileValues&)>;

enum class Sweep {
  all,
  upper,      // Rows are the columns; only entries right of the diagonal are certain to come.
  by_column,  // All entries; tiles with the same columns come one after another, in a fixed order.
  serial      // All entries, in that order, on the calling thread.
};

class PackedColumns {
 public:
  PackedColumns(Level1Kernel level1, Side side, Tolerance tolerance);
  /// Some of the parent's columns. Rows choose the same formulas against them.
  PackedColumns(const PackedColumns& parent, const Indices& indices);

  Index size() const { return side_.size(); }
  /// Where the blocks of columns start, then `size()`. No tile crosses one.
  const Indices& borders() const { return borders_; }
  Layout layout_for(const Side& rows, Index i) const;

  /// Leaves out the columns before `first_column`. Safe to call from many threads.
  void evaluate(const Side& rows, Sweep sweep, const Sink& sink, Index first_column = 0) const;
  Matrix matrix(const Side& rows) const;

 private:
  struct Packed {
    Tiler tiler;
    Bytes bytes;
  };
  class Job;

  void arrange();
  const Packed& packed(const Layout& layout) const;

  Level1Kernel level1_;
  Side side_;
  Tolerance tolerance_;
  Frame frame_;
  Indices borders_;
  Indices positions_;  // Of each measure's first column. Blocks start on whole panels.
  Array<double> weights_;
  bool unweighted_ = true;
  mutable std::mutex mutex_;
  mutable std::map<Layout, std::unique_ptr<const Packed>> packs_;
};

/// Each span against itself, before its `scale`, and centred on itself.
std::vector<double> self_kernels(const Level1Kernel& level1, const Side& side,
                                 const Tolerance& tolerance = kNearlyExact);

}  // namespace smm

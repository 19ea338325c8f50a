#include "tiles/columns.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

// Borders depend only on the data, so sums are the same for any number of threads.
constexpr Index kBlockMeasures = 256;
constexpr Index kBlockColumns = 2048;  // A larger measure is a block of its own, in such parts.
constexpr Index kChunk = 256;          // Columns in one call of a tile.
constexpr Index kStride = kChunk + 8;  // Keeps rows out of each other's cache sets.
constexpr Index kGroupRows = 480;      // A larger measure is a group of its own, in such calls.
constexpr double kCallWork = 2e8;      // Between two chances to cancel.

double* scratch(int which) {
  thread_local Array<double> buffer(2 * kGroupMeasures * kStride);
  return buffer.data() + which * kGroupMeasures * kStride;
}

double packing_work(const Side& side) {
  const Components& data = *side.data;
  return static_cast<double>(4 * side.n_components() *
                             (data.n_features + 2 * data.covariance_size() + 8));
}

}  // namespace

// One call of `evaluate`: the rows, grouped by layout and packed, and the tiles to compute.
class PackedColumns::Job {
 public:
  Job(const PackedColumns& columns, const Side& rows, Sweep sweep, const Sink& sink,
      Index first_column)
      : columns_(columns), rows_(rows), sweep_(sweep), sink_(sink), first_column_(first_column) {
    group_rows();
    pack_rows();
  }

  void run() const {
    const Index blocks = length(columns_.borders_) - 1;
    const Index tiles = length(groups_) * blocks;
    const auto each_tile = [&](const auto& body) {
      for (const Group& group : groups_) {
        for (Index block = 0; block < blocks; ++block) body(group, block);
      }
    };
    double total = 0;
    each_tile([&](const Group& group, Index block) { total += cost(group, block); });
    const Stage stage("Gram");
    const auto run_tile = [&](const Group& group, Index block) {
      if (first_column(group, block) >= columns_.borders_[block + 1]) return;
      compute(group, block);
      stage.advance(cost(group, block) / total);
    };
    if (sweep_ == Sweep::by_column || sweep_ == Sweep::serial) {
      parallel_for(blocks, sweep_ == Sweep::serial ? 0 : total, [&](Index block) {
        for (const Group& group : groups_) run_tile(group, block);
      });
      return;
    }
    // A tile too large to balance waits, and then has all threads to itself.
    const double fair = total / (8 * available_threads());
    const auto is_heavy = [&](const Group& group, Index block) {
      return n_parts(block) > 1 && cost(group, block) > fair;
    };
    parallel_for(tiles, total, [&](Index t) {
      if (!is_heavy(groups_[t / blocks], t % blocks)) run_tile(groups_[t / blocks], t % blocks);
    });
    each_tile([&](const Group& group, Index block) {
      if (is_heavy(group, block)) run_tile(group, block);
    });
    stage.finish();
  }

 private:
  struct Group {
    const Packed* packed;
    Index first;  // In `order_`.
    Index n_measures = 0;
    Index first_row = 0;
    Index n_rows = 0;
    Index offset = 0;  // In `bytes_`.
  };

  void group_rows() {
    const Index n = rows_.size();
    const Index total = rows_.n_components();
    std::vector<Layout> layouts(n);
    row_work_ = packing_work(rows_);
    parallel_each(n, row_work_ / static_cast<double>(n),
                  [&](Index i) { layouts[i] = columns_.layout_for(rows_, i); });
    order_ = range(0, n);
    const auto by_layout = [&](Index a, Index b) { return layouts[a] < layouts[b]; };
    if (!std::is_sorted(order_.begin(), order_.end(), by_layout)) {
      std::stable_sort(order_.begin(), order_.end(), by_layout);
    }
    // Small groups waste less on the diagonal, and leave more tiles to share out.
    const Index most_rows = std::clamp(total / 64, 2 * kGroupMeasures, kGroupRows);
    for (Index at = 0; at < n; ++at) {
      const Index size = rows_.spans[order_[at]].size;
      const bool new_layout = at == 0 || by_layout(order_[at - 1], order_[at]);
      if (new_layout || groups_.back().n_measures == kGroupMeasures ||
          groups_.back().n_rows + size > std::min(most_rows, call_rows(groups_.back()))) {
        groups_.push_back(
            {new_layout ? &columns_.packed(layouts[order_[at]]) : groups_.back().packed, at});
      }
      ++groups_.back().n_measures;
      groups_.back().n_rows += size;
    }
  }

  void pack_rows() {
    Index n_rows = 0;
    Index n_bytes = 0;
    for (Group& group : groups_) {
      group.first_row = n_rows;
      group.offset = n_bytes;
      n_rows += group.n_rows;
      n_bytes += round_up(group.n_rows * group.packed->tiler.row_bytes(), 64);
    }
    bytes_.resize(checked_size(n_bytes, 1, 1));
    flush_.resize(n_rows);
    parallel_each(length(groups_), row_work_ / static_cast<double>(groups_.size()), [&](Index g) {
      const Group& group = groups_[g];
      const Tiler& tiler = group.packed->tiler;
      for (Index slot = 0, row = 0; slot < group.n_measures; ++slot) {
        const Span& span = rows_.spans[order_[group.first + slot]];
        tiler.pack_rows(rows_, span, slot, &bytes_[group.offset + row * tiler.row_bytes()],
                        &flush_[group.first_row + row]);
        row += span.size;
      }
    });
  }

  static Index call_rows(const Group& group) {
    const double rows = kCallWork / (kChunk * group.packed->tiler.pair_cycles());
    return static_cast<Index>(std::clamp(rows, 1.0, static_cast<double>(kGroupRows)));
  }

  Index first_column(const Group& group, Index block) const {
    return std::max(columns_.borders_[block],
                    sweep_ == Sweep::upper ? order_[group.first] + 1 : first_column_);
  }
  Index end_of(Index measure) const {
    return columns_.positions_[measure] + columns_.side_.spans[measure].size;
  }
  Index n_parts(Index block) const {
    return ceil_div(columns_.side_.spans[columns_.borders_[block]].size, kBlockColumns);
  }
  double cost(const Group& group, Index block) const {
    const Index first = first_column(group, block);
    const Index last = columns_.borders_[block + 1] - 1;
    if (first > last) return 0;
    return static_cast<double>(group.n_rows * (end_of(last) - columns_.positions_[first])) *
           group.packed->tiler.pair_cycles();
  }

  // sums[slot][j] for the columns from `begin` to `end`.
  void sum_rows(const Group& group, Index begin, Index end, double* sums) const {
    const Tiler& tiler = group.packed->tiler;
    const bool costly = call_rows(group) < kRunLength;
    const Index width = costly ? tiler.panel() : kChunk;
    const Index height = costly ? kRunLength : kGroupRows;
    for (Index row = 0; row < group.n_rows; row += height) {
      for (Index column = begin; column < end; column += width) {
        checkpoint();
        tiler.run(&bytes_[group.offset + row * tiler.row_bytes()], &flush_[group.first_row + row],
                  std::min(height, group.n_rows - row), group.packed->bytes.data(), column,
                  std::min(width, end - column), sums + column - begin, kStride);
      }
    }
  }

  // Adds the columns from `begin` to `end` to their measures' values; `first` owns `begin`.
  void add_columns(const Group& group, Index first, Index begin, Index end, double* values,
                   Index stride) const {
    double* const sums = scratch(0);
    Index borders[kChunk + 1];
    Index measure = first;
    for (Index start = begin - begin % group.packed->tiler.panel(); start < end; start += kChunk) {
      const Index stop = std::min(start + kChunk, end);
      sum_rows(group, start, stop, sums);
      Index count = 0;
      borders[0] = std::max(begin, start) - start;
      while (start + borders[count] < stop) {
        borders[count + 1] = std::min(end_of(measure + count), stop) - start;
        ++count;
      }
      simd::table().sum_segments(sums, kStride, group.n_measures, &columns_.weights_[start],
                                 borders, count, values + measure - first, stride);
      measure += end_of(measure + count - 1) > stop ? count - 1 : count;
    }
  }

  void compute(const Group& group, Index block) const {
    const Index first = first_column(group, block);
    const Index count = columns_.borders_[block + 1] - first;
    const Index begin = columns_.positions_[first];
    const Index end = end_of(first + count - 1);
    TileValues tile{&order_[group.first], group.n_measures, block, first, count,
                    scratch(1),           kStride};
    const double* weights = nullptr;
    if (end_of(first + count - 1) - columns_.positions_[columns_.borders_[block]] ==
        columns_.borders_[block + 1] - columns_.borders_[block]) {
      // One column a measure: the sums are the values.
      const Index skipped = begin % group.packed->tiler.panel();
      sum_rows(group, begin - skipped, end, tile.values);
      tile.values += skipped;
      if (!columns_.unweighted_) weights = &columns_.weights_[begin];
    } else if (n_parts(block) == 1) {
      for (Index r = 0; r < tile.n_rows; ++r) std::fill_n(tile.row(r), count, 0.0);
      add_columns(group, first, begin, end, tile.values, kStride);
    } else {
      Matrix parts(tile.n_rows, n_parts(block), 0.0);
      parallel_for(parts.cols, cost(group, block), [&](Index part) {
        const Index start = begin + part * kBlockColumns;
        add_columns(group, first, start, std::min(start + kBlockColumns, end), &parts(0, part),
                    parts.cols);
      });
      for (Index r = 0; r < tile.n_rows; ++r) {
        *tile.row(r) = std::accumulate(parts.row(r), parts.row(r + 1), 0.0);
      }
    }
    for (Index r = 0; r < tile.n_rows; ++r) {
      const double scale = rows_.spans[tile.rows[r]].scale;
      if (weights != nullptr || scale != 1)
        simd::table().scale_row(tile.row(r), count, weights, scale);
    }
    sink_(tile);
  }

  const PackedColumns& columns_;
  const Side& rows_;
  Sweep sweep_;
  const Sink& sink_;
  Index first_column_;
  double row_work_ = 0;
  Indices order_;
  std::vector<Group> groups_;
  Bytes bytes_;
  Array<std::int32_t> flush_;
};

PackedColumns::PackedColumns(Level1Kernel level1, Side side, Tolerance tolerance)
    : level1_(std::move(level1)),
      side_(std::move(side)),
      tolerance_(tolerance),
      frame_(level1_, side_) {
  arrange();
}

PackedColumns::PackedColumns(const PackedColumns& parent, const Indices& indices)
    : level1_(parent.level1_),
      side_(parent.side_.subset(indices)),
      tolerance_(parent.tolerance_),
      frame_(parent.frame_) {
  arrange();
}

void PackedColumns::arrange() {
  positions_.resize(size());
  Index next = 0;
  for (Index m = 0; m < size(); ++m) {
    const Index count = side_.spans[m].size;
    if (m == 0 || m - borders_.back() == kBlockMeasures ||
        next + count - positions_[borders_.back()] > kBlockColumns) {
      borders_.push_back(m);
      next = round_up(next, kPanelMultiple);
    }
    positions_[m] = next;
    next += count;
  }
  borders_.push_back(size());
  weights_.resize(next);
  for (Index m = 0; m < size(); ++m) {
    const Span& span = side_.spans[m];
    for (Index k = 0; k < span.size; ++k) {
      weights_[positions_[m] + k] = side_.weight(span, span.begin + k) * span.scale;
    }
    unweighted_ = unweighted_ && weights_[positions_[m]] == 1;
  }
}

Layout PackedColumns::layout_for(const Side& rows, Index i) const {
  return choose_layout(level1_, frame_, tolerance_, rows, rows.spans[i]);
}

// Packed outside the lock, which a fork or a cancellation must never find held for long.
const PackedColumns::Packed& PackedColumns::packed(const Layout& layout) const {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (const auto found = packs_.find(layout); found != packs_.end()) return *found->second;
  }
  auto fresh = std::make_unique<Packed>(Packed{Tiler(level1_, frame_, layout), {}});
  const Tiler& tiler = fresh->tiler;
  const Index n_columns = round_up(length(weights_), tiler.panel());
  fresh->bytes.resize(checked_size(n_columns, tiler.column_bytes(), 1));
  parallel_for(length(borders_) - 1, packing_work(side_), [&](Index block) {
    const Index last = borders_[block + 1] - 1;
    for (Index m = borders_[block]; m <= last; ++m) {
      tiler.pack_columns(side_, side_.spans[m], positions_[m], fresh->bytes.data());
    }
    tiler.pad_columns(positions_[last] + side_.spans[last].size, fresh->bytes.data());
  });
  const std::lock_guard<std::mutex> lock(mutex_);
  return *packs_.emplace(layout, std::move(fresh)).first->second;
}

void PackedColumns::evaluate(const Side& rows, Sweep sweep, const Sink& sink,
                             Index first_column) const {
  if (rows.size() > 0 && size() > 0) Job(*this, rows, sweep, sink, first_column).run();
}

Matrix PackedColumns::matrix(const Side& rows) const {
  const Stage quiet("Preparing");
  Matrix out(rows.size(), size());
  evaluate(rows, Sweep::all, [&](const TileValues& tile) {
    for (Index r = 0; r < tile.n_rows; ++r) {
      std::copy_n(tile.row(r), tile.n_columns, out.row(tile.rows[r]) + tile.first);
    }
  });
  return out;
}

}  // namespace smm

// Turns components into the fields that a tile formula reads, and runs the tile on them.
#pragma once

#include <cstdint>
#include <optional>

#include "tiles/layout.hpp"
#include "tiles/whitener.hpp"

namespace smm {

/// Every panel's width divides this.
constexpr Index kPanelMultiple = 64;

/// A measure's rows are summed in runs of this many before the sum moves to double.
constexpr Index kRunLength = 60;

using Bytes = Array<unsigned char>;

/// Holds references to `level1` and `frame`.
class Tiler {
 public:
  Tiler(const Level1Kernel& level1, const Frame& frame, const Layout& layout);

  Index panel() const { return kernel_.panel; }
  double pair_cycles() const { return cost_; }
  Index row_bytes() const { return (tile_.fields + 1) * scalar_bytes(); }
  Index column_bytes() const { return tile_.fields * scalar_bytes(); }

  /// Writes the span's rows, and marks that their sum belongs in `sums[slot]`.
  void pack_rows(const Side& side, const Span& span, Index slot, unsigned char* rows,
                 std::int32_t* flush) const;
  /// Writes the span's components as the columns from `position` on.
  void pack_columns(const Side& side, const Span& span, Index position,
                    unsigned char* columns) const;
  /// Zeroes the unused lanes of the vector in which the columns end.
  void pad_columns(Index end, unsigned char* columns) const;

  /// sums[slot][j] for `n_columns` columns from `position`, which must start a panel.
  void run(const unsigned char* rows, const std::int32_t* flush, Index n_rows,
           const unsigned char* columns, Index position, Index n_columns, double* sums,
           Index stride) const;

 private:
  Index scalar_bytes() const { return layout_.single ? 4 : 8; }
  template <class T, class Stride, class Place>
  void pack(const Side& side, const Span& span, double lead, Stride stride,
            const Place& place) const;
  template <class T>
  void pack_covariance(const Scaling& scaling, const Components& data, Index c, T* out,
                       Index stride) const;

  const Level1Kernel& level1_;
  const Frame& frame_;
  Layout layout_;
  Packing packing_;
  simd::TileKernel kernel_;
  simd::Tile tile_{};
  double cost_;
  std::optional<Whitener> whitener_;
  std::optional<Scaling> unscaled_;  // For columns that are not data.
};

}  // namespace smm

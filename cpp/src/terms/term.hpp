// A kernel with every choice made, and measures made ready for it.
#pragma once

#include "terms/expansion.hpp"
#include "terms/histogram.hpp"
#include "terms/level2.hpp"

namespace smm {

/// Level 1 is a tile formula on `source`, or, on the shortcuts, a product of vectors.
struct Prepared {
  Side source;
  Side vectors;                  // Pooled means, low-rank features or H G; else empty.
  Side column_vectors;           // H; else empty.
  std::vector<double> diagonal;  // K(P, P) after `normalize`. Empty where nothing needs it.
  std::vector<char> uncovered;   // Low rank: which measures the expansion misses.

  /// Transfer: the kernel is multiplied by similarity(group of the row, group of the column).
  Indices groups;
  std::shared_ptr<const Matrix> similarity;

  Index size() const { return source.size(); }
  const Side& as_rows() const { return vectors.data ? vectors : source; }
  const Side& as_columns() const { return column_vectors.data ? column_vectors : as_rows(); }
  Prepared subset(const Indices& indices) const;
};

struct Kernel {
  Level1Kernel level1;
  bool normalize = false;
  Level2Kernel level2;
  /// The linear kernel where only distances count: level 1 is then -|a - b|^2 / 2, with a zero
  /// diagonal, which cannot cancel.
  bool distances_only = false;
  double kernel_tol = 0;
  Tolerance tolerance;
  std::shared_ptr<const Expansion> expansion;
  std::shared_ptr<const Bins> support;

  Method method() const;
  bool needs_diagonal() const { return normalize || level2.type == Level2::rbf; }
  Kernel with_level2(const Level2Kernel& other) const;
  /// The same values with no shortcut or approximation.
  Kernel exact() const;
  /// What the tiles compute on `Prepared::as_rows`.
  Level1Kernel tile_kernel() const;

  Prepared prepare(const Measures& x) const;
  Prepared prepare(Side source, bool with_diagonal,
                   const Tolerance& on_diagonal = kNearlyExact) const;
  /// From low-rank features.
  Prepared prepare(Side source, Projection projection) const;
  Prepared prepare(Side source, Matrix features, std::vector<char> uncovered) const;
};

/// Validates, and fills in what `options` leaves unset as `gram` does.
Kernel make_kernel(const KernelOptions& options, Scaling scaling);

/// The same as training does, except for `level2_gamma`, which needs the Gram.
Kernel make_training_kernel(const KernelOptions& options, const Measures& x,
                            const std::vector<double>& weights);
Level2Kernel training_level2(const KernelOptions& options, const Measures& x);

KernelOptions options_of(const Kernel& kernel);

}  // namespace smm

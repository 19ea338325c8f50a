// A kernel with every choice made, and measures made ready for it.
#pragma once

#include "gram/expansion.hpp"
#include "gram/shared_support.hpp"
#include "kernels/level2.hpp"

namespace smm {

/// Level 1 is a tile formula on `source`, or, on the shortcuts, a product of vectors.
struct Embedded {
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
  Embedded subset(const Indices& indices) const;
};

struct Kernel {
  Embedding embedding;
  bool normalize = false;
  Outer outer;
  /// The linear kernel where only distances count: level 1 is then -|a - b|^2 / 2, with a zero
  /// diagonal, which cannot cancel.
  bool distances_only = false;
  double kernel_tol = 0;
  Tolerance tolerance;
  std::shared_ptr<const Expansion> expansion;
  std::shared_ptr<const SharedSupport> support;

  Method method() const;
  bool needs_diagonal() const { return normalize || outer.type == Level2::rbf; }
  Kernel with_outer(const Outer& other) const;
  /// The same values with no shortcut or approximation.
  Kernel exact() const;
  /// What the tiles compute on `Embedded::as_rows`.
  Embedding tile_embedding() const;

  Embedded embed(const Measures& x) const;
  Embedded embed(Side source, bool with_diagonal,
                 const Tolerance& on_diagonal = kNearlyExact) const;
  /// From low-rank features.
  Embedded embed(Side source, Projection projection) const;
  Embedded embed(Side source, Matrix features, std::vector<char> uncovered) const;
};

/// Validates, and fills in what `options` leaves unset as `gram` does.
Kernel make_kernel(const KernelOptions& options, Scaling scaling);

/// The same as training does, except for `level2_gamma`, which needs the Gram.
Kernel make_training_kernel(const KernelOptions& options, const Measures& x,
                            const std::vector<double>& weights);
Outer training_outer(const KernelOptions& options, const Measures& x);

KernelOptions options_of(const Kernel& kernel);

}  // namespace smm

// One term of a kernel: level 1, computed in one of several ways, then level 2.
#pragma once

#include "file/fields.hpp"
#include "kernels/forms.hpp"
#include "terms/level2.hpp"
#include "tiles/columns.hpp"

namespace smm {

/// Measures as one term sees them. Its tiles run on `vectors` if there are any, else on `source`.
struct Prepared {
  Side source;
  Side vectors;
  Side column_vectors;           // If they differ from those of a row.
  std::vector<double> diagonal;  // K(P, P) after `normalize`. Empty where nothing needs it.
  Indices marks;                 // For the kind's own use: one a measure, or none.

  Index size() const { return source.size(); }
  const Side& as_rows() const { return vectors.data ? vectors : source; }
  const Side& as_columns() const { return column_vectors.data ? column_vectors : as_rows(); }
  Prepared subset(const Indices& indices) const;
};

struct Term;

/// A way to compute level 1. kinds.hpp lists them.
class TermKind {
 public:
  virtual ~TermKind() = default;

  /// What the tiles compute on `Prepared::as_rows`.
  virtual Level1Kernel tile_kernel(const Term& term) const = 0;
  /// Fills in the rest from `x.source`; the diagonal to that tolerance, if one is given.
  virtual void prepare(const Term& term, Prepared& x, const Tolerance* on_diagonal) const = 0;
  /// What must be done to each block of values, if anything.
  virtual Sink correction(const Term& /*term*/, const Prepared& /*rows*/,
                          const Prepared& /*columns*/) const {
    return {};
  }
  virtual bool is_low_rank() const { return false; }
  /// Its "kind", and what its reader needs to prepare the support measures again.
  virtual void write(const Writer& out, const Prepared& support) const = 0;
};

struct Term {
  Level1Kernel level1;
  bool normalize = false;
  Level2Kernel level2;
  double weight = 1;
  Index first_feature = 0;  // It reads `level1.d()` features from here on.
  double kernel_tol = 0;
  Tolerance tolerance;
  std::shared_ptr<const TermKind> kind;

  Method method() const;
  bool needs_diagonal() const { return normalize || level2.type == Level2::rbf; }
  Term with_level2(const Level2Kernel& other) const;
  /// The same values with no approximation.
  Term exact() const;
  Level1Kernel tile_kernel() const { return kind->tile_kernel(*this); }

  Measures own_features(const Measures& x) const;
  Side side_of(const Measures& x) const { return make_side(level1, own_features(x)); }
  Prepared prepare(const Measures& x) const { return prepare(side_of(x), needs_diagonal()); }
  Prepared prepare(Side source, bool with_diagonal,
                   const Tolerance& on_diagonal = kNearlyExact) const;
  /// Sets the diagonal from K(P, P) before each span's scale, and folds `normalize` into those.
  void set_diagonal(Prepared& x, std::vector<double> selves) const;

  /// Level 2 in place, on row i's values against `count` columns from `first` on.
  void finish(const Prepared& rows, Index i, const Prepared& columns, Index first, Index count,
              double* values) const;
  /// The same for a whole Gram of level 1, into `out`, which may be that Gram.
  void finish(const Prepared& x, const Matrix& gram, Matrix& out) const;
};

/// Throws if a kernel that can overflow has.
void require_finite_kernel(const double* values, Index n);

/// Validates, and fills in what `options` leaves unset as `gram` does.
Term make_term(const KernelOptions& options, Scaling scaling);

/// The same as training does, except for `level2_gamma`, which needs the Gram.
Term make_training_term(const KernelOptions& options, const Measures& x,
                        const std::vector<double>& weights);
Level2Kernel training_level2(const KernelOptions& options, const Measures& x);

KernelOptions options_of(const Term& term);

/// All but its kind.
void write_term(const Writer& out, const Term& term);
Term read_term(const Reader& in);

}  // namespace smm

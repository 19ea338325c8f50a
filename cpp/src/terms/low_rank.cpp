#include "terms/kinds.hpp"

namespace smm {
namespace {

// Values for the rows and columns that a low-rank expansion does not cover.
class Patches {
 public:
  Patches(const Term& term, const Expansion& expansion, const Prepared& rows,
          const Prepared& columns)
      : term_(term),
        expansion_(expansion),
        rows_(nonzero(rows.marks)),
        columns_(nonzero(columns.marks)) {
    if (!rows_.empty()) patch_rows(rows.source.subset(rows_), columns.source);
    if (columns_.empty()) return;
    transposed_ = &rows == &columns;
    if (!transposed_) column_values_ = exact(rows.source, columns.source.subset(columns_));
  }

  void apply(Index i, Index first, Index count, double* values) const {
    const auto row = std::lower_bound(rows_.begin(), rows_.end(), i);
    if (row != rows_.end() && *row == i) {
      std::copy_n(row_values_.row(row - rows_.begin()) + first, count, values);
      return;
    }
    for (Index k = std::lower_bound(columns_.begin(), columns_.end(), first) - columns_.begin();
         k < length(columns_) && columns_[k] < first + count; ++k) {
      values[columns_[k] - first] = transposed_ ? row_values_(k, i) : column_values_(i, k);
    }
  }

 private:
  Matrix exact(const Side& rows, const Side& columns) const {
    return PackedColumns(term_.level1, columns, term_.tolerance).matrix(rows);
  }

  // A large row is far cheaper with some landmarks of its own than exactly.
  void patch_rows(const Side& rows, const Side& columns) {
    row_values_ = Matrix(rows.size(), columns.size());
    Indices rest;
    for (Index i = 0; i < rows.size(); ++i) {
      const std::optional<Expansion> wider =
          extend_to(expansion_, rows, i, term_.normalize, term_.tolerance.absolute);
      if (!wider) {
        rest.push_back(i);
        continue;
      }
      const Matrix own = wider->features(rows.subset({i}));
      for (Index first = 0; first < columns.size(); first += kGroupMeasures) {
        const Matrix others = wider->features(
            columns.subset(range(first, std::min(first + kGroupMeasures, columns.size()))));
        for (Index j = 0; j < others.rows; ++j) {
          row_values_(i, first + j) = simd::table().dot(own.row(0), others.row(j), own.cols);
        }
      }
      const Matrix corner = exact(rows.subset({i}), columns.subset(columns_));
      for (Index k = 0; k < corner.cols; ++k) row_values_(i, columns_[k]) = corner(0, k);
    }
    const Matrix values = exact(rows.subset(rest), columns);
    for (Index k = 0; k < values.rows; ++k)
      std::copy_n(values.row(k), values.cols, row_values_.row(rest[k]));
  }

  const Term& term_;
  const Expansion& expansion_;
  Indices rows_;
  Indices columns_;
  Matrix row_values_;
  Matrix column_values_;
  bool transposed_ = false;
};

// A measure's mark says that the expansion does not cover it.
class Projected final : public TermKind {
 public:
  explicit Projected(Expansion expansion) : expansion_(std::move(expansion)) {}

  Level1Kernel tile_kernel(const Term& /*term*/) const override {
    return Level1Kernel::plain(linear_form(), expansion_.rank());
  }
  bool is_low_rank() const override { return true; }

  void prepare(const Term& term, Prepared& x, const Tolerance* /*on_diagonal*/) const override {
    Projection projection(term.level1, x.source);
    projection.update(expansion_);
    mark(term, x, std::move(projection));
  }

  static void mark(const Term& term, Prepared& x, Projection projection) {
    for (Index i = 0; i < x.size(); ++i) {
      const double over =
          excess(projection, i, x.source.spans[i], term.normalize, term.tolerance.absolute);
      x.marks.push_back(over <= 1 ? 0 : 1);
    }
    set_features(term, x, std::move(projection.features));
  }

  static void set_features(const Term& term, Prepared& x, Matrix features) {
    x.vectors = side_of_vectors(std::move(features));
    std::vector<double> selves = x.vectors.squared_lengths();
    const Indices uncovered = nonzero(x.marks);
    const std::vector<double> exact = self_kernels(term.level1, x.source.subset(uncovered));
    for (Index k = 0; k < length(uncovered); ++k) selves[uncovered[k]] = exact[k];
    term.set_diagonal(x, std::move(selves));
  }

  Sink correction(const Term& term, const Prepared& rows, const Prepared& columns) const override {
    return [patches = Patches(term, expansion_, rows, columns)](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r)
        patches.apply(tile.rows[r], tile.first, tile.n_columns, tile.row(r));
    };
  }

  void write(const Writer& out, const Prepared& support) const override {
    Matrix features(support.size(), expansion_.rank());
    for (Index i = 0; i < features.rows; ++i)
      std::copy_n(support.vectors.vector(i), features.cols, features.row(i));
    out("kind", std::string("low rank"));
    expansion_.write(out);
    out("features", features);
    out("uncovered", support.marks);
  }

 private:
  Expansion expansion_;
};

}  // namespace

Prepared adopt_low_rank(Term& term, Side source, LowRank found) {
  term.tolerance = {found.allowed, 0, false};
  term.kind = std::make_shared<const Projected>(std::move(found.expansion));
  Prepared x;
  x.source = std::move(source);
  Projected::mark(term, x, std::move(found.projection));
  return x;
}

Restore read_low_rank(const Reader& in, Term& term, Index n_support) {
  Expansion expansion(term.level1, in);
  Matrix features;
  Indices uncovered;
  in("features", features);
  in("uncovered", uncovered);
  in.check(features.rows == n_support && features.cols == expansion.rank() &&
               length(uncovered) == n_support,
           "features");
  term.kind = std::make_shared<const Projected>(std::move(expansion));
  return [features = std::move(features), uncovered = std::move(uncovered)](Term& restored,
                                                                            Side source) {
    Prepared x;
    x.source = std::move(source);
    x.marks = uncovered;
    Projected::set_features(restored, x, features);
    return x;
  };
}

}  // namespace smm

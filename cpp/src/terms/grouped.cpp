#include "terms/kinds.hpp"

namespace smm {
namespace {

class Grouped final : public TermKind {
 public:
  Grouped(Kind inner, Matrix similarity)
      : inner_(std::move(inner)), similarity_(std::move(similarity)) {}

  Level1Kernel tile_kernel(const Term& term) const override { return inner_->tile_kernel(term); }
  void prepare(const Term& term, Prepared& x, const Tolerance* on_diagonal) const override {
    inner_->prepare(term, x, on_diagonal);
  }
  void write(const Writer& out, const Prepared& support) const override {
    inner_->write(out, support);
  }

  Sink correction(const Term& /*term*/, const Prepared& rows,
                  const Prepared& columns) const override {
    return [&](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r) {
        scale_by_groups(similarity_.row(rows.marks[tile.rows[r]]), &columns.marks[tile.first],
                        tile.n_columns, tile.row(r));
      }
    };
  }

 private:
  Kind inner_;
  Matrix similarity_;
};

}  // namespace

Kind grouped_kind(Kind inner, Matrix similarity) {
  return std::make_shared<const Grouped>(std::move(inner), std::move(similarity));
}

void scale_by_groups(const double* similarities, const Index* groups, Index count, double* values) {
  for (Index j = 0; j < count; ++j) values[j] *= similarities[groups[j]];
}

}  // namespace smm

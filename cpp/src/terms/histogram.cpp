#include "base/parallel.hpp"
#include "terms/kinds.hpp"

namespace smm {
namespace {

class Histogram final : public TermKind {
 public:
  Histogram(const Level1Kernel& level1, const Components& histograms)
      : bins_(make_side(level1, points({histograms.means.data(),
                                        length(histograms.means) / level1.d(), level1.d()}))),
        kernel_(level1, bins_, kNearlyExact),
        gram_(Level1Kernel::plain(linear_form(), bins_.size()),
              side_of_vectors(kernel_.matrix(bins_)), {}) {}

  Level1Kernel tile_kernel(const Term& /*term*/) const override {
    return Level1Kernel::plain(linear_form(), bins_.size());
  }

  void prepare(const Term& term, Prepared& x, const Tolerance* on_diagonal) const override {
    if (x.source.data->atoms.empty() || x.source.data->means != bins_.data->means)
      return prepare_others(term, x, on_diagonal);
    x.column_vectors = side_of_vectors(counts(x.source));
    x.vectors = side_of_vectors(gram_.matrix(x.column_vectors));
    std::vector<double> selves(x.size());
    for (Index i = 0; i < x.size(); ++i) {
      selves[i] = simd::table().dot(x.vectors.vector(i), x.column_vectors.vector(i), bins_.size());
    }
    term.set_diagonal(x, std::move(selves));
  }

  void write(const Writer& out, const Prepared& /*support*/) const override {
    out("kind", std::string("histogram"));
  }

 private:
  // H, before each span's `scale`.
  Matrix counts(const Side& side) const {
    Matrix counts(side.size(), bins_.size());
    parallel_each(side.size(), 8 * static_cast<double>(bins_.size()), [&](Index i) {
      const Span& span = side.spans[i];
      std::fill_n(counts.row(i), bins_.size(), 0.0);
      for (Index c = span.begin; c < span.begin + span.size; ++c) {
        counts(i, side.data->atoms[c]) += side.weight(span, c);
      }
    });
    return counts;
  }

  // For a measure of any other kind, the row of H G is K(measure, bin).
  void prepare_others(const Term& term, Prepared& x, const Tolerance* on_diagonal) const {
    Side unscaled = x.source;
    for (Span& span : unscaled.spans) span.scale = 1;
    x.vectors = side_of_vectors(kernel_.matrix(unscaled));
    for (Index i = 0; i < x.size(); ++i) x.vectors.spans[i].scale = x.source.spans[i].scale;
    if (on_diagonal != nullptr) term.set_diagonal(x, self_kernels(term.level1, x.source));
  }

  Side bins_;
  PackedColumns kernel_;
  PackedColumns gram_;
};

}  // namespace

bool histograms_pay(const Level1Kernel& level1, const Side& side) {
  if (side.data->atoms.empty() || length(side.data->means) > kMostBins * level1.d()) return false;
  const double m = static_cast<double>(side.data->means.size()) / static_cast<double>(level1.d());
  const auto n = static_cast<double>(side.size());
  const auto filled = static_cast<double>(side.n_components());
  const double pair = pair_cost(level1, Covariance::none);
  return m * m * (pair + n + 30) + n * n * m / 2 < filled * filled * pair / 4;
}

Kind histogram_kind(const Level1Kernel& level1, const Components& histograms) {
  return std::make_shared<const Histogram>(level1, histograms);
}

}  // namespace smm

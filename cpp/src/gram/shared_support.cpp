#include "gram/shared_support.hpp"

#include "base/parallel.hpp"

namespace smm {

bool SharedSupport::pays(const Embedding& embedding, const Side& side) {
  if (side.data->atoms.empty() || length(side.data->means) > kLargest * embedding.d()) return false;
  const double m =
      static_cast<double>(side.data->means.size()) / static_cast<double>(embedding.d());
  const auto n = static_cast<double>(side.size());
  const auto filled = static_cast<double>(side.n_components());
  const double pair = pair_cost(embedding, Covariance::none);
  return m * m * (pair + n + 30) + n * n * m / 2 < filled * filled * pair / 4;
}

SharedSupport::SharedSupport(const Embedding& embedding, const Components& histograms)
    : points_(
          make_side(embedding, points({histograms.means.data(),
                                       length(histograms.means) / embedding.d(), embedding.d()}))),
      kernel_(embedding, points_, kNearlyExact),
      gram_(Embedding::plain(Form::dot, size()), side_of_vectors(kernel_.matrix(points_)), {}) {}

bool SharedSupport::holds(const Side& side) const {
  return !side.data->atoms.empty() && side.data->means == points_.data->means;
}

Matrix SharedSupport::counts(const Side& side) const {
  Matrix counts(side.size(), size());
  parallel_each(side.size(), 8 * static_cast<double>(size()), [&](Index i) {
    const Span& span = side.spans[i];
    std::fill_n(counts.row(i), size(), 0.0);
    for (Index c = span.begin; c < span.begin + span.size; ++c) {
      counts(i, side.data->atoms[c]) += side.weight(span, c);
    }
  });
  return counts;
}

Matrix SharedSupport::against(Side side) const {
  for (Span& span : side.spans) span.scale = 1;
  return kernel_.matrix(side);
}

}  // namespace smm

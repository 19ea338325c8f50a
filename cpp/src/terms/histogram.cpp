#include "terms/histogram.hpp"

#include "base/parallel.hpp"

namespace smm {

bool Bins::pays(const Level1Kernel& level1, const Side& side) {
  if (side.data->atoms.empty() || length(side.data->means) > kLargest * level1.d()) return false;
  const double m = static_cast<double>(side.data->means.size()) / static_cast<double>(level1.d());
  const auto n = static_cast<double>(side.size());
  const auto filled = static_cast<double>(side.n_components());
  const double pair = pair_cost(level1, Covariance::none);
  return m * m * (pair + n + 30) + n * n * m / 2 < filled * filled * pair / 4;
}

Bins::Bins(const Level1Kernel& level1, const Components& histograms)
    : points_(make_side(level1, points({histograms.means.data(),
                                        length(histograms.means) / level1.d(), level1.d()}))),
      kernel_(level1, points_, kNearlyExact),
      gram_(Level1Kernel::plain(linear_form(), size()), side_of_vectors(kernel_.matrix(points_)),
            {}) {}

bool Bins::holds(const Side& side) const {
  return !side.data->atoms.empty() && side.data->means == points_.data->means;
}

Matrix Bins::counts(const Side& side) const {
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

Matrix Bins::against(Side side) const {
  for (Span& span : side.spans) span.scale = 1;
  return kernel_.matrix(side);
}

}  // namespace smm

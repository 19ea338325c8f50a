#include "steps/widths.hpp"

#include <map>

#include "gram/nearest.hpp"
#include "measures/components.hpp"
#include "measures/constant.hpp"
#include "measures/copies.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

constexpr Index kNeighbours = 7;
constexpr Index kMostPoints = 20000;  // Keeps the search linear in the number of points.
constexpr Index kQuantileSample = 2000;

}  // namespace

NeighbourWidths::NeighbourWidths(const Measures& points, const std::vector<double>& weights,
                                 bool standardize) {
  const Moments moments = varying_moments(points, weights);
  scaling_ = standardize ? moments.standardizer() : Scaling::identity(points.n_features());
  for (const double variance : moments.variance) varies_.push_back(variance > 0 ? 1 : 0);
  std::map<std::uint64_t, Index> by_content;  // In an order as good as random.
  const std::vector<std::uint64_t> prints = fingerprints(number_by_content(points, scaling_), 0);
  for (const Index i : nonzero(weights)) by_content[prints[i]] = i;
  Indices kept;
  for (const auto& [print, i] : by_content) {
    if (length(kept) < kMostPoints) kept.push_back(i);
  }
  distinct_ = Measures(points.subset(kept).compact());
}

std::vector<double> NeighbourWidths::radii(const Measures& x) const {
  require_usable(x, scaling_.size());
  require(x.is_plain(),
          "X must be plain points, one a row; give widths as std, var or cov, "
          "and bags to SMM");
  const Neighbours found = nearest(scaling_, x, distinct_, kNeighbours, true);
  std::vector<double> means(x.size(), 0.0);
  for (Index i = 0; i < x.size(); ++i) {
    for (Index k = 0; k < kNeighbours && found.indices[i * kNeighbours + k] >= 0; ++k) {
      means[i] +=
          (found.squared_distances[i * kNeighbours + k] - means[i]) / static_cast<double>(k + 1);
    }
  }
  return means;
}

double NeighbourWidths::least_gamma() const {
  std::vector<double> r =
      radii(distinct_.subset(range(0, std::min(distinct_.size(), kQuantileSample))));
  std::sort(r.begin(), r.end());
  const double dense = r[(r.size() - 1) / 10];
  return dense > 1e-300 ? 1 / (16 * dense) : 0;
}

Measures NeighbourWidths::smooth(const Measures& points) const {
  const std::vector<double> r = radii(points);
  const Index d = points.n_features();
  const double share = 4 / std::max(sum(varies_), 1.0);
  Components smoothed;
  smoothed.n_features = d;
  smoothed.means = points.means().values;
  smoothed.covariance = Covariance::diagonal;
  smoothed.covariances.resize(smoothed.means.size());
  for (Index i = 0; i < points.size(); ++i) {
    for (Index k = 0; k < d; ++k) {
      const double variance =
          varies_[k] != 0 ? share * r[i] / square(scaling_.inverse_scale[k]) : 0;
      smoothed.covariances[i * d + k] = std::min(variance, kLargestValue);
    }
  }
  return Measures(std::move(smoothed));
}

Measures NeighbourWidths::apply(const Measures& x) const {
  require_usable(x, scaling_.size());
  if (x.data()->covariance == Covariance::none) return smooth(x);
  Indices bare;
  Indices order = range(0, x.size());
  for (Index i = 0; i < x.size(); ++i) {
    if (x.end(i) - x.begin(i) > 1 || has_spread(*x.data(), x.begin(i))) continue;
    order[i] = x.size() + length(bare);
    bare.push_back(i);
  }
  if (bare.empty()) return x;
  const Matrix centres = x.subset(bare).means();
  return concatenate({x, smooth(points(centres))}).subset(order);
}

void NeighbourWidths::write(const Writer& out) const {
  out("type", std::string("NeighbourWidths"));
  out("", scaling_);
  out("varies", varies_);
  out("points", distinct_);
}

NeighbourWidths::NeighbourWidths(const Reader& in) {
  in("", scaling_);
  in("varies", varies_);
  in("points", distinct_);
  require_usable(distinct_, scaling_.size(), "the model file");
  in.check(length(varies_) == scaling_.size(), "varies");
}

}  // namespace smm

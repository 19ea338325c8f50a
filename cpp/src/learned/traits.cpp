#include "learned/traits.hpp"

#include "base/parallel.hpp"
#include "learned/chunk.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

constexpr float kFarthest = 5;  // In deviations. Holding t here keeps tails alike at all sizes.
constexpr double kResolution = 0.02;  // Of a deviation, as a share of that of all points.

// Each feature's mean and deviation, from sums about the first point.
void write_moments(const Bag& bag, double* means, double* deviations) {
  const Index d = bag.data.n_features;
  MeanReader mean_of(bag.data);
  const double* first = mean_of(bag.components[0]);
  const std::vector<double> origin(first, first + d);
  std::vector<double> sums(d, 0.0), squares(d, 0.0);
  for (Index j = 0; j < bag.size(); ++j) {
    const double* point = mean_of(bag.components[j]);
    for (Index k = 0; k < d; ++k) {
      sums[k] += bag.weights[j] * (point[k] - origin[k]);
      squares[k] += bag.weights[j] * square(point[k] - origin[k]);
    }
  }
  for (Index k = 0; k < d; ++k) {
    means[k] = origin[k] + sums[k];
    deviations[k] = std::sqrt(std::max(squares[k] - square(sums[k]), 0.0));
  }
}

// E |t|^3 and E t^3 for each coordinate, where t is x less the bag's mean, over its deviation.
Matrix third_moments(const Atlas& atlas, const Bag& bag, const float* facts) {
  const Index d = atlas.size_of(kDeviations);
  const float least = static_cast<float>(kResolution / std::sqrt(atlas.space.d())) / 10;
  Matrix sums(d, 2, 0.0);
  FloatMatrix x(d, Chunk::kSize);
  for (Index first = 0; d > 0 && first < bag.size(); first += Chunk::kSize) {
    const Index n = std::min(Chunk::kSize, bag.size() - first);
    checkpoint();
    atlas.space.scale(bag.data, &bag.components[first], n, x);
    for (Index k = 0; k < d; ++k) {
      const float mean = facts[atlas.starts[kMeans] + k];
      const float unit = 1 / std::max(facts[atlas.starts[kDeviations] + k], least);
      float sizes = 0;
      float cubes = 0;
#pragma omp simd reduction(+ : sizes, cubes)
      for (Index j = 0; j < n; ++j) {
        const float t = std::min(std::max((x(k, j) - mean) * unit, -kFarthest), kFarthest);
        const float cube = bag.weights[first + j] * t * t * t;
        sizes += std::abs(cube);
        cubes += cube;
      }
      sums(k, 0) += sizes;
      sums(k, 1) += cubes;
    }
  }
  return sums;
}

}  // namespace

Traits::Traits(Description facts) : description_(std::move(facts)) {
  const Indices& live = atlas().space.live();
  const Index n_features = atlas().space.n_features();
  for (const auto& [kind, part] : {std::pair(Trait::kMean, kMeans),
                                   {Trait::kDeviation, kDeviations},
                                   {Trait::kTails, kDeviations},
                                   {Trait::kSkew, kDeviations},
                                   {Trait::kError, kErrors}}) {
    for (Index k = 0; k < atlas().size_of(part); ++k)
      list_.push_back({kind, atlas().starts[part] + k, live[k]});
  }
  for (Index a = 0, fact = atlas().starts[kCorrelations]; fact < atlas().starts[kShifts]; ++a) {
    for (Index b = a + 1; b < length(live); ++b)
      list_.push_back({Trait::kCorrelation, fact++, live[a], live[b]});
  }
  add_shares();
  for (Index k = 0; k < n_features; ++k) {
    if (!std::binary_search(live.begin(), live.end(), k)) list_.push_back({Trait::kMotion, 0, k});
  }
  Index fact = description_.first_covariate();
  for (const Index owner : description_.covariates.owners())
    list_.push_back({Trait::kCovariate, fact++, n_features + owner});

  // Each kind has the same prior, however many traits it has. Tails and skew share theirs.
  std::array<double, Trait::kKinds> counts{};
  for (const Trait& trait : list_) ++counts[trait.kind];
  for (Trait& trait : list_)
    trait.prior =
        (trait.kind == Trait::kTails || trait.kind == Trait::kSkew ? 0.5 : 1) / counts[trait.kind];
}

// A population is the landmarks nearest to one: a 32nd of them all for a rare one, or a quarter.
// Its feature is the one in which it lies farthest out.
void Traits::add_shares() {
  const FloatMatrix& z = atlas().fine.centres();
  for (Index a = 0; a < atlas().size_of(kShares); ++a) {
    std::vector<double> distances(z.rows, 0.0);
    for (Index b = 0; b < z.rows; ++b) {
      for (Index k = 0; k < z.cols; ++k) distances[b] += square(z(a, k) - z(b, k));
    }
    Indices& order = neighbours_.emplace_back(range(0, z.rows));
    std::stable_sort(order.begin(), order.end(),
                     [&](Index b, Index c) { return distances[b] < distances[c]; });
    const float* farthest = std::max_element(
        z.row(a), z.row(a + 1), [](float u, float v) { return std::abs(u) < std::abs(v); });
    for (const Index count : {ceil_div(z.rows, 32), ceil_div(z.rows, 4)})
      list_.push_back({Trait::kShare, a, atlas().space.live()[farthest - z.row(a)], count});
  }
}

double Traits::from_fact(const Trait& trait, const float* facts) const {
  const double fact = facts[trait.fact];
  if (trait.kind == Trait::kDeviation)
    return std::log(fact + kResolution / std::sqrt(atlas().space.d()));
  if (trait.kind != Trait::kCorrelation) return fact;
  return std::atanh(Trait::kCorrelationFactor * std::clamp(fact, -1.0, 1.0));
}

void Traits::measure(const Measures& x, Index i, const float* facts, double* row) const {
  const Bag bag(x, i);
  double* const means = row + first_mean();
  double* const deviations = row + first_deviation();
  write_moments(bag, means, deviations);
  double* const embedding = row + first_embedded();
  std::copy_n(facts + atlas().starts[embedded()], means - embedding, embedding);
  if (!atlas().shape.single) {
    // Left at its own length, that of a bag far from all landmarks would lie amid the others.
    const double norm = std::sqrt(std::inner_product(embedding, means, embedding, 1e-300));
    std::for_each(embedding, means, [norm](double& value) { value /= norm; });
  }
  const Matrix third = third_moments(atlas(), bag, facts);
  const auto value = [&](const Trait& trait) -> double {
    switch (trait.kind) {
      case Trait::kTails:
        return std::log(0.5 + third(trait.fact - atlas().starts[kDeviations], 0));
      case Trait::kSkew:
        return std::asinh(third(trait.fact - atlas().starts[kDeviations], 1));
      case Trait::kMotion:
        return deviations[trait.feature] > 1e-6 * std::abs(means[trait.feature]) ? 1 : 0;
      case Trait::kShare: {
        double share = 0;
        for (Index k = 0; k < trait.other; ++k)
          share += square(facts[atlas().starts[kShares] + neighbours_[trait.fact][k]]);
        return std::sqrt(share);
      }
      default:
        return from_fact(trait, facts);
    }
  };
  std::transform(list_.begin(), list_.end(), row, value);
}

}  // namespace smm

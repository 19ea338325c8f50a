#include <supportmeasure/features.hpp>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "gram/nearest.hpp"
#include "measures/components.hpp"
#include "measures/constant.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

constexpr Index kSamplePerCluster = 200;
constexpr int kRounds = 12;

struct Clusters {
  Matrix means;
  Matrix variances;
  std::vector<double> counts;
};

// The moments of the points nearest to each centre. Empty clusters are dropped.
Clusters gather(const Scaling& scaling, const Measures& x, const Matrix& centres) {
  const Index d = centres.cols;
  const Neighbours found = nearest(scaling, x, points(centres), 1, false);
  Matrix shifts(centres.rows, d, 0.0);
  Matrix squares(centres.rows, d, 0.0);
  std::vector<double> counts(centres.rows, 0.0);
  MeanReader mean_of(*x.data());
  for (Index i = 0; i < x.size(); ++i) {
    const Index c = std::max<Index>(found.indices[i], 0);
    const double* point = mean_of(x.begin(i));
    counts[c] += 1;
    for (Index k = 0; k < d; ++k) {
      shifts(c, k) += point[k] - centres(c, k);
      squares(c, k) += square(point[k] - centres(c, k));
    }
  }
  const Indices filled = nonzero(counts);
  Clusters clusters{{length(filled), d}, {length(filled), d}, take(counts, filled)};
  for (Index at = 0; at < length(filled); ++at) {
    const Index c = filled[at];
    for (Index k = 0; k < d; ++k) {
      const double shift = shifts(c, k) / counts[c];
      clusters.means(at, k) = centres(c, k) + shift;
      clusters.variances(at, k) = std::max(squares(c, k) / counts[c] - square(shift), 0.0);
    }
  }
  return clusters;
}

// Lloyd's rounds on a sample, then one pass over all points.
Clusters cluster(const Scaling& scaling, const Measures& x, Index k, Random& random) {
  const Measures sample =
      x.subset(random.sample(x.size(), std::min(x.size(), kSamplePerCluster * k)));
  Matrix centres = sample.subset(range(0, k)).means();
  for (int round = 0; round < kRounds; ++round) centres = gather(scaling, sample, centres).means;
  return gather(scaling, x, centres);
}

// One for each class, then each further one where it leaves the fewest points to a cluster.
Indices share_out(const std::vector<Indices>& members, Index total) {
  Indices shares(members.size(), 0);
  const auto load = [&](Index c) {
    return shares[c] == length(members[c])
               ? 0
               : static_cast<double>(members[c].size()) / (static_cast<double>(shares[c]) + 1e-30);
  };
  for (Index given = 0; given < total; ++given) {
    Index best = 0;
    for (Index c = 1; c < length(members); ++c) best = load(c) > load(best) ? c : best;
    if (load(best) == 0) break;
    ++shares[best];
  }
  return shares;
}

}  // namespace

Squashed squash(const Measures& given, const Indices& classes, Index n_measures, std::uint64_t seed,
                const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = given.loaded();
  require(length(classes) == x.size() && x.size() > 0, "y has ", classes.size(), " values for ",
          x.size(), " points; give one a point");
  require_usable(x, x.n_features());
  require(x.is_plain(), "X must be plain points, one a row");
  std::vector<Indices> members;
  for (Index i = 0; i < x.size(); ++i) {
    require_of(i, classes[i] >= 0 && classes[i] < x.size(), "classes must be numbered from 0");
    if (classes[i] >= length(members)) members.resize(classes[i] + 1);
    members[classes[i]].push_back(i);
  }
  require(n_measures >= length(members), "n_measures is ", n_measures, ", but each of the ",
          members.size(), " classes needs one");
  const Measures some = x.subset(spaced(x.size(), 100000));
  const Scaling scaling =
      varying_moments(some, std::vector<double>(some.size(), 1.0)).standardizer();
  const Indices shares = share_out(members, n_measures);
  Random random(seed);
  Components all;
  all.n_features = x.n_features();
  all.covariance = Covariance::diagonal;
  Squashed out;
  for (const Index c : nonzero(shares)) {
    const Clusters found = cluster(scaling, x.subset(members[c]), shares[c], random);
    all.means.insert(all.means.end(), found.means.values.begin(), found.means.values.end());
    all.covariances.insert(all.covariances.end(), found.variances.values.begin(),
                           found.variances.values.end());
    out.weights.insert(out.weights.end(), found.counts.begin(), found.counts.end());
    out.classes.resize(out.weights.size(), c);
  }
  // Weights follow the counts, and average 1: raw counts would make the default C far too hard.
  for (double& weight : out.weights)
    weight *= static_cast<double>(out.weights.size()) / static_cast<double>(x.size());
  out.measures = Measures(std::move(all));
  return out;
}

}  // namespace smm

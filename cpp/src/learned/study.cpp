#include "learned/study.hpp"

#include <unordered_map>

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kUsualSample = 6000;
constexpr Index kLargestSample = 24000;  // For large data, where rarer populations can be found.
constexpr Index kSampleValues = 4'000'000;

Index n_points(const Measures& x, const Indices& chosen) {
  Index total = 0;
  for (const Index i : chosen) total += x.end(i) - x.begin(i);
  return total;
}

// Every measure gives the same number of draws.
Index draws_each(const Measures& x, const Indices& chosen) {
  const Index points = n_points(x, chosen);
  if (points == length(chosen)) return 1;
  const Index wanted =
      std::clamp(points / 100, std::clamp<Index>(points, 1000, kUsualSample), kLargestSample);
  return ceil_div(std::min(wanted, std::max<Index>(kSampleValues / x.n_features(), 1000)),
                  length(chosen));
}

}  // namespace

Indices distinct_measures(const Indices& hashes, Indices chosen) {
  std::sort(chosen.begin(), chosen.end(),
            [&](Index a, Index b) { return std::pair(hashes[a], a) < std::pair(hashes[b], b); });
  chosen.erase(std::unique(chosen.begin(), chosen.end(),
                           [&](Index a, Index b) { return hashes[a] == hashes[b]; }),
               chosen.end());
  return chosen;
}

Study::Study(Measures given, const std::vector<double>& weights, std::uint64_t seed,
             const std::vector<double>& emphasis)
    : x(std::move(given)) {
  Census census(x, draws_each(x, nonzero(weights)));
  const Indices used = distinct_measures(census.hashes, nonzero(weights));
  if (draws_each(x, used) != census.each) census = Census(x, draws_each(x, used));
  Indices counts = take(census.counts, used);
  std::sort(counts.begin(), counts.end());
  const Shape shape{counts[counts.size() / 2], n_points(x, used) == length(used),
                    census.covariance};
  {
    const Stage stage("Finding landmarks");
    atlas = std::make_shared<const Atlas>(census.draws_of(used, x.n_features()), shape,
                                          length(used), emphasis, seed);
  }
  census.draws = {};

  Indices distinct = distinct_measures(census.hashes, range(0, x.size()));
  std::sort(distinct.begin(), distinct.end());  // Files are best read in order.
  const FloatMatrix rows =
      for_measures(distinct, [&] { return smm::summaries(*atlas, x.subset(distinct), true); });
  std::vector<std::pair<double, Index>> keys(rows.rows);
  for (Index r = 0; r < rows.rows; ++r) {
    keys[r].second = census.hashes[distinct[r]];
    for (Index k = 0; k < atlas->starts[kSlices]; ++k)
      keys[r].first += rows(r, k) / (kPi + static_cast<double>(k));
  }
  Indices order = range(0, rows.rows);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return keys[a] < keys[b]; });
  summaries = rows.subset(order);
  measures = take(distinct, order);
  sizes = take(census.sizes, measures);
  std::unordered_map<Index, Index> row_of;
  for (const Index i : measures) row_of.emplace(census.hashes[i], length(row_of));
  for (const Index hash : census.hashes) contents.push_back(row_of[hash]);
}

}  // namespace smm

#include "learned/examples.hpp"

#include <map>

#include "base/parallel.hpp"
#include "measures/copies.hpp"
#include "measures/sampling.hpp"

namespace smm {
namespace {

// A ranker's examples are judged by how often they win.
std::vector<double> net_wins(const Problem& problem) {
  std::vector<double> net(problem.sample.size(), 0.0), games(net.size(), 1.0);
  for (const auto& [better, worse] : problem.pairs) {
    net[better] += 1;
    net[worse] -= 1;
    games[better] += 1;
    games[worse] += 1;
  }
  for (Index i = 0; i < length(net); ++i) net[i] /= games[i];
  return net;
}

Labels labels_of(const Problem& problem) {
  const Sample& sample = problem.sample;
  if (problem.options.task == Task::classification) {
    return {{sample.y.begin(), sample.y.end()}, {}, sample.weights, length(problem.classes)};
  }
  Labels labels{
      {}, problem.options.task == Task::ranking ? net_wins(problem) : sample.y, sample.weights, 5};
  for (const double share : rank_shares(labels.values))
    labels.classes.push_back(static_cast<Index>(5 * share));
  return labels;
}

// Kruskal and Wallis's test at 1%, with the chi-square quantile by Wilson and Hilferty.
bool differ(const std::vector<Indices>& members, const std::vector<double>& ranks) {
  double between = 0;
  double total = 0;
  double freedom = -1;
  for (const Indices& some : members) {
    if (some.empty()) continue;
    between += square(sum(take(ranks, some)) - 0.5 * static_cast<double>(some.size())) /
               static_cast<double>(some.size());
    freedom += 1;
  }
  for (const double rank : ranks) total += square(rank - 0.5);
  if (freedom == 0 || total == 0) return false;
  const double spread = 2 / (9 * freedom);
  return static_cast<double>(ranks.size() - 1) * between / total >
         freedom * std::pow(1 - spread + 2.326 * std::sqrt(spread), 3);
}

Measures thinned(const Measures& one, double size, std::uint64_t seed) {
  Components kept = empty_like(one);
  Random random(seed);
  append_subsample(kept, one, 0, size, random);
  return Measures(std::move(kept));
}

}  // namespace

Indices Labels::spread(Index most) const {
  std::vector<Indices> members(n_classes);
  for (Index i = 0; i < size(); ++i) members[classes[i]].push_back(i);
  std::stable_sort(members.begin(), members.end(),
                   [](auto& a, auto& b) { return a.size() < b.size(); });
  Indices rows;
  for (Index c = 0; c < n_classes; ++c) {
    const Index room = most - length(rows);
    const Index share = std::min(room, std::max<Index>(room / (n_classes - c), 2));
    for (const Index k : spaced(length(members[c]), share)) rows.push_back(members[c][k]);
  }
  return rows;
}

std::vector<double> rank_shares(const std::vector<double>& values) {
  std::vector<double> sorted = values, shares;
  std::sort(sorted.begin(), sorted.end());
  for (const double value : values) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    shares.push_back(static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) /
                     static_cast<double>(2 * values.size()));
  }
  return shares;
}

// A bag gets the least size that any class has at the bag's rank within its own.
std::vector<double> matched_sizes(const std::vector<double>& sizes, const Labels& labels) {
  std::vector<Indices> members(labels.n_classes);
  for (Index i = 0; i < labels.size(); ++i) members[labels.classes[i]].push_back(i);
  if (!differ(members, rank_shares(sizes))) return {};
  for (Indices& some : members)
    std::stable_sort(some.begin(), some.end(),
                     [&](Index a, Index b) { return sizes[a] < sizes[b]; });
  std::vector<double> matched = sizes;
  for (const Indices& own : members) {
    for (Index k = 0; k < length(own); ++k) {
      for (const Indices& other : members) {
        if (other.empty()) continue;
        const double size = sizes[other[(2 * k + 1) * length(other) / (2 * length(own))]];
        matched[own[k]] = std::min(matched[own[k]], std::max(size, double{Shape::kLeastSample}));
      }
    }
  }
  return matched;
}

Examples::Examples(const Study& study, const Problem& given, const Targets& targets)
    : problem(given) {
  const Sample& all = given.sample;
  const Matrix covariates = study.x.covariates().values;
  const bool given_pairs = !given.pairs.empty() && targets.y.empty();  // They name single rows.
  std::map<std::vector<double>, Indices> copies;
  for (Index i = 0; i < all.size(); ++i) {
    const Index row = all.rows[i];
    std::vector<double> key{static_cast<double>(study.contents[row]), all.y[i]};
    for (Index k = 0; k < covariates.cols; ++k)
      key.push_back(std::isnan(covariates(row, k)) ? HUGE_VAL : covariates(row, k));
    key.push_back(static_cast<double>(given_pairs               ? i
                                      : targets.queries.empty() ? 0
                                                                : targets.queries[row]));
    copies[key].push_back(i);
  }
  const Indices all_units =
      fold_units(take(study.contents, all.rows),
                 given.groups.empty() ? Indices{} : take(given.groups, all.rows));
  Sample& sample = problem.sample = {};
  Indices units;
  Indices example_of(all.size());
  for (const auto& [key, places] : copies) {
    for (const Index i : places) example_of[i] = size();
    sample.rows.push_back(size());
    sample.y.push_back(all.y[places[0]]);
    sample.weights.push_back(sum(take(all.weights, places)));
    units.push_back(all_units[places[0]]);
    measures.push_back(all.rows[places[0]]);
  }
  problem.groups = units;
  for (auto& pair : problem.pairs) pair = {example_of[pair[0]], example_of[pair[1]]};
  if (!given.pairs.empty() && !given_pairs) {
    Targets grades(sample.y);
    if (!targets.queries.empty()) grades.queries = take(targets.queries, measures);
    problem.pairs = make_problem(grades, size(), given.options, sample.rows).pairs;
  }
  labels = labels_of(problem);
  folds = assign_folds(sample, fingerprints(units, given.options.seed), kFolds);

  const Indices rows = take(study.contents, measures);
  summaries = study.summaries.subset(rows);
  const std::vector<double> sizes = take(study.sizes, rows);
  const std::vector<double> matched =
      study.atlas->shape.is_sample() ? matched_sizes(sizes, labels) : std::vector<double>();
  const Measures own = study.x.subset(measures);
  parallel_for(length(matched), own.source() != nullptr ? 0 : kMuchWork, [&](Index i) {
    if (matched[i] < sizes[i] && std::isfinite(sizes[i])) {
      study.atlas->summarise(thinned(own.subset({i}).loaded(), matched[i], i), true,
                             summaries.row(i));
    }
  });
}

}  // namespace smm

#include "train/problem.hpp"

#include <map>
#include <unordered_map>

#include "base/random.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

void check_options(const MachineOptions& options) {
  const auto within = [](const std::optional<double>& value, double low, double high) {
    return !value || (*value >= low && *value <= high);
  };
  require(within(options.C, 1e-300, 1e300) && options.C_factor > 0, "C is ", options.C.value_or(0),
          "; it must be positive and finite");
  require(within(options.nu, 1e-300, 1), "nu is ", options.nu.value_or(0),
          "; it must be above 0 and at most 1");
  require(within(options.epsilon, 0, 1e300), "epsilon is ", options.epsilon.value_or(0),
          "; it must be finite and at least 0");
  require(within(options.tol, 1e-300, 1e300), "tol is ", options.tol,
          "; it must be positive and finite");
  require(options.max_iter.value_or(1) > 0, "max_iter must be positive, or unset for the default");
  require(!(options.task == Task::classification && options.nu && options.C),
          "nu and a numeric C exclude each other in classification; give only one");
  require(!options.probability || options.task == Task::classification,
          "probability is for classification only");
}

std::vector<double> distinct(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Index place_in(const std::vector<double>& sorted, double value) {
  return std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
}

// A class with no weight is dropped, just as if its rows had been removed.
void set_classes(Problem& problem, const std::vector<double>& all_labels) {
  const MachineOptions& options = problem.options;
  const std::vector<double> labels = distinct(all_labels);
  std::vector<double> factors = options.class_weights;
  if (factors.empty()) factors.assign(labels.size(), 1.0);
  require(factors.size() == labels.size() &&
              std::all_of(factors.begin(), factors.end(),
                          [](double w) { return w >= 0 && w <= kLargestValue; }),
          "class_weight needs one finite value of at least 0 for each of the ", labels.size(),
          " classes");
  Sample& sample = problem.sample;
  std::vector<double> row_factors;
  row_factors.reserve(sample.y.size());
  for (const double y : sample.y) row_factors.push_back(factors[place_in(labels, y)]);
  sample = sample.subset(nonzero(row_factors));
  problem.classes = distinct(sample.y);
  const Index k = length(problem.classes);
  require(k >= 2, "y has ", k, " class with weight, starting at measure ",
          sample.size() > 0 ? sample.rows[0] : 0,
          "; classification needs more than one class (OneClassSMM learns from one)");
  std::vector<double> totals(k, 0.0);
  for (Index i = 0; i < sample.size(); ++i) {
    const Index c = place_in(problem.classes, sample.y[i]);
    sample.y[i] = static_cast<double>(c);
    totals[c] += sample.weights[i];
  }
  const double even = sum(totals) / static_cast<double>(k);
  for (Index c = 0; c < k; ++c) {
    problem.class_weights.push_back(factors[place_in(labels, problem.classes[c])] *
                                    (options.balanced ? even / totals[c] : 1));
    totals[c] *= problem.class_weights[c];
  }
  const auto [least, most] = std::minmax_element(totals.begin(), totals.end());
  const double feasible = 2 * *least / (*least + *most);
  require(options.nu.value_or(0) <= feasible * (1 + 1e-12), "nu is ", options.nu.value_or(0),
          ", which is infeasible: with these class sizes it can be at most ", feasible);
}

void set_given_pairs(Problem& problem, const Pairs& pairs, Index n) {
  Indices place(n, -1);
  for (Index i = 0; i < problem.sample.size(); ++i) place[problem.sample.rows[i]] = i;
  for (Index p = 0; p < length(pairs); ++p) {
    const auto [better, worse] = pairs[p];
    require(std::min(better, worse) >= 0 && std::max(better, worse) < n && better != worse, "row ",
            p, " of pairs is (", better, ", ", worse,
            "); it must name two different measures from 0 to ", n - 1);
    if (place[better] >= 0 && place[worse] >= 0)
      problem.pairs.push_back({place[better], place[worse]});
  }
}

// Every pair of one query whose grades differ, or, where those are many, some for each measure.
void set_graded_pairs(Problem& problem, const Indices& queries) {
  const Sample& sample = problem.sample;
  std::map<Index, Indices> by_query;
  for (Index i = 0; i < sample.size(); ++i) {
    by_query[queries.empty() ? 0 : queries[sample.rows[i]]].push_back(i);
  }
  const Index partners = std::max<Index>(8, 4096 / sample.size());
  const auto lower = [&](Index a, Index b) { return sample.y[a] < sample.y[b]; };
  Random random(problem.options.seed);
  for (auto& [query, members] : by_query) {
    std::stable_sort(members.begin(), members.end(), lower);
    const bool all = length(members) <= 2 * partners;
    for (const Index i : members) {
      const auto [first, last] = std::equal_range(members.begin(), members.end(), i, lower);
      const Index below = first - members.begin();
      const Index others = below + (members.end() - last);
      for (Index k = 0; all && k < below; ++k) problem.pairs.push_back({i, members[k]});
      for (Index k = 0; !all && others > 0 && k < partners; ++k) {
        const Index drawn = random.below(others);
        problem.pairs.push_back(drawn < below ? std::array{i, members[drawn]}
                                              : std::array{last[drawn - below], i});
      }
    }
  }
}

}  // namespace

Problem make_problem(const Targets& targets, Index n, const MachineOptions& options,
                     const Indices& rows) {
  check_options(options);
  const std::vector<double> weights = checked_weights(targets.weights, n);
  const bool given_pairs = options.task == Task::ranking && targets.y.empty();
  const bool has_y = options.task != Task::one_class && !given_pairs;
  require(!has_y || length(targets.y) == n, "y has ", targets.y.size(), " values for ", n,
          " measures; give one a measure");
  require(targets.queries.empty() || length(targets.queries) == n, "qid has ",
          targets.queries.size(), " values for ", n, " measures; give one a measure");
  require(targets.groups.empty() || length(targets.groups) == n, "groups has ",
          targets.groups.size(), " values for ", n, " measures; give one a measure");
  if (has_y) require_finite({targets.y.data(), n, 1}, "y");

  Problem problem;
  problem.options = options;
  problem.groups = targets.groups;
  for (const Index row : rows) {
    require(row >= 0 && row < n, "a fold names row ", row, " of ", n);
    if (weights[row] == 0) continue;
    problem.sample.rows.push_back(row);
    problem.sample.y.push_back(has_y ? targets.y[row] : 0);
    problem.sample.weights.push_back(weights[row]);
  }
  require(problem.sample.size() > 0, "no training measure has any weight");
  if (options.task == Task::classification) set_classes(problem, targets.y);
  if (options.task != Task::ranking) return problem;
  given_pairs ? set_given_pairs(problem, targets.pairs, n)
              : set_graded_pairs(problem, targets.queries);
  require(!problem.pairs.empty(), "there is no preference among these ", problem.sample.size(),
          " sample(s); give pairs, or grades that differ within a query");
  return problem;
}

Indices Problem::renumber() {
  if (!groups.empty()) groups = take(groups, sample.rows);
  return std::exchange(sample.rows, range(0, sample.size()));
}

std::vector<Indices> Problem::members() const {
  std::vector<Indices> places(classes.size());
  for (Index i = 0; i < sample.size(); ++i) places[static_cast<Index>(sample.y[i])].push_back(i);
  return places;
}

Sample Problem::pair_sample(Index first, const Indices& places) const {
  Sample pair;
  for (const Index i : places) {
    const auto c = static_cast<Index>(sample.y[i]);
    pair.rows.push_back(sample.rows[i]);
    pair.y.push_back(sign(c, first));
    pair.weights.push_back(sample.weights[i] * class_weights[c]);
  }
  return pair;
}

Indices fold_units(const Indices& numbers, const Indices& groups) {
  if (groups.empty()) return numbers;
  Indices parents = range(0, *std::max_element(numbers.begin(), numbers.end()) + 1);
  const auto root = [&](Index at) {
    for (; parents[at] != at; at = parents[at]) parents[at] = parents[parents[at]];
    return at;
  };
  std::unordered_map<Index, Index> member_of;
  for (Index i = 0; i < length(numbers); ++i) {
    const Index a = root(numbers[i]);
    const Index b = root(member_of.emplace(groups[i], a).first->second);
    parents[std::max(a, b)] = std::min(a, b);
  }
  Indices units(numbers.size());
  std::transform(numbers.begin(), numbers.end(), units.begin(), root);
  return units;
}

Indices assign_folds(const Sample& sample, const std::vector<std::uint64_t>& fingerprints,
                     Index n_folds) {
  // A unit whose rows differ in y counts with their mean.
  std::unordered_map<std::uint64_t, std::array<double, 2>> sums;
  for (Index i = 0; i < sample.size(); ++i) {
    auto& [mean, weight] = sums[fingerprints[sample.rows[i]]];
    weight += sample.weights[i];
    mean += (sample.y[i] - mean) * (sample.weights[i] / weight);
  }
  std::vector<std::pair<double, std::uint64_t>> keys;
  keys.reserve(sample.rows.size());
  for (const Index row : sample.rows)
    keys.emplace_back(sums[fingerprints[row]][0], fingerprints[row]);
  const auto key = [&](Index i) { return keys[i]; };
  Indices order = range(0, sample.size());
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  Indices folds(order.size());
  for (Index k = 0, rank = 0; k < length(order); ++k) {
    if (k > 0 && key(order[k]) != key(order[k - 1])) ++rank;
    folds[order[k]] = rank % n_folds;
  }
  return folds;
}

}  // namespace smm

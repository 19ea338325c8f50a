#include "train/normality.hpp"

#include <map>

#include "base/parallel.hpp"
#include "measures/copies.hpp"
#include "measures/sampling.hpp"

namespace smm {
namespace {

constexpr Index kQuantiles = 201;
constexpr Index kMostDraws = 400;  // For one size.

std::vector<std::string> origin_names() { return {"described.size", "described.hash"}; }

// Halvings of the largest size that a fair number of the groups reach. Empty if size cannot matter.
std::vector<double> size_levels(std::vector<double> sizes, Index enough) {
  const Index all = length(sizes);
  sizes.erase(std::remove(sizes.begin(), sizes.end(), HUGE_VAL), sizes.end());
  std::sort(sizes.rbegin(), sizes.rend());
  const Index n = length(sizes);
  if (2 * n <= all || sizes.front() == 1) return {};
  std::vector<double> levels{sizes[std::min(n - 1, std::max(enough, n / 4))]};
  while (levels.back() > 1) levels.push_back(std::floor(levels.back() / 2));
  return {levels.rbegin(), levels.rend()};
}

// The sample without its copies, in the order of the fingerprints.
Sample merged(const Sample& given, const std::vector<std::uint64_t>& prints,
              std::map<std::uint64_t, Index>& places) {
  Sample sample;
  const double unit = weight_unit(given.weights);
  for (Index i = 0; i < given.size(); ++i) places[prints[given.rows[i]]] = i;
  for (auto& [print, place] : places)
    sample.rows.push_back(given.rows[std::exchange(place, sample.size())]);
  sample.y = sample.weights = std::vector<double>(sample.size(), 0.0);
  for (Index i = 0; i < given.size(); ++i)
    sample.weights[places[prints[given.rows[i]]]] += given.weights[i] / unit;
  return sample;
}

Measures subsamples(const Measures& x, const Indices& rows, double size,
                    const std::vector<std::uint64_t>& prints) {
  Components draws = empty_like(x);
  for (Index k = 0; k < length(rows); ++k) {
    Random random(mix(prints[rows[k]], size + static_cast<double>(k) / kMostDraws));
    append_subsample(draws, x, rows[k], size, random);
  }
  return Measures(std::move(draws));
}

}  // namespace

std::vector<Round> plan_rounds(const Sample& sample, const std::vector<double>& sizes,
                               Index enough) {
  const std::vector<double> levels = size_levels(sizes, enough);
  if (levels.empty()) return {{HUGE_VAL, range(0, sample.size()), sample.weights}};
  std::vector<Round> rounds;
  for (const double size : levels) {
    Indices drawn;
    for (Index i = 0; i < sample.size() && length(drawn) < kMostDraws; ++i) {
      if (sizes[i] >= size && sizes[i] < HUGE_VAL) drawn.push_back(i);
    }
    const Index groups = length(drawn);
    const auto affordable = static_cast<Index>(std::min(levels.back() / size, 8.0));
    const Index repeats = std::min(affordable, kMostDraws / groups);
    for (Index k = 0; k < groups * (repeats - 1); ++k) drawn.push_back(drawn[k]);
    std::vector<double> weights = take(sample.weights, drawn);
    for (double& weight : weights) weight /= static_cast<double>(repeats);
    rounds.push_back({size, std::move(drawn), std::move(weights)});
  }
  return rounds;
}

Between::Between(const std::vector<double>& sizes, double size)
    : upper(std::lower_bound(sizes.begin(), sizes.end() - 1, size) - sizes.begin()),
      lower(size < sizes[upper] ? std::max<Index>(upper - 1, 0) : upper),
      t(lower == upper ? 0
                       : (1 / size - 1 / sizes[upper]) / (1 / sizes[lower] - 1 / sizes[upper])) {}

HeldOut::HeldOut(const Problem& problem, const TrainingSet& set, const Sample& sample,
                 Indices folds)
    : set_(set),
      rows_(sample.rows),
      folds_(std::move(folds)),
      coef_(*std::max_element(folds_.begin(), folds_.end()) + 1, sample.size(), 0.0) {
  set.rows.for_each_fit(n_folds(), [&](Index fold) {
    Indices train = members(fold, false);
    if (train.empty()) train = {0};
    const Fit fit = fit_one_class(problem, set.rows, sample.subset(train));
    const double total = sum(fit.coef);
    for (Index k = 0; k < length(train); ++k) coef_(fold, train[k]) = fit.coef[k] / total;
  });
  std::vector<double> totals(sample.size(), 0.0);
  for (Index at = 0; at < length(coef_.values); ++at) totals[at % coef_.cols] += coef_.values[at];
  used_ = nonzero(totals);
}

Indices HeldOut::members(Index fold, bool inside) const {
  Indices found;
  for (Index i = 0; i < length(folds_); ++i) {
    if ((folds_[i] == fold) == inside) found.push_back(i);
  }
  return found;
}

std::vector<double> HeldOut::whole_scores() const {
  std::vector<double> scores(rows_.size());
  for (Index fold = 0; fold < n_folds(); ++fold) {
    const Indices test = members(fold, true);
    const std::vector<double> sums =
        weighted_rows(*set_.rows.kernel, rows_, {coef_.row(fold), coef_.row(fold + 1)},
                      Distinct(take(rows_, test)));
    for (Index k = 0; k < length(test); ++k) scores[test[k]] = sums[k];
  }
  return scores;
}

std::vector<double> HeldOut::scores(const Indices& members, const Measures& x) const {
  if (!support_) {
    Kernel kernel = set_.kernel;
    // A subsample's own noise dwarfs what an expansion loses of it, so none is evaluated exactly.
    for (Term& term : kernel.terms) {
      if (term.kind->is_low_rank()) term.tolerance.absolute = 1e300;
    }
    support_.emplace(kernel, set_.prepared.value().subset(take(rows_, used_)));
  }
  std::vector<double> scores(members.size(), 0.0);
  for (Index first = 0; first < x.size(); first += kMostDraws) {
    const Measures part = x.subset(range(first, std::min(first + kMostDraws, x.size())));
    const Matrix values = support_->matrix(support_->kernel().prepare(part));
    for (Index k = 0; k < values.rows; ++k) {
      for (Index j = 0; j < values.cols; ++j)
        scores[first + k] += coef_(folds_[members[first + k]], used_[j]) * values(k, j);
    }
  }
  return scores;
}

Normality::Normality(const Problem& problem, const TrainingSet& set, const Indices& support,
                     const std::vector<std::uint64_t>& fingerprints,
                     const std::vector<std::uint64_t>& units)
    : Normality(problem) {
  const Stage stage("Calibration");
  std::map<std::uint64_t, Index> places;
  const Sample sample = merged(problem.sample, fingerprints, places);
  const HeldOut held_out(problem, set, sample,
                         assign_folds(sample, units, sample.size() <= 2000 ? 10 : 4));
  const std::vector<double> whole = held_out.whole_scores();
  std::vector<double> sizes;
  if (set.prepared) {
    for (const Index row : sample.rows) sizes.push_back(sample_size(set.x, row));
    const std::vector<std::uint64_t> hashes = content_hashes(set.x.subset(support));
    std::vector<double> scores;
    for (const Index row : support) scores.push_back(whole[places.at(fingerprints[row])]);
    remember({hashes.begin(), hashes.end()}, scores);
  }
  const std::vector<Round> rounds = plan_rounds(sample, sizes, 30);
  if (std::isinf(rounds.front().size)) {
    add(rounds.front(), whole);
    return;
  }
  for (const Round& round : rounds) {
    const Indices rows = take(sample.rows, round.members);
    add(round, held_out.scores(round.members, subsamples(set.x, rows, round.size, fingerprints)));
    stage.reach(round.size / rounds.back().size);
  }
}

void Normality::remember(const Indices& hashes, const std::vector<double>& scores) {
  std::map<Index, double> known;
  for (Index i = 0; i < length(hashes); ++i) known[hashes[i]] = scores[i];
  for (const auto& [hash, score] : known) {
    hashes_.push_back(hash);
    held_out_.push_back(score);
  }
}

// A score with the weight W at or below it, of N in all, stands at W / (N + 1).
void Normality::add(const Round& round, const std::vector<double>& scores) {
  const std::vector<double>& weights = round.weights;
  sizes_.push_back(std::isinf(round.size) ? 1 : round.size);
  quantiles_.cols = kQuantiles;
  ++quantiles_.rows;
  Indices order = range(0, length(scores));
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return scores[a] < scores[b]; });
  const double total = sum(weights);
  least_p_.push_back(1 / (total + 1));
  double below = weights[order[0]];
  for (Index q = 0, k = 0; q < kQuantiles; ++q) {
    const double target = 1 + (total - 1) * static_cast<double>(q) / (kQuantiles - 1);
    while (k + 1 < length(order) && below < target) below += weights[order[++k]];
    const double back =
        std::clamp((below - target) / std::min(weights[order[k]], 1.0), 0.0, HUGE_VAL);
    const double previous = scores[order[std::max<Index>(k - 1, 0)]];
    const double into = std::clamp(back - std::max(weights[order[k]] - 1, 0.0), 0.0, 1.0);
    quantiles_.values.push_back(scores[order[k]] + into * (previous - scores[order[k]]));
  }
}

Normality::Normality(const Reader& in) {
  fields(in, *this);
  in.check(!sizes_.empty() && length(sizes_) == quantiles_.rows &&
               sizes_.size() == least_p_.size() && quantiles_.cols > 1 &&
               hashes_.size() == held_out_.size() &&
               std::is_sorted(hashes_.begin(), hashes_.end()) &&
               std::is_sorted(sizes_.begin(), sizes_.end()),
           "quantiles");
}

Measures standing_for(const Measures& described, const std::vector<double>& sizes,
                      const Indices& hashes) {
  Covariates origins{origin_names(), {{}, {}}, {described.size(), 2}};
  for (Index i = 0; i < described.size(); ++i) {
    origins.values(i, 0) = std::min(sizes[i], kLargestValue);
    origins.values(i, 1) = static_cast<double>(hashes[i]);
  }
  return described.with_covariates(std::move(origins));
}

std::vector<double> Normality::ranks(std::vector<double> scores, const Measures* x) const {
  const Covariates origins = x != nullptr ? x->covariates() : Covariates();
  const bool described = origins.names == origin_names();
  const auto hashes = x == nullptr || described ? std::vector<std::uint64_t>() : content_hashes(*x);
  for (Index i = 0; i < length(scores); ++i) {
    double size = HUGE_VAL;
    if (x != nullptr) {
      size = described ? origins.values(i, 0) : sample_size(*x, i);
      const Index hash =
          described ? static_cast<Index>(origins.values(i, 1)) : static_cast<Index>(hashes[i]);
      const auto [first, last] = std::equal_range(hashes_.begin(), hashes_.end(), hash);
      if (first != last) scores[i] = held_out_[first - hashes_.begin()];
    }
    scores[i] = rank(scores[i], size);
  }
  return scores;
}

double Normality::rank(double score, double size) const {
  // Between two sizes the logarithm of a quantile is close to linear in 1 / size.
  const Between at(sizes_, size);
  const auto quantile = [&](Index q) {
    const double a = quantiles_(at.upper, q);
    const double b = quantiles_(at.lower, q);
    const bool positive = quantiles_(at.upper, 0) > 0 && quantiles_(at.lower, 0) > 0;
    return at.t == 0 ? a : positive ? a * std::pow(b / a, at.t) : at.linear(a, b);
  };
  const double least = at.linear(least_p_[at.upper], least_p_[at.lower]);
  Index low = 0;
  Index high = quantiles_.cols - 1;
  const double first = quantile(low);
  const double last = quantile(high);
  const double spread = std::max({last - first, 1e-6 * std::abs(last), 1e-300});
  if (last - first < spread) score += spread;  // All alike: a score equal to theirs is normal.
  if (score < first) return least * (first > 0 ? score / first : 1 + (score - first) / spread);
  if (score >= last) return 1 - least * spread / (spread + score - last);
  while (high - low > 1) (quantile((low + high) / 2) <= score ? low : high) = (low + high) / 2;
  const double position =
      static_cast<double>(low) + (score - quantile(low)) / (quantile(high) - quantile(low));
  return least + (1 - 2 * least) * position / static_cast<double>(quantiles_.cols - 1);
}

}  // namespace smm

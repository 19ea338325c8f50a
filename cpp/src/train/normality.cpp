#include "train/normality.hpp"

#include <map>

#include "base/parallel.hpp"
#include "measures/copies.hpp"
#include "measures/sampling.hpp"

namespace smm {
namespace {

constexpr Index kQuantiles = 201;
constexpr Index kMostDraws = 400;  // For one size.

// The one-class machines of the folds, on the training measures without their copies.
class HeldOut {
 public:
  HeldOut(const Problem& problem, const TrainingSet& set, const std::vector<std::uint64_t>& prints,
          const std::vector<std::uint64_t>& units)
      : set_(set), prints_(prints) {
    const double unit = weight_unit(problem.sample.weights);
    for (Index i = 0; i < problem.sample.size(); ++i) places_[prints[problem.sample.rows[i]]] = i;
    for (auto& [print, place] : places_) {
      sample.rows.push_back(problem.sample.rows[std::exchange(place, sample.size())]);
    }
    sample.y = sample.weights = std::vector<double>(sample.size(), 0.0);
    for (Index i = 0; i < problem.sample.size(); ++i) {
      sample.weights[places_[prints[problem.sample.rows[i]]]] += problem.sample.weights[i] / unit;
    }
    const Index n_folds = std::min<Index>(sample.size(), sample.size() <= 2000 ? 10 : 4);
    folds_ = assign_folds(sample, units, n_folds);
    coef_ = Matrix(n_folds, sample.size(), 0.0);
    set.rows.for_each_fit(n_folds, [&](Index fold) {
      Indices train = members(fold, false);
      if (train.empty()) train = {0};
      const Fit fit = fit_one_class(problem, set.rows, sample.subset(train));
      const double total = sum(fit.coef);
      for (Index k = 0; k < length(train); ++k) coef_(fold, train[k]) = fit.coef[k] / total;
    });
  }

  /// Each measure's score under the machine that did not see it.
  std::vector<double> whole_scores() const {
    std::vector<double> scores(sample.size());
    for (Index fold = 0; fold < coef_.rows; ++fold) {
      const Indices test = members(fold, true);
      const std::vector<double> sums =
          weighted_rows(*set_.rows.kernel, sample.rows, {coef_.row(fold), coef_.row(fold + 1)},
                        Distinct(take(sample.rows, test)));
      for (Index k = 0; k < length(test); ++k) scores[test[k]] = sums[k];
    }
    return scores;
  }

  /// The same for a random sample of `size` from each of the given measures, which may repeat.
  std::vector<double> subsample_scores(const Indices& measures, double size) {
    if (!support_) set_support();
    Components draws = empty_like(set_.x);
    for (Index k = 0; k < length(measures); ++k) {
      const Index row = sample.rows[measures[k]];
      Random random(mix(prints_[row], size + static_cast<double>(k) / kMostDraws));
      append_subsample(draws, set_.x, row, size, random);
    }
    const Matrix values = support_->matrix(support_->kernel().prepare(Measures(std::move(draws))));
    std::vector<double> scores(measures.size(), 0.0);
    for (Index k = 0; k < values.rows; ++k) {
      for (Index j = 0; j < values.cols; ++j)
        scores[k] += coef_(folds_[measures[k]], used_[j]) * values(k, j);
    }
    return scores;
  }

  Index place_of(Index row) const { return places_.at(prints_[row]); }

  Sample sample;

 private:
  Indices members(Index fold, bool inside) const {
    Indices found;
    for (Index i = 0; i < sample.size(); ++i) {
      if ((folds_[i] == fold) == inside) found.push_back(i);
    }
    return found;
  }

  void set_support() {
    std::vector<double> totals(sample.size(), 0.0);
    for (Index at = 0; at < length(coef_.values); ++at) totals[at % coef_.cols] += coef_.values[at];
    used_ = nonzero(totals);
    Kernel kernel = set_.kernel;
    // A subsample's own noise dwarfs what an expansion loses of it, so none is evaluated exactly.
    for (Term& term : kernel.terms) {
      if (term.kind->is_low_rank()) term.tolerance.absolute = 1e300;
    }
    support_.emplace(kernel, set_.prepared.value().subset(take(sample.rows, used_)));
  }

  const TrainingSet& set_;
  const std::vector<std::uint64_t>& prints_;
  std::map<std::uint64_t, Index> places_;
  Indices folds_;
  Matrix coef_;
  Indices used_;
  std::optional<Evaluator> support_;
};

// Halvings of the largest size that a fair number of the groups reach. Empty if size cannot matter.
std::vector<double> size_levels(std::vector<double> sizes) {
  std::sort(sizes.rbegin(), sizes.rend());
  if (sizes.empty() || std::isinf(sizes.front()) || sizes.front() == 1) return {};
  const Index n = length(sizes);
  std::vector<double> levels{sizes[std::min(n - 1, std::max<Index>(30, n / 4))]};
  while (levels.back() > 1) levels.push_back(std::floor(levels.back() / 2));
  return {levels.rbegin(), levels.rend()};
}

}  // namespace

Normality::Normality(const Problem& problem, const TrainingSet& set, const Indices& support,
                     const std::vector<std::uint64_t>& fingerprints,
                     const std::vector<std::uint64_t>& units)
    : nu_(problem.options.nu.value_or(0.1)) {
  const Stage stage("Calibration");
  HeldOut held_out(problem, set, fingerprints, units);
  const Sample& sample = held_out.sample;
  std::vector<double> sizes;
  for (Index i = 0; set.prepared && i < sample.size(); ++i) {
    sizes.push_back(sample_size(set.x, sample.rows[i]));
  }
  std::vector<double> finite = sizes;
  finite.erase(std::remove(finite.begin(), finite.end(), HUGE_VAL), finite.end());
  sizes_ = size_levels(2 * finite.size() > sizes.size() ? finite : sizes);
  const bool sized = !sizes_.empty();
  if (!sized) sizes_ = {1};
  quantiles_ = Matrix(length(sizes_), kQuantiles);
  least_p_.resize(sizes_.size());
  const std::vector<double> whole = held_out.whole_scores();
  if (!sized) set_level(0, whole, sample.weights);
  if (set.prepared) {
    const auto hashes = content_hashes(set.x.subset(support));
    std::map<Index, double> known;
    for (Index s = 0; s < length(support); ++s)
      known[static_cast<Index>(hashes[s])] = whole[held_out.place_of(support[s])];
    for (const auto& [hash, score] : known) {
      hashes_.push_back(hash);
      held_out_.push_back(score);
    }
  }

  for (Index level = 0; sized && level < length(sizes_); ++level) {
    Indices drawn;
    for (Index i = 0; i < sample.size() && length(drawn) < kMostDraws; ++i) {
      if (sizes[i] >= sizes_[level] && sizes[i] < HUGE_VAL) drawn.push_back(i);
    }
    const Index groups = length(drawn);
    const auto affordable = static_cast<Index>(std::min(sizes_.back() / sizes_[level], 8.0));
    const Index repeats = std::min(affordable, kMostDraws / groups);
    for (Index k = 0; k < groups * (repeats - 1); ++k) drawn.push_back(drawn[k]);
    std::vector<double> weights = take(sample.weights, drawn);
    for (double& weight : weights) weight /= static_cast<double>(repeats);
    set_level(level, held_out.subsample_scores(drawn, sizes_[level]), weights);
    stage.reach(sizes_[level] / sizes_.back());
  }
}

// A score with the weight W at or below it, of N in all, stands at W / (N + 1).
void Normality::set_level(Index level, const std::vector<double>& scores,
                          const std::vector<double>& weights) {
  Indices order = range(0, length(scores));
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return scores[a] < scores[b]; });
  const double total = sum(weights);
  least_p_[level] = 1 / (total + 1);
  double below = weights[order[0]];
  for (Index q = 0, k = 0; q < kQuantiles; ++q) {
    const double target = 1 + (total - 1) * static_cast<double>(q) / (kQuantiles - 1);
    while (k + 1 < length(order) && below < target) below += weights[order[++k]];
    const double back =
        std::clamp((below - target) / std::min(weights[order[k]], 1.0), 0.0, HUGE_VAL);
    const double previous = scores[order[std::max<Index>(k - 1, 0)]];
    const double into = std::clamp(back - std::max(weights[order[k]] - 1, 0.0), 0.0, 1.0);
    quantiles_(level, q) = scores[order[k]] + into * (previous - scores[order[k]]);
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

void Normality::use_held_out(const Measures& x, std::vector<double>& scores) const {
  const std::vector<std::uint64_t> hashes = content_hashes(x);
  for (Index i = 0; i < x.size(); ++i) {
    const auto [first, last] =
        std::equal_range(hashes_.begin(), hashes_.end(), static_cast<Index>(hashes[i]));
    if (first != last) scores[i] = held_out_[first - hashes_.begin()];
  }
}

double Normality::rank(double score, double size) const {
  // Between two sizes the logarithm of a quantile is close to linear in 1 / size.
  const Index upper = std::lower_bound(sizes_.begin(), sizes_.end() - 1, size) - sizes_.begin();
  const Index lower = size < sizes_[upper] ? std::max<Index>(upper - 1, 0) : upper;
  const double t =
      lower == upper ? 0 : (1 / size - 1 / sizes_[upper]) / (1 / sizes_[lower] - 1 / sizes_[upper]);
  const auto quantile = [&](Index q) {
    const double a = quantiles_(upper, q);
    const double b = quantiles_(lower, q);
    const bool positive = quantiles_(upper, 0) > 0 && quantiles_(lower, 0) > 0;
    return t == 0 ? a : positive ? a * std::pow(b / a, t) : a + t * (b - a);
  };
  const double least = least_p_[upper] + t * (least_p_[lower] - least_p_[upper]);
  Index low = 0;
  Index high = quantiles_.cols - 1;
  const double first = quantile(low);
  const double last = quantile(high);
  const double spread = std::max({last - first, 1e-6 * std::abs(last), 1e-300});
  if (last - first < spread) score += spread;  // All alike: a score equal to theirs is normal.
  if (score < first) return least * (1 + (score - first) / (first > 0 ? first : spread));
  if (score >= last) return 1 - least * spread / (spread + score - last);
  while (high - low > 1) (quantile((low + high) / 2) <= score ? low : high) = (low + high) / 2;
  const double position =
      static_cast<double>(low) + (score - quantile(low)) / (quantile(high) - quantile(low));
  return least + (1 - 2 * least) * position / static_cast<double>(quantiles_.cols - 1);
}

}  // namespace smm

#include "learned/weighing.hpp"

#include "base/parallel.hpp"
#include "gram/evaluator.hpp"
#include "terms/kinds.hpp"

namespace smm {
namespace {

constexpr Index kMostFacts = 2000;  // In a term.
constexpr Index kMostAligned = 256;
constexpr double kKernelTol = 1e-4;
constexpr float kEdge = 4;  // In a fact's units.

struct Recipe {
  Family family;
  Indices facts;
  bool standardised;  // Otherwise the facts keep their own units.
  double power;       // Of the F ratio, in a fact's weight.
  bool squared;       // Whether the distance is squared Euclidean, or else L1.
  double width = 1;
  double prior = 1;
};

Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// docs/learned-kernel.md says what each choice is worth.
std::vector<Recipe> recipes(const Description& description, bool regression) {
  const Atlas& atlas = *description.atlas;
  const auto parts = [&](Part first, Part last) {
    return range(atlas.starts[first], atlas.starts[last + 1]);
  };
  const Index first_score = description.first_score();
  const Indices covariates = range(description.first_covariate(), first_score);
  // Covariates have a term of their own, and also join the moments, so that they can interact.
  Recipe moments{Family::moments, joined(parts(kMeans, kExtremes), covariates), true, 0.75, false};
  Recipe embedding{Family::embedding, parts(kEmbedding, kEmbedding), false, 0, true, 2};
  if (atlas.shape.single) {
    moments.power = 0;
    moments.width = regression ? 2 : 1;
    embedding.width = regression ? 0.5 : 1;
  } else if (regression && !atlas.shape.is_sample()) {
    moments.width = 0.5;
    moments.prior = 5;
  }
  return {moments,
          {Family::landmarks, parts(kShares, kClosest), true, 0.75, false},
          {Family::correlations, parts(kCorrelations, kCorrelations), false, 0.75, false},
          {Family::shifts, parts(kShifts, kShifts), false, 1, false},
          embedding,
          {Family::covariates, covariates, true, 0.75, false},
          {Family::detector, range(first_score, first_score + description.detector.size()), true, 1,
           true, 8}};
}

// The facts that vary, the most telling of them if they are many.
Weighting choose_facts(const Recipe& recipe, const FactMoments& moments,
                       const std::vector<double>& factors) {
  Weighting chosen;
  for (const Index k : recipe.facts) {
    if (moments.deviations[k] > 1e-6) chosen.facts.push_back(k);
  }
  if (chosen.size() > kMostFacts) {
    std::stable_sort(chosen.facts.begin(), chosen.facts.end(),
                     [&](Index a, Index b) { return moments.explained[a] > moments.explained[b]; });
    chosen.facts.resize(kMostFacts);
    std::sort(chosen.facts.begin(), chosen.facts.end());
  }
  for (const Index k : chosen.facts) {
    const double ratio = (moments.explained[k] + 1e-9) / std::max(1 - moments.explained[k], 1e-3);
    chosen.centres.push_back(static_cast<float>(moments.means[k]));
    chosen.units.push_back(recipe.standardised ? static_cast<float>(1 / moments.deviations[k]) : 1);
    chosen.lows.push_back(-kEdge);
    chosen.highs.push_back(kEdge);
    chosen.weights.push_back(static_cast<float>(factors[k] * std::pow(ratio, recipe.power)));
  }
  return chosen;
}

// Every term fades with distance, so a prediction beyond the training range turns back to the
// middle. Holding each fact at the edge of its range limits how far.
void hold_in_range(Weighting& weighting, const FloatMatrix& facts) {
  Array<float> least(facts.row(0), facts.row(1)), most = least;
  for (Index i = 1; i < facts.rows; ++i) {
    for (Index k = 0; k < facts.cols; ++k) {
      least[k] = std::min(least[k], facts(i, k));
      most[k] = std::max(most[k], facts(i, k));
    }
  }
  for (Index j = 0; j < weighting.size(); ++j) {
    const Index k = weighting.facts[j];
    weighting.lows[j] = std::max((least[k] - weighting.centres[j]) * weighting.units[j], -kEdge);
    weighting.highs[j] = std::min((most[k] - weighting.centres[j]) * weighting.units[j], kEdge);
  }
}

// Over all pairs, from each row and a few others.
double mean_distance(const FloatMatrix& rows, bool squared) {
  const Index n = rows.rows;
  const Index partners = std::min(n - 1, 1 + 2048 / n);
  Random random(0);
  double total = 0;
  for (const Index step : random.sample(n - 1, partners)) {
    for (Index i = 0; i < n; ++i) {
      const float* a = rows.row(i);
      const float* b = rows.row((i + step + 1) % n);
      float lengths = 0;
      float squares = 0;
#pragma omp simd reduction(+ : lengths, squares)
      for (Index k = 0; k < rows.cols; ++k) {
        lengths += std::abs(a[k] - b[k]);
        squares += (a[k] - b[k]) * (a[k] - b[k]);
      }
      total += squared ? squares : lengths;
    }
  }
  return total * static_cast<double>(n - 1) /
         static_cast<double>(n * n * std::max<Index>(partners, 1));
}

Term term_on(Index size, bool squared, double rate) {
  Term term;
  term.level1 = Level1Kernel::plain(squared ? rbf_form() : laplacian_form(), size);
  term.level1.gamma = rate;
  term.level2.gamma = 1;
  term.kernel_tol = kKernelTol;
  term.tolerance = {kKernelTol, 0, true};
  term.kind = exact_kind();
  return term;
}

// <K, Y Y'> / (|K| |Y|^2) after centring. A measure's likeness to itself says nothing, so the
// diagonal is replaced by the mean of its row.
double alignment(Matrix gram, const Labels& labels) {
  const Index n = gram.rows;
  std::vector<double> w = labels.weights, means(n), y = labels.values;
  const double mass = sum(w);
  for (double& weight : w) weight /= mass;
  for (Index i = 0; i < n; ++i) {
    gram(i, i) = 0;
    gram(i, i) = means[i] = simd::table().dot(gram.row(i), w.data(), n) / std::max(1 - w[i], 1e-12);
  }
  const double grand = weighted_mean(means, w);
  const double centre = y.empty() ? 0 : weighted_mean(y, w);
  for (double& value : y) value -= centre;
  double agreement = 0;
  double squares = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      const double value = gram(i, j) - means[i] - means[j] + grand;
      const double alike = y.empty() ? double(labels.classes[i] == labels.classes[j]) : y[i] * y[j];
      agreement += w[i] * w[j] * value * alike;
      squares += w[i] * w[j] * value * value;
    }
  }
  double spread = y.empty() ? 1 : 0;
  std::vector<double> shares(labels.n_classes, 0.0);
  for (Index i = 0; i < n; ++i)
    y.empty() ? shares[labels.classes[i]] += w[i] : spread += w[i] * y[i] * y[i];
  spread -= std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  return squares > 0 && spread > 0 ? agreement / (std::sqrt(squares) * spread) : 0;
}

// A catalogue's two terms count alike, and its errors' correlations, which mostly repeat the
// errors, only if they align twice as well as the first. The detector counts only if it beats every
// other term, since it is there for what they cannot see; and then it leads, since the others only
// add noise.
void set_shares(std::vector<Term>& terms, const std::vector<Recipe>& used,
                const std::vector<double>& alignments, bool single) {
  const bool detects = used.back().family == Family::detector;
  const Index others = length(terms) - (detects ? 1 : 0);
  double best = 1e-4;
  double total = 0;
  for (Index t = 0; t < others; ++t) best = std::max(best, alignments[t]);
  for (Index t = 0; t < others; ++t) {
    const bool even =
        single && (used[t].family == Family::moments || used[t].family == Family::embedding);
    const bool repeats =
        single && used[t].family == Family::correlations && alignments[t] < 2 * alignments[0];
    total += terms[t].weight =
        repeats ? 0 : used[t].prior * (even ? best : std::max(alignments[t], 1e-4));
  }
  if (detects) {
    const double lead = std::max(alignments.back(), 0.0) / best;
    terms.back().weight = others == 0 ? 1 : lead > 1 ? total * std::pow(lead, 6) : 0;
    total += terms.back().weight;
  }
  for (Term& term : terms) term.weight /= total;
}

}  // namespace

FactMoments::FactMoments(const FloatMatrix& facts, const Labels& labels)
    : means(facts.cols), deviations(facts.cols), explained(facts.cols) {
  constexpr Index kStep = 256;
  const double mass = sum(labels.weights);
  std::vector<double> shares(labels.n_classes, 0.0);
  for (Index i = 0; i < facts.rows; ++i) shares[labels.classes[i]] += labels.weights[i] / mass;
  parallel_for(
      ceil_div(facts.cols, kStep), static_cast<double>(facts.values.size()), [&](Index part) {
        const Index first = part * kStep;
        const Index count = std::min(kStep, facts.cols - first);
        Matrix sums(labels.n_classes, count, 0.0);
        double squares[kStep] = {};
        const float* origin = facts.row(0) + first;
        for (Index i = 0; i < facts.rows; ++i) {
          const double weight = labels.weights[i] / mass;
          const float* row = facts.row(i) + first;
          double* const own = sums.row(labels.classes[i]);
          for (Index k = 0; k < count; ++k) {
            const double value = row[k] - origin[k];
            own[k] += weight * value;
            squares[k] += weight * value * value;
          }
        }
        for (Index k = 0; k < count; ++k) {
          double mean = 0;
          double between = 0;
          for (Index c = 0; c < labels.n_classes; ++c) mean += sums(c, k);
          for (Index c = 0; c < labels.n_classes; ++c)
            between += shares[c] > 0 ? square(sums(c, k) - shares[c] * mean) / shares[c] : 0;
          const double variance = std::max(squares[k] - mean * mean, 0.0);
          means[first + k] = origin[k] + mean;
          deviations[first + k] = std::sqrt(variance);
          explained[first + k] = variance > 0 ? std::min(between / variance, 1.0) : 0;
        }
      });
}

Weighed weigh(const Description& description, const FloatMatrix& facts, const Labels& labels,
              double least_share) {
  const Atlas& atlas = *description.atlas;
  const FactMoments moments(facts, labels);
  std::vector<double> factors(facts.cols, 1.0);
  for (Index k = 0; !atlas.emphasis.empty() && k < atlas.starts[kShares]; ++k)
    factors[k] = atlas.emphasis[atlas.space.live()[k % atlas.space.d()]];
  std::vector<Recipe> used;
  std::vector<Weighting> parts;
  for (const Recipe& recipe : recipes(description, !labels.values.empty())) {
    Weighting part = choose_facts(recipe, moments, factors);
    if (part.size() == 0) continue;
    used.push_back(recipe);
    parts.push_back(std::move(part));
  }
  if (parts.empty()) {  // All alike.
    const Array<float> zero(1, 0.0F);
    return {{{0}, zero, zero, zero, zero, zero, {0}}, term_on(1, false, 1)};
  }

  const Indices few = labels.spread(kMostAligned);
  const FloatMatrix few_facts = facts.subset(few);
  const Labels few_labels = labels.subset(few);
  std::vector<Term> terms(parts.size());
  std::vector<double> alignments(parts.size());
  parallel_for(
      length(parts), static_cast<double>(length(few) * length(few_facts.values)) / 8, [&](Index t) {
        const bool squared = used[t].squared;
        FloatMatrix rows = parts[t].apply(few_facts);
        const double unit = used[t].width * std::max(mean_distance(rows, squared), 1e-20);
        const auto factor = static_cast<float>(squared ? 1 / std::sqrt(unit) : 1 / unit);
        for (float& weight : parts[t].weights) weight *= factor;
        for (float& value : rows.values) value *= factor;
        terms[t] = term_on(rows.cols, squared, description.rate);
        const Kernel alone = terms[t];
        alignments[t] =
            alignment(Evaluator(alone, alone.prepare(as_points(std::move(rows)), true)).symmetric(),
                      few_labels);
      });
  set_shares(terms, used, alignments, atlas.shape.single);

  Weighed all;
  Weighting& whole = all.weighting;
  double total = 0;
  for (Index t = 0; t < length(terms); ++t) {
    if (terms[t].weight <= least_share) continue;
    total += terms[t].weight;
    terms[t].first_feature = whole.size();
    all.kernel.terms.push_back(terms[t]);
    whole.families.push_back(static_cast<Index>(used[t].family));
    whole.facts = joined(whole.facts, parts[t].facts);
    for (const auto field : {&Weighting::centres, &Weighting::units, &Weighting::lows,
                             &Weighting::highs, &Weighting::weights}) {
      (whole.*field)
          .insert((whole.*field).end(), (parts[t].*field).begin(), (parts[t].*field).end());
    }
  }
  for (Term& term : all.kernel.terms) term.weight /= total;
  if (!labels.values.empty()) hold_in_range(whole, facts);
  return all;
}

}  // namespace smm

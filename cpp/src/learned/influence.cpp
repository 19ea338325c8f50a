#include "learned/influence.hpp"

#include "base/parallel.hpp"
#include "learned/survey.hpp"

namespace smm {
namespace {

constexpr Index kSlicesEach = kSliceBorders.size() - 1;

Indices rising(const float* values, Index n) {
  Indices order = range(0, n);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] < values[b]; });
  return order;
}

// A maximum has no derivative in the weights, and would credit one of several points that are all
// beyond the rest. So each step up from the mean is shared by the points that take it: a value v
// becomes the integral of 1 / (the weight at or above) from the mean to v.
void share_maximum(float* values, const Array<float>& weights) {
  const Index n = length(weights);
  double above = sum(weights);
  double level = std::inner_product(weights.begin(), weights.end(), values, 0.0) / above;
  double credit = 0;
  for (const Index j : rising(values, n)) {
    if (values[j] > level) credit += (values[j] - level) / std::max<double>(above, weights[j]);
    level = std::max<double>(level, values[j]);
    above -= weights[j];
    values[j] = static_cast<float>(credit);
  }
}

// The influence functions of one bag's summary: how fast each fact moves as weight goes to a point.
// Each is right up to a constant, which the centring of the result removes.
class Influence {
 public:
  Influence(const Atlas& atlas, const Bag& bag, const float* summary)
      : atlas_(atlas),
        bag_(bag),
        summary_(summary),
        d_(atlas.space.d()),
        least_weight_(*std::min_element(bag.weights.begin(), bag.weights.end())),
        coarse_shares_(atlas.coarse.size()),
        borders_(atlas.size_of(kSlices) > 0 ? d_ : 0, kSlicesEach + 1),
        extremes_(atlas.size_of(kExtremes) + atlas.size_of(kClosest), bag.size()) {
    Chunk chunk(atlas);
    FloatMatrix x(borders_.rows, bag.size());
    for (Index first = 0; first < bag.size(); first += Chunk::kSize) {
      checkpoint();
      chunk.locate(bag, first, std::min(Chunk::kSize, bag.size() - first));
      if (!coarse_shares_.empty()) chunk.share_coarse(coarse_shares_.data());
      for (Index k = 0; k < x.rows; ++k) std::copy_n(chunk.x.row(k), chunk.n, &x(k, first));
      for (Index r = 0; r < extremes_.rows; ++r) {
        for (Index j = 0; j < chunk.n; ++j) {
          extremes_(r, first + j) = r < d_       ? -chunk.x(r, j)
                                    : r < 2 * d_ ? chunk.x(r - d_, j)
                                                 : -std::sqrt(chunk.distance(r - 2 * d_, j));
        }
      }
    }
    for (Index r = 0; r < extremes_.rows; ++r) share_maximum(extremes_.row(r), bag.weights);
    for (Index k = 0; k < x.rows; ++k) set_borders(x.row(k), borders_.row(k));
  }

  /// Through the facts that are smooth in the weights: one row of `out` a fact, one column a point.
  /// `points` may have no weight in the bag.
  void smooth(const Bag& points, Index first, Chunk& chunk, FloatMatrix& out) const {
    chunk.locate(points, first, std::min(Chunk::kSize, points.size() - first));
    std::fill_n(chunk.weights, chunk.n, 1.0F);
    moments(chunk, out);
    if (points.data.covariance != Covariance::none) errors(points, first, chunk.n, out);
    finish_moments(chunk.n, out);
    landmarks(chunk, out);
  }

  /// Through the others, for the points of the bag. Null for any other fact.
  const float* extreme(Index fact, float& sign) const {
    const Index k = fact - atlas_.starts[kExtremes];
    const Index z = fact - atlas_.starts[kClosest];
    const bool of_feature = k >= 0 && k < atlas_.size_of(kExtremes);
    sign = of_feature && k >= d_ ? 1 : -1;
    if (of_feature) return extremes_.row(k);
    return z >= 0 && z < atlas_.size_of(kClosest) ? extremes_.row(2 * d_ + z) : nullptr;
  }

 private:
  float fact(Part part, Index k) const { return summary_[atlas_.starts[part] + k]; }
  float* row(FloatMatrix& out, Part part, Index k) const {
    return out.row(atlas_.starts[part] + k);
  }

  void set_borders(const float* x, float* borders) const {
    const Indices order = rising(x, bag_.size());
    double below = 0;
    for (Index s = 1, j = 0; s < kSlicesEach; ++s) {
      while (j + 1 < bag_.size() && below + bag_.weights[order[j]] < kSliceBorders[s])
        below += bag_.weights[order[j++]];
      borders[s] = x[order[j]];
    }
    borders[0] = -HUGE_VALF;
    borders[kSlicesEach] = HUGE_VALF;
  }

  // For now the rows of deviations and correlations hold the influence on (co)variances.
  void moments(const Chunk& chunk, FloatMatrix& out) const {
    const Index n = chunk.n;
    for (Index k = 0; k < d_; ++k) {
      const float* x = chunk.x.row(k);
      float* const centred = row(out, kMeans, k);
      float* const squares = row(out, kDeviations, k);
      const float mean = fact(kMeans, k);
      for (Index j = 0; j < n; ++j) centred[j] = x[j] - mean;
      for (Index j = 0; j < n; ++j) squares[j] = centred[j] * centred[j];
      for (Index s = 0; borders_.rows > 0 && s < kSlicesEach; ++s) {
        const auto unit = static_cast<float>(1 / (kSliceBorders[s + 1] - kSliceBorders[s]));
        float* const to = row(out, kSlices, s * d_ + k);
        for (Index j = 0; j < n; ++j)
          to[j] = (std::clamp(x[j], borders_(k, s), borders_(k, s + 1)) - mean) * unit;
      }
    }
    each_pair([&](Index pair, Index a, Index b) {
      float* const to = row(out, kCorrelations, pair);
      for (Index j = 0; j < n; ++j) to[j] = row(out, kMeans, a)[j] * row(out, kMeans, b)[j];
    });
  }

  void errors(const Bag& points, Index first, Index n, FloatMatrix& out) const {
    const bool full =
        atlas_.size_of(kCorrelations) > 0 && points.data.covariance == Covariance::full;
    std::vector<double> errors(full ? d_ * d_ : d_);
    for (Index j = 0; j < n; ++j) {
      scaled_errors(atlas_.space, points.data, points.components[first + j], full, errors.data());
      const auto variance = [&](Index k) { return errors[full ? k * d_ + k : k]; };
      const auto counts = [&](Index k) { return variance(k) < 0.99 * most_variance(d_); };
      for (Index k = 0; k < d_; ++k) {
        if (counts(k)) row(out, kDeviations, k)[j] += static_cast<float>(variance(k));
        if (atlas_.size_of(kErrors) > 0)
          row(out, kErrors, k)[j] =
              static_cast<float>(std::log1p(variance(k) / least_variance(d_)));
      }
      if (!full) continue;
      each_pair([&](Index pair, Index a, Index b) {
        if (counts(a)) row(out, kCorrelations, pair)[j] += static_cast<float>(errors[a * d_ + b]);
      });
    }
  }

  // With variances v: d sqrt(v) = dv / (2 sqrt(v)), and
  // d r_ab = dv_ab / sqrt(v_a v_b) - r_ab (dv_a / v_a + dv_b / v_b) / 2.
  void finish_moments(Index n, FloatMatrix& out) const {
    const auto unit = [&](Index k) { return 1 / std::max(fact(kDeviations, k), 1e-3F); };
    each_pair([&](Index pair, Index a, Index b) {
      float* const to = row(out, kCorrelations, pair);
      const float half = fact(kCorrelations, pair) / 2;
      const float of_a = half * unit(a) * unit(a);
      const float of_b = half * unit(b) * unit(b);
      const float of_both = unit(a) * unit(b);
      for (Index j = 0; j < n; ++j)
        to[j] = of_both * to[j] - of_a * row(out, kDeviations, a)[j] -
                of_b * row(out, kDeviations, b)[j];
    });
    for (Index k = 0; k < d_; ++k) {
      const float factor = unit(k) / 2;
      for (Index j = 0; j < n; ++j) row(out, kDeviations, k)[j] *= factor;
    }
  }

  void landmarks(Chunk& chunk, FloatMatrix& out) const {
    const Index n = chunk.n;
    std::vector<double> unused(std::max(atlas_.fine.size(), atlas_.coarse.size()));
    chunk.share_fine(unused.data(), nullptr, nullptr);
    for (Index z = 0; z < atlas_.fine.size(); ++z) {
      float* const kernel = row(out, kEmbedding, z);
      for (Index j = 0; j < whole_lanes(n); ++j) kernel[j] = float{kGamma} * chunk.distance(z, j);
      simd::table().decay(kernel, whole_lanes(n));
      through_root(kernel, n, fact(kEmbedding, z), kernel);
      through_root(chunk.members.row(z), n, fact(kShares, z), row(out, kShares, z));
    }
    if (!coarse_shares_.empty()) chunk.share_coarse(unused.data());
    for (Index c = 0; c < atlas_.coarse.size(); ++c) {
      const auto unit = static_cast<float>(1 / (coarse_shares_[c] + kShiftFloor));
      const float* member = chunk.coarse_members.row(c);
      for (Index k = 0; k < d_; ++k) {
        const float place = atlas_.coarse.centres()(c, k) + fact(kShifts, c * d_ + k);
        const float* y = chunk.y().row(k);
        float* const to = row(out, kShifts, c * d_ + k);
        for (Index j = 0; j < n; ++j) to[j] = member[j] * (y[j] - place) * unit;
      }
    }
  }

  // Of sqrt(E m). It would be infinite for a point without weight where the bag has nothing, so the
  // root counts as at least half of what the bag's lightest point could give.
  void through_root(const float* m, Index n, float root, float* to) const {
    const float factor = 1 / std::max(2 * root, std::sqrt(least_weight_));
    for (Index j = 0; j < n; ++j) to[j] = m[j] * factor;
  }

  template <class Body>
  void each_pair(const Body& body) const {
    for (Index a = 0, pair = 0; pair < atlas_.size_of(kCorrelations); ++a) {
      for (Index b = a + 1; b < d_; ++b) body(pair++, a, b);
    }
  }

  const Atlas& atlas_;
  const Bag& bag_;
  const float* summary_;
  Index d_;
  float least_weight_;
  std::vector<double> coarse_shares_;
  FloatMatrix borders_;   // Of each feature's slices.
  FloatMatrix extremes_;  // On -least x, greatest x and -closest distance.
};

class Explainer {
 public:
  Explainer(const Model::State& model, const Description& description)
      : description_(description), atlas_(*description.atlas), slopes_(model) {}

  void explain(const Measures& measure, double* out) const {
    const bool detects = description_.detector.size() > 0;
    FloatMatrix summary(1, atlas_.width(detects));
    atlas_.summarise(measure, detects, summary.row(0));
    const FloatMatrix slopes = slopes_in_facts(description_.facts(measure, summary));
    const Bag bag(measure, 0);
    const Influence influence(atlas_, bag, summary.row(0));
    Bag all = bag;
    all.components = range(measure.begin(0), measure.end(0));
    all.weights.assign(all.components.size(), 1.0F);
    write_smooth(influence, all, slopes, out);

    const auto row_of = [&](Index place) {
      return out + (bag.components[place] - measure.begin(0)) * slopes.rows;
    };
    const auto add = [&](Index fact, Index place, float value) {
      for (Index p = 0; value != 0 && p < slopes.rows; ++p)
        row_of(place)[p] += slopes(p, fact) * value;
    };
    for (Index fact = 0; fact < atlas_.width(false); ++fact) {
      float sign = 1;
      const float* values = influence.extreme(fact, sign);
      for (Index j = 0; values != nullptr && j < bag.size(); ++j) add(fact, j, sign * values[j]);
    }
    Detections found(description_, bag, summary.row(0));
    for (Index t = 0; t < found.g.rows; ++t) {
      share_maximum(found.g.row(t), take(bag.weights, found.places));
      for (Index j = 0; j < length(found.places); ++j)
        add(description_.first_score() + t, found.places[j], found.g(t, j));
    }

    std::vector<double> mean(slopes.rows, 0.0);
    const double mass = sum(bag.weights);
    for (Index j = 0; j < bag.size(); ++j) {
      for (Index p = 0; p < slopes.rows; ++p) mean[p] += row_of(j)[p] * bag.weights[j] / mass;
    }
    for (Index at = 0; at < all.size() * slopes.rows; ++at) out[at] -= mean[at % slopes.rows];
  }

 private:
  // Beyond all training measures the decision is flat, or falls back. So the slopes are averaged
  // along the way from the average training measure, and an edge does not stop them.
  FloatMatrix slopes_in_facts(const FloatMatrix& facts) const {
    const Weighting& weighting = description_.weighting;
    const FloatMatrix own =
        slopes_.at(weighting.apply(facts).row(0), {0.125F, 0.375F, 0.625F, 0.875F});
    FloatMatrix slopes(own.rows, facts.cols, 0.0F);
    for (Index j = 0; j < own.cols; ++j) {
      const Index fact = weighting.facts[j];
      const float z = (facts(0, fact) - weighting.centres[j]) * weighting.units[j];
      const float held = std::min(std::max(z, weighting.lows[j]), weighting.highs[j]);
      const float factor =
          weighting.weights[j] * weighting.units[j] * (held == z || z == 0 ? 1 : held / z);
      for (Index p = 0; p < own.rows; ++p) slopes(p, fact) += own(p, j) * factor;
    }
    return slopes;
  }

  void write_smooth(const Influence& influence, const Bag& all, const FloatMatrix& slopes,
                    double* out) const {
    constexpr Index kPiece = 16 * Chunk::kSize;
    FloatMatrix factors(slopes.rows, atlas_.width(false));
    for (Index p = 0; p < slopes.rows; ++p)
      std::copy_n(slopes.row(p), factors.cols, factors.row(p));
    const auto work = static_cast<double>(all.size() * factors.cols);
    parallel_for(ceil_div(all.size(), kPiece), work, [&](Index piece) {
      Chunk chunk(atlas_);
      const Index width = whole_lanes(std::min(all.size(), Chunk::kSize));
      FloatMatrix rates(factors.cols, width, 0.0F), values(factors.rows, width);
      const Index end = std::min(all.size(), (piece + 1) * kPiece);
      for (Index first = piece * kPiece; first < end; first += Chunk::kSize) {
        influence.smooth(all, first, chunk, rates);
        simd::table().multiply(factors.row(0), nullptr, lanes(rates, chunk.n),
                               lanes(values, chunk.n));
        for (Index j = 0; j < chunk.n; ++j) {
          for (Index p = 0; p < values.rows; ++p) out[(first + j) * values.rows + p] = values(p, j);
        }
      }
    });
  }

  const Description& description_;
  const Atlas& atlas_;
  Slopes slopes_;
};

}  // namespace

Detections::Detections(const Description& description, const Bag& bag, const float* summary) {
  if (description.detector.size() == 0) return;
  const Atlas& atlas = *description.atlas;
  Chunk chunk(atlas);
  Array<float> oddness(whole_lanes(bag.size()));
  for (Index first = 0; first < bag.size(); first += Chunk::kSize) {
    checkpoint();
    chunk.locate(bag, first, std::min(Chunk::kSize, bag.size() - first));
    chunk.oddness(&oddness[first]);
  }
  oddness.resize(bag.size());
  places = odd_places(atlas, oddness);
  std::vector<float> scores(description.detector.size());
  description.detector.score(atlas, summary, scores.data(), &g);
  // A point's attention is its weight times exp(g - score).
  const Array<float> weights = take(bag.weights, places);
  const auto mass = static_cast<float>(sum(weights));
  for (Index t = 0; t < g.rows; ++t) {
    for (Index j = 0; j < length(places); ++j)
      g(t, j) = scores[t] + std::log(std::max(g(t, j) * mass / weights[j], 1e-30F));
  }
}

Matrix explain_learned(const Model::State& model, const Measures& measures) {
  const Description& description = description_of(model, "explain");
  const Stage stage("Explaining");
  const Explainer explainer(model, description);
  Matrix out(0, length(model.solution.intercept));
  for_each_loaded(measures, [&](Index first, const Measures& part) {
    const Indices batch = range(first, first + part.size());
    const Measures x = for_measures(batch, [&] { return apply(earlier_steps(model), part); });
    Indices starts{out.rows};
    for (Index i = 0; i < x.size(); ++i) starts.push_back(starts.back() + x.end(i) - x.begin(i));
    out.rows = starts.back();
    out.values.resize(checked_size(out.rows, out.cols), 0.0);
    parallel_for(x.size(), x.size() >= 4 * available_threads() ? kMuchWork : 0, [&](Index i) {
      // The only point of a measure has all its weight, whatever happens.
      if (starts[i + 1] - starts[i] == 1) return;
      require_of(batch[i], !description.atlas->shape.single,
                 "it has several points, but the model was trained on single rows and gives points "
                 "no part of their own; see feature_importances_");
      for_measures({batch[i]}, [&] { explainer.explain(x.subset({i}), out.row(starts[i])); });
      stage.advance(1 / static_cast<double>(measures.size()));
    });
  });
  return out;
}

}  // namespace smm

#include "terms/growth.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kFirstRank = 16;
constexpr Index kLargestRank = 4096;
constexpr Index kCandidatesPerLandmark = 3;
constexpr Index kProbeMeasures = 24;

// Operation counts for both ways. The exact one is taken to run in single precision.
class Costs {
 public:
  Costs(const Level1Kernel& level1, const std::vector<const Side*>& sides, const LowRankGoal& goal)
      : entries_(goal.entries) {
    Covariance kind = Covariance::none;
    bool shared = true;
    for (const Side* side : sides) {
      kind = std::max(kind, side->kind());
      shared = shared && side->data->shares_covariance();
      for (const Span& span : side->spans) {
        const auto size = static_cast<double>(span.size);
        const auto pieces = static_cast<double>(ceil_div(span.size, Projection::kPieceSize));
        components_ += size;
        pieces_ += pieces;
        self_pairs_ += size * size / pieces / 2;
      }
    }
    pair_ = pair_cost(level1, shared && level1.form->whitens() ? Covariance::none : kind);
    exact = goal.exact_pairs * pair_ / 2;
    const double room = (0x1p27 + components_ * static_cast<double>(level1.d()) * 4) / 8;
    for (Index r = kFirstRank; r <= kLargestRank; r += r / 8) {
      if (total(r) < exact / 2 && pieces_ * static_cast<double>(r) < room) largest_rank = r;
    }
  }

  double landmarks(Index rank) const {
    const auto r = static_cast<double>(rank);
    return 2e6 + r * r * (3 * r + 8 * pair_ + 200);
  }
  double total(Index rank) const {
    const auto r = static_cast<double>(rank);
    return landmarks(rank) + (components_ * r + self_pairs_) * pair_ + pieces_ * r * r +
           entries_ * r;
  }
  /// Of evaluating so many components exactly against all.
  double exactly(double components) const { return components * components_ * pair_ * 2; }

  double exact;
  Index largest_rank = 0;

 private:
  double entries_;
  double components_ = 0;
  double pieces_ = 0;
  double self_pairs_ = 0;
  double pair_;
};

// Extrapolates a falling residual, hopefully: on log-log axes its slope steepens with the rank.
class Trend {
 public:
  double rank_needed(Index rank, double excess) {
    const auto r = static_cast<double>(rank);
    const double slope = std::log(excess_ / excess) / std::log(r / rank_);
    const bool known = rank_ > 0 && r > rank_ && excess > 1;
    rank_ = r;
    excess_ = excess;
    return known ? r * std::pow(excess, 1 / (2 * std::max(slope, 0.05))) : r;
  }

 private:
  double rank_ = 0;
  double excess_ = 0;
};

class Builder {
 public:
  Builder(const Level1Kernel& level1, const Side& side, const LowRankGoal& goal)
      : side_(side), goal_(goal), costs_(level1, {&side}, goal), expansion_(level1) {}

  // Three tests of rising cost: single points, a few measures, all measures.
  std::optional<LowRank> build() {
    if (costs_.largest_rank == 0 || !cover_points() || expansion_.rank() == 0) return {};
    if (side_.size() >= 4 * kProbeMeasures && !cover(spaced(side_.size(), kProbeMeasures)))
      return {};
    std::optional<Projection> projection = cover(range(0, side_.size()));
    if (!projection) return {};
    return LowRank{std::move(expansion_), std::move(*projection), allowed_};
  }

 private:
  Index next_step(Index divisor) const {
    const Index rank = expansion_.rank();
    return std::min({std::max(kFirstRank, rank / divisor), Index{512}, costs_.largest_rank - rank});
  }

  bool is_hopeless(double rank_needed, double spent) const {
    const auto largest = static_cast<double>(costs_.largest_rank);
    return spent > costs_.exact / 1000 &&
           rank_needed > (spent > costs_.exact / 100 ? 1 : 20) * largest;
  }

  // Returns the residual of an ordinary point beforehand.
  double grow_at_random(const Indices& measures, Index step) {
    const Indices drawn =
        draw_components(side_, measures, kCandidatesPerLandmark * step + 8, random_);
    return expansion_.grow(gather_components(*side_.data, drawn), step, random_);
  }

  // At best, a measure's residual is its points' divided by their number.
  bool cover_points() {
    double mean_inverse_size = 0;
    for (const Span& span : side_.spans) {
      mean_inverse_size += 1 / static_cast<double>(span.size * side_.size());
    }
    const Indices all = range(0, side_.size());
    for (Trend trend;;) {
      const Index rank = expansion_.rank();
      const Index step = next_step(rank < 64 ? 1 : 2);
      if (step <= 0) return false;
      const double residual = grow_at_random(all, step);
      const double excess = 2 * residual * mean_inverse_size / goal_.tol;
      if (excess <= 4 || expansion_.rank() == rank) return true;
      if (is_hopeless(trend.rank_needed(rank, excess), costs_.landmarks(expansion_.rank()))) {
        return false;
      }
    }
  }

  // Each measure's residual as a multiple of what it may be.
  std::vector<double> excesses(const Projection& projection, const Indices& measures) {
    std::vector<double> selves(measures.size());
    std::vector<double> centre(expansion_.rank(), 0.0);
    double mass = 0;
    double mean_self = 0;
    for (Index i = 0; i < length(measures); ++i) {
      const double squared = projection.lengths[i];
      const double scale = !goal_.normalize ? side_.spans[measures[i]].scale
                           : squared > 0    ? 1 / std::sqrt(squared)
                                            : 0;
      const double weight = goal_.weights[measures[i]];
      selves[i] = squared * scale * scale;
      mass += weight;
      mean_self += weight * selves[i];
      for (Index k = 0; k < length(centre); ++k) {
        centre[k] += weight * scale * projection.features(i, k);
      }
    }
    const double centre_length = simd::table().dot(centre.data(), centre.data(), length(centre));
    allowed_ = goal_.allowed(measures, selves, 2 * (mean_self - centre_length / mass) / mass);
    std::vector<double> result(measures.size());
    for (Index i = 0; i < length(measures); ++i) {
      const double value =
          excess(projection, i, side_.spans[measures[i]], goal_.normalize, allowed_);
      result[i] = value >= 0 ? value : HUGE_VAL;
    }
    return result;
  }

  // The points of the worst pieces that have the fewest landmarks near them.
  Indices loneliest(const Projection& projection, const Indices& worst, Index count) const {
    Indices components;
    for (Index k = 0; k < length(worst) && length(components) < 100 * count; ++k) {
      const Span& piece = projection.worst_piece(worst[k]);
      for (Index c = piece.begin; c < piece.begin + piece.size; ++c) components.push_back(c);
    }
    Components crowd = expansion_.landmarks().compact();
    crowd.offsets = {0, expansion_.rank()};
    const Level1Kernel& level1 = expansion_.level1();
    const Side points = make_side(level1, gather_components(*side_.data, components));
    const Matrix density =
        PackedColumns(level1, points, {0, 1e-3, true}).matrix(make_side(level1, Measures(crowd)));
    Indices order = range(0, length(components));
    const auto end = order.begin() + std::min(count, length(order));
    std::partial_sort(order.begin(), end, order.end(),
                      [&](Index a, Index b) { return density(0, a) < density(0, b); });
    order.erase(end, order.end());
    return take(components, order);
  }

  // Grows until the measures are covered, but for a few that are cheaper to evaluate exactly.
  std::optional<Projection> cover(const Indices& measures) {
    const double share = static_cast<double>(measures.size()) / static_cast<double>(side_.size());
    Projection projection(expansion_.level1(), side_.subset(measures));
    for (Trend trend;;) {
      projection.update(expansion_);
      const std::vector<double> excess = excesses(projection, measures);
      Indices worst = range(0, length(measures));
      std::stable_sort(worst.begin(), worst.end(),
                       [&](Index a, Index b) { return excess[a] > excess[b]; });
      const double median = excess[worst[worst.size() / 2]];
      while (!worst.empty() && excess[worst.back()] <= 1) worst.pop_back();
      double left = 0;
      for (const Index i : worst)
        left += static_cast<double>(side_.spans[measures[i]].size) / share;

      const Index rank = expansion_.rank();
      const Index step = next_step(median > 1 ? 2 : 8);
      const double exact_rest = costs_.exactly(left);
      if (exact_rest <= costs_.total(rank + step) - costs_.total(rank)) return projection;
      stage_.reach(share * std::min(0.9, 0.9 / std::sqrt(median)));
      const double spent = costs_.landmarks(rank) + share * costs_.total(rank);
      if (step > 0 && !is_hopeless(trend.rank_needed(rank, median), spent)) {
        // The bulk of the failing measures calls for landmarks, and so do their stray points.
        const Index strays = std::max<Index>(median > 1 ? step / 4 : step * 3 / 5, 1);
        const Indices lonely = loneliest(projection, worst, kCandidatesPerLandmark * strays);
        grow_at_random(take(measures, worst), step - strays);
        expansion_.grow(gather_components(*side_.data, lonely), strays, random_);
        if (expansion_.rank() > rank) continue;
      }
      if (exact_rest < costs_.exact / 2) return projection;
      return {};
    }
  }

  const Side& side_;
  const LowRankGoal& goal_;
  Costs costs_;
  Expansion expansion_;
  Random random_{0};
  double allowed_ = 0;
  Stage stage_{"Low-rank Gram"};
};

}  // namespace

bool low_rank_may_win(const Level1Kernel& level1, const std::vector<const Side*>& sides,
                      const LowRankGoal& goal) {
  // The certificate needs a positive semidefinite kernel, and residuals above their own rounding.
  const bool definite = level1.form->is_definite(level1);
  return definite && goal.tol >= 1e-11 && Costs(level1, sides, goal).largest_rank > 0;
}

std::optional<Expansion> extend_to(Expansion expansion, const Side& side, Index i, bool normalize,
                                   double allowed) {
  const Span& span = side.spans[i];
  const Index largest = std::min(span.size / 4, 2 * expansion.rank() + 256);
  if (expansion.rank() >= largest) return {};
  Projection projection(expansion.level1(), side.subset({i}));
  Random random(0);
  for (Index rank = -1; rank < expansion.rank() && expansion.rank() < largest;) {
    rank = expansion.rank();
    const Index step = std::max(2 * kFirstRank, rank / 8);
    const Indices drawn = draw_components(side, {i}, 8 * step, random);
    expansion.grow(gather_components(*side.data, drawn), step, random);
    projection.update(expansion);
    if (excess(projection, 0, span, normalize, allowed) <= 1) return expansion;
  }
  return {};
}

std::optional<LowRank> try_low_rank(const Level1Kernel& level1, const Side& side,
                                    const LowRankGoal& goal) {
  return Builder(level1, side, goal).build();
}

}  // namespace smm

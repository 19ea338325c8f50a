#include "gram/plan.hpp"

#include "base/parallel.hpp"
#include "terms/kinds.hpp"

namespace smm {
namespace {

// What counts as the rounding of doubles.
constexpr double kLeastTol = 2e-13;

std::vector<double> ones(Index n) { return std::vector<double>(n, 1.0); }

// K(P, P), or a bound on it where it was not computed.
std::vector<double> selves_of(const Prepared& x) {
  if (!x.diagonal.empty()) return x.diagonal;
  std::vector<double> bounds;
  bounds.reserve(x.size());
  for (const Span& span : x.source.spans) bounds.push_back(square(span.norm * span.scale));
  return bounds;
}

bool plan_low_rank(Plan& plan, const Measures& x, const Measures* y, const Demand& demand) {
  Term& term = plan.term;
  const Side& rows = plan.x.source;
  const Side& columns = y != nullptr ? plan.y.source : rows;
  const double half = y != nullptr ? 1 : 0.5;
  LowRankGoal goal{
      term.kernel_tol,
      term.normalize,
      half * static_cast<double>(rows.n_components()) * static_cast<double>(columns.n_components()),
      half * static_cast<double>(rows.size()) * static_cast<double>(columns.size()),
      {},
      {}};
  std::vector<const Side*> sides{&rows};
  if (y != nullptr) sides.push_back(&columns);
  if (!low_rank_may_win(term.level1, sides, goal)) return false;

  const Side all = y != nullptr ? make_side(term.level1, concatenate({x, *y})) : rows;
  goal.weights = demand.weights.empty() ? ones(all.size()) : demand.weights;
  goal.allowed = [&](const Indices& measures, const std::vector<double>& selves, double distance) {
    // The mean K(P, P) of x and that of y both count.
    std::vector<double> weights[2] = {take(goal.weights, measures), take(goal.weights, measures)};
    for (Index k = 0; k < length(measures); ++k) weights[measures[k] < x.size() ? 1 : 0][k] = 0;
    double allowed = HUGE_VAL;
    for (const auto& side : weights) {
      if (sum(side) == 0) continue;
      allowed = std::min(allowed, demand.allowed(term.kernel_tol, selves, side, 0.95 * distance));
    }
    return allowed;
  };
  std::optional<LowRank> found = try_low_rank(term.level1, all, goal);
  if (!found) return false;
  plan.x = adopt_low_rank(term, all, std::move(*found));
  if (y != nullptr) {
    plan.y = plan.x.subset(range(x.size(), all.size()));
    plan.x = plan.x.subset(range(0, x.size()));
  }
  return true;
}

// Whether nothing amplifies the error of K(P, P).
bool diagonal_may_be_single(const Term& term, const Demand& demand) {
  const bool amplified = demand.training || term.normalize || demand.level2s.size() > 1 ||
                         demand.level2s.front().type != Level2::linear;
  return !amplified && term.level1.is_bounded() && term.kernel_tol >= 1e-6;
}

// K(P, P) in single precision, unless it is far above the mean that the tolerance refers to.
Prepared prepare_roughly(const Term& term, Side side) {
  constexpr double kMargin = 6;
  Prepared x =
      term.prepare(std::move(side), true, {0, std::min(term.kernel_tol, 1e-4) / kMargin, true});
  const double limit = kMargin * sum(x.diagonal) / static_cast<double>(x.size());
  Indices large;
  for (Index i = 0; i < x.size(); ++i) {
    if (x.diagonal[i] > limit) large.push_back(i);
  }
  const std::vector<double> exact = term.prepare(x.source.subset(large), true).diagonal;
  for (Index k = 0; k < length(large); ++k) x.diagonal[large[k]] = exact[k];
  return x;
}

// A low guess at the mean squared distance, from a few measures.
double pilot_distance(const Plan& plan) {
  Term term = plan.term;
  term.tolerance = kNearlyExact;
  const Index count = std::clamp<Index>(plan.x.size() / 8, 3, 16);
  const Prepared few = plan.x.subset(spaced(plan.x.size(), count));
  return 0.6 * mean_distance(term, few, ones(few.size()));
}

// The share of the rows' components that would go through single precision.
double single_share(const Plan& plan, const Prepared& columns) {
  const Level1Kernel level1 = plan.term.tile_kernel();
  const Frame frame(level1, columns.as_columns().subset(spaced(columns.size(), 256)));
  const Side& rows = plan.x.as_rows();
  Index single = 0;
  Index total = 0;
  for (const Index i : spaced(rows.size(), 32)) {
    const Span& row = rows.spans[i];
    total += row.size;
    if (choose_layout(level1, frame, plan.term.tolerance, rows, row).single) single += row.size;
  }
  return static_cast<double>(single) / static_cast<double>(total);
}

// Whether some entries in single precision agree with the same in double. Large measures are cut
// short, and rescaled so that their entries keep their size.
bool single_holds(const Plan& plan, const Prepared& columns) {
  const auto sample = [](const Side& side) {
    Side few = side.subset(spaced(side.size(), std::min<Index>(8, 1 + side.size() / 16)));
    for (Span& span : few.spans) {
      const Index kept = std::min<Index>(span.size, 64);
      const double factor = static_cast<double>(span.size) / static_cast<double>(kept);
      span.scale *= factor;
      span.norm /= factor;
      span.size = kept;
    }
    return few;
  };
  const Level1Kernel level1 = plan.term.tile_kernel();
  const Side rows = sample(plan.x.as_rows());
  const Side others = sample(columns.as_columns());
  const Matrix fast = PackedColumns(level1, others, plan.term.tolerance).matrix(rows);
  const Matrix exact = PackedColumns(level1, others, kNearlyExact).matrix(rows);
  return std::equal(
      fast.values.begin(), fast.values.end(), exact.values.begin(),
      [&](double a, double b) { return std::abs(a - b) <= plan.term.tolerance.absolute; });
}

// The sums of w_i w_j D_ij and of w_i w_j over the pairs i < j.
std::pair<double, double> sum_distances(const Term& term, const Prepared& x,
                                        const std::vector<double>& weights, const Matrix* gram) {
  const Index n = x.size();
  const auto row_sum = [&](Index i, Index first, Index end, const double* values) {
    double total = 0;
    for (Index j = std::max(first, i + 1); j < end; ++j) {
      total += weights[j] * (x.diagonal[i] + x.diagonal[j] - 2 * values[j - first]);
    }
    return weights[i] * total;
  };
  Matrix parts(n, 1);
  if (gram != nullptr) {
    parallel_each(n, static_cast<double>(n),
                  [&](Index i) { parts(i, 0) = row_sum(i, 0, n, gram->row(i)); });
  } else {
    const Evaluator evaluator(term.with_level2({}), x);
    parts = Matrix(n, length(evaluator.borders()), 0.0);
    evaluator.evaluate(evaluator.columns(), Sweep::upper, [&](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r) {
        parts(tile.rows[r], tile.block) =
            row_sum(tile.rows[r], tile.first, tile.first + tile.n_columns, tile.row(r));
      }
    });
  }
  return {sum(parts.values), sum(weights) * (sum(weights) - weighted_mean(weights, weights)) / 2};
}

}  // namespace

double Demand::allowed(double tol, const std::vector<double>& selves,
                       const std::vector<double>& self_weights, double mean_distance) const {
  double least = HUGE_VAL;
  const double largest = *std::max_element(selves.begin(), selves.end());
  for (const Level2Kernel& given : level2s) {
    const Level2Kernel level2 =
        given.resolved(distance.value_or(mean_distance), weighted_mean(selves, self_weights));
    std::vector<double> finals = selves;
    for (double& value : finals) value = std::abs(level2.on_diagonal(value));
    const double error = std::max(tol, kLeastTol) * weighted_mean(finals, self_weights) /
                         level2.sensitivity(largest);
    least = std::min(least, std::isnan(error) ? 0 : error);
  }
  if (training)
    least = std::min(least, std::max(tol, kLeastTol) * 100 * distance.value_or(mean_distance));
  return least;
}

bool Demand::needs_distance() const {
  return std::any_of(level2s.begin(), level2s.end(), std::mem_fn(&Level2Kernel::needs_distance));
}

Plan make_plan(Term given, const Measures& x, const Measures* y, const Demand& demand) {
  Plan plan{std::move(given), {}, {}};
  Term& term = plan.term;
  const auto is_rbf = [](const Level2Kernel& level2) { return level2.type == Level2::rbf; };
  const bool linear = term.level1.is(linear_form());
  if (linear)
    term.kind = pooled_kind(!term.normalize &&
                            std::all_of(demand.level2s.begin(), demand.level2s.end(), is_rbf));
  plan.x.source = make_side(term.level1, x);
  if (y != nullptr) plan.y.source = make_side(term.level1, *y);
  const Prepared& columns = y != nullptr ? plan.y : plan.x;
  const bool empty = plan.x.size() == 0 || columns.size() == 0;

  const bool binned = !linear && histograms_pay(term.level1, columns.source);
  if (binned) {
    const Stage stage("Preparing");
    term.kind = histogram_kind(term.level1, *columns.source.data);
  } else if (!linear && !empty && demand.low_rank && plan_low_rank(plan, x, y, demand)) {
    return plan;
  }
  const bool with_diagonal = y == nullptr || term.normalize ||
                             std::any_of(demand.level2s.begin(), demand.level2s.end(), is_rbf);
  plan.x = with_diagonal && !binned && diagonal_may_be_single(term, demand)
               ? prepare_roughly(term, std::move(plan.x.source))
               : term.prepare(std::move(plan.x.source), with_diagonal);
  if (y != nullptr) plan.y = term.prepare(std::move(plan.y.source), with_diagonal);
  if (empty || binned) return plan;

  const Stage stage("Preparing");
  const double distance =
      (demand.training || demand.needs_distance()) && !demand.distance ? pilot_distance(plan) : 0;
  const auto allowed_on = [&](const Prepared& side) {
    const std::vector<double> weights = demand.weights.empty() ? ones(side.size()) : demand.weights;
    return demand.allowed(term.kernel_tol, selves_of(side), weights, distance);
  };
  term.tolerance.absolute = allowed_on(plan.x);
  if (y != nullptr) term.tolerance.absolute = std::min(allowed_on(plan.y), allowed_on(plan.x));
  if (term.kernel_tol < 1e-8) return plan;
  term.tolerance.single = true;
  term.tolerance.single = single_share(plan, columns) > 0.1 && single_holds(plan, columns);
  return plan;
}

double mean_distance(const Term& term, const Prepared& x, const std::vector<double>& weights,
                     const Matrix* gram) {
  constexpr Index kBlock = 128;
  constexpr Index kMostBlocks = 256;
  const Stage stage("Preparing");
  const Index n = x.size();
  std::vector<std::pair<double, double>> sums(1);
  if (n <= kExactDistanceLimit) {
    sums[0] = sum_distances(term, x, weights, gram);
  } else {
    sums.resize(std::min(n / kBlock, kMostBlocks));
    const Indices order = Random(0).sample(n, length(sums) * kBlock);
    parallel_for(length(sums), kMuchWork, [&](Index b) {
      const Indices block(order.begin() + b * kBlock, order.begin() + (b + 1) * kBlock);
      sums[b] = sum_distances(term, x.subset(block), take(weights, block), nullptr);
    });
  }
  double distances = 0;
  double pairs = 0;
  for (const auto& [distance, weight] : sums) {
    distances += distance;
    pairs += weight > 0 ? weight : 0;
  }
  const double distinct = 1 - weighted_mean(weights, weights) / sum(weights);
  return pairs > 0 ? std::max(distances / pairs * distinct, 0.0) : 0;
}

}  // namespace smm

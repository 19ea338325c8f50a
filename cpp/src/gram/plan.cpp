#include "gram/plan.hpp"

#include "base/parallel.hpp"
#include "terms/growth.hpp"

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
  Kernel& kernel = plan.kernel;
  const Side& rows = plan.x.source;
  const Side& columns = y != nullptr ? plan.y.source : rows;
  const double half = y != nullptr ? 1 : 0.5;
  LowRankGoal goal{
      kernel.kernel_tol,
      kernel.normalize,
      half * static_cast<double>(rows.n_components()) * static_cast<double>(columns.n_components()),
      half * static_cast<double>(rows.size()) * static_cast<double>(columns.size()),
      {},
      {}};
  std::vector<const Side*> sides{&rows};
  if (y != nullptr) sides.push_back(&columns);
  if (!low_rank_may_win(kernel.level1, sides, goal)) return false;

  const Side all = y != nullptr ? make_side(kernel.level1, concatenate({x, *y})) : rows;
  goal.weights = demand.weights.empty() ? ones(all.size()) : demand.weights;
  goal.allowed = [&](const Indices& measures, const std::vector<double>& selves, double distance) {
    // The mean K(P, P) of x and that of y both count.
    std::vector<double> weights[2] = {take(goal.weights, measures), take(goal.weights, measures)};
    for (Index k = 0; k < length(measures); ++k) weights[measures[k] < x.size() ? 1 : 0][k] = 0;
    double allowed = HUGE_VAL;
    for (const auto& side : weights) {
      if (sum(side) == 0) continue;
      allowed = std::min(allowed, demand.allowed(kernel.kernel_tol, selves, side, 0.95 * distance));
    }
    return allowed;
  };
  std::optional<LowRank> found = try_low_rank(kernel.level1, all, goal);
  if (!found) return false;
  kernel.tolerance = {found->allowed, 0, false};
  kernel.expansion = std::make_shared<const Expansion>(std::move(found->expansion));
  plan.x = kernel.prepare(all, std::move(found->projection));
  if (y != nullptr) {
    plan.y = plan.x.subset(range(x.size(), all.size()));
    plan.x = plan.x.subset(range(0, x.size()));
  }
  return true;
}

// Whether K(P, P) comes from tiles, and nothing amplifies its error.
bool diagonal_may_be_single(const Kernel& kernel, const Demand& demand) {
  const bool amplified = demand.training || kernel.normalize || demand.level2s.size() > 1 ||
                         demand.level2s.front().type != Level2::linear;
  return !amplified && !kernel.support && kernel.level1.is_bounded() && kernel.kernel_tol >= 1e-6;
}

// K(P, P) in single precision, unless it is far above the mean that the tolerance refers to.
Prepared prepare_roughly(const Kernel& kernel, Side side) {
  constexpr double kMargin = 6;
  Prepared x =
      kernel.prepare(std::move(side), true, {0, std::min(kernel.kernel_tol, 1e-4) / kMargin, true});
  const double limit = kMargin * sum(x.diagonal) / static_cast<double>(x.size());
  Indices large;
  for (Index i = 0; i < x.size(); ++i) {
    if (x.diagonal[i] > limit) large.push_back(i);
  }
  const std::vector<double> exact = kernel.prepare(x.source.subset(large), true).diagonal;
  for (Index k = 0; k < length(large); ++k) x.diagonal[large[k]] = exact[k];
  return x;
}

// A low guess at the mean squared distance, from a few measures.
double pilot_distance(const Plan& plan) {
  Kernel kernel = plan.kernel;
  kernel.tolerance = kNearlyExact;
  const Index count = std::clamp<Index>(plan.x.size() / 8, 3, 16);
  const Prepared few = plan.x.subset(spaced(plan.x.size(), count));
  return 0.6 * mean_distance(kernel, few, ones(few.size()));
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
  const Level1Kernel level1 = plan.kernel.tile_kernel();
  const Side rows = sample(plan.x.as_rows());
  const Side others = sample(columns.as_columns());
  const Matrix fast = PackedColumns(level1, others, plan.kernel.tolerance).matrix(rows);
  const Matrix exact = PackedColumns(level1, others, kNearlyExact).matrix(rows);
  return std::equal(
      fast.values.begin(), fast.values.end(), exact.values.begin(),
      [&](double a, double b) { return std::abs(a - b) <= plan.kernel.tolerance.absolute; });
}

// The sums of w_i w_j D_ij and of w_i w_j over the pairs i < j.
std::pair<double, double> sum_distances(const Kernel& kernel, const Prepared& x,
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
    const Evaluator evaluator(kernel.with_level2({}), x);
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

Plan make_plan(Kernel given, const Measures& x, const Measures* y, const Demand& demand) {
  Plan plan{std::move(given), {}, {}};
  Kernel& kernel = plan.kernel;
  const auto is_rbf = [](const Level2Kernel& level2) { return level2.type == Level2::rbf; };
  const bool linear = kernel.level1.is(linear_form());
  kernel.distances_only = linear && !kernel.normalize &&
                          std::all_of(demand.level2s.begin(), demand.level2s.end(), is_rbf);
  plan.x.source = make_side(kernel.level1, x);
  if (y != nullptr) plan.y.source = make_side(kernel.level1, *y);
  const Prepared& columns = y != nullptr ? plan.y : plan.x;
  const bool empty = plan.x.size() == 0 || columns.size() == 0;

  if (!linear && Bins::pays(kernel.level1, columns.source)) {
    const Stage stage("Preparing");
    kernel.support = std::make_shared<const Bins>(kernel.level1, *columns.source.data);
  } else if (!linear && !empty && demand.low_rank && plan_low_rank(plan, x, y, demand)) {
    return plan;
  }
  const bool with_diagonal = y == nullptr || kernel.normalize ||
                             std::any_of(demand.level2s.begin(), demand.level2s.end(), is_rbf);
  plan.x = with_diagonal && diagonal_may_be_single(kernel, demand)
               ? prepare_roughly(kernel, std::move(plan.x.source))
               : kernel.prepare(std::move(plan.x.source), with_diagonal);
  if (y != nullptr) plan.y = kernel.prepare(std::move(plan.y.source), with_diagonal);
  if (empty || kernel.support) return plan;

  const Stage stage("Preparing");
  const double distance =
      (demand.training || demand.needs_distance()) && !demand.distance ? pilot_distance(plan) : 0;
  const auto allowed_on = [&](const Prepared& side) {
    const std::vector<double> weights = demand.weights.empty() ? ones(side.size()) : demand.weights;
    return demand.allowed(kernel.kernel_tol, selves_of(side), weights, distance);
  };
  kernel.tolerance.absolute = allowed_on(plan.x);
  if (y != nullptr) kernel.tolerance.absolute = std::min(allowed_on(plan.y), allowed_on(plan.x));
  if (kernel.kernel_tol < 1e-8) return plan;
  kernel.tolerance.single = true;
  const Evaluator trial(kernel, columns.subset(spaced(columns.size(), 256)));
  kernel.tolerance.single = trial.single_share(plan.x) > 0.1 && single_holds(plan, columns);
  return plan;
}

double mean_distance(const Kernel& kernel, const Prepared& x, const std::vector<double>& weights,
                     const Matrix* gram) {
  constexpr Index kBlock = 128;
  constexpr Index kMostBlocks = 256;
  const Stage stage("Preparing");
  const Index n = x.size();
  std::vector<std::pair<double, double>> sums(1);
  if (n <= kExactDistanceLimit) {
    sums[0] = sum_distances(kernel, x, weights, gram);
  } else {
    sums.resize(std::min(n / kBlock, kMostBlocks));
    const Indices order = Random(0).sample(n, length(sums) * kBlock);
    parallel_for(length(sums), kMuchWork, [&](Index b) {
      const Indices block(order.begin() + b * kBlock, order.begin() + (b + 1) * kBlock);
      sums[b] = sum_distances(kernel, x.subset(block), take(weights, block), nullptr);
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

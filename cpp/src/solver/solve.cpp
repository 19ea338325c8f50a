// The loop around SMO: shrinking, and working sets for kernels that are computed on demand.
#include <cmath>

#include "base/parallel.hpp"
#include "solver/smo.hpp"

namespace smm {
namespace {

constexpr Index kWorkingSet = 512;
constexpr Index kStepsPerRound = 200;
constexpr int kMostChecks = 3;
constexpr double kRounding = 0x1p-53;

// Per group, the largest gradient that can rise and the smallest that can fall.
struct Gap {
  double highest[2] = {-HUGE_VAL, -HUGE_VAL};
  double lowest[2] = {HUGE_VAL, HUGE_VAL};

  Gap(const Dual& dual, const Indices& variables) {
    double top[2] = {-HUGE_VAL, -HUGE_VAL};
    double bottom[2] = {HUGE_VAL, HUGE_VAL};
    for (const Index v : variables) {
      const int group = dual.group[v];
      const double g = dual.gradient[v];
      if ((g > top[group]) & dual.can_rise(v)) top[group] = g;
      if ((g < bottom[group]) & dual.can_fall(v)) bottom[group] = g;
    }
    std::copy_n(top, 2, highest);
    std::copy_n(bottom, 2, lowest);
  }
  double size() const { return std::max(highest[0] - lowest[0], highest[1] - lowest[1]); }
  double middle(int group) const {
    if (std::isinf(highest[group])) return std::isinf(lowest[group]) ? 0 : lowest[group];
    return std::isinf(lowest[group]) ? highest[group] : highest[group] / 2 + lowest[group] / 2;
  }
  /// Whether a variable is part of no violating pair.
  bool is_settled(const Dual& dual, Index v) const {
    const double g = dual.gradient[v];
    const bool rises = dual.can_rise(v);
    const bool falls = dual.can_fall(v);
    const double low = lowest[dual.group[v]];
    const double high = highest[dual.group[v]];
    return !((rises & (g >= low)) | (falls & (g <= high)));
  }
};

// Some variables, and their values at one time.
struct Snapshot {
  Indices variables;
  std::vector<double> beta;
};

class Solver {
 public:
  Solver(Dual& dual, const KernelRows& kernel, const Stopping& stopping)
      : dual_(dual),
        kernel_(kernel),
        stopping_(stopping),
        max_iter_(stopping.max_iter.value_or(std::max<Index>(10'000'000, 100 * dual.size()))),
        smo_(dual, kernel) {
    activate(range(0, dual.size()));
    if (dual.gradient.empty()) compute_gradient();
  }

  Summary run() {
    const Stage stage("Solver");
    for (int checks = 1;; ++checks) {
      optimise(stage);
      if (!summary_.converged || confirm_gap() || checks == kMostChecks) break;
    }
    stage.finish();
    for (int group = 0; group < dual_.n_groups; ++group) summary_.level[group] = level(group);
    require(std::isfinite(sum(dual_.gradient)),
            "the solver overflows; lower C, gamma or the degree, or rescale the features");
    return summary_;
  }

 private:
  // Leaves every variable active.
  void optimise(const Stage& stage) {
    double first_gap = 0;
    for (bool stalled = false;;) {
      checkpoint();
      const Gap gap(dual_, active_);
      const double tol = tolerance(gap);
      summary_.gap = std::max(gap.size(), 0.0);
      summary_.converged = gap.size() <= tol;
      if (summary_.converged || stalled || summary_.iterations >= max_iter_) {
        if (shrunk_.empty()) break;
        unshrink();
        stalled = false;
        continue;
      }
      first_gap = std::max(first_gap, gap.size());
      stage.reach(std::log(first_gap / gap.size()) / std::log(first_gap / tol));
      shrink(gap);
      stalled = !(works_on_all() ? optimise_all(tol) : optimise_working_set(gap, tol));
    }
  }

  // The gradient is updated step by step, so its rounding errors add up like a random walk. Where
  // they could matter, the gap is measured again on a gradient that is computed afresh.
  bool confirm_gap() {
    const Gap claimed(dual_, active_);
    const auto [least, most] = std::minmax_element(dual_.target.begin(), dual_.target.end());
    const double unit = *most > *least ? *most - *least : std::abs(claimed.middle(0));
    // A tolerance near the precision of doubles is no reason to doubt a solution.
    const double allowed = std::max(1.5 * tolerance(claimed), 1e-7 * unit);

    const double cancelled = kernel_.cancelled_size();
    double mass = 0, largest_entry = 0, largest_term = 0;
    for (Index v = 0; v < dual_.size(); ++v) {
      const double entry = std::max(smo_.magnitudes()[v], cancelled);
      mass += std::abs(dual_.beta[v]);
      largest_entry = std::max(largest_entry, entry);
      largest_term = std::max(largest_term, entry * std::abs(dual_.beta[v]));
    }
    const double walk = 1 + std::sqrt(static_cast<double>(summary_.iterations));
    if (kRounding * largest_entry * mass * walk < allowed / 10) return true;

    // Even a fresh gradient shows no gap below the rounding of its largest term.
    compute_gradient();
    summary_.gap = std::max(Gap(dual_, active_).size(), kRounding * largest_term);
    summary_.converged = summary_.gap <= allowed;
    return summary_.converged;
  }

  void compute_gradient() {
    dual_.gradient = dual_.target;
    catch_up({active_, std::vector<double>(dual_.size(), 0.0)}, active_, Distinct(dual_.rows));
    chosen_ = false;
  }

  double tolerance(const Gap& gap) {
    const double size = std::max(std::abs(gap.middle(0)), std::abs(gap.middle(1)));
    if (!stopping_.least_margin) return std::max(stopping_.tol, 4e-16 * size);
    // The margin vanishes where nu is too small for the classes' overlap.
    rounding_ = std::max(rounding_, 1e-13 * std::max(size, gap.size()));
    const double margin = std::max((gap.middle(1) - gap.middle(0)) / 2, *stopping_.least_margin);
    return std::max(stopping_.tol * margin, rounding_);
  }

  void activate(Indices variables) {
    active_ = std::move(variables);
    if (!works_on_all()) active_rows_ = Distinct(take(dual_.rows, active_));
    chosen_ = false;
  }

  // Brings the gradient of `stale` up to date with what has changed since the snapshot.
  bool catch_up(const Snapshot& before, const Indices& stale, const Distinct& stale_rows) {
    Indices rows;
    std::vector<double> changes;
    for (Index k = 0; k < length(before.variables); ++k) {
      const Index v = before.variables[k];
      if (dual_.beta[v] == before.beta[k]) continue;
      rows.push_back(dual_.rows[v]);
      changes.push_back(dual_.beta[v] - before.beta[k]);
    }
    if (rows.empty()) return false;
    const std::vector<double> sums = weighted_rows(kernel_, rows, changes, stale_rows);
    for (Index k = 0; k < length(stale); ++k) dual_.gradient[stale[k]] -= sums[k];
    return true;
  }

  // Compacting costs a pass over the rows in use, so it waits for enough settled variables.
  void shrink(const Gap& gap) {
    if (length(active_) < 64) return;
    Index count = 0;
    for (const Index v : active_) count += gap.is_settled(dual_, v) ? 1 : 0;
    if (10 * count < 3 * length(active_)) return;
    Indices kept;
    Indices settled;
    for (const Index v : active_) (gap.is_settled(dual_, v) ? settled : kept).push_back(v);
    shrunk_.emplace_back(std::move(settled), Snapshot{kept, take(dual_.beta, kept)});
    activate(std::move(kept));
  }

  void unshrink() {
    for (const auto& [settled, before] : shrunk_) {
      catch_up(before, settled, Distinct(take(dual_.rows, settled)));
    }
    shrunk_.clear();
    activate(range(0, dual_.size()));
  }

  bool works_on_all() const { return kernel_.is_dense() || length(active_) <= 3 * kWorkingSet; }

  Index take_steps(double tol, Index budget) {
    const Index steps = smo_.run(tol, std::min(budget, max_iter_ - summary_.iterations));
    summary_.iterations += steps;
    return steps;
  }

  bool optimise_all(double tol) {
    if (!chosen_) smo_.choose(active_);
    chosen_ = true;
    return take_steps(tol, kStepsPerRound) > 0;
  }

  // The newer half of the last working set, and the worst violators in each direction.
  Indices working_set(const Gap& gap) {
    Indices chosen;
    for (const Index v : recent_) {
      if (length(chosen) < kWorkingSet / 2 && dual_.can_rise(v) && dual_.can_fall(v) &&
          std::binary_search(active_.begin(), active_.end(), v)) {
        chosen.push_back(v);
      }
    }
    const Index kept = length(chosen);
    const Index each = (kWorkingSet - kept) / (2 * dual_.n_groups);
    using Candidate = std::pair<double, Index>;
    for (int side = 0; side < 2 * dual_.n_groups; ++side) {
      const int group = side / 2;
      const bool rising = side % 2 == 0;
      const double sign = rising ? -1 : 1;
      double bar = sign * (rising ? gap.lowest[group] : gap.highest[group]);
      std::vector<Candidate> best;
      const auto trim = [&] {
        if (length(best) <= each) return;
        std::nth_element(best.begin(), best.begin() + each, best.end());
        bar = best[each].first;
        best.resize(each);
      };
      for (const Index v : active_) {
        const double key = sign * dual_.gradient[v];
        const bool movable = rising ? dual_.can_rise(v) : dual_.can_fall(v);
        if (!((key < bar) & movable & (dual_.group[v] == group))) continue;
        best.emplace_back(key, v);
        if (length(best) == 2 * each) trim();
      }
      trim();
      for (const Candidate& candidate : best) chosen.push_back(candidate.second);
    }
    recent_.assign(chosen.begin() + kept, chosen.end());
    recent_.insert(recent_.end(), chosen.begin(), chosen.begin() + kept);
    return Distinct(chosen).values;
  }

  bool optimise_working_set(const Gap& gap, double tol) {
    const Indices chosen = working_set(gap);
    const Snapshot before{chosen, take(dual_.beta, chosen)};
    const std::vector<double> gradient = take(dual_.gradient, chosen);
    smo_.choose(chosen);
    take_steps(std::max(0.9 * tol, gap.size() / 10), 10 * length(chosen));
    for (Index k = 0; k < length(chosen); ++k) dual_.gradient[chosen[k]] = gradient[k];
    return catch_up(before, active_, active_rows_);
  }

  // The mean gradient of the free variables, or the middle of what the bounded ones allow.
  double level(int group) const {
    double total = 0;
    Index free = 0;
    Gap gap(dual_, {});
    double largest = 0;
    for (const double beta : dual_.beta) largest = std::max(largest, std::abs(beta));
    for (Index v = 0; v < dual_.size(); ++v) {
      if (dual_.group[v] != group) continue;
      const double g = dual_.gradient[v];
      const double rounding = 1e-11 * std::min(largest, dual_.upper[v] - dual_.lower[v]);
      const bool rises = dual_.beta[v] < dual_.upper[v] - rounding;
      const bool falls = dual_.beta[v] > dual_.lower[v] + rounding;
      if (rises) gap.highest[group] = std::max(gap.highest[group], g);
      if (falls) gap.lowest[group] = std::min(gap.lowest[group], g);
      total += rises && falls ? g : 0;
      free += rises && falls ? 1 : 0;
    }
    return free > 0 ? total / static_cast<double>(free) : gap.middle(group);
  }

  Dual& dual_;
  const KernelRows& kernel_;
  const Stopping& stopping_;
  Index max_iter_;
  Smo smo_;
  Summary summary_;
  double rounding_ = 0;
  Indices active_;
  Distinct active_rows_;
  bool chosen_ = false;  // Whether `smo_` holds the active variables.
  Indices recent_;
  std::vector<std::pair<Indices, Snapshot>> shrunk_;
};

}  // namespace

Summary solve(Dual& dual, const KernelRows& kernel, const Stopping& stopping) {
  return Solver(dual, kernel, stopping).run();
}

}  // namespace smm

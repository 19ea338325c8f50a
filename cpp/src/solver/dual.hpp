// The one quadratic program:
//
//   maximise  t.b - b'Kb / 2   over  lower <= b <= upper,  keeping the sum of b in each group.
//
// Each b is a multiplier times its label, so no signs appear. With the gradient g = t - Kb, b is
// optimal when, in each group, no variable that can rise has a larger g than one that can fall.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "solver/kernel_rows.hpp"

namespace smm {

struct Dual {
  Indices rows;  // Each variable's kernel row.
  std::vector<double> target;
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<double> beta;         // A feasible start.
  std::vector<std::uint8_t> group;  // 0 or 1.
  int n_groups = 1;
  std::vector<double> gradient;  // At `beta`, if it is known.

  Index size() const { return length(rows); }
  void add(Index row, double t, double from, double to, int in_group = 0) {
    rows.push_back(row);
    target.push_back(t);
    lower.push_back(from);
    upper.push_back(to);
    beta.push_back(0);
    group.push_back(static_cast<std::uint8_t>(in_group));
    n_groups = std::max(n_groups, in_group + 1);
  }
  bool can_rise(Index v) const { return beta[v] < upper[v]; }
  bool can_fall(Index v) const { return beta[v] > lower[v]; }
};

struct Stopping {
  double tol = 1e-3;
  std::optional<Index> max_iter;
  /// For nu-classification: `tol` is relative to the larger of this and the margin, which is half
  /// the gap between the two groups' levels.
  std::optional<double> least_margin;
};

struct Summary {
  double level[2] = {};  // Each group's multiplier: the gradient of its free variables.
  double gap = 0;        // The largest violation that is left.
  Index iterations = 0;
  bool converged = false;
};

/// Leaves the solution and its gradient in `dual`.
Summary solve(Dual& dual, const KernelRows& kernel, const Stopping& stopping);

}  // namespace smm

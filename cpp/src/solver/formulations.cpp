#include "solver/formulations.hpp"

#include <cmath>

#include "base/parallel.hpp"

namespace smm {
namespace {

// Spreads `total` over a group's variables, filling each in turn.
void fill(Dual& dual, int group, double total) {
  for (Index v = 0; v < dual.size(); ++v) {
    if (dual.group[v] != group) continue;
    dual.beta[v] = std::clamp(total, dual.lower[v], dual.upper[v]);
    total -= dual.beta[v];
  }
}

// Starts from the solution for another C: scaled with the bounds, or as it is if that is feasible
// and better. Either way K beta is known.
void start_from(Dual& dual, const Dual& last) {
  if (last.rows != dual.rows || last.gradient.empty()) return;
  const double ratio = (dual.upper[0] - dual.lower[0]) / (last.upper[0] - last.lower[0]);
  double linear = 0;
  double quadratic = 0;
  for (Index v = 0; v < dual.size(); ++v) {
    const double width = dual.upper[v] - dual.lower[v];
    if (std::abs(ratio * (last.upper[v] - last.lower[v]) - width) > 1e-12 * width) return;
    linear += dual.target[v] * last.beta[v];
    quadratic += (last.target[v] - last.gradient[v]) * last.beta[v];
  }
  const double scale = ratio > 1 && linear < (ratio + 1) * quadratic / 2 ? 1 : ratio;
  dual.gradient = dual.target;
  for (Index v = 0; v < dual.size(); ++v) {
    const double scaled = std::clamp(scale * last.beta[v], dual.lower[v], dual.upper[v]);
    dual.beta[v] = scale != ratio      ? scaled
                   : !last.can_rise(v) ? dual.upper[v]
                   : !last.can_fall(v) ? dual.lower[v]
                                       : scaled;
    dual.gradient[v] -= scale * (last.target[v] - last.gradient[v]);
  }
}

// Solves, and sums the variables of each row: a regression has two, side by side.
Fit finish(Dual& dual, const KernelRows& kernel, const Stopping& stopping, Index per_row = 1) {
  Fit fit;
  fit.summary = solve(dual, kernel, stopping);
  fit.coef.assign(dual.size() / per_row, 0.0);
  for (Index v = 0; v < dual.size(); ++v) fit.coef[v / per_row] += dual.beta[v];
  fit.intercept = (fit.summary.level[0] + fit.summary.level[1]) / dual.n_groups;
  return fit;
}

Fit finish_warm(Dual dual, Dual& warm, const KernelRows& kernel, const Stopping& stopping,
                Index per_row = 1) {
  start_from(dual, warm);
  warm = std::move(dual);
  return finish(warm, kernel, stopping, per_row);
}

Dual regression(const Sample& sample, double C, double epsilon, int second_group) {
  Dual dual;
  for (Index i = 0; i < sample.size(); ++i) {
    dual.add(sample.rows[i], sample.y[i] - epsilon, 0, C * sample.weights[i]);
    dual.add(sample.rows[i], sample.y[i] + epsilon, -C * sample.weights[i], 0, second_group);
  }
  return dual;
}

// The kernel between differences of two measures: K(a, c) - K(a, d) - K(b, c) + K(b, d).
class PairRows final : public KernelRows {
 public:
  PairRows(const KernelRows& kernel, Pairs pairs) : kernel_(kernel), pairs_(std::move(pairs)) {}

  Index size() const override { return length(pairs_); }

  double cancelled_size() const override {
    double self = 0;
    kernel_.block(pairs_[0].data(), 1, {pairs_[0][0]}, &self, 1);
    return std::abs(self);
  }

  void block(const Index* rows, Index count, const Indices& columns, double* out,
             Index stride) const override {
    const Distinct left(ends({rows, rows + count}));
    const Distinct right(ends(columns));
    Matrix values(length(left.values), length(right.values));
    kernel_.block(left.values.data(), values.rows, right.values, values.values.data(), values.cols);
    parallel_each(count, 8 * static_cast<double>(columns.size()), [&](Index r) {
      const double* a = values.row(left.places[2 * r]);
      const double* b = values.row(left.places[2 * r + 1]);
      for (Index j = 0; j < length(columns); ++j) {
        const Index c = right.places[2 * j];
        const Index d = right.places[2 * j + 1];
        out[r * stride + j] = (a[c] - a[d]) - (b[c] - b[d]);
      }
    });
  }

  void accumulate(const Indices& rows, const std::vector<double>& factors, const Indices& columns,
                  double* out) const override {
    std::vector<double> signed_factors;
    for (const double factor : factors)
      signed_factors.insert(signed_factors.end(), {factor, -factor});
    if (columns != columns_) {
      columns_ = columns;
      column_ends_ = Distinct(ends(columns));
    }
    const std::vector<double> f = weighted_rows(kernel_, ends(rows), signed_factors, column_ends_);
    for (Index j = 0; j < length(columns); ++j) out[j] += f[2 * j] - f[2 * j + 1];
  }

 private:
  Indices ends(const Indices& pairs) const {
    Indices both;
    for (const Index p : pairs) both.insert(both.end(), pairs_[p].begin(), pairs_[p].end());
    return both;
  }

  const KernelRows& kernel_;
  Pairs pairs_;
  mutable Indices columns_;
  mutable Distinct column_ends_;
};

}  // namespace

Fit fit_c_classifier(const KernelRows& kernel, const Sample& sample, double C,
                     const Stopping& stopping, Dual& warm) {
  Dual dual;
  for (Index i = 0; i < sample.size(); ++i) {
    const double bound = C * sample.weights[i] * sample.y[i];
    dual.add(sample.rows[i], sample.y[i], std::min(bound, 0.0), std::max(bound, 0.0));
  }
  return finish_warm(std::move(dual), warm, kernel, stopping);
}

// Each class holds nu / 2 of all weight. The solution is then rescaled to a margin of 1.
Fit fit_nu_classifier(const KernelRows& kernel, const Sample& sample, double nu,
                      const Stopping& stopping) {
  Dual dual;
  for (Index i = 0; i < sample.size(); ++i) {
    const double bound = sample.weights[i] * sample.y[i];
    dual.add(sample.rows[i], 0, std::min(bound, 0.0), std::max(bound, 0.0), bound > 0 ? 0 : 1);
  }
  fill(dual, 0, nu * sum(sample.weights) / 2);
  fill(dual, 1, -nu * sum(sample.weights) / 2);

  Fit fit = finish(dual, kernel, stopping);
  const double margin = (fit.summary.level[1] - fit.summary.level[0]) / 2;
  if (!(margin > 10 * fit.summary.gap + 1e-9 * stopping.least_margin.value_or(0))) {
    fit.summary.converged = false;
    return fit;
  }
  for (double& coef : fit.coef) coef /= margin;
  fit.intercept /= margin;
  return fit;
}

Fit fit_epsilon_regressor(const KernelRows& kernel, const Sample& sample, double C, double epsilon,
                          const Stopping& stopping, Dual& warm) {
  return finish_warm(regression(sample, C, epsilon, 0), warm, kernel, stopping, 2);
}

// Each half holds C nu / 2 of all weight, and epsilon is half the gap between their levels.
Fit fit_nu_regressor(const KernelRows& kernel, const Sample& sample, double C, double nu,
                     const Stopping& stopping) {
  Dual dual = regression(sample, C, 0, 1);
  fill(dual, 0, C * nu * sum(sample.weights) / 2);
  fill(dual, 1, -C * nu * sum(sample.weights) / 2);
  Fit fit = finish(dual, kernel, stopping, 2);
  fit.epsilon = std::max((fit.summary.level[0] - fit.summary.level[1]) / 2, 0.0);
  return fit;
}

Fit fit_one_class(const KernelRows& kernel, const Sample& sample, double nu,
                  const Stopping& stopping) {
  Dual dual;
  for (Index i = 0; i < sample.size(); ++i) dual.add(sample.rows[i], 0, 0, sample.weights[i]);
  fill(dual, 0, nu * sum(sample.weights));
  Fit fit = finish(dual, kernel, stopping);
  // Measures on the boundary count as inside, whichever side the solver left them on.
  fit.intercept += fit.summary.gap + 1e-12 * std::abs(fit.intercept);
  return fit;
}

// There is no intercept and so no constraint on the sum. One more variable, unbounded and with a
// zero difference, takes up whatever the others' sum is.
Fit fit_ranker(const KernelRows& kernel, const Sample& sample, const Pairs& pairs, double C,
               const Stopping& stopping, Dual& warm) {
  Dual dual;
  Pairs rows;
  for (const auto& [better, worse] : pairs) {
    dual.add(length(rows), 1, 0, C * sample.weights[better] * sample.weights[worse]);
    rows.push_back({sample.rows[better], sample.rows[worse]});
  }
  dual.add(length(rows), 0, -2 * sum(dual.upper), 2 * sum(dual.upper));
  rows.push_back({sample.rows[0], sample.rows[0]});
  Fit fit = finish_warm(std::move(dual), warm, PairRows(kernel, std::move(rows)), stopping);
  std::vector<double> coef(sample.size(), 0.0);
  for (Index p = 0; p < length(pairs); ++p) {
    coef[pairs[p][0]] += fit.coef[p];
    coef[pairs[p][1]] -= fit.coef[p];
  }
  return {std::move(coef), 0, 0, fit.summary};
}

}  // namespace smm

#include "train/probability.hpp"

#include <Eigen/Dense>

#include "base/parallel.hpp"
#include "measures/moments.hpp"

namespace smm {
namespace {

constexpr Index kFolds = 5;
constexpr double kLeastSlope = 1e-6;
constexpr double kUsualSlope = 3;  // 95% at the margin, where a class is too small to hold out.

double sigmoid(double z) { return 1 / (1 + std::exp(-z)); }

// Platt's fit: a weighted logistic regression on targets softened by one pseudo-count a class.
Eigen::Vector2d fit_sigmoid(const std::vector<double>& scores, const std::vector<double>& y,
                            const std::vector<double>& weights, double trusted) {
  const double unit = weight_unit(weights);
  double counts[2] = {};
  for (Index i = 0; i < length(y); ++i) counts[y[i] > 0 ? 1 : 0] += weights[i] / unit;
  std::vector<double> targets = y;
  for (double& t : targets) t = t > 0 ? (counts[1] + 1) / (counts[1] + 2) : 1 / (counts[0] + 2);
  const auto loss = [&](const Eigen::Vector2d& line) {
    double total = 0;
    for (Index i = 0; i < length(y); ++i) {
      const double z = line[0] * scores[i] + line[1];
      total +=
          weights[i] * (std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))) - targets[i] * z);
    }
    return total;
  };
  const double rate = weighted_mean(targets, weights);
  const Eigen::Vector2d flat(kLeastSlope, std::log(rate / (1 - rate)));
  Eigen::Vector2d line(0, flat[1]);
  for (int iteration = 0; iteration < 100; ++iteration) {
    Eigen::Vector2d gradient = Eigen::Vector2d::Zero();
    Eigen::Matrix2d hessian = Eigen::Matrix2d::Zero();
    for (Index i = 0; i < length(y); ++i) {
      const Eigen::Vector2d x(scores[i], 1);
      const double p = sigmoid(line.dot(x));
      gradient += weights[i] * (p - targets[i]) * x;
      hessian += weights[i] * p * (1 - p) * x * x.transpose();
    }
    hessian.diagonal() *= 1 + 1e-10;
    Eigen::Vector2d step = hessian.ldlt().solve(gradient);
    const double before = loss(line);
    if (!(gradient.dot(step) > 1e-20 * before)) break;
    for (int halving = 0; halving < 40 && !(loss(line - step) <= before * (1 + 1e-14)); ++halving) {
      step /= 2;
    }
    line -= step;
  }
  return line[0] > kLeastSlope && line.allFinite()
             ? Eigen::Vector2d(trusted * line + (1 - trusted) * flat)
             : flat;
}

// Rows of one group err together, so a slope that few groups show may be chance. It is kept in the
// proportion 1 - 1 / z^2, where z is the sum of the groups' covariances over its standard error.
double trust(const std::vector<double>& scores, const std::vector<double>& y,
             const std::vector<double>& weights, const Distinct& groups) {
  if (groups.values.size() == scores.size()) return 1;
  const double mean_score = weighted_mean(scores, weights);
  const double mean_y = weighted_mean(y, weights);
  std::vector<double> sums(groups.values.size(), 0.0);
  for (Index i = 0; i < length(y); ++i)
    sums[groups.places[i]] += weights[i] * (scores[i] - mean_score) * (y[i] - mean_y);
  const double total = sum(sums);
  double variance = 0;
  for (const double part : sums)
    variance += square(part - total / static_cast<double>(sums.size()));
  return total > std::sqrt(variance) ? 1 - variance / square(total) : 0;
}

bool can_hold_out(const Sample& pair, const Indices& folds, double y) {
  const Index first = std::find(pair.y.begin(), pair.y.end(), y) - pair.y.begin();
  for (Index i = first; i < pair.size(); ++i) {
    if (pair.y[i] == y && folds[i] != folds[first]) return true;
  }
  return false;
}

}  // namespace

HeldOutDecisions::HeldOutDecisions(const Problem& problem, const Indices& folds)
    : problem_(problem) {
  for (const auto& [a, b] : class_pairs(length(problem.classes))) {
    Pair& pair = pairs_.emplace_back();
    pair.sample = problem.pair_sample(a, b, pair.places);
    pair.folds = take(folds, pair.places);
    if (can_hold_out(pair.sample, pair.folds, 1) && can_hold_out(pair.sample, pair.folds, -1))
      pair.decisions.resize(pair.places.size());
  }
}

HeldOutDecisions::HeldOutDecisions(const Problem& problem, const Matrix& decisions)
    : HeldOutDecisions(problem, range(0, decisions.rows)) {
  for (Index p = 0; p < length(pairs_); ++p) {
    for (Index k = 0; k < length(pairs_[p].decisions); ++k)
      pairs_[p].decisions[k] = decisions(pairs_[p].places[k], p);
  }
}

void HeldOutDecisions::add_fold(const TrainingKernel& rows, double C, Index fold) {
  rows.for_each_fit(length(pairs_), [&](Index p) {
    Pair& pair = pairs_[p];
    Indices parts[2];
    for (Index i = 0; i < length(pair.decisions); ++i)
      parts[pair.folds[i] == fold ? 1 : 0].push_back(i);
    if (parts[1].empty()) return;
    const Sample train = pair.sample.subset(parts[0]);
    Dual cold;
    const Fit fit = fit_binary(problem_, rows, train, C, cold);
    const std::vector<double> sums = weighted_rows(*rows.kernel, train.rows, fit.coef,
                                                   Distinct(take(pair.sample.rows, parts[1])));
    for (Index k = 0; k < length(sums); ++k) pair.decisions[parts[1][k]] = sums[k] + fit.intercept;
  });
}

Matrix HeldOutDecisions::sigmoids(bool with_class_weights) const {
  Matrix lines(length(pairs_), 2);
  parallel_each(lines.rows, 1e4, [&](Index p) {
    const Pair& pair = pairs_[p];
    Eigen::Map<Eigen::Vector2d> line(lines.row(p));
    line = Eigen::Vector2d(kUsualSlope, 0);
    if (pair.decisions.empty()) return;
    const std::vector<double> weights =
        with_class_weights ? pair.sample.weights : take(problem_.sample.weights, pair.places);
    const double trusted = problem_.groups.empty()
                               ? 1
                               : trust(pair.decisions, pair.sample.y, weights,
                                       Distinct(take(problem_.groups, pair.sample.rows)));
    line = fit_sigmoid(pair.decisions, pair.sample.y, weights, trusted);
  });
  return lines;
}

Matrix fit_sigmoids(const Problem& problem, const TrainingKernel& rows, const Solution& solution,
                    const std::vector<std::uint64_t>& fingerprints) {
  const Stage stage("Calibration");
  HeldOutDecisions held_out(problem, assign_folds(problem.sample, fingerprints, kFolds));
  const auto add = [&](Index fold) {
    held_out.add_fold(rows, solution.C, fold);
    stage.advance(1.0 / kFolds);
  };
  // Many pairs share the threads among them; one leaves them to the folds.
  problem.classes.size() > 2 ? parallel_for(kFolds, 0, add) : rows.for_each_fit(kFolds, add);
  return held_out.sigmoids(false);
}

// Many classes: the p that minimises the sum of (r_ba p_a - r_ab p_b)^2 and sums to 1, where r_ab
// is a's probability against b (Wu, Lin and Weng's coupling).
Matrix class_probabilities(const Matrix& sigmoids, MatrixView decisions, Index n_classes) {
  Matrix out(decisions.rows, n_classes);
  const Pairs pairs = class_pairs(n_classes);
  const auto log_odds = [&](Index i, Index p) {
    return sigmoids(p, 0) * decisions(i, p) + sigmoids(p, 1);
  };
  Eigen::MatrixXd system(n_classes, n_classes);
  for (Index i = 0; i < out.rows; ++i) {
    if (n_classes == 2) {
      out(i, 0) = sigmoid(-log_odds(i, 0));
      out(i, 1) = sigmoid(log_odds(i, 0));
      continue;
    }
    system.setOnes();
    for (Index p = 0; p < length(pairs); ++p) {
      const auto [a, b] = pairs[p];
      const double r = std::clamp(sigmoid(log_odds(i, p)), 1e-7, 1 - 1e-7);
      system(a, a) += square(1 - r);
      system(b, b) += square(r);
      system(b, a) -= r * (1 - r);
    }
    Eigen::Map<Eigen::VectorXd> p(out.row(i), n_classes);
    p = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(system).solve(Eigen::VectorXd::Ones(n_classes));
    p = p.cwiseMax(1e-15);
    p /= std::accumulate(out.row(i), out.row(i + 1), 0.0);
  }
  return out;
}

}  // namespace smm

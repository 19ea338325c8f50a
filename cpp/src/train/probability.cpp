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

}  // namespace

HeldOutDecisions::HeldOutDecisions(const Problem& problem, Indices folds)
    : problem_(problem),
      folds_(std::move(folds)),
      pairs_(class_pairs(length(problem.classes))),
      members_(problem.members()),
      decisions_(checked_size(problem.sample.size(), length(members_))) {}

HeldOutDecisions::HeldOutDecisions(const Problem& problem, const Matrix& decisions)
    : HeldOutDecisions(problem, range(0, decisions.rows)) {
  for (Index p = 0; p < length(pairs_); ++p) {
    for (const Index i : merged(members_[pairs_[p][0]], members_[pairs_[p][1]]))
      decisions_[slot(i, p)] = decisions(i, p);
  }
}

Index HeldOutDecisions::slot(Index i, Index p) const {
  return i * length(members_) + pairs_[p][0] + pairs_[p][1] -
         static_cast<Index>(problem_.sample.y[i]);
}

void HeldOutDecisions::with_pair(
    Index p, const std::function<void(const Sample&, const Indices&)>& visit) const {
  const auto can_hold_out = [&](const Indices& places) {
    return std::any_of(places.begin(), places.end(),
                       [&](Index i) { return folds_[i] != folds_[places[0]]; });
  };
  const auto [a, b] = pairs_[p];
  if (!can_hold_out(members_[a]) || !can_hold_out(members_[b])) return;
  const Indices places = merged(members_[a], members_[b]);
  visit(problem_.pair_sample(a, places), places);
}

void HeldOutDecisions::add_fold(const TrainingKernel& rows, double C, Index fold) {
  rows.for_each_fit(length(pairs_), [&](Index p) {
    with_pair(p, [&](const Sample& pair, const Indices& places) {
      Indices parts[2];
      for (Index i = 0; i < pair.size(); ++i) parts[folds_[places[i]] == fold ? 1 : 0].push_back(i);
      if (parts[1].empty()) return;
      const Sample train = pair.subset(parts[0]);
      Dual cold;
      const Fit fit = fit_binary(problem_, rows, train, C, cold);
      const std::vector<double> sums =
          weighted_rows(*rows.kernel, train.rows, fit.coef, Distinct(take(pair.rows, parts[1])));
      for (Index k = 0; k < length(sums); ++k)
        decisions_[slot(places[parts[1][k]], p)] = sums[k] + fit.intercept;
    });
  });
}

Matrix HeldOutDecisions::sigmoids(bool with_class_weights) const {
  Matrix lines(length(pairs_), 2);
  parallel_each(lines.rows, 1e4, [&](Index p) {
    Eigen::Map<Eigen::Vector2d> line(lines.row(p));
    line = Eigen::Vector2d(kUsualSlope, 0);
    with_pair(p, [&](const Sample& pair, const Indices& places) {
      std::vector<double> scores(places.size());
      for (Index k = 0; k < pair.size(); ++k) scores[k] = decisions_[slot(places[k], p)];
      const std::vector<double> weights =
          with_class_weights ? pair.weights : take(problem_.sample.weights, places);
      const double trusted =
          problem_.groups.empty()
              ? 1
              : trust(scores, pair.y, weights, Distinct(take(problem_.groups, pair.rows)));
      line = fit_sigmoid(scores, pair.y, weights, trusted);
    });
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

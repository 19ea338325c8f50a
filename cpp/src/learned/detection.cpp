// Fits the detector in two ways, each for all folds at once. One follows the oddest points, and
// finds needles among hundreds of features, where descent finds nothing. The other is logistic
// regression, which finds deciding points that are not odd.
#include "base/parallel.hpp"
#include "learned/descent.hpp"
#include "learned/detector.hpp"

namespace smm {
namespace {

constexpr Index kFits = Examples::kFolds + 1;  // One without each fold, and one on all.
constexpr Index kMostClasses = 32;
constexpr Index kMostBags = 400;
constexpr Index kMostValues = Index{1} << 24;
constexpr Index kBlockLanes = 192;  // Any number of odd points divides this.

// The features of some bags' odd points, in blocks of a few bags: the whitened residual, y, and
// the kernel with each landmark. All are centred.
class Candidates {
 public:
  Candidates(const Atlas& atlas, const Examples& examples, Indices chosen)
      : bags(std::move(chosen)),
        d(atlas.space.d()),
        m(atlas.n_odd),
        width(2 * d + atlas.fine.size()),
        per_block(kBlockLanes / m),
        atlas_(atlas),
        examples_(examples),
        blocks_(ceil_div(size(), per_block)),
        centres_(width, 0.0),
        root_(atlas.nystroem) {
    Grid<double> moments(length(blocks_), 4 * width, 0.0);
    parallel_each(length(blocks_), static_cast<double>(kBlockLanes * width) * 10,
                  [&](Index b) { fill(b, moments.row(b)); });
    double variance = 0;
    for (Index k = 0; k < width; ++k) {
      double squares = 0;
      for (Index b = 0; b < moments.rows; ++b) {
        centres_[k] += moments(b, 4 * k) / static_cast<double>(size());
        squares += moments(b, 4 * k + 1) / static_cast<double>(size());
      }
      if (k / d == 1) variance += squares - square(centres_[k]);
    }
    y_unit_ = 1 / std::sqrt(std::max(variance, 1e-6));
    kernel_unit_ = 1 / std::sqrt(std::max(nystroem_variance(), 1e-6));
    parallel_each(length(blocks_), static_cast<double>(kBlockLanes * width), [&](Index b) {
      for (Index k = 0; k < width; ++k) {
        for (Index j = 0; j < kBlockLanes; ++j) blocks_[b](k, j) -= static_cast<float>(centres_[k]);
      }
    });
  }

  Index size() const { return length(bags); }
  Index n_blocks() const { return length(blocks_); }
  /// A block's y and kernel.
  simd::Lanes places(Index b) const {
    return {const_cast<float*>(blocks_[b].row(d)), width - d, kBlockLanes, kBlockLanes};
  }
  simd::Lanes residuals(Index i) const {
    return {lanes(blocks_[i / per_block], m).values + i % per_block * m, d, m, kBlockLanes};
  }
  const float* weights(Index i) const {
    return examples_.summaries.row(bags[i]) + atlas_.starts[kParts] - m;
  }

  /// From coefficients on `places` of unit variance to those on the stored ones, and gradients
  /// back.
  void to_stored(const double* given, float* out) const {
    for (Index k = 0; k < width - d; ++k)
      out[k] = k < d ? static_cast<float>(y_unit_ * given[k]) : 0;
    for (Index r = 0; r < root_.rows; ++r) {
      const auto factor = static_cast<float>(kernel_unit_ * given[d + r]);
      const float* row = root_.row(r);
      for (Index k = 0; k <= r; ++k) out[d + k] += factor * row[k];
    }
  }
  void from_stored(const double* gradient, double* out) const {
    for (Index k = 0; k < d; ++k) out[k] = y_unit_ * gradient[k];
    const std::vector<float> kernel(gradient + d, gradient + width - d);
    for (Index r = 0; r < root_.rows; ++r) {
      const float* row = root_.row(r);
      float total = 0;
#pragma omp simd reduction(+ : total)
      for (Index k = 0; k <= r; ++k) total += row[k] * kernel[k];
      out[d + r] = kernel_unit_ * total;
    }
  }

  /// Writes g = coefficients . features + constant as a row of a detector.
  void express(const float* coefficients, double constant, Detector& detector, Index row) const {
    FloatMatrix direction(d, whole_lanes(1), 0.0F);
    for (Index k = 0; k < d; ++k) direction(k, 0) = coefficients[k];
    atlas_.residuals.whiten(lanes(direction, 1));
    for (Index k = 0; k < width; ++k) constant -= coefficients[k] * centres_[k];
    for (Index k = 0; k < d; ++k)
      detector.directions(row, k) = direction(k, 0) + coefficients[d + k];
    for (Index c = 0; c < atlas_.fine.size(); ++c) {
      double offset = constant;
      for (Index k = 0; k < d; ++k) offset -= direction(k, 0) * atlas_.fine.centres()(c, k);
      detector.offsets(row, c) = static_cast<float>(offset);
      detector.bumps(row, c) = coefficients[2 * d + c];
    }
  }

  const Indices bags;
  const Index d, m, width, per_block;

 private:
  void fill(Index b, double* moments) {
    FloatMatrix& block = blocks_[b] = FloatMatrix(width, kBlockLanes, 0.0F);
    float shares[kBlockLanes] = {};
    for (Index i = b * per_block, at = 0; i < size() && at < kBlockLanes; ++i, at += m) {
      const OddPoints points(atlas_, examples_.summaries.row(bags[i]));
      const float* landmarks[Atlas::kMostOdd];
      for (Index j = 0; j < m; ++j) landmarks[j] = atlas_.fine.centres().row(points.nearest[j]);
      simd::table().transpose(landmarks, nullptr, nullptr, residuals(i));
      for (Index k = 0; k < d; ++k) {
        const float* y = std::copy_n(points.y.values + k * m, m, &block(d + k, at)) - m;
        for (Index j = 0; j < m; ++j) block(k, at + j) = y[j] - block(k, at + j);
      }
      for (Index k = 0; k < points.kernel.rows; ++k)
        std::copy_n(points.kernel.row(k), m, &block(2 * d + k, at));
      std::copy_n(points.weights, m, shares + at);
    }
    atlas_.residuals.whiten({block.values.data(), d, kBlockLanes, kBlockLanes});
    simd::table().row_moments(lanes(block, kBlockLanes), shares, moments);
  }

  // The kernel counts as its Nystroem features, which are too costly to store. A few bags give
  // their variance.
  double nystroem_variance() const {
    FloatMatrix features(root_.rows, m);
    const Indices few = spaced(size(), 32);
    std::vector<double> moments(4 * root_.rows, 0.0);
    for (const Index i : few) {
      simd::Lanes kernel = residuals(i);
      kernel.values += 2 * d * kernel.stride;
      kernel.rows = root_.rows;
      simd::table().multiply(root_.values.data(), nullptr, kernel, lanes(features, m));
      simd::table().row_moments(lanes(features, m), weights(i), moments.data());
    }
    const auto n = static_cast<double>(few.size());
    double variance = 0;
    for (Index k = 0; k < root_.rows; ++k)
      variance += moments[4 * k + 1] / n - square(moments[4 * k] / n);
    return variance;
  }

  const Atlas& atlas_;
  const Examples& examples_;
  std::vector<FloatMatrix> blocks_;
  std::vector<double> centres_;
  double y_unit_ = 1;
  double kernel_unit_ = 1;
  const FloatMatrix& root_;
};

// What one score should follow, from 0 to 1, and each bag's weight in each fold.
struct Goal {
  std::vector<double> targets;
  Matrix weights;  // One row a fold.
};

// One row a fold: the coefficients on the candidates' features, then a constant.
using Fitted = FloatMatrix;

// Each round takes the covariance of the target with the residuals that the bags attend to, and
// then lets each bag attend to its points that depart most that way. A bag's own part is taken out
// of the direction, or it would only find its last choice again.
Fitted follow_odd_points(const Candidates& candidates, const Goal& goal) {
  constexpr int kRounds = 3;
  constexpr Index kFirstLook = 4;
  constexpr double kSharpness = 2;  // The deviation of g.
  const simd::Table& simd = simd::table();
  const Index n = candidates.size(), d = candidates.d, m = candidates.m;
  Matrix pulls(n, kFits);
  for (Index f = 0; f < kFits; ++f) {
    const std::vector<double> weights(goal.weights.row(f), goal.weights.row(f + 1));
    const double mean = sum(weights) > 0 ? weighted_mean(goal.targets, weights) : 0;
    for (Index i = 0; i < n; ++i)
      pulls(i, f) = weights[i] * (goal.targets[i] - mean) / static_cast<double>(n);
  }
  FloatMatrix attention(n * kFits, m), own(n, kFits * d);
  const auto of_bag = [&](Index i) { return simd::Lanes{attention.row(i * kFits), kFits, m, m}; };
  for (Index r = 0; r < attention.rows; ++r) {
    for (Index j = 0; j < m; ++j) attention(r, j) = j < kFirstLook ? 0 : -100;
  }
  Fitted fitted(kFits, candidates.width + 1, 0.0F);
  std::vector<double> attended(kFits * d);
  for (int round = 0; round < kRounds; ++round) {
    checkpoint();
    std::vector<float> directions(kFits * d, 0.0F);
    for (Index i = 0; i < n; ++i) {
      for (Index f = 0; f < kFits; ++f)
        simd.soft_maximum(attention.row(i * kFits + f), candidates.weights(i), m);
      std::fill(attended.begin(), attended.end(), 0.0);
      simd.cross(of_bag(i), candidates.residuals(i), false, attended.data(), d);
      for (Index f = 0; f < kFits; ++f) {
        for (Index k = f * d; k < (f + 1) * d; ++k)
          directions[k] += own(i, k) = static_cast<float>(pulls(i, f) * attended[k]);
      }
    }
    double moments[4 * kFits] = {};
    for (Index i = 0; i < n; ++i) {
      for (Index k = 0; k < own.cols; ++k) own(i, k) = directions[k] - own(i, k);
      simd.multiply(own.row(i), nullptr, candidates.residuals(i), of_bag(i));
      simd.row_moments(of_bag(i), candidates.weights(i), moments);
    }
    for (Index f = 0; f < kFits; ++f) {
      const double variance = moments[4 * f + 1] / static_cast<double>(n);
      const float unit =
          variance > 1e-18 ? static_cast<float>(kSharpness / std::sqrt(variance)) : 0;
      for (Index k = 0; k < d; ++k) fitted(f, k) = unit * directions[f * d + k];
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < m; ++j) attention(i * kFits + f, j) *= unit;
      }
    }
  }
  return fitted;
}

// Minimises the logistic loss of the scores, with a ridge.
Fitted regress(const Candidates& candidates, const Goal& goal) {
  constexpr int kPasses = 25;
  constexpr double kRidge = 0.03;
  const simd::Table& simd = simd::table();
  const Index width = candidates.width - candidates.d, m = candidates.m;
  std::vector<Descent> descents(kFits, Descent(width + 1));
  FloatMatrix coefficients(kFits, width), g(kFits, kBlockLanes);
  for (int pass = 0; pass < kPasses; ++pass) {
    checkpoint();
    for (Index f = 0; f < kFits; ++f)
      candidates.to_stored(descents[f].trial().data(), coefficients.row(f));
    Matrix gradients(kFits, width + 1, 0.0);
    double losses[kFits] = {};
    for (Index b = 0; b < candidates.n_blocks(); ++b) {
      simd.multiply(coefficients.values.data(), nullptr, candidates.places(b),
                    lanes(g, kBlockLanes));
      for (Index at = 0; at < kFits * candidates.per_block; ++at) {
        const Index f = at % kFits;
        const Index i = b * candidates.per_block + at / kFits;
        float* const own = &g(f, at / kFits * m);
        double pull = 0;
        if (i < candidates.size() && goal.weights(f, i) > 0) {
          const float score = simd.soft_maximum(own, candidates.weights(i), m) +
                              static_cast<float>(descents[f].trial()[width]);
          const float tail = std::exp(-std::abs(score));
          losses[f] += goal.weights(f, i) *
                       (std::max(score, 0.0F) + std::log(1 + tail) - goal.targets[i] * score);
          pull = goal.weights(f, i) * ((score > 0 ? 1 : tail) / (1 + tail) - goal.targets[i]);
        }
        gradients(f, width) += pull;
        for (Index j = 0; j < m; ++j) own[j] *= static_cast<float>(pull);
      }
      simd.cross(lanes(g, kBlockLanes), candidates.places(b), false, gradients.values.data(),
                 gradients.cols);
    }
    for (Index f = 0; f < kFits; ++f) {
      const double* trial = descents[f].trial().data();
      Descent::Vector gradient(width + 1, gradients(f, width));
      candidates.from_stored(gradients.row(f), gradient.data());
      for (Index k = 0; k < width; ++k) gradient[k] += kRidge * trial[k];
      descents[f].tell(losses[f] + kRidge / 2 * simd.dot(trial, trial, width), gradient);
    }
  }
  Fitted fitted(kFits, candidates.width + 1, 0.0F);
  for (Index f = 0; f < kFits; ++f) {
    candidates.to_stored(descents[f].best().data(), fitted.row(f) + candidates.d);
    fitted(f, candidates.width) = static_cast<float>(descents[f].best()[width]);
  }
  return fitted;
}

// The two sides of a goal weigh the same, and the weights average 1.
Goal goal_of(const Examples& examples, const Indices& bags, Index t) {
  const Labels labels = examples.labels.subset(bags);
  Goal goal{rank_shares(labels.values), Matrix(kFits, labels.size(), 0.0)};
  for (double& target : goal.targets) target = t == 0 ? target : 1 - target;
  for (Index i = 0; labels.values.empty() && i < labels.size(); ++i)
    goal.targets.push_back(labels.classes[i] == t ? 1 : 0);
  const double high = std::clamp(weighted_mean(goal.targets, labels.weights), 1e-9, 1 - 1e-9);
  const double unit = static_cast<double>(labels.size()) / sum(labels.weights) / 2;
  for (Index i = 0; i < labels.size(); ++i) {
    const double weight =
        labels.weights[i] * unit * (goal.targets[i] / high + (1 - goal.targets[i]) / (1 - high));
    for (Index f = 0; f < kFits; ++f)
      goal.weights(f, i) = examples.folds[bags[i]] != f ? weight : 0;
  }
  return goal;
}

Detector empty_detector(const Atlas& atlas, Index size) {
  return {{size, atlas.space.d(), 0.0F},
          {size, atlas.fine.size(), 0.0F},
          {size, atlas.fine.size(), 0.0F}};
}

}  // namespace

Detector fit_detector(const Atlas& atlas, const Examples& examples, FloatMatrix& scores) {
  const Labels& labels = examples.labels;
  scores = FloatMatrix(labels.size(), 0);
  if (atlas.n_odd == 0 || labels.n_classes > kMostClasses || labels.size() < 2 * Examples::kFolds)
    return {};
  const Index values_each = atlas.n_odd * (2 * atlas.space.d() + atlas.fine.size());
  const Candidates candidates(
      atlas, examples, labels.spread(std::clamp(kMostValues / values_each, Index{50}, kMostBags)));
  const Index n_goals = labels.values.empty() ? labels.n_classes : 2;
  std::vector<Detector> fits(kFits, empty_detector(atlas, 2 * n_goals));
  parallel_for(2 * n_goals, kMuchWork, [&](Index row) {
    const Goal goal = goal_of(examples, candidates.bags, row % n_goals);
    const Fitted fitted =
        row < n_goals ? regress(candidates, goal) : follow_odd_points(candidates, goal);
    for (Index f = 0; f < kFits; ++f)
      candidates.express(fitted.row(f), fitted(f, candidates.width), fits[f], row);
  });
  scores = FloatMatrix(labels.size(), 2 * n_goals);
  parallel_each(labels.size(), static_cast<double>(values_each * 4), [&](Index i) {
    fits[examples.folds[i]].score(atlas, examples.summaries.row(i), scores.row(i));
  });
  return fits.back();
}

}  // namespace smm

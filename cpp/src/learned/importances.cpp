// From how much the decisions vary with each fact, to how much they do with each feature.
#include <Eigen/LU>
#include <map>

#include <supportmeasure/findings.hpp>

#include "base/parallel.hpp"
#include "learned/contrast.hpp"
#include "learned/slopes.hpp"

namespace smm {
namespace {

constexpr Index kMostProbes = 256;
constexpr Index kLeastProbes = 32;
constexpr Index kProbedValues = Index{1} << 29;

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const Rows> rows_of(const FloatMatrix& m) { return {m.values.data(), m.rows, m.cols}; }

// A catalogue's embedding is a function of its means, N exp(-|y - z|^2) if the errors are small. So
// by the chain rule its slopes at the description u move to those.
void move_to_means(const Description& description, const float* u, FloatMatrix& slopes) {
  const Atlas& atlas = *description.atlas;
  const Weighting& weighting = description.weighting;
  const auto factor = [&](Index j) { return weighting.weights[j] * weighting.units[j]; };
  const Index d = atlas.space.d();
  Eigen::VectorXf x = Eigen::VectorXf::Zero(d);
  Rows in_embedding = Rows::Zero(slopes.rows, atlas.fine.size());
  for (Index j = 0; j < slopes.cols; ++j) {
    const Index fact = weighting.facts[j];
    if (fact < d && factor(j) > 0) x[fact] = weighting.centres[j] + u[j] / factor(j);
    if (fact < atlas.starts[kEmbedding] || fact >= description.first_covariate()) continue;
    for (Index p = 0; p < slopes.rows; ++p)
      in_embedding(p, fact - atlas.starts[kEmbedding]) =
          std::exchange(slopes(p, j), 0.0F) * factor(j);
  }
  const auto whitening = rows_of(atlas.space.whitening());
  const Eigen::VectorXf y = whitening.rows() > 0 ? whitening.lazyProduct(x).eval() : x;
  Rows pulls = rows_of(atlas.fine.centres()).rowwise() - y.transpose();
  for (Index z = 0; z < pulls.rows(); ++z)
    pulls.row(z) *= 2 * std::exp(-pulls.row(z).squaredNorm());
  Rows in_means = in_embedding.lazyProduct(rows_of(atlas.nystroem)).eval().lazyProduct(pulls);
  if (whitening.rows() > 0) in_means = in_means.lazyProduct(whitening).eval();
  for (Index j = 0; j < slopes.cols; ++j) {
    for (Index p = 0; weighting.facts[j] < d && factor(j) > 0 && p < slopes.rows; ++p)
      slopes(p, j) += in_means(p, weighting.facts[j]) / factor(j);
  }
}

// What the decisions do around some of the support measures.
struct Sensitivity {
  std::vector<double> terms;        // The variance of each term's part of the decisions.
  std::vector<double> coordinates;  // The mean of (slope times deviation)^2.
  Matrix trends;                    // Outputs x coordinates: the mean slope times deviation.

  // A support measure's own bump in the decision fits its noise, and is left out of its slopes.
  Sensitivity(const Description& description, const Slopes& slopes) {
    const FloatMatrix& support = slopes.support();
    const Indices probes =
        spaced(support.rows,
               std::clamp(kProbedValues / (1 + length(support.values)), kLeastProbes, kMostProbes));
    coordinates.assign(support.cols, 0.0);
    trends = Matrix(slopes.n_outputs(), support.cols, 0.0);
    std::vector<Matrix> parts(probes.size());
    const Index step = 4 * available_threads();
    for (Index first = 0; first < length(probes); first += step) {
      std::vector<FloatMatrix> found(std::min(step, length(probes) - first));
      parallel_each(length(found), static_cast<double>(support.values.size()), [&](Index k) {
        const Index s = probes[first + k];
        found[k] = slopes.at(support.row(s), {1}, s);
        if (description.atlas->shape.single) move_to_means(description, support.row(s), found[k]);
        parts[first + k] = slopes.parts(support.row(s));
      });
      for (const FloatMatrix& one : found) add(one, slopes.deviations());
    }
    set_terms(parts);
  }

 private:
  void add(const FloatMatrix& slopes, const std::vector<float>& deviations) {
    for (Index p = 0; p < slopes.rows; ++p) {
      for (Index j = 0; j < slopes.cols; ++j) {
        const double change = double{slopes(p, j)} * deviations[j];
        coordinates[j] += square(change);
        trends(p, j) += change;
      }
    }
  }

  void set_terms(const std::vector<Matrix>& parts) {
    if (parts.empty()) return;
    terms.assign(parts[0].cols, 0.0);
    for (Index at = 0; at < length(parts[0].values); ++at) {
      double mean = 0;
      for (const Matrix& one : parts) mean += one.values[at] / static_cast<double>(parts.size());
      for (const Matrix& one : parts) terms[at % length(terms)] += square(one.values[at] - mean);
    }
  }
};

// Shares each fact's importance among the inputs behind it.
class Credit {
 public:
  explicit Credit(const Description& description)
      : description_(description),
        atlas_(*description.atlas),
        d_(atlas_.space.d()),
        owners_(description.covariates.owners()),
        landmarks_(unwhitened(atlas_.fine.centres())),
        inputs_(atlas_.space.n_features() + description.covariates.names().size(), 0.0) {}

  /// The coordinates from `first` to `end` are one term, and share `total`. A catalogue has few
  /// facts, whose slopes compare as they are.
  void add_term(const Sensitivity& found, Index first, Index end, double total) {
    const Indices coordinates = range(first, end);
    const double unit = atlas_.shape.single
                            ? 1
                            : total / std::max(sum(take(found.coordinates, coordinates)), 1e-290);
    std::map<Index, OnLandmarks> parts;
    for (const Index j : coordinates) {
      const Index fact = description_.weighting.facts[j];
      const Index part = part_of(fact);
      if (part != kShares && part != kClosest && part != kEmbedding) {
        add_fact(fact, unit * found.coordinates[j]);
        continue;
      }
      OnLandmarks& own =
          parts.try_emplace(part, atlas_.fine.size(), found.trends.rows).first->second;
      const Index z = fact - atlas_.starts[part];
      own.amounts[z] = unit * found.coordinates[j];
      for (Index p = 0; p < found.trends.rows; ++p) own.effects(z, p) = found.trends(p, j);
    }
    for (const auto& part : parts) add_landmarks(part.second);
  }

  std::vector<double> shares() {
    // A model that decides nothing has no favourite.
    if (!(sum(inputs_) > 0)) inputs_.assign(inputs_.size(), 1.0);
    const double total = sum(inputs_);
    for (double& value : inputs_) value /= total;
    return inputs_;
  }

 private:
  struct OnLandmarks {
    Matrix effects;  // One row a landmark: what it does to each output.
    std::vector<double> amounts;

    OnLandmarks(Index n, Index n_outputs) : effects(n, n_outputs, 0.0), amounts(n, 0.0) {}
  };

  // From y to x.
  Rows unwhitened(const FloatMatrix& y) const {
    const FloatMatrix& map = atlas_.space.whitening();
    if (map.rows == 0) return rows_of(y);
    const Rows inverse = rows_of(map).inverse();
    return rows_of(y).lazyProduct(inverse.transpose());
  }

  Index part_of(Index fact) const {
    if (fact >= description_.first_covariate()) return kParts;
    const auto& starts = atlas_.starts;
    return std::upper_bound(starts.begin(), starts.end(), fact) - starts.begin() - 1;
  }

  void add_fact(Index fact, double amount) {
    const Indices& live = atlas_.space.live();
    const Index part = part_of(fact);
    Index k = fact - atlas_.starts[part];
    if (fact >= description_.first_score()) {
      add_score(fact - description_.first_score(), amount);
    } else if (part == kParts) {
      inputs_[atlas_.space.n_features() + owners_[fact - description_.first_covariate()]] += amount;
    } else if (part == kCorrelations) {
      Index a = 0;
      for (; k >= d_ - 1 - a; ++a) k -= d_ - 1 - a;
      inputs_[live[a]] += amount / 2;
      inputs_[live[a + 1 + k]] += amount / 2;
    } else {
      inputs_[live[k % d_]] += amount;
    }
  }

  // A score's g has a linear part and bumps on the landmarks. They count by their variances.
  void add_score(Index t, double amount) {
    const Detector& detector = description_.detector;
    const auto z = rows_of(atlas_.fine.centres());
    const auto whitening = rows_of(atlas_.space.whitening());
    Rows slope = rows_of(detector.directions).row(t);
    const double linear = slope.squaredNorm() / static_cast<double>(d_);
    if (whitening.rows() > 0) slope = slope.lazyProduct(whitening).eval();
    Eigen::ArrayXd heights = Eigen::ArrayXd::Zero(z.rows());
    for (Index a = 0; a < z.rows(); ++a) {
      for (Index b = 0; b < z.rows(); ++b)
        heights[a] += detector.bumps(t, b) * std::exp(-(z.row(a) - z.row(b)).squaredNorm());
    }
    heights -= heights.mean();
    const double unit = amount / (linear + heights.square().mean() + 1e-100);
    OnLandmarks bumps(z.rows(), 1);
    for (Index a = 0; a < z.rows(); ++a) {
      bumps.effects(a, 0) = heights[a];
      bumps.amounts[a] = unit * square(heights[a]) / static_cast<double>(z.rows());
    }
    add_landmarks(bumps);
    std::vector<double> squares(d_);
    for (Index k = 0; k < d_; ++k) squares[k] = square(slope(0, k));
    spread(squares, unit * linear);
  }

  // By what sets each landmark apart from the nearest that have under a quarter of its effect.
  void add_landmarks(const OnLandmarks& part) {
    const Matrix& effects = part.effects;
    for (const Index z : nonzero(part.amounts)) {
      checkpoint();
      std::vector<std::vector<double>> gaps;
      for (Index other = 0; other < effects.rows; ++other) {
        double lead = 0;
        for (Index p = 0; p < effects.cols; ++p)
          lead += effects(z, p) * (effects(z, p) - 4 * effects(other, p));
        if (lead <= 0) continue;
        std::vector<double>& gap = gaps.emplace_back(d_);
        for (Index k = 0; k < d_; ++k) gap[k] = landmarks_(z, k) - landmarks_(other, k);
      }
      spread(nearest_gaps(gaps, d_), part.amounts[z]);
    }
  }

  void spread(const std::vector<double>& over, double amount) {
    const double total = sum(over);
    for (Index k = 0; total > 0 && k < d_; ++k)
      inputs_[atlas_.space.live()[k]] += amount * (over[k] / total);
  }

  const Description& description_;
  const Atlas& atlas_;
  Index d_;
  Indices owners_;
  Rows landmarks_;
  std::vector<double> inputs_;
};

}  // namespace

std::vector<double> feature_importances(const Model& model, const Runtime& runtime) {
  const Scope scope(runtime);
  const Description& description = description_of(model.state(), "feature_importances_");
  const Sensitivity found(description, Slopes(model.state()));
  Credit credit(description);
  for (Index t = 0; t < length(found.terms); ++t) {
    const Term& term = model.state().measures().kernel().terms[t];
    credit.add_term(found, term.first_feature, term.first_feature + term.level1.d(),
                    found.terms[t]);
  }
  return credit.shares();
}

}  // namespace smm

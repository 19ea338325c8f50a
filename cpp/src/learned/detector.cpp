#include "learned/detector.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kFolds = Examples::kFolds;
constexpr Index kMostClasses = 32;
constexpr Index kFirstLook = 4;  // The oddest points, which give the first direction.
constexpr int kRounds = 3;
constexpr float kSharpness = 2;

simd::Lanes odd_points(const Atlas& atlas, const float* summary) {
  return {const_cast<float*>(summary) + atlas.starts[kOddPoints], atlas.space.d(), atlas.n_odd,
          atlas.n_odd};
}

const float* odd_weights(const Atlas& atlas, const float* summary) {
  return summary + atlas.starts[kParts] - atlas.n_odd;
}

// log E exp(sharpness g) / sharpness. The departures g become each point's share in that.
float soft_maximum(float* g, const float* weights, Index n) {
  float top = -HUGE_VALF;
  for (Index j = 0; j < n; ++j) top = std::max(top, weights[j] > 0 ? g[j] : top);
  for (Index j = 0; j < n; ++j) g[j] = std::max(kSharpness * (top - g[j]), 0.0F);
  simd::table().decay(g, n);
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (Index j = 0; j < n; ++j) total += g[j] *= weights[j];
  for (Index j = 0; j < n; ++j) g[j] *= 1 / total;
  return top + std::log(total) / kSharpness;
}

// One direction for each fold, all at once. Each round takes the covariance of the target with the
// points that the bags attend to, and then lets each bag attend to its points that depart most.
// Descent from zero would find nothing among hundreds of features.
class Search {
 public:
  Search(const Atlas& atlas, const Examples& examples, const std::vector<double>& target)
      : atlas_(atlas),
        examples_(examples),
        n_(examples.size()),
        d_(atlas.space.d()),
        pulls_(n_, kFolds),
        attended_(n_, kFolds * d_),
        departures_(n_, kFolds * atlas.n_odd),
        directions_(kFolds, d_) {
    for (Index f = 0; f < kFolds; ++f) {
      std::vector<double> weights = examples.labels.weights;
      for (Index i = 0; i < n_; ++i) weights[i] *= examples.folds[i] != f ? 1 : 0;
      const double mass = sum(weights);
      const double mean = mass > 0 ? weighted_mean(target, weights) : 0;
      for (Index i = 0; i < n_; ++i)
        pulls_(i, f) =
            weights[i] > 0 ? static_cast<float>(weights[i] / mass * (target[i] - mean)) : 0;
    }
  }

  /// Writes the held-out scores, and the folds' mean direction and offset.
  void run(float* scores, Index stride, float* direction, float& offset) {
    each_bag([&](Index i, const float* weights) {
      const float mass = std::accumulate(weights, weights + kFirstLook, 0.0F);
      for (Index at = 0; at < departures_.cols; ++at)
        departures_(i, at) = at % atlas_.n_odd < kFirstLook ? weights[at % atlas_.n_odd] / mass : 0;
    });
    for (int round = 0; round < kRounds; ++round) {
      attend();
      depart();
      each_bag([&](Index i, const float* weights) {
        for (Index f = 0; f < kFolds; ++f) {
          float* const g = &departures_(i, f * atlas_.n_odd);
          for (Index j = 0; j < atlas_.n_odd; ++j) g[j] = (g[j] - centres_[f]) * units_[f];
          const float score = soft_maximum(g, weights, atlas_.n_odd);
          if (f == examples_.folds[i]) scores[i * stride] = score;
        }
      });
    }
    for (Index f = 0; f < kFolds; ++f) {
      for (Index k = 0; k < d_; ++k) direction[k] += directions_(f, k) * units_[f] / kFolds;
      offset -= centres_[f] * units_[f] / kFolds;
    }
  }

 private:
  template <class Body>
  void each_bag(const Body& body) const {
    parallel_each(n_, static_cast<double>(kFolds * d_ * 8 + 200),
                  [&](Index i) { body(i, odd_weights(atlas_, examples_.summaries.row(i))); });
  }
  simd::Lanes departures(Index i) {
    return {departures_.row(i), kFolds, atlas_.n_odd, atlas_.n_odd};
  }

  void attend() {
    each_bag([&](Index i, const float* /*weights*/) {
      thread_local std::vector<double> sums;
      sums.assign(attended_.cols, 0.0);
      simd::table().cross(departures(i), odd_points(atlas_, examples_.summaries.row(i)), false,
                          sums.data(), d_);
      for (Index f = 0; f < kFolds; ++f) {
        for (Index k = f * d_; k < (f + 1) * d_; ++k)
          attended_(i, k) = pulls_(i, f) * static_cast<float>(sums[k]);
      }
    });
    std::fill(directions_.values.begin(), directions_.values.end(), 0.0F);
    for (Index i = 0; i < n_; ++i) {
      for (Index k = 0; k < attended_.cols; ++k) directions_.values[k] += attended_(i, k);
    }
  }

  // A bag's own part is taken out of the direction, or it would only find its last choice again.
  void depart() {
    Grid<double> moments(n_, 2 * kFolds);
    each_bag([&](Index i, const float* weights) {
      float* const others = attended_.row(i);
      for (Index k = 0; k < attended_.cols; ++k) others[k] = directions_.values[k] - others[k];
      simd::table().multiply(others, nullptr, odd_points(atlas_, examples_.summaries.row(i)),
                             departures(i));
      double sums[4 * kFolds] = {};
      simd::table().row_moments(departures(i), weights, sums);
      for (Index f = 0; f < kFolds; ++f) std::copy_n(sums + 4 * f, 2, &moments(i, 2 * f));
    });
    for (Index f = 0; f < kFolds; ++f) {
      double mean = 0;
      double squares = 0;
      for (Index i = 0; i < n_; ++i) {
        mean += moments(i, 2 * f) / static_cast<double>(n_);
        squares += moments(i, 2 * f + 1) / static_cast<double>(n_);
      }
      centres_[f] = static_cast<float>(mean);
      units_[f] = squares - mean * mean > 1e-16
                      ? static_cast<float>(1 / std::sqrt(squares - mean * mean))
                      : 0;
    }
  }

  const Atlas& atlas_;
  const Examples& examples_;
  Index n_;
  Index d_;
  FloatMatrix pulls_;       // Each bag's factor in each fold's direction.
  FloatMatrix attended_;    // That times the mean of the points that it attends to.
  FloatMatrix departures_;  // Of its odd points, or their shares of its attention.
  FloatMatrix directions_;
  float centres_[kFolds] = {};
  float units_[kFolds] = {};
};

}  // namespace

void Detector::score(const Atlas& atlas, const float* summary, float* out,
                     FloatMatrix* attention) const {
  if (size() == 0) return;
  FloatMatrix g(size(), atlas.n_odd);
  simd::table().multiply(directions.values.data(), offsets.data(), odd_points(atlas, summary),
                         lanes(g, g.cols));
  for (Index t = 0; t < size(); ++t)
    out[t] = soft_maximum(g.row(t), odd_weights(atlas, summary), g.cols);
  if (attention != nullptr) *attention = std::move(g);
}

Detector fit_detector(const Atlas& atlas, const Examples& examples, FloatMatrix& held_out) {
  const Labels& labels = examples.labels;
  const bool possible =
      atlas.n_odd > 0 && labels.n_classes <= kMostClasses && labels.size() >= 2 * kFolds;
  const Index count = !possible ? 0 : labels.values.empty() ? labels.n_classes : 2;
  Detector detector{FloatMatrix(count, atlas.space.d(), 0.0F), Array<float>(count, 0.0F)};
  held_out = FloatMatrix(labels.size(), count);
  parallel_for(count, 3e3 * static_cast<double>(count * labels.size()), [&](Index t) {
    std::vector<double> target = rank_shares(labels.values);
    for (double& value : target) value *= t == 0 ? 1 : -1;
    for (Index i = 0; labels.values.empty() && i < labels.size(); ++i)
      target.push_back(labels.classes[i] == t ? 1 : 0);
    Search(atlas, examples, target)
        .run(held_out.values.data() + t, count, detector.directions.row(t), detector.offsets[t]);
  });
  return detector;
}

}  // namespace smm

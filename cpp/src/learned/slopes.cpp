#include "learned/slopes.hpp"

#include "base/parallel.hpp"
#include "train/problem.hpp"

namespace smm {

const Description& description_of(const Model::State& model, const char* asked) {
  const auto* description = last_step<Description>(model.steps);
  if (description == nullptr)
    throw std::invalid_argument(text(asked, " needs a model with kernel='learned'"));
  return *description;
}

Steps earlier_steps(const Model::State& model) {
  Steps steps = model.steps;
  steps.list.pop_back();
  return steps;
}

Slopes::Slopes(const Model::State& model)
    : terms_(model.measures().kernel().terms), n_outputs_(length(model.solution.intercept)) {
  const Measures& descriptions = model.measures().measures();
  const Matrix means = descriptions.means();
  support_ = FloatMatrix(means.rows, means.cols);
  std::vector<double> squares(means.cols, 0.0);
  for (Index s = 0; s < means.rows; ++s) {
    for (Index j = 0; j < means.cols; ++j) {
      support_(s, j) = static_cast<float>(means(s, j));
      squares[j] += square(means(s, j)) / static_cast<double>(means.rows);
    }
  }
  // The average training measure is described by zeros.
  for (const double variance : squares) {
    deviations_.push_back(static_cast<float>(std::sqrt(variance)));
    steepness_.push_back(2 / std::max(deviations_.back(), 1e-15F));
  }
  uses_.resize(means.rows);
  for_each_run(model.solution, [&](Index output, Index m, Index first, Index end) {
    for (Index s = first; s < end; ++s) {
      const auto coef = static_cast<float>(model.solution.dual_coef(m, s));
      if (coef != 0) uses_[s].push_back({output, coef});
    }
  });
}

float Slopes::value(const Term& term, const float* u, float multiple, Index s) const {
  const float* other = support_.row(s);
  const Index end = term.first_feature + term.level1.d();
  float lengths = 0;
  float squares = 0;
#pragma omp simd reduction(+ : lengths, squares)
  for (Index j = term.first_feature; j < end; ++j) {
    const float gap = multiple * u[j] - other[j];
    lengths += std::abs(gap);
    squares += gap * gap;
  }
  const double distance = term.level1.is(rbf_form()) ? squares : lengths;
  return static_cast<float>(term.weight * std::exp(-std::min(term.level1.gamma * distance, 40.0)));
}

FloatMatrix Slopes::at(const float* u, const std::vector<float>& multiples, Index without) const {
  FloatMatrix slopes(n_outputs_, support_.cols, 0.0F);
  std::vector<float> own(support_.cols);
  for (Index s = 0; s < support_.rows; ++s) {
    if (s == without) continue;
    if (s % 64 == 0) checkpoint();
    std::fill(own.begin(), own.end(), 0.0F);
    const float* other = support_.row(s);
    for (const Term& term : terms_) {
      const bool squared = term.level1.is(rbf_form());
      const Index end = term.first_feature + term.level1.d();
      for (const float multiple : multiples) {
        const float factor = value(term, u, multiple, s) * static_cast<float>(term.level1.gamma) /
                             static_cast<float>(multiples.size());
        for (Index j = term.first_feature; j < end; ++j) {
          const float gap = other[j] - multiple * u[j];
          own[j] +=
              factor * (squared ? 2 * gap : std::min(std::max(gap * steepness_[j], -1.0F), 1.0F));
        }
      }
    }
    for (const Use& use : uses_[s]) {
      float* const to = slopes.row(use.output);
      for (Index j = 0; j < slopes.cols; ++j) to[j] += use.coef * own[j];
    }
  }
  return slopes;
}

Matrix Slopes::parts(const float* u) const {
  Matrix sums(n_outputs_, length(terms_), 0.0);
  for (Index s = 0; s < support_.rows; ++s) {
    for (Index t = 0; t < sums.cols; ++t) {
      const double kernel = value(terms_[t], u, 1, s);
      for (const Use& use : uses_[s]) sums(use.output, t) += use.coef * kernel;
    }
  }
  return sums;
}

}  // namespace smm

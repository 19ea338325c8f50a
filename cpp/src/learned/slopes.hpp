// How a learned model's decisions change with each coordinate of a description.
#pragma once

#include "learned/description.hpp"
#include "model/state.hpp"

namespace smm {

/// Refuses a model of another kernel, in the name of what was asked for.
const Description& description_of(const Model::State& model, const char* asked);

/// The steps before the description.
Steps earlier_steps(const Model::State& model);

/// An L1 term has a kink at each support measure, so its derivative is mostly noise. These slopes
/// are secants, over about one deviation of each coordinate.
class Slopes {
 public:
  explicit Slopes(const Model::State& model);

  Index n_outputs() const { return n_outputs_; }
  /// The support measures' descriptions, and each coordinate's deviation among them.
  const FloatMatrix& support() const { return support_; }
  const std::vector<float>& deviations() const { return deviations_; }

  /// One row an output: the mean slopes at these multiples of the description u. Support measure
  /// `without` has no part in them.
  FloatMatrix at(const float* u, const std::vector<float>& multiples, Index without = -1) const;
  /// Each term's part of each decision: outputs x terms.
  Matrix parts(const float* u) const;

 private:
  struct Use {
    Index output;
    float coef;
  };
  float value(const Term& term, const float* u, float multiple, Index s) const;

  const std::vector<Term>& terms_;
  Index n_outputs_;
  FloatMatrix support_;
  std::vector<float> deviations_;
  std::vector<float> steepness_;        // Of the smoothed sign.
  std::vector<std::vector<Use>> uses_;  // Of each support measure.
};

}  // namespace smm

// What a model holds: steps, then a kernel with its support measures, then a solution.
#pragma once

#include "model/support.hpp"
#include "steps/step.hpp"
#include "train/normality.hpp"

namespace smm {

struct HeldOutErrors;

struct Model::State {
  Steps steps;
  std::shared_ptr<const SupportMeasures> support;  // Null for a precomputed Gram.
  Solution solution;
  Names names;
  Matrix sigmoids;  // Empty without probabilities.
  bool break_ties = false;
  std::vector<double> limits;  // Of the decisions: none, or the least and the greatest.
  std::optional<Normality> normality;
  std::shared_ptr<const HeldOutErrors> held_out;  // Of a regressor; may be null.

  /// Throws for a precomputed Gram.
  const SupportMeasures& measures() const;

  /// Changes the kernel values of some of the measures before they are summed.
  using Adjustment = std::function<void(const Indices& measures, const TileValues&)>;
  /// The sums of coef K, without intercepts, for measures that have been through the steps.
  Matrix sums(const Measures& x, const Adjustment& adjust = {}) const;
  Matrix sums(MatrixView kernel_rows) const;
  /// `x` gives the sample sizes, and may be null.
  std::vector<double> scores_from(const Matrix& sums, const Measures* x) const;
  Matrix decisions_from(Matrix sums, const Measures* x) const;

  void write(const Writer& out) const;
  static Model read(const Reader& in);
};

/// `Model::decision_function`, within the present call.
Matrix decisions(const Model::State& model, const Measures& x);

}  // namespace smm

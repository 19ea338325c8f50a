// The learned kernel's step for one class: how a batch departs from normal ones of its size.
#pragma once

#include "learned/traits.hpp"

namespace smm {

/// Each column's mean and variance among normal batches, at several sizes.
struct Norms {
  std::vector<double> sizes;  // Rising; each has a row in the matrices.
  Matrix centres;
  Matrix variances;
  double freedom = 1;  // Of the t distribution that a z-score is taken to have.
};

/// One measure's row beside the norms for its size.
struct Comparison {
  Comparison(const Traits& traits, const Norms& norms, const double* row, double size);

  std::vector<double> centres;
  std::vector<double> variances;
  /// For each trait, the logarithm of its prior over the likelihood of its z-score.
  std::vector<double> surprises;
};

/// A batch becomes its embedding, in units of the spread of normal ones, and one more coordinate r
/// that grows with its most surprising trait. The support has r = 0, so under an RBF the machine's
/// score for the embedding is multiplied by exp(-r^2).
struct Inspection final : Step {
  Traits traits;
  Norms norms;

  explicit Inspection(Description facts) : traits(std::move(facts)) {}
  explicit Inspection(const Reader& in);
  void write(const Writer& out) const override;

  Index n_features() const override { return traits.atlas().space.n_features(); }
  bool streams() const override { return true; }
  /// The points remember their batches, for `Normality`.
  Measures apply(const Measures& x) const override;

  /// Calls visit(i, row, size, hash) for each measure, from any thread.
  using Visitor = std::function<void(Index, const double*, double, Index)>;
  void for_each_row(const Measures& x, const Visitor& visit) const;

  Index width() const { return traits.first_mean() - traits.first_embedded() + 1; }
  /// The traits are judged `against` these norms, and the embedding always by the step's own.
  void describe(const Norms& against, const double* row, double size, double* point) const;
};

/// Equal for measures that agree in their points, of which `hash` is, and in their covariates.
Index with_covariates(Index hash, const float* columns, Index n);

/// What the learned kernel of either kind knows of its input, or null under any other kernel.
const Description* description_in(const Steps& steps);

}  // namespace smm

// The learned kernel's step: each measure becomes one point, of which every term reads a slice.
#pragma once

#include "learned/covariates.hpp"
#include "learned/detector.hpp"
#include "steps/step.hpp"

namespace smm {

/// The terms of the learned kernel.
enum class Family { moments, landmarks, correlations, shifts, embedding, covariates, detector };

/// From a measure's facts to its description: coordinate j is weights[j] times the fact
/// (facts[j] - centres[j]) units[j], held from lows[j] to highs[j].
struct Weighting {
  Indices facts;
  Array<float> centres;
  Array<float> units;
  Array<float> lows;
  Array<float> highs;
  Array<float> weights;
  Indices families;  // For each term of the kernel.

  Index size() const { return length(facts); }
  FloatMatrix apply(const FloatMatrix& all_facts) const;
};

/// A measure's facts are its summary, then its covariates' columns, then the detector's scores.
struct Description final : Step {
  std::shared_ptr<const Atlas> atlas;
  CovariateColumns covariates;
  Detector detector;
  Weighting weighting;
  /// The width of the terms, as a factor on their rates.
  double rate = 1;

  Description() = default;
  explicit Description(const Reader& in);
  void write(const Writer& out) const override;

  Index n_features() const override { return atlas->space.n_features(); }
  bool streams() const override { return true; }
  Measures apply(const Measures& x) const override;

  Index first_covariate() const { return atlas->width(false); }
  Index first_score() const { return first_covariate() + length(covariates.owners()); }
  /// From the summaries of x, which have their odd points if there is a detector. `scores`, if
  /// given, stand in for the detector's.
  FloatMatrix facts(const Measures& x, const FloatMatrix& summaries,
                    const FloatMatrix* scores = nullptr) const;
};

}  // namespace smm

// What is checked of a batch, when there are no labels to say what matters.
#pragma once

#include "learned/description.hpp"

namespace smm {

/// One number about a measure, on a scale where it is roughly normal.
struct Trait {
  enum Kind : int {
    kMean,
    kDeviation,
    kTails,
    kSkew,
    kError,
    kCorrelation,
    kShare,
    kMotion,  // Whether a feature that was constant in training varies within the measure.
    kCovariate,
    kKinds
  };

  /// A correlation r is atanh of this times r.
  static constexpr double kCorrelationFactor = 0.99;

  Kind kind;
  Index fact;  // Of the description. A share has its landmark here.
  /// Its feature, and the second of a correlation. A share has its number of landmarks as `other`.
  Index feature;
  Index other = 0;
  double prior = 0;  // Of being the one that is off.
};

/// A measure's row holds its traits, its embedding, and each feature's mean and deviation in the
/// data's units.
class Traits {
 public:
  /// Only the description's atlas and covariates count.
  explicit Traits(Description facts);

  const Description& description() const { return description_; }
  const std::vector<Trait>& list() const { return list_; }
  Index first_embedded() const { return length(list_); }
  Index first_mean() const { return first_embedded() + atlas().size_of(embedded()); }
  Index first_deviation() const { return first_mean() + atlas().space.n_features(); }
  Index width() const { return first_deviation() + atlas().space.n_features(); }
  const Atlas& atlas() const { return *description_.atlas; }

  /// The row of measure i, which is in memory, given its facts.
  void measure(const Measures& x, Index i, const float* facts, double* row) const;
  /// A trait that follows from one fact.
  double from_fact(const Trait& trait, const float* facts) const;

 private:
  /// The mean of a single Gaussian says where it is, also far from any landmark.
  Part embedded() const { return atlas().shape.single ? kMeans : kEmbedding; }
  void add_shares();

  Description description_;
  std::vector<Trait> list_;
  std::vector<Indices> neighbours_;  // Of each fine landmark, the nearest first.
};

}  // namespace smm

// What the two-sample test compares: means of functions of a point, in families.
#pragma once

#include <vector>

#include <supportmeasure/features.hpp>

namespace smm::two_sample {

/// Neighbouring columns of a description that show one kind of difference.
struct Family {
  Index begin;
  Index end;
};

/// Of all pairs of points, on this thread.
Matrix inner_products(const Measures& x, const Measures& y);

struct Scores {
  /// The normal quantile of each value's rank. It has no units or heavy tails, and is 0 for a
  /// constant feature.
  Matrix normal;
  /// How far each point lies from the medians. Ranks close the gap to a distant population, so
  /// this uses the values.
  std::vector<double> oddness;
};

/// Scores points against a reference sample.
class Scorer {
 public:
  explicit Scorer(const Matrix& reference);
  Scores operator()(Matrix points) const;

 private:
  Matrix sorted_, normal_, oddness_;  // One row a feature.
};

class Description {
 public:
  /// `reference` holds points of both samples in random order.
  Description(const Matrix& reference, std::uint64_t seed);

  /// The families, in order: the RBF mean embedding, the means, the mean squares, the mean products
  /// of two features, the shares of the oddest points, and then for each of several masses the
  /// shares of regions with that mass: each feature's two tails, and balls around some points.
  enum : std::uint8_t { kEmbedding, kMeans, kSquares, kProducts, kOddest, kRegions };
  const std::vector<Family>& families() const { return families_; }
  Index width() const { return families_.back().end; }

  /// Writes a row of `out` for each run of `size` points.
  void describe(Matrix points, Index size, double* out) const;

 private:
  Matrix distances(const Matrix& scores) const;

  Scorer score_;
  Scores reference_;
  FeatureMap embedding_;
  Matrix centres_;
  std::vector<double> odd_above_;
  Matrix radii_;  // One row a mass, one column a column of `distances`.
  std::vector<Family> families_;
};

}  // namespace smm::two_sample

// What the learned kernel fits without labels, and the summary that it gives of each measure.
#pragma once

#include <array>

#include "learned/residuals.hpp"
#include "learned/space.hpp"

namespace smm {

/// The parts of a summary, in their order. E is the mean under the measure, m_k a point's share in
/// landmark z_k, and D_k its squared distance from there.
enum Part : int {
  kMeans,         // E x
  kErrors,        // E log(variance of x)
  kDeviations,    // of x, errors included
  kSlices,        // E x between successive quantiles
  kExtremes,      // the least and the greatest x
  kShares,        // sqrt(E m_k)
  kClosest,       // sqrt(least D_k)
  kCorrelations,  // of x, row by row above the diagonal
  kShifts,        // E m_k (y - z_k) / (E m_k + kShiftFloor), for the coarse landmarks
  kEmbedding,     // sqrt(E exp(-kGamma D_k)); for single Gaussians, Nystroem features
  kOddPoints,     // y of the oddest points, one a column; then their weights
  kParts
};

constexpr double kGamma = 4;
constexpr double kShiftFloor = 0.05;
constexpr std::array<double, 6> kSliceBorders{0, 0.1, 0.35, 0.65, 0.9, 1};

/// What the training measures are like.
struct Shape {
  static constexpr Index kLeastSample = 50;

  Index size = 1;       // The median number of points.
  bool single = false;  // Whether each is one Gaussian or point.
  Covariance covariance = Covariance::none;

  /// A small bag is a set, whose extremes say something. A large one is a sample of something, so
  /// its summary may not depend on its size.
  bool is_sample() const { return size >= kLeastSample; }
};

struct Atlas {
  static constexpr Index kMostOdd = 64;

  Shape shape;
  Space space;
  Landmarks fine;
  Landmarks coarse;
  Residuals residuals;  // About the fine landmarks.
  /// A lower triangle F with F'F = K(z, z)^-1, so that F k(z, y) are y's Nystroem features.
  FloatMatrix nystroem;
  std::vector<double> emphasis;  // Empty, or a factor for each feature. Only training needs it.
  Index n_odd = 0;
  std::array<Index, kParts + 1> starts{};

  Atlas(const Draws& draws, Shape measures, Index n_measures, const std::vector<double>& factors,
        std::uint64_t seed);
  explicit Atlas(const Reader& in);
  void write(const Writer& out) const;

  Index size_of(Part part) const { return starts[part + 1] - starts[part]; }
  Index width(bool with_odd_points) const { return starts[with_odd_points ? kParts : kOddPoints]; }
  /// One row of `width` a measure of x, which is in memory. A row depends on no other.
  void summarise(const Measures& x, bool with_odd_points, float* out) const;

 private:
  void lay_out();
};

/// The two ways of `Atlas::summarise`.
void summarise_bags(const Atlas& atlas, const Measures& x, bool with_odd_points, float* out);
void summarise_gaussians(const Atlas& atlas, const Measures& x, float* out);

/// Variances of x are held between these, for a typical coordinate's 1 / d.
inline double least_variance(Index d) { return 1e-3 / static_cast<double>(d); }
inline double most_variance(Index d) { return 1e3 / static_cast<double>(d); }

/// Component c's covariance in x: d variances, or with `full` the d x d matrix.
void scaled_errors(const Space& space, const Components& data, Index c, bool full, double* out);

/// Writes the correlations of a d x d covariance, of which it reads the upper triangle.
void write_correlations(const double* covariance, Index d, float* out);

}  // namespace smm

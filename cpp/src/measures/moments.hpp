// Centres and spreads of the features under the average measure, safe from wild values.
#pragma once

#include <vector>

#include <supportmeasure/measures.hpp>

namespace smm {

/// x becomes (x - centre) * inverse_scale.
struct Scaling {
  std::vector<double> centre;
  std::vector<double> inverse_scale;

  static Scaling identity(Index d) {
    return {std::vector<double>(d, 0.0), std::vector<double>(d, 1.0)};
  }
  Index size() const { return static_cast<Index>(centre.size()); }
  double apply(Index k, double value) const { return (value - centre[k]) * inverse_scale[k]; }
};

struct Moments {
  std::vector<double> mean;
  std::vector<double> variance;  // Errors included. Exactly 0 for a constant feature.

  Scaling standardizer() const;
  /// The sum of the variances after `scaling`.
  double total_variance(const Scaling& scaling) const;
};

/// Values are clipped to [lo - 3w, hi + 3w] and errors to 3w, where lo and hi are the 1% and 99%
/// order statistics rounded inward, and w = hi - lo + the 99% error. `weights` are repetitions.
Moments robust_moments(const Measures& x, const std::vector<double>& weights);

/// The weight of one repetition: 1, unless the weights average less.
double weight_unit(const std::vector<double>& weights);

}  // namespace smm

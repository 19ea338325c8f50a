// The passes over the measures. They hold a few at a time, and run where the measures are.
#pragma once

#include "learned/atlas.hpp"

namespace smm {

/// A first look at each measure.
struct Census {
  Indices hashes;             // Equal for copies.
  std::vector<double> sizes;  // As `sample_size` gives them.
  Indices counts;             // Of components with weight; in a histogram, of counts.
  Covariance covariance = Covariance::none;
  bool floats = false;
  Index each = 0;
  Grid<double> draws;  // One row a measure: `each` components, as a mean and its deviations.

  Census(const Measures& x, Index draws_each);
  Draws draws_of(const Indices& measures, Index n_features) const;
};

FloatMatrix summaries(const Atlas& atlas, const Measures& x, bool with_odd_points);

/// Calls visit(first, part) for consecutive parts of x, each in memory.
void for_each_loaded(const Measures& x, const std::function<void(Index, const Measures&)>& visit);

}  // namespace smm

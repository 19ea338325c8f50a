// The part of training that sees no labels. All folds and permutations share it.
#pragma once

#include "learned/survey.hpp"

namespace smm {

/// Copies count once, and rows are in an order of their own. So nothing here depends on the order
/// of the measures, or on whether one comes twice or with twice the weight.
struct Study {
  /// Measures without weight are summarised, but shape nothing.
  Study(Measures measures, const std::vector<double>& weights, std::uint64_t seed,
        const std::vector<double>& emphasis = {});

  Measures x;
  std::shared_ptr<const Atlas> atlas;
  Indices contents;           // For each measure, its row in the following.
  FloatMatrix summaries;      // With their odd points.
  Indices measures;           // One that has this content.
  std::vector<double> sizes;  // As `sample_size` gives them.
};

/// One measure for each distinct hash among those chosen, in the order of the hashes.
Indices distinct_measures(const Indices& hashes, Indices chosen);

}  // namespace smm

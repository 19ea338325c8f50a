// Whether two samples come from one distribution.
#pragma once

#include <cstdint>

#include <supportmeasure/runtime.hpp>

namespace smm {

struct TwoSampleResult {
  /// The size of the difference: the MMD between the samples' normal scores, from 0 to sqrt(2).
  double statistic = 0;
  /// At least 1 / (permutations + 1).
  double p_value = 1;
};

/// A permutation test on independent points, one a row, in any units. Time is linear in the points.
TwoSampleResult two_sample_test(MatrixView a, MatrixView b, Index permutations = 1999,
                                std::uint64_t seed = 0, const Runtime& runtime = {});

}  // namespace smm

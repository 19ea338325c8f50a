// Features that tell no two components apart, and so must not count when they change later.
#pragma once

#include "measures/moments.hpp"

namespace smm {

/// `robust_moments`, with a variance of exactly 0 for each feature whose value is constant up to
/// rounding, unless its errors say something that those of the other features do not.
Moments varying_moments(const Measures& x, const std::vector<double>& weights);

}  // namespace smm

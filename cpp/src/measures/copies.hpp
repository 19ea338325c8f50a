// Numbers that copies of a measure share, so that random choices treat a copy like a weight.
#pragma once

#include <cstdint>

#include "measures/moments.hpp"

namespace smm {

/// Equal for copies within one list of measures, whatever the order of their points.
std::uint64_t quick_hash(const Measures& x, Index i);

/// Slower, but equal however the measures are stored. Model files hold these.
std::vector<std::uint64_t> content_hashes(const Measures& x);

/// Counts the distinct measures as they come.
Indices number_by_appearance(const Measures& x);

/// Counts them in an order that depends neither on the rows' order nor, after `scaling`, on units.
Indices number_by_content(const Measures& x, const Scaling& scaling);

/// A seeded hash of each number.
std::vector<std::uint64_t> fingerprints(const Indices& numbers, std::uint64_t seed);

}  // namespace smm

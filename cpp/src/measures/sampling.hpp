// Measures as samples of something larger.
#pragma once

#include <supportmeasure/measures.hpp>

#include "base/random.hpp"

namespace smm {

/// How many draws a measure stands for; infinite if it is not a sample.
double sample_size(const Measures& x, Index i);

/// No measures yet, of the kind of x's.
Components empty_like(const Measures& x);

/// Appends a sample of `size` draws from measure i, without replacement.
void append_subsample(Components& to, const Measures& x, Index i, double size, Random& random);

}  // namespace smm

// Whether the detector earns its place.
#pragma once

#include "learned/weighing.hpp"

namespace smm {

/// A term of few facts aligns well even where it predicts worse than the others. So the kernel
/// with the detector has to beat the one without it, clearly, on held-out examples.
bool detector_helps(const Description& description, const FloatMatrix& facts,
                    const Examples& examples);

}  // namespace smm

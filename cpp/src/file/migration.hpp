#pragma once

#include <supportmeasure/archive.hpp>

namespace smm {

/// Turns the entries of a file of format version 1 into those of version 2.
void migrate_from_version_1(Archive& archive);

}  // namespace smm

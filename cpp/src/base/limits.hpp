// What this process may use of the machine.
#pragma once

#include <cmath>
#include <string>

namespace smm {

/// In bytes: the least of physical memory, the control groups' limit and the address-space limit.
double memory_limit();

/// Infinite where there is no limit.
struct GroupLimits {
  double bytes = HUGE_VAL;
  double cores = HUGE_VAL;
};

/// The tightest limits of this process's control groups and of those above them, in versions 1
/// and 2. That is how containers, Slurm and systemd set theirs. `root` stands before every path.
GroupLimits group_limits(const std::string& root = "");

}  // namespace smm

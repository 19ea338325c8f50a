// The files are those of cgroups(7) and proc_pid_mountinfo(5).
#include "base/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace smm {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

// The table of mounts writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (auto at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1)) {
    path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
  }
  return path;
}

// This process's group, from lines of "number:controllers:path". Version 2 names no controller.
fs::path own_group(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number, controllers, path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (lists(controllers, controller)) return path;
  }
  return {};
}

// The folders of this process's group and of the visible groups above it.
std::vector<fs::path> group_folders(const std::string& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string field, top, mount_point, type, options;
    fields >> field >> field >> field >> top >> mount_point;
    while (fields >> field && field != "-") {
    }
    fields >> type >> field >> options;
    if (type != "cgroup2" && !(type == "cgroup" && lists(options, controller))) continue;

    // A container mounts only the part of the tree from `top` down.
    const fs::path below =
        own_group(root, type == "cgroup2" ? "" : controller).lexically_relative(unescaped(top));
    if (below.empty() || *below.begin() == "..") continue;
    folders.emplace_back(root + unescaped(mount_point));
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace

// No limit is written as "max" in version 2, and as -1 or a huge number in version 1.
GroupLimits group_limits(const std::string& root) {
  GroupLimits limits;
  for (const fs::path& folder : group_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      double bytes = 0;
      if (std::ifstream(folder / name) >> bytes) limits.bytes = std::min(limits.bytes, bytes);
    }
  }
  for (const fs::path& folder : group_folders(root, "cpu")) {
    double quota = 0;
    double period = 0;
    const bool found = (std::ifstream(folder / "cpu.max") >> quota >> period) ||
                       ((std::ifstream(folder / "cpu.cfs_quota_us") >> quota) &&
                        (std::ifstream(folder / "cpu.cfs_period_us") >> period));
    if (found && quota > 0) limits.cores = std::min(limits.cores, quota / period);
  }
  return limits;
}

double memory_limit() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  rlimit space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  return std::min({physical, group_limits().bytes, static_cast<double>(space.rlim_cur)});
}

}  // namespace smm

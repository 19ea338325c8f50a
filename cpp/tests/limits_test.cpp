// Control groups, on mocks of the file tree.
#include "base/limits.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

namespace {

namespace fs = std::filesystem;

struct Case {
  const char* name;
  std::string groups;
  std::string mounts;
  std::map<std::string, std::string> files;  // Below /sys/fs/cgroup.
  smm::GroupLimits expected;
};

std::vector<Case> cases() {
  const std::string others = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n";
  const std::string two = others + "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
  const auto one = [&](const std::string& top) {
    return others + "31 22 0:27 " + top + " /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" +
           "32 22 0:28 " + top + " /sys/fs/cgroup/cpu,cpuacct rw - cgroup none rw,cpu,cpuacct\n" +
           "33 22 0:29 " + top + " /sys/fs/cgroup/memory rw master:9 - cgroup cgroup rw,memory\n" +
           "34 22 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
  };
  return {
      {"no control groups", "", "", {}, {}},
      {"no limits", "0::/a\n", two, {{"a/memory.max", "max"}, {"a/cpu.max", "max 100000"}}, {}},
      {"a container's own root",
       "0::/\n",
       two,
       {{"memory.max", "4096"}, {"cpu.max", "150000 100000"}},
       {4096, 1.5}},
      {"the tightest on the way down, and not a neighbour's",
       "0::/slurm/job:7/step/task\n",
       two,
       {{"slurm/memory.max", "9000"},
        {"slurm/job:7/memory.max", "5000"},
        {"slurm/job:7/cpu.max", "400000 100000"},
        {"slurm/job:7/step/memory.max", "7000"},
        {"slurm/job:7/step/task/memory.max", "max"},
        {"slurm/job:7/step/task/cpu.max", "100000 50000"},
        {"slurm/job:8/memory.max", "10"}},
       {5000, 2}},
      {"a group outside the namespace", "0::/../other\n", two, {{"memory.max", "10"}}, {}},
      {"version 1, with a group for each controller",
       "5:cpuset:/other\n4:memory:/slurm/job/step\n3:cpu,cpuacct:/unit\n0::/\n",
       one("/"),
       {{"memory/memory.limit_in_bytes", "9223372036854771712"},
        {"memory/slurm/job/memory.limit_in_bytes", "8192"},
        {"cpu,cpuacct/cpu.cfs_quota_us", "-1"},
        {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
        {"cpu,cpuacct/other/cpu.cfs_quota_us", "1000"},
        {"cpu,cpuacct/other/cpu.cfs_period_us", "100000"},
        {"cpu,cpuacct/unit/cpu.cfs_quota_us", "300000"},
        {"cpu,cpuacct/unit/cpu.cfs_period_us", "100000"}},
       {8192, 3}},
      {"version 1, mounted from below the root",
       "4:memory:/my box\\x2d1/job\n3:cpu,cpuacct:/my box\\x2d1\n",
       one("/my\\040box\\134x2d1"),
       {{"memory/job/memory.limit_in_bytes", "2048"},
        {"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
        {"cpu,cpuacct/cpu.cfs_period_us", "100000"}},
       {2048, 0.5}},
  };
}

void write(const fs::path& path, const std::string& content) {
  fs::create_directories(path.parent_path());
  std::ofstream(path) << content;
}

}  // namespace

int main() {
  const fs::path root = fs::temp_directory_path() / ("smm-limits-" + std::to_string(getpid()));
  int failed = 0;
  for (const Case& test : cases()) {
    write(root / "proc/self/cgroup", test.groups);
    write(root / "proc/self/mountinfo", test.mounts);
    for (const auto& [name, value] : test.files) write(root / "sys/fs/cgroup" / name, value + "\n");
    const smm::GroupLimits found = smm::group_limits(root);
    fs::remove_all(root);
    if (found.bytes == test.expected.bytes && found.cores == test.expected.cores) continue;
    std::printf("%s: found %g bytes and %g cores\n", test.name, found.bytes, found.cores);
    ++failed;
  }
  return failed;
}

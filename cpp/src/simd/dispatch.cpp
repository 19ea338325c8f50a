#include <cstdlib>
#include <string>
#include <vector>

#include "base/util.hpp"
#include "simd/simd.hpp"

namespace smm::simd {

const Table& table_baseline();
#ifdef SMM_X86
const Table& table_avx2();
const Table& table_avx512();
#endif

namespace {

std::vector<const Table*> detect() {
  std::vector<const Table*> tables;
#ifdef SMM_X86
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      tables.push_back(&table_avx512());
    }
    tables.push_back(&table_avx2());
  }
#endif
  tables.push_back(&table_baseline());
  return tables;
}

const Table& choose() {
  const char* variable = std::getenv("SMM_ISA");
  const std::string asked = variable != nullptr ? variable : "";
  for (int rank = 0; supported(rank) != nullptr; ++rank) {
    if (asked == supported(rank)->name) return *supported(rank);
  }
  require(asked.empty() || asked == "avx512" || asked == "avx2", "SMM_ISA is '", asked,
          "'; set it to avx512, avx2 or baseline, or unset it");
  return *supported(0);
}

}  // namespace

const Table* supported(int rank) {
  static const std::vector<const Table*> tables = detect();
  return rank < length(tables) ? tables[rank] : nullptr;
}

const Table& table() {
  static const Table& chosen = choose();
  return chosen;
}

}  // namespace smm::simd

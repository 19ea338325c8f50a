// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>

#include "base/util.hpp"

namespace smm {

constexpr double kPi = 3.14159265358979323846;

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// In (0, 1).
  double uniform() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }
  Index below(Index n) { return static_cast<Index>(engine_() % static_cast<std::uint64_t>(n)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * kPi * uniform());
  }

  /// k distinct indices below n, in random order.
  Indices sample(Index n, Index k) {
    Indices order = range(0, n);
    for (Index i = 0; i < k; ++i) std::swap(order[i], order[i + below(n - i)]);
    order.resize(k);
    return order;
  }

 private:
  std::mt19937_64 engine_;
};

/// Folds a number into a hash.
inline std::uint64_t mix(std::uint64_t hash, double value) {
  std::uint64_t bits = 0;
  value += 0.0;  // -0 becomes 0.
  std::memcpy(&bits, &value, sizeof bits);
  for (int round = 0; round < 2; ++round) {
    hash = (hash ^ bits ^ (hash >> 31)) * 0x9E3779B97F4A7C15U + 1;
    bits >>= 32;
  }
  return hash ^ (hash >> 29);
}

}  // namespace smm

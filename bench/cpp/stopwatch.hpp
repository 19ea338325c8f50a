#pragma once

#include <algorithm>
#include <chrono>

// The shortest time of `call` in seconds, repeated at least twice and for `patience` seconds.
template <class Call>
double best_seconds(double patience, Call call) {
  using Clock = std::chrono::steady_clock;
  double best = 1e300;
  double total = 0;
  for (int runs = 0; runs < 2 || total < patience; ++runs) {
    const auto start = Clock::now();
    call();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

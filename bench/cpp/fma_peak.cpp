// Prints the GFLOP/s of independent multiply-adds held in registers, on one thread and on THREADS.
// Usage: fma_peak THREADS

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "stopwatch.hpp"

namespace {

constexpr int kChains = 12;  // more than latency x units, and few enough for 16 registers
constexpr long kSteps = 10'000'000;

template <class Real>
void multiply_add() {
  typedef Real Vector __attribute__((vector_size(VECTOR_BYTES)));
  volatile Real opaque = Real(0.5);  // so that the compiler can neither fold nor drop the loop
  const Vector factor = Vector{} + opaque;
  const Vector term = Vector{} + opaque;
  Vector chains[kChains];
  for (Vector& chain : chains) chain = Vector{} + opaque;
  for (long step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + term;
  }
  Vector sum{};
  for (const Vector& chain : chains) sum += chain;
  for (unsigned lane = 0; lane < VECTOR_BYTES / sizeof(Real); ++lane) opaque = sum[lane];
}

template <class Real>
double gigaflops(int threads) {
  const double seconds = best_seconds(0.2, [threads] {
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; ++i) workers.emplace_back(multiply_add<Real>);
    for (std::thread& worker : workers) worker.join();
  });
  return 2e-9 * threads * kSteps * kChains * (VECTOR_BYTES / sizeof(Real)) / seconds;
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  std::printf(R"({"double": [%.1f, %.1f], "single": [%.1f, %.1f]})", gigaflops<double>(1),
              gigaflops<double>(threads), gigaflops<float>(1), gigaflops<float>(threads));
}

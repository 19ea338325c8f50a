#include "base/parallel.hpp"

#include <pthread.h>

#include <cmath>
#include <cstdio>
#include <exception>
#include <mutex>
#include <thread>

#include "base/limits.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace smm {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kReportInterval = std::chrono::milliseconds(50);
// Waking the threads costs microseconds on an idle machine, and milliseconds on a busy one.
[[maybe_unused]] constexpr double kLeastParallelWork = 4e5;

thread_local Scope* current = nullptr;
thread_local bool is_owner = false;  // Whether this thread opened `current`.
thread_local bool in_loop = false;

struct Cancelled : std::exception {};

#ifdef _OPENMP
#ifdef SMM_HAVE_OMP_PAUSE
// A forked child would wait for ever on the parent's pool of threads, so release it first.
[[maybe_unused]] const int fork_guard =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

class Loop {
 public:
  Loop(Index n, const std::function<void(Index)>& task) : n_(n), task_(task), scope_(current) {}

  void run(int threads) {
#pragma omp parallel num_threads(threads)
    {
      Scope* const outer = current;
      current = scope_;
      in_loop = true;
      ++busy_;
      guarded([&] {
        for (Index i = next_++; i < n_; i = next_++) {
          checkpoint();
          task_(i);
        }
      });
      --busy_;
      if (is_owner) guarded([&] { watch(); });
      in_loop = false;
      current = outer;
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // Only the calling thread may report, so it keeps doing that until the others are done.
  void watch() const {
    const auto patience = Clock::now() + std::chrono::milliseconds(2);
    while (busy_ > 0) {
      checkpoint();
      if (Clock::now() < patience) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    }
  }

  template <class Body>
  void guarded(const Body& body) noexcept {
    try {
      body();
    } catch (...) {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (!error_) error_ = std::current_exception();
      scope_->cancelled = true;
    }
  }

  Index n_;
  const std::function<void(Index)>& task_;
  Scope* scope_;
  std::atomic<Index> next_{0};
  std::atomic<int> busy_{0};
  std::mutex mutex_;
  std::exception_ptr error_;
};
#endif

}  // namespace

Scope::Scope(const Runtime& settings)
    : runtime(settings),
      next_report(Clock::now() + kReportInterval),
      outer_(current),
      outer_owner_(is_owner) {
  current = this;
  is_owner = true;
#ifndef _OPENMP
  static std::atomic<bool> warned{false};
  if ((runtime.threads > 1 || runtime.threads < 0) && !warned.exchange(true)) {
    std::fputs(
        "supportmeasure: warning: threads were asked for, but this build has no OpenMP and uses "
        "one. Install OpenMP (libomp for Clang) and build again.\n",
        stderr);
  }
#endif
}

Scope::~Scope() {
  current = outer_;
  is_owner = outer_owner_;
}

int default_threads() {
#ifdef _OPENMP
  static const auto quota = static_cast<int>(std::ceil(std::min(group_limits().cores, 1e6)));
  return std::max(1, std::min({omp_get_max_threads(), omp_get_num_procs(), quota}));
#else
  return 1;
#endif
}

int available_threads() {
  if (in_loop || current == nullptr) return 1;
  if (current->threads == 0) {
    const int asked = current->runtime.threads;
    current->threads = asked > 0 ? std::min(asked, std::max(64, default_threads()))
                                 : std::max(1, default_threads() + std::min(asked + 1, 0));
  }
  return current->threads;
}

void checkpoint() {
  if (current == nullptr) return;
  if (current->cancelled.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!is_owner || !current->runtime.progress || Clock::now() < current->next_report) return;
  current->runtime.progress(current->stage != nullptr ? current->stage : "",
                            std::min(current->fraction.load(), 0.999));
  current->next_report = Clock::now() + kReportInterval;
}

void parallel_for(Index n, [[maybe_unused]] double work, const std::function<void(Index)>& task) {
#ifdef _OPENMP
  if (n > 1 && work >= kLeastParallelWork && available_threads() > 1) {
    Loop(n, task).run(available_threads());
    return;
  }
#endif
  for (Index i = 0; i < n; ++i) {
    checkpoint();
    task(i);
  }
}

Stage::Stage(const char* name) {
  if (current == nullptr || in_loop || current->stage != nullptr) return;
  scope_ = current;
  scope_->stage = name;
  scope_->fraction = 0;
}

Stage::~Stage() {
  if (scope_ != nullptr) scope_->stage = nullptr;
}

void Stage::advance(double share) const {
  if (scope_ == nullptr) return;
  double seen = scope_->fraction;
  while (!scope_->fraction.compare_exchange_weak(seen, seen + share)) {
  }
}

void Stage::reach(double fraction) const {
  if (scope_ != nullptr && fraction > scope_->fraction) scope_->fraction = fraction;
}

void Stage::finish() const {
  if (scope_ != nullptr && scope_->runtime.progress) scope_->runtime.progress(scope_->stage, 1.0);
}

}  // namespace smm

// The only threading: parallel loops, cancellation and progress.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>

#include "base/util.hpp"

namespace smm {

/// Puts a `Runtime` in force on this thread, and in the loops that it starts, while it lives.
/// Every public function that computes opens one.
class Scope {
 public:
  explicit Scope(const Runtime& runtime);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  const Runtime& runtime;
  int threads = 0;  // Resolved on first use.
  const char* stage = nullptr;
  std::atomic<double> fraction{0.0};
  std::atomic<bool> cancelled{false};
  std::chrono::steady_clock::time_point next_report;

 private:
  Scope* outer_;
  bool outer_owner_;
};

int default_threads();

/// The threads that a loop started here would get: 1 inside another loop.
int available_threads();

/// Reports progress, and throws if the call was cancelled. Cheap enough for every 10 microseconds.
void checkpoint();

/// Runs task(0), ..., task(n - 1) in any order, and rethrows the first exception.
/// `work` is a rough count of cycles in all: small jobs stay on this thread.
void parallel_for(Index n, double work, const std::function<void(Index)>& task);

constexpr double kMuchWork = 1e12;
constexpr double kOperationsPerCycle = 12;  // In a tile.

/// Runs body(begin, end) over ranges whose borders depend only on n and `item_work`.
template <class Body>
void parallel_ranges(Index n, double item_work, const Body& body) {
  const auto step = static_cast<Index>(std::clamp(1e5 / std::max(item_work, 1.0), 1.0, 1e5));
  parallel_for(ceil_div(n, step), static_cast<double>(n) * item_work,
               [&](Index k) { body(k * step, std::min(n, (k + 1) * step)); });
}

/// Runs body(i) for each i below n.
template <class Body>
void parallel_each(Index n, double item_work, const Body& body) {
  parallel_ranges(n, item_work, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

/// A named part of a call. Only the outermost one reports.
class Stage {
 public:
  explicit Stage(const char* name);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Both are safe from any thread.
  void advance(double share) const;
  void reach(double fraction) const;
  void finish() const;

 private:
  Scope* scope_ = nullptr;
};

}  // namespace smm

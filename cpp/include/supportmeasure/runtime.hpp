// Threads, progress, cancellation and errors. Bad input throws `std::invalid_argument`.
#pragma once

#include <functional>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include <supportmeasure/array.hpp>

namespace smm {

/// How one call runs. Results never depend on it.
struct Runtime {
  /// 0 or -1: the cores that the process may use; -2: all but one, and so on.
  int threads = 0;
  /// Called on the calling thread about 20 times a second, and when a stage ends, with the stage
  /// ("" between stages) and its finished fraction. Throw from it to cancel the call.
  std::function<void(const char* stage, double fraction)> progress;
};

/// Bad input in one measure.
class MeasureError : public std::invalid_argument {
 public:
  MeasureError(Index index, const std::string& cause)
      : std::invalid_argument("measure " + std::to_string(index) + ": " + cause), index_(index) {}
  Index index() const { return index_; }
  std::string cause() const {
    const std::string message = what();
    return message.substr(message.find(": ") + 2);
  }

 private:
  Index index_;
};

/// A result that cannot fit in memory, with its size and the way round.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;
};

struct BuildInfo {
  std::string version;
  std::string isa;  ///< The instruction set in use; the variable SMM_ISA lowers it.
  std::vector<std::string> available_isas;
  int threads = 1;  ///< The default number of threads.
  bool openmp = false;
  std::string eigen;
  std::string compiler;
};

BuildInfo build_info();

/// The bytes that this process may use.
double memory_limit();

}  // namespace smm

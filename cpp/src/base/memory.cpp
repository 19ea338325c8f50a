#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/limits.hpp"
#include "base/util.hpp"

namespace smm {
namespace {

constexpr std::size_t kHugePage = std::size_t{1} << 21;

std::string gibibytes(double bytes) {
  return text(static_cast<double>(static_cast<Index>(bytes / 0x1p30 * 100)) / 100, " GiB");
}

}  // namespace

void* detail::allocate(std::size_t bytes) {
  const bool huge = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : 64, std::max<std::size_t>(bytes, 1)) != 0) {
    throw OutOfMemory("no memory is left for an array of " + gibibytes(static_cast<double>(bytes)) +
                      "; lower cache_size, or work on the measures in batches");
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void detail::release(void* memory) noexcept { std::free(memory); }

Index checked_size(Index rows, Index cols, Index item_bytes, const char* remedy) {
  require(rows >= 0 && cols >= 0, "a matrix cannot have the shape ", rows, " x ", cols);
  const double bytes =
      static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(item_bytes);
  if (bytes > 0x1p27 && bytes > memory_limit()) {
    throw OutOfMemory(text("a ", rows, " x ", cols, " matrix needs ", gibibytes(bytes),
                           " of memory, and this process may use ", gibibytes(memory_limit()), "; ",
                           remedy));
  }
  return rows * cols;
}

Matrix::Matrix(Index n_rows, Index n_cols)
    : rows(n_rows), cols(n_cols), values(checked_size(n_rows, n_cols)) {}

Matrix::Matrix(Index n_rows, Index n_cols, double fill) : Matrix(n_rows, n_cols) {
  std::fill(values.begin(), values.end(), fill);
}

}  // namespace smm

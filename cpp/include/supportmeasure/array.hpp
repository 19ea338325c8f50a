// Sizes, buffers and matrices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace smm {

using Index = std::int64_t;
using Indices = std::vector<Index>;

namespace detail {

void* allocate(std::size_t bytes);
void release(void* memory) noexcept;

/// Aligned for vector loads, on huge pages when large, and left uninitialised by `resize`.
template <class T>
struct Allocator {
  using value_type = T;
  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) noexcept {}
  T* allocate(std::size_t n) { return static_cast<T*>(detail::allocate(n * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*n*/) noexcept { release(memory); }
  template <class U>
  void construct(U* place) noexcept {
    ::new (static_cast<void*>(place)) U;
  }
  friend bool operator==(Allocator /*a*/, Allocator /*b*/) { return true; }
  friend bool operator!=(Allocator /*a*/, Allocator /*b*/) { return false; }
};

}  // namespace detail

/// A `std::vector` for bulk numbers. `Array<double>(n)` does not zero them.
template <class T>
using Array = std::vector<T, detail::Allocator<T>>;

/// A row-major matrix that somebody else owns.
template <class T>
struct View {
  const T* data = nullptr;
  Index rows = 0;
  Index cols = 0;

  const T* row(Index i) const { return data + i * cols; }
  T operator()(Index i, Index j) const { return data[i * cols + j]; }
};

using MatrixView = View<double>;
using FloatView = View<float>;

/// A row-major matrix.
struct Matrix {
  Index rows = 0;
  Index cols = 0;
  Array<double> values;

  Matrix() = default;
  /// Uninitialised. Throws `OutOfMemory` at once if it cannot fit.
  Matrix(Index n_rows, Index n_cols);
  Matrix(Index n_rows, Index n_cols, double fill);

  double* row(Index i) { return values.data() + i * cols; }
  const double* row(Index i) const { return values.data() + i * cols; }
  double& operator()(Index i, Index j) { return row(i)[j]; }
  double operator()(Index i, Index j) const { return row(i)[j]; }
  operator MatrixView() const { return {values.data(), rows, cols}; }
};

}  // namespace smm

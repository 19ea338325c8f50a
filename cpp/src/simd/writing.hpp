// Copying a block of kernel values into a matrix, and into its mirror image.
#pragma once

#include "simd/vector.hpp"

namespace smm::simd {
namespace {

template <class T>
constexpr Index kLineValues = 64 / sizeof(T);

SMM_INLINE bool starts_line(const void* at) {
  return reinterpret_cast<std::uintptr_t>(at) % 64 == 0;
}

template <class T>
SMM_INLINE void write_row(const double* values, Index n, [[maybe_unused]] bool streamed, T* out) {
  Index j = 0;
#if defined(__x86_64__)
  // A streaming store does not read its cache line first, but must fill all of it.
  constexpr Index line = kLineValues<T>;
  if (streamed) {
    for (; j < n && !starts_line(out + j); ++j) {
      out[j] = static_cast<T>(values[j]);
    }
    for (; j + line <= n; j += line) {
      SMM_UNROLL
      for (Index k = j; k < j + line; k += Index{kBytes / sizeof(T)}) stream(out + k, values + k);
    }
  }
#endif
  for (; j < n; ++j) out[j] = static_cast<T>(values[j]);
}

// The lines that `write_row` will read. A transposed block's rows lie too far apart to be foreseen.
template <class T>
SMM_INLINE void prefetch_row(const T* row, Index n, bool streamed) {
  if (streamed && starts_line(row)) return;
  for (Index j = 0; j < n; j += streamed ? n : kLineValues<T>) __builtin_prefetch(row + j, 1);
  __builtin_prefetch(row + n - 1, 1);
}

template <class T>
SMM_INLINE void write_transposed(const Block& block, T* out, Index stride) {
  for (Index j = 0; j < block.n_columns; j += kWidth) {
    double columns[kWidth][kBlockRows];
    for (Index r = 0; r < block.n_rows; r += kWidth) {
      Doubles square[kWidth];
      SMM_UNROLL
      for (Index k = 0; k < kWidth; ++k) {
        const Index row = r + k < block.n_rows ? r + k : r;
        square[k] = load_first(block.values + row * block.stride + j, block.n_columns - j);
      }
      transpose(square);
      SMM_UNROLL
      for (Index k = 0; k < kWidth; ++k) store(columns[k] + r, square[k]);
    }
    for (Index k = 0; k < kWidth && j + k < block.n_columns; ++k) {
      T* const row = out + (j + k) * stride;
      if (j + k + kWidth < block.n_columns)
        prefetch_row(row + kWidth * stride, block.n_rows, block.streamed);
      write_row(columns[k], block.n_rows, block.streamed, row);
    }
  }
}

template <class T>
void write_block(const Block& block, T* out, T* mirror, Index stride) {
  for (Index r = 0; r < block.n_rows; ++r) {
    write_row(block.values + r * block.stride, block.n_columns, block.streamed, out + r * stride);
  }
  write_transposed(block, mirror, stride);
#if defined(__x86_64__)
  if (block.streamed) _mm_sfence();
#endif
}

}  // namespace
}  // namespace smm::simd

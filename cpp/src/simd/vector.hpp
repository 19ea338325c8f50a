// Vectors as wide as the instruction set being compiled. Everything here has internal linkage.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "simd/simd.hpp"

#define SMM_INLINE inline __attribute__((always_inline))
#define SMM_UNROLL _Pragma("GCC unroll 32")
#define SMM_EACH_PAIR SMM_UNROLL for (int r = 0; r < R; ++r) SMM_UNROLL for (int c = 0; c < C; ++c)

namespace smm::simd {
namespace {

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kBytes)));
using Doubles = double __attribute__((vector_size(kBytes)));
using Longs = std::int64_t __attribute__((vector_size(kBytes)));
using Ints = std::int32_t __attribute__((vector_size(kBytes)));
using HalfFloats = float __attribute__((vector_size(kBytes / 2)));

template <class V>
struct Traits;

template <>
struct Traits<Floats> {
  using Scalar = float;
  using Bits = std::uint32_t __attribute__((vector_size(kBytes)));
  static constexpr int mantissa = 23;
  static constexpr int bias = 127;
};

template <>
struct Traits<Doubles> {
  using Scalar = double;
  using Bits = std::uint64_t __attribute__((vector_size(kBytes)));
  static constexpr int mantissa = 52;
  static constexpr int bias = 1023;
};

template <class V>
using Scalar = typename Traits<V>::Scalar;
template <class V>
using Bits = typename Traits<V>::Bits;
template <class V>
constexpr Index kLanes = kBytes / sizeof(Scalar<V>);
template <class V>
constexpr bool kSingle = sizeof(Scalar<V>) == 4;

constexpr Index kWidth = kLanes<Doubles>;
constexpr double kInfinity = __builtin_inf();

template <class V, class T>
SMM_INLINE V splat(T x) {
  return static_cast<Scalar<V>>(x) - V{};
}

template <class V>
SMM_INLINE V load(const Scalar<V>* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
SMM_INLINE void store(Scalar<V>* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

/// The first n values, then zeros; n may be anything.
SMM_INLINE Doubles load_first(const double* from, Index n) {
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_pd(n >= 8 ? 255 : n <= 0 ? 0 : (1U << n) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_pd(from, (__m256i)(Longs{0, 1, 2, 3} < n));
#else
  return Doubles{n > 0 ? from[0] : 0, n > 1 ? from[1] : 0};
#endif
}

/// `kWidth` floats as doubles.
SMM_INLINE Doubles widen(HalfFloats v) {
#if defined(__AVX512F__)
  return _mm512_cvtps_pd(v);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(v);
#else
  return __builtin_convertvector(v, Doubles);
#endif
}

SMM_INLINE Doubles load_wide(const double* from) { return load<Doubles>(from); }
SMM_INLINE Doubles load_wide(const float* from) {
  HalfFloats half;
  __builtin_memcpy(&half, from, sizeof half);
  return widen(half);
}

/// The lower or upper half of a vector, as doubles.
template <int Half>
SMM_INLINE Doubles half_of(Floats v) {
#if defined(__AVX512F__)
  return widen(Half == 0 ? _mm512_castps512_ps256(v) : _mm512_extractf32x8_ps(v, 1));
#elif defined(__AVX2__)
  return widen(Half == 0 ? _mm256_castps256_ps128(v) : _mm256_extractf128_ps(v, 1));
#else
  return widen(HalfFloats{v[2 * Half], v[2 * Half + 1]});
#endif
}

// One operation in both precisions.
#if defined(__AVX512F__)
#define SMM_NATIVE(V, op, ...) SMM_NATIVE_##V(_mm512_##op, __VA_ARGS__)
#elif defined(__AVX2__)
#define SMM_NATIVE(V, op, ...) SMM_NATIVE_##V(_mm256_##op, __VA_ARGS__)
#elif defined(__x86_64__)
#define SMM_NATIVE(V, op, ...) SMM_NATIVE_##V(_mm_##op, __VA_ARGS__)
#endif
#define SMM_PASTE(a, b) a##b
#define SMM_NATIVE_Floats(op, ...) SMM_PASTE(op, _ps)(__VA_ARGS__)
#define SMM_NATIVE_Doubles(op, ...) SMM_PASTE(op, _pd)(__VA_ARGS__)

/// a b + c. The compiler fuses nothing itself, so a value's bits never depend on its place.
template <class V>
SMM_INLINE V fma(V a, V b, V c) {
#if defined(__AVX2__)
  if constexpr (kSingle<V>) return SMM_NATIVE(Floats, fmadd, a, b, c);
  if constexpr (!kSingle<V>) return SMM_NATIVE(Doubles, fmadd, a, b, c);
#elif defined(__aarch64__)
  if constexpr (kSingle<V>) return vfmaq_f32(c, a, b);
  if constexpr (!kSingle<V>) return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

template <class V>
SMM_INLINE V max(V a, V b) {
#if defined(__x86_64__)
  if constexpr (kSingle<V>) return SMM_NATIVE(Floats, max, a, b);
  if constexpr (!kSingle<V>) return SMM_NATIVE(Doubles, max, a, b);
#else
  return a > b ? a : b;
#endif
}

SMM_INLINE Doubles min(Doubles a, Doubles b) {
#if defined(__x86_64__)
  return SMM_NATIVE(Doubles, min, a, b);
#else
  return a < b ? a : b;
#endif
}

template <class V>
SMM_INLINE V sqrt(V v) {
#if defined(__x86_64__)
  if constexpr (kSingle<V>) return SMM_NATIVE(Floats, sqrt, v);
  if constexpr (!kSingle<V>) return SMM_NATIVE(Doubles, sqrt, v);
#else
  for (Index i = 0; i < kLanes<V>; ++i) v[i] = static_cast<Scalar<V>>(__builtin_sqrt(v[i]));
  return v;
#endif
}

template <class V>
SMM_INLINE V abs(V v) {
  return (V)((Bits<V>)v & ~(Bits<V>)splat<V>(-0.0));
}

SMM_INLINE double horizontal_sum(Doubles v) {
#if defined(__AVX512F__)
  return _mm512_reduce_add_pd(v);
#elif defined(__AVX2__)
  return (v[0] + v[2]) + (v[1] + v[3]);
#else
  return v[0] + v[1];
#endif
}

/// The sum of each of eight vectors. A sum's bits do not depend on its place among them.
SMM_INLINE void horizontal_sums(const Doubles (&v)[8], double (&sums)[8]) {
#if defined(__AVX512F__)
  const auto halves = [](Doubles a, Doubles b) {
    return _mm512_shuffle_f64x2(a, b, 0x44) + _mm512_shuffle_f64x2(a, b, 0xEE);
  };
  const auto quarters = [](Doubles a, Doubles b) {
    return _mm512_shuffle_f64x2(a, b, 0x88) + _mm512_shuffle_f64x2(a, b, 0xDD);
  };
  const Doubles even = quarters(halves(v[0], v[2]), halves(v[4], v[6]));
  const Doubles odd = quarters(halves(v[1], v[3]), halves(v[5], v[7]));
  store<Doubles>(sums, _mm512_unpacklo_pd(even, odd) + _mm512_unpackhi_pd(even, odd));
#else
  SMM_UNROLL
  for (int k = 0; k < 8; ++k) sums[k] = horizontal_sum(v[k]);
#endif
}

/// The lower or upper halves of two vectors, taking lanes in turn.
template <int Half>
SMM_INLINE Doubles interleave(Doubles a, Doubles b) {
#if defined(__AVX512F__)
  return _mm512_permutex2var_pd(a, (__m512i)(Longs{0, 8, 1, 9, 2, 10, 3, 11} + Index{4} * Half), b);
#elif defined(__AVX2__)
  return _mm256_permute2f128_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b),
                                Half == 0 ? 0x20 : 0x31);
#else
  return Doubles{a[Half], b[Half]};
#endif
}

template <int Half>
SMM_INLINE Floats interleave(Floats a, Floats b) {
#if defined(__AVX512F__)
  const Ints order = Ints{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23} + 8 * Half;
  return _mm512_permutex2var_ps(a, (__m512i)order, b);
#elif defined(__AVX2__)
  return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b),
                                Half == 0 ? 0x20 : 0x31);
#else
  return Floats{a[2 * Half], b[2 * Half], a[2 * Half + 1], b[2 * Half + 1]};
#endif
}

template <class V, Index N>
SMM_INLINE void transpose(V (&v)[N]) {
  SMM_UNROLL
  for (Index round = 1; round < N; round *= 2) {
    V next[N];
    SMM_UNROLL
    for (Index k = 0; k < N / 2; ++k) {
      next[2 * k] = interleave<0>(v[k], v[k + N / 2]);
      next[2 * k + 1] = interleave<1>(v[k], v[k + N / 2]);
    }
    SMM_UNROLL
    for (Index k = 0; k < N; ++k) v[k] = next[k];
  }
}

#if defined(__x86_64__)
/// Writes one vector's worth of values to an aligned address, past the caches.
SMM_INLINE void stream(double* to, const double* from) {
  SMM_NATIVE(Doubles, stream, to, load<Doubles>(from));
}

SMM_INLINE void stream(float* to, const double* from) {
  using Twice = double __attribute__((vector_size(2 * kBytes)));
  Twice values;
  __builtin_memcpy(&values, from, sizeof values);
  SMM_NATIVE(Floats, stream, to, __builtin_convertvector(values, Floats));
}
#endif

SMM_INLINE Longs lane_numbers() {
  Longs numbers{};
  for (Index i = 0; i < kWidth; ++i) numbers[i] = i;
  return numbers;
}

/// v where the bits from `first` on are set, and `otherwise` elsewhere.
SMM_INLINE Doubles where_set(const std::uint8_t* bits, Index first, Doubles v, Doubles otherwise) {
#if defined(__AVX512F__)
  return _mm512_mask_mov_pd(otherwise, bits[first >> 3], v);
#else
  const Longs lane_bits = (Longs{} + 1) << (lane_numbers() + (first & 7));
  return ((Longs{} + bits[first >> 3]) & lane_bits) == lane_bits ? v : otherwise;
#endif
}

/// Denormal numbers are slow on x86, and too small to matter in a tile.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040U); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace
}  // namespace smm::simd

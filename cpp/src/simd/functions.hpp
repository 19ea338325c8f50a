// Elementary functions on vectors, accurate to about one rounding.
#pragma once

#include "simd/vector.hpp"

namespace smm::simd {
namespace {

constexpr double kLog2E = 1.4426950408889634;

/// Horner's rule; the highest coefficient comes first.
template <class V, int N>
SMM_INLINE V polynomial(V x, const double (&coefficients)[N]) {
  V value = splat<V>(coefficients[0]);
  SMM_UNROLL
  for (int k = 1; k < N; ++k) value = fma(value, x, splat<V>(coefficients[k]));
  return value;
}

/// Adding this rounds a small number to an integer, and leaves it in the lowest bits.
template <class V>
constexpr double kRounder = 1.5 * static_cast<double>(std::int64_t{1} << Traits<V>::mantissa);

/// A value as a product, so that adding it to a sum is one operation.
template <class V>
struct Factors {
  V first;
  V second;
};

#if defined(__AVX512F__)

// 2^t = 2^floor(t) 2^f, with a minimax polynomial for f in [0, 1).
SMM_INLINE Factors<Floats> exp2_factors(Floats t) {
  constexpr double p[] = {0.0018671302119751545, 0.009017029962473421, 0.05579991342526896,
                          0.24016445003925943,   0.6931513118176111,   1.0};
  return {_mm512_scalef_ps(splat<Floats>(1), t), polynomial(Floats(_mm512_reduce_ps(t, 0x09)), p)};
}

// 2^t = 2^floor(t) 2^(k / 16) 2^f, with a table for k and a polynomial for f in [0, 1 / 16).
SMM_INLINE Factors<Doubles> exp2_factors(Doubles t) {
  constexpr double p[] = {0.00015692444190046448,
                          0.0013331520045529266,
                          0.009618135722740813,
                          0.0555041085678426,
                          0.24022650695962044,
                          0.6931471805599448,
                          1.0};
  const Doubles low = {1.0,
                       1.0442737824274138,
                       1.0905077326652577,
                       1.1387886347566916,
                       1.189207115002721,
                       1.241857812073484,
                       1.2968395546510096,
                       1.3542555469368927};
  const Doubles high = {1.4142135623730951, 1.4768261459394993, 1.5422108254079407,
                        1.6104903319492543, 1.681792830507429,  1.7562521603732995,
                        1.8340080864093424, 1.9152065613971474};
  const Doubles k = _mm512_add_round_pd(t, splat<Doubles>(kRounder<Doubles> / 16), 0x09);
  const Doubles sixteenths = _mm512_permutex2var_pd(low, (__m512i)k, high);
  return {_mm512_scalef_pd(sixteenths, t), polynomial(Doubles(_mm512_reduce_pd(t, 0x49)), p)};
}

#else

// 2^t = 2^round(t) 2^f, with a polynomial for f in [-1 / 2, 1 / 2]. Underflow gives 0.
template <class V>
SMM_INLINE Factors<V> exp2_factors(V t) {
  constexpr double coarse[] = {0.0013264729096331214, 0.009671512639832439, 0.05550733737245002,
                               0.24022242085495532,   0.693146977602521,    1.0};
  constexpr double fine[] = {7.038183080667917e-09,
                             1.0208323348127867e-07,
                             1.3215653577174094e-06,
                             1.5252659425667804e-05,
                             0.00015403529994273532,
                             0.0013333558225804207,
                             0.009618129107983125,
                             0.05550410866448179,
                             0.240226506959091,
                             0.6931471805599492,
                             1.0};
  const V rounder = splat<V>(kRounder<V> + Traits<V>::bias);
  t = max(t, splat<V>(-Traits<V>::bias));
  const V rounded = t + rounder;
  const V f = t - (rounded - rounder);
  const V power = (V)((Bits<V>)rounded << Traits<V>::mantissa);
  return {power, kSingle<V> ? polynomial(f, coarse) : polynomial(f, fine)};
}

#endif

template <class V>
SMM_INLINE V exp2(V t) {
  const Factors<V> factors = exp2_factors(t);
  return factors.first * factors.second;
}

/// 1 / sqrt(v)
template <class V>
SMM_INLINE V rsqrt(V v) {
#if defined(__AVX512F__)
  V root;
  if constexpr (kSingle<V>) root = _mm512_rsqrt14_ps(v);
  if constexpr (!kSingle<V>) root = _mm512_rsqrt14_pd(v);
  // (1 - e)^(-1/2) as a series in the first guess's error e.
  constexpr double series[] = {5.0 / 16, 3.0 / 8, 1.0 / 2};
  const V e = fma(-v * root, root, splat<V>(1));
  return fma(root * e, kSingle<V> ? splat<V>(0.5) : polynomial(e, series), root);
#else
  return splat<V>(1) / sqrt(v);
#endif
}

/// For positive v: adds e = floor(log2 v) to `exponent`, and returns 2^-e.
template <class V>
SMM_INLINE V split_exponent(V v, V& exponent) {
  constexpr int shift = Traits<V>::mantissa;
  const Bits<V> biased = (Bits<V>)v >> shift;
  const V rounder = splat<V>(kRounder<V>);
  exponent += (V)((Bits<V>)rounder + biased) - (rounder + splat<V>(Traits<V>::bias));
  return (V)((2 * Traits<V>::bias - biased) << shift);
}

/// log2 v = e + 2 log2(e) atanh((m - 1) / (m + 1)), with m = v / 2^e within a factor sqrt 2 of 1.
template <class V>
SMM_INLINE V log2(V v) {
  constexpr double coarse[] = {1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0};
  constexpr double fine[] = {1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13, 1.0 / 11,
                             1.0 / 9,  1.0 / 7,  1.0 / 5,  1.0 / 3,  1.0};
  V e{};
  const V m = v * split_exponent(v * splat<V>(1.4142135623730951), e);
  const V s = (m - splat<V>(1)) / (m + splat<V>(1));
  const V series = kSingle<V> ? polynomial(s * s, coarse) : polynomial(s * s, fine);
  return fma(s * splat<V>(2 * kLog2E), series, e);
}

/// cos(2 pi t) = sin(2 pi (1 / 4 - |t - round(t)|)), by the sine's series.
template <class V>
SMM_INLINE V cos_turns(V t) {
  constexpr double series[] = {-1 / 121645100408832000.0,
                               1 / 355687428096000.0,
                               -1 / 1307674368000.0,
                               1 / 6227020800.0,
                               -1 / 39916800.0,
                               1 / 362880.0,
                               -1 / 5040.0,
                               1 / 120.0,
                               -1 / 6.0,
                               1.0};
  const V rounder = splat<V>(kRounder<V>);
  const V from_peak = max(-abs(t - ((t + rounder) - rounder)), splat<V>(-0.5));
  const V angle = (splat<V>(0.25) + from_peak) * splat<V>(6.283185307179586);
  return angle * polynomial(angle * angle, series);
}

}  // namespace
}  // namespace smm::simd

// k(x, z) = (gamma x.z + coef0)^degree
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

template <class V>
SMM_INLINE V integer_power(V base, int degree) {
  V value = (degree & 1) != 0 ? base : splat<V>(1);
  for (int rest = degree >> 1; rest > 0; rest >>= 1) {
    base *= base;
    if ((rest & 1) != 0) value *= base;
  }
  return value;
}

struct Power : Summed<Power, Step::product> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int /*r*/, int /*c*/, V sum) {
    return integer_power(sum + splat<V>(p.tile.coef0), p.tile.degree);
  }
};

/// For N(a, S) and N(b, T): u = a.b + coef0 and v = tr(ST) + a'Ta + b'Sb. The square has the mean
/// u^2 + v, and the cube u^3 + 3uv + 6 (Ta).(Sb).
template <bool Full>
struct PowerGaussian : Whole<1, kRegisters / 8> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    V u[C];
    V v[C] = {};
    V cross[C] = {};
    SMM_EACH_PAIR u[c] = splat<V>(p.tile.coef0);
    for (Index i = 0; i < d; ++i) {
      V ta[C] = {};
      V sb[C] = {};
      for (Index j = Full ? 0 : i; j < (Full ? d : i + 1); ++j) {
        const Index at = d + 1 + (!Full ? i : j < i ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i);
        SMM_EACH_PAIR {
          ta[c] = fma(p.z(c, at), p.x(r, 1 + j), ta[c]);
          sb[c] = fma(p.x(r, at), p.z(c, 1 + j), sb[c]);
          v[c] = fma(p.x(r, at), p.z(c, at), v[c]);
        }
      }
      SMM_EACH_PAIR {
        u[c] = fma(p.x(r, 1 + i), p.z(c, 1 + i), u[c]);
        v[c] += fma(p.x(r, 1 + i), ta[c], p.z(c, 1 + i) * sb[c]);
        cross[c] = fma(ta[c], sb[c], cross[c]);
      }
    }
    SMM_EACH_PAIR {
      out[r][c] = p.tile.degree == 2
                      ? fma(u[c], u[c], v[c])
                      : fma(u[c], fma(u[c], u[c], splat<V>(3) * v[c]), splat<V>(6) * cross[c]);
    }
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(poly, in_both<Power>, in_both<PowerGaussian<false>>,
                    in_both<PowerGaussian<true>>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

enum : int { kPoints, kDiagonal, kFull };

class Polynomial final : public GrowingForm {
 public:
  using GrowingForm::GrowingForm;

  Layout layout(const Level1Kernel& k, const Judge& judge) const override {
    const Covariance kind = k.degree < 2 ? Covariance::none : judge.kind();
    return {kind == Covariance::none   ? kPoints
            : kind == Covariance::full ? kFull
                                       : kDiagonal,
            judge.single_power(k.degree)};
  }

  Packing packing(const Level1Kernel& k, const Frame& /*frame*/,
                  const Layout& layout) const override {
    constexpr Covariance kinds[] = {Covariance::none, Covariance::diagonal, Covariance::full};
    Packing packing;
    packing.multiplier = std::sqrt(k.gamma);
    packing.covariance = kinds[layout.formula];
    packing.widening = k.gamma;
    return packing;
  }

  double pair_cost(const Level1Kernel& k, Covariance kind) const override {
    const auto d = static_cast<double>(k.d());
    return kind == Covariance::none ? d + 14 : (kind == Covariance::full ? 4 * d : 6) * d + 40;
  }

  double reach(const Level1Kernel& k, double squared, double trace) const override {
    return std::pow(k.gamma * (squared + trace) + std::abs(k.coef0), k.degree / 2.0);
  }
  bool has_closed_form(const Level1Kernel& k) const override { return k.degree <= 3; }
  bool uses_gamma() const override { return true; }
  bool is_definite(const Level1Kernel& k) const override { return k.coef0 >= 0; }
};

}  // namespace

SMM_DEFINE_FORM(poly, Polynomial)

}  // namespace smm

#endif

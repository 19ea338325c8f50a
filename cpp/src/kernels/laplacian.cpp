// k(x, z) = exp(-gamma |x - z|_1)
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct Decay : Summed<Decay, Step::absolute> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int /*r*/, int /*c*/, V sum) {
    return exp2(sum * p.minus_factor());
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(laplacian, in_both<Decay>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Laplacian final : public BoundedForm {
 public:
  using BoundedForm::BoundedForm;

  Layout layout(const Level1Kernel& k, const Judge& judge) const override {
    return {0, judge.single_decay(k.gamma)};
  }
  Packing packing(const Level1Kernel& k, const Frame& /*frame*/,
                  const Layout& /*layout*/) const override {
    const double multiplier = power_of_two_near(k.gamma * kLog2E);
    return {Packing::Lead::shift, multiplier, k.gamma * kLog2E / multiplier};
  }

  double pair_cost(const Level1Kernel& k, Covariance /*kind*/) const override {
    return 2 * static_cast<double>(k.d()) + 14;
  }
  bool has_closed_form(const Level1Kernel& /*k*/) const override { return false; }
  // Cauchy in each feature.
  void draw_frequency(const Level1Kernel& k, Random& random, double* w) const override {
    for (Index j = 0; j < k.d(); ++j) {
      w[j] = k.gamma * std::tan(kPi * (random.uniform() - 0.5)) / (2 * kPi);
    }
  }
};

}  // namespace

SMM_DEFINE_FORM(laplacian, Laplacian)

}  // namespace smm

#endif

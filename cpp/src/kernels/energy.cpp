// k(x, z) = (|x| + |z| - |x - z|) / 2
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct Lengths : Summed<Lengths, Step::square> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int r, int c, V sum) {
    return (p.leads(r, c) - sqrt(sum)) * splat<V>(0.5);
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(energy, in_both<Lengths>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Energy final : public GrowingForm {
 public:
  using GrowingForm::GrowingForm;

  Layout layout(const Level1Kernel& /*k*/, const Judge& judge) const override {
    return {0, judge.single_power(1)};
  }
  Packing packing(const Level1Kernel& /*k*/, const Frame& /*frame*/,
                  const Layout& /*layout*/) const override {
    return {Packing::Lead::length};
  }
  double pair_cost(const Level1Kernel& k, Covariance /*kind*/) const override {
    return 2 * static_cast<double>(k.d()) + 14;
  }
  bool has_closed_form(const Level1Kernel& /*k*/) const override { return false; }
  bool uses_gamma() const override { return false; }
  double reach(const Level1Kernel& /*k*/, double squared, double /*trace*/) const override {
    return std::sqrt(std::sqrt(squared));
  }
};

}  // namespace

SMM_DEFINE_FORM(energy, Energy)

}  // namespace smm

#endif

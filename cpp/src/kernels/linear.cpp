// k(x, z) = x.z. Its mean over two Gaussians is that of their means.
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct Product : Summed<Product, Step::product> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& /*p*/, int /*r*/, int /*c*/, V sum) {
    return sum;
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(linear, in_both<Product>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Linear final : public GrowingForm {
 public:
  using GrowingForm::GrowingForm;

  Layout layout(const Level1Kernel& /*k*/, const Judge& judge) const override {
    return {0, judge.single_power(1)};
  }
  Packing packing(const Level1Kernel& /*k*/, const Frame& /*frame*/,
                  const Layout& /*layout*/) const override {
    return {};
  }
  double pair_cost(const Level1Kernel& k, Covariance /*kind*/) const override {
    return static_cast<double>(k.d()) + 2;
  }
  bool has_closed_form(const Level1Kernel& /*k*/) const override { return true; }
  bool uses_gamma() const override { return false; }
  double reach(const Level1Kernel& /*k*/, double squared, double /*trace*/) const override {
    return std::sqrt(squared);
  }
  std::optional<double> steepness(const Level1Kernel& /*k*/) const override { return 1; }
};

}  // namespace

SMM_DEFINE_FORM(linear, Linear)

}  // namespace smm

#endif

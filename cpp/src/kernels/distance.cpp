// -|x - z|^2 / 2: the linear kernel where only distances count. It cannot cancel.
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct HalfSquare : Summed<HalfSquare, Step::square> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& /*p*/, int /*r*/, int /*c*/, V sum) {
    return sum * splat<V>(-0.5);
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(distance, in_double<HalfSquare>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Distance final : public GrowingForm {
 public:
  using GrowingForm::GrowingForm;

  Layout layout(const Level1Kernel& /*k*/, const Judge& /*judge*/) const override { return {}; }
  Packing packing(const Level1Kernel& /*k*/, const Frame& /*frame*/,
                  const Layout& /*layout*/) const override {
    return {};
  }
  double pair_cost(const Level1Kernel& k, Covariance /*kind*/) const override {
    return 2 * static_cast<double>(k.d()) + 14;
  }
  bool has_closed_form(const Level1Kernel& /*k*/) const override { return true; }
  bool uses_gamma() const override { return false; }
  double reach(const Level1Kernel& /*k*/, double squared, double /*trace*/) const override {
    return std::sqrt(squared);
  }
};

}  // namespace

SMM_DEFINE_FORM(distance, Distance)

}  // namespace smm

#endif

// A Fourier feature, E cos(2 pi (phase + w.x)) = cos(2 pi (phase + w.a)) 2^(-S . W) for x ~ N(a,
// S). A column holds the phase, then w, then W = 2 pi^2 log2(e) w w' where a covariance would be.
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct Wave : Whole<kRegisters / 8, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    SMM_EACH_PAIR out[r][c] = p.z(c, 0);
    for (Index k = 1; k <= p.tile.d; ++k) {
      SMM_EACH_PAIR out[r][c] = fma(p.x(r, k), p.z(c, k), out[r][c]);
    }
    SMM_EACH_PAIR out[r][c] = cos_turns(out[r][c]);
    if (p.tile.fields == p.tile.d + 1) return;
    V damping[R][C] = {};
    for (Index k = p.tile.d + 1; k < p.tile.fields; ++k) {
      SMM_EACH_PAIR damping[r][c] = fma(-p.x(r, k), p.z(c, k), damping[r][c]);
    }
    SMM_EACH_PAIR out[r][c] *= exp2(damping[r][c]);
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(wave, in_double<Wave>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Waves final : public GrowingForm {
 public:
  using GrowingForm::GrowingForm;

  Layout layout(const Level1Kernel& /*k*/, const Judge& /*judge*/) const override { return {}; }
  Packing packing(const Level1Kernel& /*k*/, const Frame& frame,
                  const Layout& /*layout*/) const override {
    Packing packing;
    packing.covariance = frame.data->covariance;
    packing.scales_columns = false;
    return packing;
  }

  double pair_cost(const Level1Kernel& k, Covariance kind) const override {
    const auto d = static_cast<double>(k.d());
    return (kind == Covariance::none ? 2 : kind == Covariance::full ? 4 * d : 6) * d + 40;
  }

  bool has_closed_form(const Level1Kernel& /*k*/) const override { return true; }
  bool uses_gamma() const override { return false; }
  double reach(const Level1Kernel& /*k*/, double /*squared*/, double /*trace*/) const override {
    return 1;
  }
};

}  // namespace

SMM_DEFINE_FORM(wave, Waves)

}  // namespace smm

#endif

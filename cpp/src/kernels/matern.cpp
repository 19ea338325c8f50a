// k(x, z) = (1 + s) exp(-s), with s = sqrt(3 gamma) |x - z|: Matern 3/2, of length 1 / sqrt(gamma).
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

struct Hump : Summed<Hump, Step::square> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int /*r*/, int /*c*/, V sum) {
    const V s = sqrt(sum) * splat<V>(p.tile.factor);
    return (splat<V>(1) + s) * exp2(s * splat<V>(-kLog2E));
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(matern, in_both<Hump>)

}  // namespace smm::simd

#else

namespace smm {
namespace {

class Matern final : public BoundedForm {
 public:
  using BoundedForm::BoundedForm;

  Layout layout(const Level1Kernel& k, const Judge& judge) const override {
    return {0, judge.single_decay(std::sqrt(3 * k.gamma))};
  }
  Packing packing(const Level1Kernel& k, const Frame& /*frame*/,
                  const Layout& /*layout*/) const override {
    const double multiplier = power_of_two_near(std::sqrt(3 * k.gamma));
    return {Packing::Lead::shift, multiplier, std::sqrt(3 * k.gamma) / multiplier};
  }

  double pair_cost(const Level1Kernel& k, Covariance /*kind*/) const override {
    return 2 * static_cast<double>(k.d()) + 24;
  }
  bool has_closed_form(const Level1Kernel& /*k*/) const override { return false; }
  std::optional<double> steepness(const Level1Kernel& k) const override { return 3 * k.gamma; }
  // Student's t with three degrees of freedom.
  void draw_frequency(const Level1Kernel& k, Random& random, double* w) const override {
    double chi_square = 0;
    for (int j = 0; j < 3; ++j) chi_square += square(random.normal());
    for (Index j = 0; j < k.d(); ++j) {
      w[j] = std::sqrt(3 * k.gamma / chi_square) * random.normal() / (2 * kPi);
    }
  }
};

}  // namespace

SMM_DEFINE_FORM(matern, Matern)

}  // namespace smm

#endif

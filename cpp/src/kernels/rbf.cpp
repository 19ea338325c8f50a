// k(x, z) = exp(-gamma |x - z|^2). Its mean over N(a, S) and N(b, T) is
// det(A)^(-1/2) exp(-gamma (a - b)' A^-1 (a - b)), with A = I + 2 gamma (S + T).
#include "kernels/definition.hpp"

#ifdef SMM_ISA

namespace smm::simd {
namespace {

/// 2^(lead_x + lead_z + x.z), where the leads hold the squared lengths and the row's weight.
struct RbfExpanded : Summed<RbfExpanded, Step::product> {
  template <class V>
  static SMM_INLINE V start(const Pairs<V>& p, int r, int c) {
    return p.leads(r, c);
  }

  template <class V>
  static SMM_INLINE Factors<V> weighted(const Pairs<V>& /*p*/, int /*r*/, int /*c*/, V sum) {
    return exp2_factors(sum);
  }
};

struct RbfDirect : Summed<RbfDirect, Step::square> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int r, int c, V sum) {
    return exp2(fma(sum, p.minus_factor(), p.leads(r, c)));
  }
};

struct RbfSpherical : Summed<RbfSpherical, Step::square> {
  template <class V>
  static SMM_INLINE V finish(const Pairs<V>& p, int r, int c, V sum) {
    const V a = p.x(r, p.tile.d + 1) + p.z(c, p.tile.d + 1);
    const V height = fma(log2(a), splat<V>(-0.5 * static_cast<double>(p.tile.d)), p.leads(r, c));
    return exp2(fma(sum / a, p.minus_factor(), height));
  }
};

/// The sum of gap^2 / a is one running fraction whose denominator is det(A), so a pair costs one
/// reciprocal root. Both parts are rescaled by a power of two before they can overflow.
struct RbfDiagonal : Whole<kRegisters / 8, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    V top[R][C];
    V det[R][C];
    SMM_EACH_PAIR {
      const V gap = p.x(r, 1) - p.z(c, 1);
      top[r][c] = gap * gap;
      det[r][c] = p.x(r, d + 1) + p.z(c, d + 1);
      out[r][c] = V{};
    }
    for (Index k = 2, stop = p.tile.block;; stop += p.tile.block) {
      for (const Index last = stop < d ? stop : d; k <= last; ++k) {
        SMM_EACH_PAIR {
          const V gap = p.x(r, k) - p.z(c, k);
          const V a = p.x(r, d + k) + p.z(c, d + k);
          top[r][c] = fma(top[r][c], a, gap * gap * det[r][c]);
          det[r][c] *= a;
        }
      }
      if (k > d) break;
      SMM_EACH_PAIR {
        const V shrink = split_exponent(det[r][c], out[r][c]);
        top[r][c] *= shrink;
        det[r][c] *= shrink;
      }
    }
    SMM_EACH_PAIR {
      const V root = rsqrt(det[r][c]);
      const V height = fma(out[r][c], splat<V>(-0.5), p.leads(r, c));
      out[r][c] = root * exp2(fma(top[r][c] * root * root, p.minus_factor(), height));
    }
  }
};

/// One factorisation A = L D L' a lane, row by row, with y = L^-1 (x - z) beside it.
struct RbfFull : Whole<1, 2> {
  template <int R, int C, class V>
  static SMM_INLINE void evaluate(const Pairs<V>& p, V (&out)[R][C]) {
    const Index d = p.tile.d;
    using Slot = V[C];
    Slot* const scaled = static_cast<Slot*>(p.tile.scratch);  // The present row of L D.
    Slot* const y = scaled + d;
    Slot* const lower = y + d;  // L, with 1 / D on its diagonal.
    V form[C] = {};
    V exponent[C] = {};
    V det[C];
    SMM_EACH_PAIR det[c] = splat<V>(1);
    for (Index i = 0, at = 0; i < d; at += ++i) {
      V pivot[C];
      V gap[C];
      SMM_EACH_PAIR {
        pivot[c] = p.x(r, d + 1 + at + i) + p.z(c, d + 1 + at + i);
        gap[c] = p.x(r, 1 + i) - p.z(c, 1 + i);
      }
      for (Index j = 0, above = 0; j < i; above += ++j) {
        V entry[C];
        SMM_EACH_PAIR entry[c] = p.x(r, d + 1 + at + j) + p.z(c, d + 1 + at + j);
        for (Index k = 0; k < j; ++k) {
          SMM_EACH_PAIR entry[c] = fma(-scaled[k][c], lower[above + k][c], entry[c]);
        }
        SMM_EACH_PAIR {
          const V ratio = entry[c] * lower[above + j][c];
          scaled[j][c] = entry[c];
          lower[at + j][c] = ratio;
          pivot[c] = fma(-ratio, entry[c], pivot[c]);
          gap[c] = fma(-ratio, y[j][c], gap[c]);
        }
      }
      SMM_EACH_PAIR {
        pivot[c] = max(pivot[c], splat<V>(1));  // A - I is positive semidefinite.
        lower[at + i][c] = splat<V>(1) / pivot[c];
        y[i][c] = gap[c];
        form[c] = fma(gap[c] * lower[at + i][c], gap[c], form[c]);
        det[c] *= pivot[c];
        det[c] *= split_exponent(det[c], exponent[c]);
      }
    }
    SMM_EACH_PAIR {
      const V height = fma(exponent[c], splat<V>(-0.5), p.leads(r, c));
      out[r][c] = rsqrt(det[c]) * exp2(fma(form[c], p.minus_factor(), height));
    }
  }
};

}  // namespace

SMM_DEFINE_FORMULAS(rbf, in_both<RbfExpanded>, in_double<RbfDirect>, in_both<RbfSpherical>,
                    in_both<RbfDiagonal>, in_both<RbfFull>)

}  // namespace smm::simd

#else

#include "tiles/whitener.hpp"

namespace smm {
namespace {

enum : int { kExpanded, kDirect, kSpherical, kDiagonal, kFull };

// 1 if only the columns have their shared covariance, 2 if the row has it too, and else 0.
int shared_copies(const Frame& frame, const Side& rows, const Span& row) {
  const Components& columns = *frame.data;
  if (frame.kind == Covariance::none || !columns.shares_covariance()) return 0;
  if (row.kind == Covariance::none) return 1;
  if (rows.data->covariance != columns.covariance) return 0;
  const Index end = row.begin + (rows.data->shares_covariance() ? 1 : row.size);
  for (Index c = row.begin; rows.data != frame.data && c < end; ++c) {
    const double* own = rows.data->covariance_of(c);
    if (!std::equal(columns.covariances.begin(), columns.covariances.end(), own)) return 0;
  }
  return 2;
}

// How many of the factors 1 + 2 gamma (s + t) can be multiplied before rescaling; 0 if none.
// Their product may use 104 of a float's 127 bits of exponent, or 960 of a double's 1023; the rest
// is room for the squared gaps. Small factors count as 2^7 or 2^40, so that most rows share a
// layout.
Index product_block(double row_factor, double column_factor, bool single) {
  const double cap = std::max(column_factor, single ? 0x1p7 : 0x1p40);
  if (row_factor > cap || !(cap < 1e300)) return 0;
  const int bits = std::ilogb(2 * cap - 1) + 1;
  return std::max((single ? 104 : 960) / bits - 1, 0);
}

class Rbf final : public BoundedForm {
 public:
  using BoundedForm::BoundedForm;

  Layout layout(const Level1Kernel& k, const Judge& judge) const override {
    const auto d = static_cast<double>(k.d());
    const double radius2 = k.gamma * judge.squared_radius();
    const Covariance kind = judge.kind();
    const int copies = shared_copies(judge.frame, judge.rows, judge.row);
    // The leads hold both shifts. A column 8 past the row's own is too low to matter.
    const double heights = 2 * (judge.row.shift + std::min(judge.frame.shift, judge.row.shift + 8));
    if (kind == Covariance::none || copies > 0) {
      // |x|^2 + |z|^2 - 2 x.z rounds at the size of its terms: radius2, as only a z near x matters,
      // plus a quarter for that nearness and a quarter of the leads. Two roundings are of that
      // size, and the d partial sums fall from it to 0, so their squares average a third. The
      // factor 3.2 is four deviations of that sum; the 4 is the exponential's own error.
      const double lightness = std::log2(static_cast<double>(judge.row.size) / judge.mass());
      const double error =
          4 + 3.2 * std::sqrt(2 + d / 3) * (radius2 + 0.25 + (heights + lightness) / 4);
      if (judge.single(error, heights)) return {kExpanded, true, copies};
      if (judge.in_double(error, heights)) return {kExpanded, false, copies};
      if (kind == Covariance::none) return {kDirect};
    }
    const double row_factor = 0.5 + 2 * k.gamma * judge.row.variance;
    const double column_factor = 0.5 + 2 * k.gamma * judge.frame.variance;
    // Direct differences err only as rounding moves the point; the root and the division add two.
    const double error = 6 + 4 * std::sqrt(radius2);
    const Index block = product_block(row_factor, column_factor, true);
    const auto single = [&](double steady) {
      return block > 0 && judge.single(error, heights + steady);
    };
    // The steady parts: one variance rounds alike in all d features, and a factorisation errs by
    // the condition of A. Equal diagonal variances round alike too, under a root.
    if (kind == Covariance::spherical) return {kSpherical, single(d)};
    if (kind == Covariance::full)
      return {kFull, single(std::sqrt(d) * 2 * (row_factor + column_factor))};
    if (single(d / 2)) return {kDiagonal, true, 0, block};
    return {kDiagonal, false, 0,
            std::max<Index>(product_block(row_factor, column_factor, false), 1)};
  }

  Packing packing(const Level1Kernel& k, const Frame& /*frame*/,
                  const Layout& layout) const override {
    const double rate = k.gamma * kLog2E;
    if (layout.formula == kExpanded) return {Packing::Lead::expanded, std::sqrt(2 * rate)};
    Packing packing;
    packing.multiplier = power_of_two_near(std::sqrt(rate));
    packing.factor = rate / square(packing.multiplier);
    packing.covariance = static_cast<Covariance>(layout.formula - kDirect);
    packing.widening = 2 * k.gamma;
    packing.ridge = 0.5;  // Each side brings half of A's I.
    packing.needs_scratch = layout.formula == kFull;
    return packing;
  }

  double pair_cost(const Level1Kernel& k, Covariance kind) const override {
    const auto d = static_cast<double>(k.d());
    if (kind == Covariance::none) return d + 14;
    if (kind == Covariance::full) return d * d * d / 3 + 4 * d * d + 40;
    return (kind == Covariance::spherical ? 2 : 6) * d + 40;
  }

  // log2 det(I + 4 gamma S)
  double self_log_det(const Level1Kernel& k, const Components& data, Index c,
                      Covariance kind) const override {
    if (kind == Covariance::full) return Whitener(k, data, c, kind, 2).log_det();
    double log_det = 0;
    double product = 1;
    for (Index j = 0; j < data.n_features; ++j) {
      product *= 1 + 4 * k.gamma * scaled_covariance(k.scaling, data, c, j, j);
      if (product < 1e50) continue;
      log_det += std::log2(product);
      product = 1;
    }
    return log_det + std::log2(product);
  }

  void draw_frequency(const Level1Kernel& k, Random& random, double* w) const override {
    for (Index j = 0; j < k.d(); ++j) w[j] = std::sqrt(2 * k.gamma) * random.normal() / (2 * kPi);
  }

  bool has_closed_form(const Level1Kernel& /*k*/) const override { return true; }
  bool whitens() const override { return true; }
  std::optional<double> steepness(const Level1Kernel& k) const override { return 2 * k.gamma; }
};

}  // namespace

SMM_DEFINE_FORM(rbf, Rbf)

}  // namespace smm

#endif

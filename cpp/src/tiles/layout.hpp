// The cheapest formula and precision that is accurate enough for a row against a set of columns.
// The choice looks at no other row, so a result never depends on its batch.
#pragma once

#include "tiles/side.hpp"

namespace smm {

/// An entry may err by the larger of `absolute` and `relative` times the lengths of its two
/// embeddings. If nothing meets that, direct differences in double are used.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  bool single = false;
};

/// For values that later steps amplify.
constexpr Tolerance kNearlyExact{0, 2e-14, false};

/// What rows need to know about the columns.
struct Frame {
  std::shared_ptr<const Components> data;
  std::vector<double> centre;  // After scaling.
  Covariance kind = Covariance::none;
  double variance = 0;  // The largest over the spans, as are the next three.
  double shift = 0;
  double norm = 0;
  double length = 0;  // norm * scale

  /// The centre is about the median of `samples` components, a power of 3.
  Frame(const Level1Kernel& level1, const Side& columns, Index samples = 81);
};

/// Says whether a formula's rounding is small enough for one row.
///
/// An error is given in units of roundoff: a random part, at about four deviations, that averages
/// out over the row's points, and a steady part that does not. Both count roundings, and neither is
/// a proof, so the plan also recomputes some entries in double.
class Judge {
 public:
  Judge(const Level1Kernel& level1, const Frame& columns, const Tolerance& tolerance,
        const Side& side, const Span& span)
      : frame(columns), rows(side), row(span), level1_(level1), tolerance_(tolerance) {}

  bool may_be_single() const { return tolerance_.single; }
  bool single(double random, double steady) const {
    return may_be_single() && passes(0x1p-24, random, steady);
  }
  bool in_double(double random, double steady) const { return passes(0x1p-53, random, steady); }

  /// A sum over d features gathers sqrt(d) roundings; packing and weighting add four.
  double summing() const { return 4 + std::sqrt(static_cast<double>(level1_.d())); }
  /// For a growing kernel: a power multiplies that error, and must stay far inside float's range.
  bool single_power(int degree) const;
  /// For a bounded kernel whose slope is at most `rate`: rounding moves a point by its radius times
  /// the roundoff, and the exponential adds two steady roundings.
  bool single_decay(double rate) const;

  /// The weighted root mean square of |x - centre|^2.
  double squared_radius() const { return extent().squared_radius; }
  double mass() const { return extent().mass; }
  /// The wider kind of the two sides.
  Covariance kind() const { return std::max(row.kind, frame.kind); }

  const Frame& frame;
  const Side& rows;
  const Span& row;

 private:
  struct Extent {
    double squared_radius = 0;
    double mass = 1;
    double averaging = 1;  // The root of the number of independent roundings.
  };

  const Extent& extent() const;  // A pass over the row, made when first needed.
  bool passes(double roundoff, double random, double steady) const;

  const Level1Kernel& level1_;
  const Tolerance& tolerance_;
  mutable std::optional<Extent> extent_;
};

inline Layout choose_layout(const Level1Kernel& level1, const Frame& frame,
                            const Tolerance& tolerance, const Side& rows, const Span& row) {
  return level1.form->layout(level1, Judge(level1, frame, tolerance, rows, row));
}

inline double pair_cost(const Level1Kernel& level1, Covariance kind) {
  return level1.form->pair_cost(level1, kind);
}

}  // namespace smm

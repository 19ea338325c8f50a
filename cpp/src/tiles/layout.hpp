// The cheapest formula and precision that is accurate enough for a row against a set of columns.
// The choice looks at no other row, so a result never depends on its batch.
#pragma once

#include <tuple>

#include "simd/simd.hpp"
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

struct Layout {
  simd::Formula formula = simd::kDot;
  bool single = false;
  int shared_copies = 0;  // How many of the two sides have the columns' one covariance.
  Index block = 1;

  auto key() const { return std::tie(formula, single, shared_copies, block); }
  bool operator<(const Layout& other) const { return key() < other.key(); }
};

Layout choose_layout(const Level1Kernel& level1, const Frame& frame, const Tolerance& tolerance,
                     const Side& rows, const Span& row);

/// Operations for one pair of components, in double.
double pair_cost(const Level1Kernel& level1, Covariance kind);

}  // namespace smm

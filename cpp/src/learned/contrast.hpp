// What sets a place apart from its neighbours.
#pragma once

#include "base/util.hpp"

namespace smm {

/// Given its gaps to other places in d features, the sum of their squares over the nearest few,
/// each counting a third as much as the one before. The distance is L1, which favours a neighbour
/// that differs in few features.
inline std::vector<double> nearest_gaps(const std::vector<std::vector<double>>& gaps, Index d) {
  constexpr Index kNeighbours = 4;
  std::vector<std::pair<double, Index>> order;
  for (const std::vector<double>& gap : gaps) {
    order.emplace_back(0, length(order));
    for (const double value : gap) order.back().first += std::abs(value);
  }
  std::sort(order.begin(), order.end());
  std::vector<double> squares(d, 1e-100);  // Without neighbours all features are alike.
  for (Index r = 0; r < std::min(kNeighbours, length(order)); ++r) {
    const double weight = std::pow(3, -r);
    for (Index k = 0; k < d; ++k) squares[k] += weight * square(gaps[order[r].second][k]);
  }
  return squares;
}

}  // namespace smm

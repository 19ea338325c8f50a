#include "measures/constant.hpp"

#include <cmath>
#include <limits>
#include <optional>

#include "base/parallel.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

// Relative differences that a sum or a change of units leaves. Doubles have digits to spare.
constexpr double kSingleRounding = 4 * double{std::numeric_limits<float>::epsilon()};
constexpr double kDoubleRounding = 256 * std::numeric_limits<double>::epsilon();

bool is_close(double a, double b, double rounding) {
  return std::abs(a - b) <= rounding * std::abs(a);
}

double value_of(const Components& data, Index c, Index k) {
  const Index at = (data.atoms.empty() ? c : data.atoms[c]) * data.n_features + k;
  return data.float_means.empty() ? data.means[at] : data.float_means[at];
}

// Whether alike(first, c) holds for each component c that has weight and a value of feature k.
template <class Alike>
bool all_alike(const Measures& x, const std::vector<double>& weights, Index k, const Alike& alike) {
  const Components& data = *x.data();
  std::optional<Index> first;
  for (Index i = 0; i < x.size(); ++i) {
    for (Index c = x.begin(i), end = x.end(i); weights[i] > 0 && c < end; ++c) {
      if (data.weight_of(c) == 0 || std::isnan(value_of(data, c, k))) continue;
      if (!first) first = c;
      if (!alike(*first, c)) return false;
    }
  }
  return true;
}

// The values show their precision, not their storage: float32 is often widened on its way here.
bool has_one_value(const Measures& x, const std::vector<double>& weights, Index k) {
  const auto is_single = [](double value) { return static_cast<float>(value) == value; };
  return all_alike(x, weights, k, [&](Index first, Index c) {
    const double a = value_of(*x.data(), first, k);
    const double b = value_of(*x.data(), c, k);
    return is_close(a, b, is_single(a) && is_single(b) ? kSingleRounding : kDoubleRounding);
  });
}

bool has_one_error(const Measures& x, const std::vector<double>& weights, Index k) {
  const Components& data = *x.data();
  if (data.shares_covariance()) return true;
  const bool full = data.covariance == Covariance::full;
  return all_alike(x, weights, k, [&](Index first, Index c) {
    for (Index j = full ? 0 : k; j < (full ? data.n_features : k + 1); ++j) {
      if (!is_close(covariance_entry(data, first, k, j), covariance_entry(data, c, k, j),
                    2 * kSingleRounding))
        return false;
    }
    return true;
  });
}

}  // namespace

Moments varying_moments(const Measures& x, const std::vector<double>& weights) {
  Moments moments = robust_moments(x, weights);
  const Index d = x.n_features();
  const auto work = static_cast<double>(x.size());
  std::vector<double> constant(d);
  parallel_each(d, work, [&](Index k) { constant[k] = has_one_value(x, weights, k) ? 1 : 0; });
  const bool errors_repeat =
      x.data()->covariance == Covariance::spherical && sum(constant) < static_cast<double>(d);
  parallel_each(d, work, [&](Index k) {
    if (constant[k] != 0 && (errors_repeat || has_one_error(x, weights, k)))
      moments.variance[k] = 0;
  });
  return moments;
}

}  // namespace smm

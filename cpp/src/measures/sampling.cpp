#include "measures/sampling.hpp"

#include "measures/components.hpp"

namespace smm {
namespace {

// Whole weights count copies of a point; any others say nothing about the size of the sample.
bool has_counts(const Measures& x, Index i) {
  for (Index c = x.begin(i); c < x.end(i); ++c) {
    const double weight = x.data()->weight_of(c);
    if (weight != std::floor(weight) || weight > 1e12) return false;
  }
  return true;
}

}  // namespace

double sample_size(const Measures& x, Index i) {
  const Components& data = *x.data();
  if (data.pool == Pool::sum) return HUGE_VAL;
  if (x.end(i) - x.begin(i) == 1 && has_spread(data, x.begin(i))) return HUGE_VAL;
  if (has_counts(x, i)) return x.total_weight(i);
  if (!data.atoms.empty()) return HUGE_VAL;  // A histogram of proportions.
  double size = 0;
  for (Index c = x.begin(i); c < x.end(i); ++c) size += data.weight_of(c) > 0 ? 1 : 0;
  return size;
}

Components empty_like(const Measures& x) {
  Components none = x.subset({}).compact();
  if (!x.data()->atoms.empty()) none.means = x.data()->means;
  return none;
}

void append_subsample(Components& to, const Measures& x, Index i, double size, Random& random) {
  const Components& from = *x.data();
  const auto keep = [&](Index c, double weight) {
    to.weights.push_back(weight);
    if (!from.atoms.empty()) return to.atoms.push_back(from.atoms[c]);
    append_mean(to, from, c);
    if (from.shares_covariance()) return;
    to.covariances.insert(to.covariances.end(), from.covariance_of(c),
                          from.covariance_of(c) + from.covariance_size());
  };
  const bool counted = has_counts(x, i);
  double left = sample_size(x, i);
  for (Index c = x.begin(i); c < x.end(i) && size > 0; ++c) {
    const double count = counted ? from.weight_of(c) : from.weight_of(c) > 0 ? 1 : 0;
    double taken = 0;
    if (count > 64) {  // The hypergeometric count is then nearly normal, or nearly always 0.
      const double mean = count * size / left;
      const double deviation = std::sqrt(mean * (1 - count / left) * (1 - size / left));
      const double drawn = mean + (mean > 2 ? deviation * random.normal() : 0) + random.uniform();
      taken =
          std::clamp(std::floor(drawn), std::max(0.0, size - left + count), std::min(count, size));
    }
    for (Index k = 0; count <= 64 && k < static_cast<Index>(count); ++k) {
      taken += random.uniform() * (left - static_cast<double>(k)) < size - taken ? 1 : 0;
    }
    left -= count;
    size -= taken;
    if (taken > 0) keep(c, counted ? taken : from.weight_of(c));
  }
  to.offsets.push_back(length(to.weights));
}

}  // namespace smm

#include "measures/moments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kFeaturesPerTask = 16;
// One bag among few outweighs 1%. It is clipped too if it widens a feature so many times.
constexpr double kWildRatio = 300;
// An error of so many times a feature's range and usual error, such as 9999, marks a missing value.
constexpr double kUselessError = 10;

// The smallest value of a weighted stream once a given weight of smaller ones is left out.
class LowTail {
 public:
  explicit LowTail(double left_out) : left_out_(left_out) {}

  void offer(double value, double weight) {
    if (value < bound_) keep(value, weight);
  }
  double value() {
    trim();
    return bound_;
  }

 private:
  struct Entry {
    double value;
    double weight;
  };

  void keep(double value, double weight) {
    kept_.push_back({value, weight});
    weight_ += weight;
    if (weight_ > 3 * left_out_ && kept_.size() >= 16) trim();
  }

  // A weighted selection, by halving the range that holds the answer.
  void trim() {
    auto low = kept_.begin();
    auto high = kept_.end();
    double below = 0;
    while (high - low > 1) {
      const auto middle = low + (high - low) / 2;
      std::nth_element(low, middle, high, [](Entry a, Entry b) { return a.value < b.value; });
      double with_half = below;
      for (auto entry = low; entry != middle; ++entry) with_half += entry->weight;
      (with_half > left_out_ ? high : low) = middle;
      if (with_half <= left_out_) below = with_half;
    }
    if (low == high) return;
    bound_ = low->value;
    weight_ = below + low->weight;
    kept_.erase(high, kept_.end());
  }

  double left_out_;
  double bound_ = kInfinity;
  double weight_ = 0;
  std::vector<Entry> kept_;
};

// The average measure: every component, with its share of the whole.
class Average {
 public:
  Average(const Measures& x, const std::vector<double>& weights) : x_(x), factors_(weights) {
    const bool pooled = x.data()->pool == Pool::mean;
    double components = 0;
    for (Index i = 0; i < x.size(); ++i) {
      const double total = x.total_weight(i);
      if (pooled) factors_[i] /= total;
      mass += factors_[i] * total;
      components += weights[i] * static_cast<double>(x.end(i) - x.begin(i));
      n_components += static_cast<double>(x.end(i) - x.begin(i));
    }
    const double count = components / weight_unit(weights);
    left_out = (std::ceil(0.01 * (count - 1) - 1e-9) + 1e-6) * mass / count;
    one_measure = (1 + 1e-9) * mass * weight_unit(weights) / sum(weights);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index i = 0; i < x_.size(); ++i) {
      for (Index c = x_.begin(i), end = x_.end(i); c < end; ++c) {
        if ((c & 0xFFFF) == 0) checkpoint();
        const double weight = factors_[i] * x_.data()->weight_of(c);
        if (weight > 0) visit(c, weight);
      }
    }
  }

  double mass = 0;
  double left_out = 0;  // The weight outside each of the two order statistics.
  double one_measure = 0;
  double n_components = 0;

 private:
  const Measures& x_;
  std::vector<double> factors_;
};

struct Spread {
  double lo;
  double hi;
  double error;

  double width() const { return hi >= lo ? hi - lo + error : 0; }
};

// Of the features from `first` on, one for each of `useless`: a greater variance is left out.
std::vector<Spread> spreads_of(const Average& average, const Components& data, Index first,
                               const std::vector<double>& useless, double left_out) {
  const Index count = length(useless);
  const bool has_errors = data.covariance != Covariance::none;
  std::vector<LowTail> low(count, LowTail(left_out));
  std::vector<LowTail> high = low;
  std::vector<LowTail> error = low;
  MeanReader mean_of(data);
  average.for_each([&](Index c, double weight) {
    const double* mean = mean_of(c, first, count);
    for (Index k = 0; k < count; ++k) {
      if (has_errors) {
        const double variance = covariance_entry(data, c, first + k, first + k);
        if (variance > useless[k]) continue;
        error[k].offer(-variance, weight);
      }
      low[k].offer(mean[k], weight);
      high[k].offer(-mean[k], weight);
    }
  });
  std::vector<Spread> spreads(count);
  for (Index k = 0; k < count; ++k) {
    spreads[k] = {low[k].value(), -high[k].value(), has_errors ? std::sqrt(-error[k].value()) : 0};
  }
  return spreads;
}

// Lowers `useless` for the features where such errors are too many to be clipped, if there are any.
bool find_useless_errors(const Average& average, const Components& data, Index first,
                         const std::vector<Spread>& spreads, std::vector<double>& useless) {
  const auto is_suspect = [](const Spread& s) { return s.error > kUselessError * (s.hi - s.lo); };
  if (std::none_of(spreads.begin(), spreads.end(), is_suspect)) return false;
  const std::vector<Spread> medians =
      spreads_of(average, data, first, useless, (0.5 - 1e-9) * average.mass);
  for (Index k = 0; k < length(spreads); ++k) {
    const double limit = kUselessError * (spreads[k].hi - spreads[k].lo + medians[k].error);
    if (limit > 0 && spreads[k].error > limit) useless[k] = square(limit);
  }
  return true;
}

// Fills in the moments of the features from `first` to `last`. A missing value has no weight.
void measure_features(const Average& average, const Components& data, Index first, Index last,
                      Moments& moments) {
  const Index count = last - first;
  const bool has_errors = data.covariance != Covariance::none;
  std::vector<double> useless(count, kInfinity);
  std::vector<Spread> spreads = spreads_of(average, data, first, useless, average.left_out);
  if (has_errors && find_useless_errors(average, data, first, spreads, useless))
    spreads = spreads_of(average, data, first, useless, average.left_out);
  if (average.one_measure > average.left_out && average.one_measure < average.mass / 4) {
    const std::vector<Spread> inner =
        spreads_of(average, data, first, useless, average.one_measure);
    for (Index k = 0; k < count; ++k) {
      if (inner[k].width() > 0 && kWildRatio * inner[k].width() < spreads[k].width())
        spreads[k] = inner[k];
    }
  }

  using Values = double[kFeaturesPerTask];
  Values origin, floor, ceiling, most_variance;
  for (Index k = 0; k < count; ++k) {
    const auto [lo, hi, error] = spreads[k];
    const double reach = spreads[k].width() > 0 ? 3 * spreads[k].width() : kInfinity;
    origin[k] = lo / 2 + hi / 2;
    floor[k] = lo - reach - origin[k];
    ceiling[k] = hi + reach - origin[k];
    most_variance[k] = square(reach);
  }

  // The origin is within a few deviations of the mean, so one pass of sums does not cancel.
  Values mass = {}, shift = {}, squares = {};
  MeanReader mean_of(data);
  average.for_each([&](Index c, double weight) {
    const double* mean = mean_of(c, first, count);
    for (Index k = 0; k < count; ++k) {
      const double variance = has_errors ? covariance_entry(data, c, first + k, first + k) : 0;
      const bool known = mean[k] == mean[k] && variance <= useless[k];
      const double value = known ? std::clamp(mean[k] - origin[k], floor[k], ceiling[k]) : 0;
      mass[k] += known ? weight : 0;
      shift[k] += weight * value;
      squares[k] += weight * value * value;
      if (has_errors && known) squares[k] += weight * std::min(variance, most_variance[k]);
    }
  });
  for (Index k = 0; k < count; ++k) {
    moments.mean[first + k] = origin[k] + shift[k] / mass[k];
    moments.variance[first + k] = std::max(0.0, squares[k] / mass[k] - square(shift[k] / mass[k]));
  }
}

}  // namespace

// A constant feature is multiplied by 0, unless there is no other to go by.
Scaling Moments::standardizer() const {
  Scaling scaling{mean, variance};
  const double of_constant = sum(variance) > 0 ? 0 : 1;
  for (double& v : scaling.inverse_scale) v = v > 0 ? 1 / std::sqrt(v) : of_constant;
  return scaling;
}

double Moments::total_variance(const Scaling& scaling) const {
  double total = 0;
  for (Index k = 0; k < length(variance); ++k) {
    total += variance[k] * scaling.inverse_scale[k] * scaling.inverse_scale[k];
  }
  return total;
}

Moments robust_moments(const Measures& x, const std::vector<double>& weights) {
  const Index d = x.n_features();
  const Average average(x, weights);
  Moments moments{std::vector<double>(d), std::vector<double>(d)};
  const Index step = std::min(kFeaturesPerTask, ceil_div(d, available_threads()));
  parallel_for(ceil_div(d, step), 10 * average.n_components * static_cast<double>(d), [&](Index t) {
    measure_features(average, *x.data(), t * step, std::min(d, (t + 1) * step), moments);
  });
  return moments;
}

double weight_unit(const std::vector<double>& weights) {
  const auto used = std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  return std::min(1.0, sum(weights) / static_cast<double>(used));
}

}  // namespace smm

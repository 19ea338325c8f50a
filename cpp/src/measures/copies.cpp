#include "measures/copies.hpp"

#include <unordered_map>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "measures/components.hpp"

namespace smm {

std::vector<std::uint64_t> content_hashes(const Measures& x) {
  const Components& data = *x.data();
  std::vector<std::uint64_t> hashes(x.size(), 0);
  if (x.source() != nullptr) {
    for (Index i = 0; i < x.size(); ++i) hashes[i] = content_hashes(x.subset({i}).loaded())[0];
    return hashes;
  }
  const double work =
      x.size() > 0 ? 10.0 * static_cast<double>((x.end(0) - x.begin(0)) * data.n_features) : 0;
  parallel_each(x.size(), work, [&](Index i) {
    MeanReader mean_of(data);
    for (Index c = x.begin(i); c < x.end(i); ++c) {
      const double* mean = mean_of(c);
      std::uint64_t hash = mix(0, data.weight_of(c));
      for (Index k = 0; k < data.n_features; ++k) hash = mix(hash, mean[k]);
      for (Index a = 0; data.covariance != Covariance::none && a < data.n_features; ++a) {
        for (Index b = data.covariance == Covariance::full ? 0 : a; b <= a; ++b) {
          const double entry = covariance_entry(data, c, a, b);
          if (entry != 0) hash = mix(hash + a * data.n_features + b, entry);
        }
      }
      hashes[i] += hash;
    }
  });
  return hashes;
}

Indices number_by_appearance(const Measures& x) {
  const std::vector<std::uint64_t> hashes = content_hashes(x);
  std::unordered_map<std::uint64_t, Index> seen;
  Indices numbers(x.size());
  for (Index i = 0; i < x.size(); ++i)
    numbers[i] = seen.emplace(hashes[i], length(seen)).first->second;
  return numbers;
}

Indices copies(const Measures& x, const Runtime& runtime) {
  const Scope scope(runtime);
  return number_by_appearance(x);
}

// The order is that of a fixed mixture of the scaled moments.
Indices number_by_content(const Measures& x, const Scaling& scaling) {
  const Components& data = *x.data();
  const Indices appearance = number_by_appearance(x);
  std::vector<double> mixture(data.n_features);
  for (Index k = 0; k < data.n_features; ++k) mixture[k] = 1 / (kPi + static_cast<double>(k));
  std::vector<std::pair<double, Index>> keys;
  MeanReader mean_of(data);
  for (Index i = 0; i < x.size(); ++i) {
    if (appearance[i] < length(keys)) continue;
    double key = 0;
    for (Index c = x.begin(i); c < x.end(i); ++c) {
      const double* mean = mean_of(c);
      for (Index k = 0; k < data.n_features; ++k) {
        const double z = scaling.apply(k, mean[k]);
        const double variance = covariance_entry(data, c, k, k) * square(scaling.inverse_scale[k]);
        key += data.weight_of(c) * mixture[k] * (z + mixture[k] * (z * z + variance));
      }
    }
    keys.emplace_back(std::isnan(key) ? 0 : key / x.total_weight(i), appearance[i]);
  }
  std::sort(keys.begin(), keys.end());
  Indices ranks(keys.size());
  for (Index rank = 0; rank < length(keys); ++rank) ranks[keys[rank].second] = rank;
  return take(ranks, appearance);
}

std::vector<std::uint64_t> fingerprints(const Indices& numbers, std::uint64_t seed) {
  std::vector<std::uint64_t> prints(numbers.size());
  for (Index i = 0; i < length(numbers); ++i)
    prints[i] = mix(seed, static_cast<double>(numbers[i]));
  return prints;
}

}  // namespace smm

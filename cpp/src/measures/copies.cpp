#include "measures/copies.hpp"

#include <unordered_map>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "measures/components.hpp"

namespace smm {
namespace {

// A sum of the words, each folded and times an odd number of its own.
std::uint64_t hash_of(const void* values, Index n_bytes, std::uint64_t hash) {
  const auto* bytes = static_cast<const char*>(values);
  std::uint64_t factor = 0x9E3779B97F4A7C15U;
  for (Index at = 0; at + 8 <= n_bytes; at += 8, factor += 0xD1B54A32D192ED02U) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + at, 8);
    hash += (word ^ (word >> 29)) * factor;
  }
  std::uint32_t last = 0;
  if (n_bytes % 8 != 0) std::memcpy(&last, bytes + n_bytes - 4, 4);
  return hash + last * factor;
}

// Doubles that are all floats hash as those, so that the type of the input changes nothing.
std::uint64_t hash_of_mean(const Components& data, Index c, std::vector<float>& floats) {
  const Index d = data.n_features;
  if (!data.float_means.empty()) return hash_of(&data.float_means[c * d], 4 * d, 0);
  const double* mean = data.mean_of(c, nullptr);
  for (Index k = 0; k < d; ++k) {
    floats[k] = static_cast<float>(mean[k]);
    if (floats[k] != mean[k] && !std::isnan(mean[k])) return hash_of(mean, 8 * d, 0);
  }
  return hash_of(floats.data(), 4 * d, 0);
}

template <class Hash>
std::vector<std::uint64_t> hash_each(const Measures& x, const Hash& hash) {
  std::vector<std::uint64_t> hashes(x.size());
  if (x.size() == 0) return hashes;
  const auto work = static_cast<double>(100 + 4 * (x.end(0) - x.begin(0)) * x.n_features());
  parallel_for(x.source() != nullptr ? x.size() : 0, 0,
               [&](Index i) { hashes[i] = hash(x.subset({i}).loaded(), 0); });
  parallel_each(x.source() != nullptr ? 0 : x.size(), work,
                [&](Index i) { hashes[i] = hash(x, i); });
  return hashes;
}

std::uint64_t content_hash(const Measures& x, Index i) {
  const Components& data = *x.data();
  MeanReader mean_of(data);
  std::uint64_t total = 0;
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
    total += hash;
  }
  return total;
}

}  // namespace

std::uint64_t quick_hash(const Measures& x, Index i) {
  const Components& data = *x.data();
  const Index size = data.covariance_size();
  if (x.end(i) - x.begin(i) == 1) return content_hash(x, i);
  std::vector<float> floats(data.n_features);
  std::uint64_t total = 0;
  for (Index c = x.begin(i), end = x.end(i); c < end; ++c) {
    if (data.weight_of(c) == 0) continue;
    std::uint64_t hash = hash_of_mean(data, c, floats);
    if (size > 0) hash = hash_of(data.covariance_of(c), 8 * size, 31 * hash);
    total += mix(hash, data.weight_of(c));
  }
  return total;
}

std::vector<std::uint64_t> content_hashes(const Measures& x) { return hash_each(x, content_hash); }

Indices number_by_appearance(const Measures& x) {
  const std::vector<std::uint64_t> hashes = hash_each(x, quick_hash);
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

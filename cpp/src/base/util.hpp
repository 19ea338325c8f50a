// Small helpers for sizes, index lists and error messages.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>

#include <supportmeasure/runtime.hpp>

namespace smm {

template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

inline Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
inline Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
inline double square(double x) { return x * x; }

inline Indices range(Index begin, Index end) {
  Indices indices(end - begin);
  std::iota(indices.begin(), indices.end(), begin);
  return indices;
}

/// At most `most` evenly spaced indices below n.
inline Indices spaced(Index n, Index most) {
  Indices indices(std::min(n, most));
  for (Index i = 0; i < length(indices); ++i) indices[i] = (2 * i + 1) * n / (2 * length(indices));
  return indices;
}

template <class Container>
Container take(const Container& values, const Indices& indices) {
  Container taken;
  taken.reserve(indices.size());
  for (const Index i : indices) taken.push_back(values[i]);
  return taken;
}

template <class Container>
Indices nonzero(const Container& values) {
  Indices found;
  for (Index i = 0; i < length(values); ++i) {
    if (values[i] != 0) found.push_back(i);
  }
  return found;
}

template <class Container>
double sum(const Container& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

inline double weighted_mean(const std::vector<double>& values, const std::vector<double>& weights) {
  return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0) / sum(weights);
}

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw std::invalid_argument(text(message...));
}

template <class... Parts>
void require_of(Index measure, bool condition, const Parts&... message) {
  if (!condition) throw MeasureError(measure, text(message...));
}

/// Returns work(), which is on the given measures of some larger list, and names one by its place
/// there.
template <class Work>
auto for_measures(const Indices& measures, const Work& work) {
  try {
    return work();
  } catch (const MeasureError& error) {
    throw MeasureError(measures.at(error.index()), error.cause());
  }
}

/// The largest magnitude of any input: squares of such values, times gamma, stay finite.
constexpr double kLargestValue = 1e100;

/// rows * cols, after checking that so many items can fit in memory. Throws `OutOfMemory`.
Index checked_size(Index rows, Index cols, Index item_bytes = sizeof(double),
                   const char* remedy = "work on the measures in batches");

}  // namespace smm

#include "learned/covariates.hpp"

#include "measures/covariates.hpp"

namespace smm {
namespace {

constexpr Index kMostCategories = 256;

double median(std::vector<double> values, double otherwise) {
  if (values.empty()) return otherwise;
  std::nth_element(values.begin(), values.begin() + length(values) / 2, values.end());
  return values[values.size() / 2];
}

// One that comes only once, such as a name, teaches nothing and is not kept.
std::vector<std::string> common(const std::vector<std::string>& categories,
                                const std::vector<double>& places) {
  Indices counts(categories.size(), 0);
  for (const double place : places) ++counts[static_cast<Index>(place)];
  Indices order = range(0, length(counts));
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::tie(counts[b], categories[a]) < std::tie(counts[a], categories[b]);
  });
  while (!order.empty() && (length(order) > kMostCategories || counts[order.back()] < 2))
    order.pop_back();
  return order.empty() ? std::vector<std::string>{""} : take(categories, order);
}

}  // namespace

CovariateColumns::CovariateColumns(const Covariates& training)
    : known_{training.names, training.categories, {2, training.values.cols, 1.0}} {
  for (Index k = 0; k < training.values.cols; ++k) {
    std::vector<double> values, distances;
    for (Index i = 0; i < training.values.rows; ++i) {
      if (!std::isnan(training.values(i, k))) values.push_back(training.values(i, k));
    }
    if (!known_.categories[k].empty())
      known_.categories[k] = common(training.categories[k], values);
    const double centre = known_.values(0, k) = median(values, 0);
    for (const double value : values) {
      if (std::abs(value - centre) > 1e-14 * std::abs(centre))
        distances.push_back(std::abs(value - centre));
    }
    known_.values(1, k) = 3 * median(distances, kLargestValue);
  }
}

CovariateColumns::CovariateColumns(const Reader& in) {
  in("names", known_.names);
  in("scales", known_.values);
  in.check(known_.values.cols == length(known_.names) &&
               (known_.names.empty() || known_.values.rows == 2),
           "scales");
  for (Index k = 0; k < known_.values.cols; ++k) {
    in.in("categories")(std::to_string(k), known_.categories.emplace_back());
    in.check(known_.values(1, k) > 0, "scales");
  }
}

void CovariateColumns::write(const Writer& out) const {
  out("names", known_.names);
  out("scales", known_.values);
  for (Index k = 0; k < known_.values.cols; ++k)
    out.in("categories")(std::to_string(k), known_.categories[k]);
}

Indices CovariateColumns::owners() const {
  Indices all;
  for (Index k = 0; k < length(known_.names); ++k)
    all.insert(all.end(), known_.categories[k].empty() ? 2 : known_.categories[k].size(), k);
  return all;
}

FloatMatrix CovariateColumns::columns(const Measures& x) const {
  FloatMatrix out(x.size(), length(owners()), 0.0F);
  if (out.cols == 0) return out;
  const Matrix values = recoded(x.covariates(), known_);
  for (Index i = 0; i < x.size(); ++i) {
    float* column = out.row(i);
    for (Index k = 0; k < values.cols; ++k) {
      const bool gap = std::isnan(values(i, k));
      if (known_.categories[k].empty()) {
        const double steps = (values(i, k) - known_.values(0, k)) / known_.values(1, k);
        *column++ = gap ? 0 : static_cast<float>(std::asinh(std::clamp(steps, -1e30, 1e30)));
        *column++ = gap ? 1 : 0;
      } else {
        if (!gap) column[static_cast<Index>(values(i, k))] = 1;
        column += known_.categories[k].size();
      }
    }
  }
  return out;
}

}  // namespace smm

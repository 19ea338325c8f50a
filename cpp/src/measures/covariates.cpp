#include "measures/covariates.hpp"

#include <map>
#include <set>

#include "base/util.hpp"

namespace smm {
namespace {

Index column_of(const Covariates& given, const std::string& name) {
  const auto found = std::find(given.names.begin(), given.names.end(), name);
  require(found != given.names.end(), "X lacks the covariate '", name,
          "'; give the same covariates throughout");
  return found - given.names.begin();
}

}  // namespace

void validate(const Covariates& covariates, Index n_measures) {
  const Matrix& values = covariates.values;
  require(values.rows == n_measures, "covariates has ", values.rows, " rows for ", n_measures,
          " measures; give one row a measure");
  const std::set<std::string> names(covariates.names.begin(), covariates.names.end());
  require(length(names) == values.cols && length(covariates.names) == values.cols &&
              length(covariates.categories) == values.cols,
          "covariates needs a distinct name and a list of categories for each of its ", values.cols,
          " columns");
  for (Index i = 0; i < values.rows; ++i) {
    for (Index k = 0; k < values.cols; ++k) {
      const double value = values(i, k);
      const auto count = static_cast<double>(covariates.categories[k].size());
      const bool usable = count == 0 ? std::abs(value) <= kLargestValue
                                     : value >= 0 && value < count && value == std::floor(value);
      require_of(i, usable || std::isnan(value), "the covariate '", covariates.names[k], "' is ",
                 value, "; give a finite number, one of its categories, or NaN for a gap");
    }
  }
}

Matrix recoded(const Covariates& given, const Covariates& known) {
  Matrix out(given.values.rows, length(known.names), NAN);
  for (Index k = 0; k < out.cols; ++k) {
    const Index column = column_of(given, known.names[k]);
    const std::vector<std::string>& categories = given.categories[column];
    std::map<std::string_view, double> places;
    for (const std::string& category : known.categories[k]) places.emplace(category, places.size());
    for (Index i = 0; i < out.rows; ++i) {
      const double value = given.values(i, column);
      if (std::isnan(value)) continue;
      require_of(i, categories.empty() == places.empty(), "the covariate '", known.names[k],
                 "' holds numbers in some data and categories in other; use one kind throughout");
      if (categories.empty()) {
        out(i, k) = value;
      } else if (const auto found = places.find(categories[static_cast<Index>(value)]);
                 found != places.end()) {
        out(i, k) = found->second;
      }
    }
  }
  return out;
}

Covariates joined_covariates(const std::vector<Measures>& parts) {
  const auto widest = std::max_element(parts.begin(), parts.end(), [](auto& a, auto& b) {
    return a.n_covariates() < b.n_covariates();
  });
  if (widest->n_covariates() == 0) return {};
  Covariates all = widest->subset({}).covariates();
  for (Index k = 0; k < length(all.names); ++k) {
    std::set<std::string> seen;
    for (const Measures& part : parts) {
      const Covariates own = part.subset({}).covariates();
      const std::vector<std::string>& categories = own.categories[column_of(own, all.names[k])];
      seen.insert(categories.begin(), categories.end());
    }
    all.categories[k].assign(seen.begin(), seen.end());
  }
  for (const Measures& part : parts) {
    const Matrix rows = recoded(part.covariates(), all);
    all.values.values.insert(all.values.values.end(), rows.values.begin(), rows.values.end());
    all.values.rows += rows.rows;
  }
  return all;
}

}  // namespace smm

// What drives a model, and how sure it is.
#pragma once

#include <optional>

#include <supportmeasure/model.hpp>

namespace smm {

/// Of a learned model: one for each feature, then one for each covariate. They sum to 1.
std::vector<double> feature_importances(const Model& model, const Runtime& runtime = {});

/// Similar points, whose share of a measure differs between the classes.
struct Population {
  std::vector<double> centre;  ///< Their mean, in the data's units.
  std::vector<double> shares;  ///< For each class, their mean share of a measure.
  /// For each feature, how many deviations their mean is from that of all points.
  std::vector<double> departures;
  Indices features;      ///< The most distinctive first.
  double explained = 0;  ///< How much of the variance of sqrt(share) lies between the classes.
};

/// Of a learned model, the most telling first. `classes` are numbered from 0, one a measure.
/// Where measures come in groups, `n_groups` is the number of independent cases.
std::vector<Population> populations(const Model& model, const Measures& x, const Indices& classes,
                                    std::optional<Index> n_groups = {},
                                    const Runtime& runtime = {});

/// Whether it is a regressor that `interval_radius` works for.
bool has_intervals(const Model& model);

/// A prediction is within this of the truth for the share `coverage` of new measures: a quantile of
/// held-out errors. It is infinite if there are too few of those.
double interval_radius(const Model& model, double coverage, const Runtime& runtime = {});

/// A copy whose held-out errors are computed. Without that, each `interval_radius` may have to
/// cross-validate.
Model with_intervals(const Model& model, const Runtime& runtime = {});

}  // namespace smm

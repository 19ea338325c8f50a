// Each machine as a set-up of the one dual problem. All give f = sum of coef K + intercept.
#pragma once

#include <array>

#include "solver/dual.hpp"

namespace smm {

/// Some kernel rows, with a target and a weight for each.
struct Sample {
  Indices rows;
  std::vector<double> y;
  std::vector<double> weights;

  Index size() const { return length(rows); }
  Sample subset(const Indices& indices) const {
    return {take(rows, indices), take(y, indices), take(weights, indices)};
  }
};

struct Fit {
  std::vector<double> coef;  // For each row of the sample.
  double intercept = 0;
  double epsilon = 0;
  Summary summary;
};

using Pairs = std::vector<std::array<Index, 2>>;

// `warm` holds the last problem on the same sample and kernel, or is empty; it receives this one.

/// y is +1 or -1.
Fit fit_c_classifier(const KernelRows& kernel, const Sample& sample, double C,
                     const Stopping& stopping, Dual& warm);
Fit fit_nu_classifier(const KernelRows& kernel, const Sample& sample, double nu,
                      const Stopping& stopping);
Fit fit_epsilon_regressor(const KernelRows& kernel, const Sample& sample, double C, double epsilon,
                          const Stopping& stopping, Dual& warm);
Fit fit_nu_regressor(const KernelRows& kernel, const Sample& sample, double C, double nu,
                     const Stopping& stopping);
Fit fit_one_class(const KernelRows& kernel, const Sample& sample, double nu,
                  const Stopping& stopping);
/// Each pair holds two places in the sample, the preferred one first.
Fit fit_ranker(const KernelRows& kernel, const Sample& sample, const Pairs& pairs, double C,
               const Stopping& stopping, Dual& warm);

}  // namespace smm

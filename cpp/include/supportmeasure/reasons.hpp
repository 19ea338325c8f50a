// Why a one-class model finds a measure unusual.
#pragma once

#include <supportmeasure/model.hpp>

namespace smm {

struct Reason {
  /// For a population, the feature that most sets it apart. Covariates follow the features.
  Index feature = 0;
  std::string text;
};

/// What departs most from the training measures, for each measure. Needs the learned kernel.
std::vector<Reason> reasons(const Model& model, const Measures& x, const Runtime& runtime = {});

}  // namespace smm

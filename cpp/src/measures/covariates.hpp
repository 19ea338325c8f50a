// Covariates are matched by name, and their categories by their text.
#pragma once

#include <supportmeasure/measures.hpp>

namespace smm {

void validate(const Covariates& covariates, Index n_measures);

/// The values of `given` in the columns and with the categories of `known`. A category that is not
/// among those becomes a gap.
Matrix recoded(const Covariates& given, const Covariates& known);

/// Those of all parts, one after another.
Covariates joined_covariates(const std::vector<Measures>& parts);

}  // namespace smm

#pragma once

#include <supportmeasure/measures.hpp>

namespace smm {

/// Checks shapes and values, fills in `offsets`, squares deviations and symmetrises covariances.
/// Returns whether any value is missing.
bool validate(Components& components);

/// Refuses missing values, and a width other than `n_features`.
void require_usable(const Measures& x, Index n_features, const char* argument = "X");

/// Refuses bags with the default pooling where the training measures had `pool="sum"`.
void require_pooled_alike(const Measures& x, Pool trained);

/// Sample weights, all 1 if `weights` is empty.
std::vector<double> checked_weights(const std::vector<double>& weights, Index n);

/// Refuses NaN, infinity and values past `kLargestValue`, naming the row.
void require_finite(MatrixView matrix, const char* argument);

}  // namespace smm

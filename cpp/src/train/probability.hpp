// Class probabilities from decision values.
#pragma once

#include "train/problem.hpp"

namespace smm {

/// For each pair of classes, the slope (positive) and offset of a sigmoid fitted to held-out
/// decisions.
Matrix fit_sigmoids(const Problem& problem, const TrainingKernel& rows, const Solution& solution,
                    const std::vector<std::uint64_t>& fingerprints);

Matrix class_probabilities(const Matrix& sigmoids, MatrixView decisions, Index n_classes);

}  // namespace smm

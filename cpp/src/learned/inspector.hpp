// Training with the learned kernel on one class.
#pragma once

#include "learned/study.hpp"
#include "train/training_set.hpp"

namespace smm {

/// `problem` has the study's measures as its rows, and the support indexes them too.
std::shared_ptr<Model::State> learn_one_class(const Study& study, const Problem& problem,
                                              const TrainOptions& options);

}  // namespace smm

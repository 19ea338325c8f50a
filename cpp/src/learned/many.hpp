// The learned kernel on more measures than the exact solver is quick for.
#pragma once

#include "learned/learner.hpp"

namespace smm {

/// Whether a problem on so many measures should go to `learn_many`.
bool is_many(Index n_measures, const MachineOptions& options);

/// The kernel is learned on a sample, some of whose support measures become landmarks for all.
/// The problem's rows, and the support, index x. With many copies or classes it is the exact
/// solver after all.
std::shared_ptr<Model::State> learn_many(const Measures& x, const Problem& problem,
                                         const TrainOptions& options);

}  // namespace smm

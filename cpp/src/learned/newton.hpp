// A machine on landmark measures: f = sum of coef K(landmark, .) + intercept, for any number of
// training measures in time linear in it.
#pragma once

#include "learned/floats.hpp"
#include "model/state.hpp"

namespace smm {

/// Minimises |f|^2 / 2 + C sum of loss, where the model's support measures are the landmarks. The
/// loss is the squared hinge over 2, or Huber's with the model's epsilon. Each call is one step of
/// Newton's method on `rows` of the problem's sample, from the model's solution, which it replaces.
void newton_step(Model::State& model, const Measures& x, const Problem& problem,
                 const Indices& rows);

}  // namespace smm

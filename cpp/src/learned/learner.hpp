// Training with the learned kernel: all that sees labels.
#pragma once

#include "learned/weighing.hpp"
#include "model/intervals.hpp"

namespace smm {

/// Refuses options of the paper's kernels, which would have no effect.
void check_learned(const KernelOptions& options, const Measures& x);

class Learner {
 public:
  /// `problem` has the study's measures as its rows.
  Learner(const Study& study, const Problem& problem, const Targets& targets,
          const TrainOptions& options);

  /// The support indexes the study's measures. A fold's model needs no intervals.
  std::shared_ptr<Model::State> fit(bool with_intervals = false) const;

  /// Some of the study's measures, after the steps of a model of it.
  static Measures described(const Study& study, const Model::State& model, const Indices& measures);

 private:
  /// All examples under the kernel that those in `train` give, whose weighting is returned too.
  TrainingSet weighed_on(const Indices& train, Weighting& weighting) const;
  void calibrate(Model::State& model) const;
  HeldOutErrors held_out_errors(const Model::State& model) const;

  const TrainOptions& options_;
  Examples examples_;
  Description description_;  // Without its weighting.
  FloatMatrix facts_;        // With held-out scores of the detector.
};

}  // namespace smm

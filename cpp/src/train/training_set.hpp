// The training measures under one final kernel, and the level-1 Gram that several can share.
#pragma once

#include "gram/plan.hpp"
#include "steps/widths.hpp"
#include "train/problem.hpp"

namespace smm {

/// Whether any option but the kernel's name differs from its default in training.
bool is_set(const KernelOptions& options);

struct TrainingSet {
  TrainingKernel rows;
  // Absent for a precomputed Gram:
  Measures x;
  Steps steps;  // What made x.
  Kernel kernel;
  std::optional<Operand> prepared;
};

TrainingSet make_training_set(const Measures& x, Kernel kernel, Operand prepared, double cache_size,
                              bool reused);

class TrainingGram {
 public:
  /// `level2s` are all the level-2 kernels that will be asked for.
  TrainingGram(Measures x, const std::vector<double>& weights, const KernelOptions& options,
               const std::vector<Level2Kernel>& level2s, double cache_size);

  /// With `last`, level 1 is used up. `reused` says that several machines will be trained.
  TrainingSet under(const Level2Kernel& level2, bool reused, bool last);

  Level2Kernel resolved(const Level2Kernel& level2) const {
    return level2.resolved(distance_, mean_self_);
  }
  const Plan& plan() const { return plan_; }
  double distance() const { return distance_; }

 private:
  void compute(const Term& term, const Demand& demand);

  Measures x_;
  Steps steps_;
  double cache_size_;
  Plan plan_;
  Matrix gram_;
  double distance_ = 0;
  double mean_self_ = 0;
};

/// Solves, and keeps the support measures.
std::shared_ptr<Model::State> solve_model(const Problem& problem, const TrainingSet& set,
                                          std::vector<Dual>& warm);

/// Support index i becomes `labels[i]`.
Model relabelled(std::shared_ptr<Model::State> state, const Indices& labels, Index n_training);

/// Both, with calibration on the one kernel between them.
Model fit_model(const Problem& problem, const TrainingSet& set, std::vector<Dual>& warm,
                const Indices& labels, Index n_training, Solution* on_rows = nullptr);

}  // namespace smm

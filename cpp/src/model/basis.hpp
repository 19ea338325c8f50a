// The training measures under one final kernel, and the level-1 Gram that several can share.
#pragma once

#include "gram/plan.hpp"
#include "model/problem.hpp"
#include "model/widths.hpp"

namespace smm {

struct Basis {
  Rows rows;
  // Absent for a precomputed Gram:
  Measures x;
  Kernel kernel;
  std::optional<Embedded> embedded;
  std::shared_ptr<const NeighbourWidths> widths;  // What made x, if anything.
};

Basis make_basis(const Measures& x, Kernel kernel, Embedded embedded, double cache_size,
                 bool reused);

class TrainingGram {
 public:
  /// `outers` are all the level-2 kernels that will be asked for.
  TrainingGram(Measures x, const std::vector<double>& weights, const KernelOptions& options,
               const std::vector<Outer>& outers, double cache_size);

  /// With `last`, level 1 is used up. `reused` says that several machines will be trained.
  Basis basis(const Outer& outer, bool reused, bool last);

  Outer resolved(const Outer& outer) const { return outer.resolved(distance_, mean_self_); }
  const Plan& plan() const { return plan_; }
  double distance() const { return distance_; }

 private:
  void compute(const Kernel& kernel, const Demand& demand);

  Measures x_;
  std::shared_ptr<const NeighbourWidths> widths_;
  double cache_size_;
  Plan plan_;
  Matrix level1_;
  double distance_ = 0;
  double mean_self_ = 0;
};

/// Trains, calibrates and keeps the support measures. Support index i becomes `labels[i]`.
Model fit_model(const Problem& problem, const Basis& basis, std::vector<Dual>& warm,
                const Indices& labels, Index n_training, Solution* on_rows = nullptr);

}  // namespace smm

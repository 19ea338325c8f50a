// Learning from points whose environments differ.
#pragma once

#include <memory>
#include <vector>

#include <supportmeasure/training.hpp>

namespace smm {

/// A point x of a group with distribution P gets the kernel exp(-level2_gamma MMD(P, Q)^2) k(x, z).
/// `groups` gives each row's group, as any integers.
class TransferModel {
 public:
  /// With `level2_gamma` unset, it is chosen by cross-validation over groups; 0 is plain pooling.
  TransferModel(const Measures& x, const Targets& targets, const Indices& groups,
                const TrainOptions& options = {}, const Runtime& runtime = {});

  /// A group is described by its rows in this call. Too small a group is predicted by `pooled()`.
  Matrix decision_function(const Measures& x, const Indices& groups,
                           const Runtime& runtime = {}) const;
  std::vector<double> predict(const Measures& x, const Indices& groups,
                              const Runtime& runtime = {}) const;
  /// Needs `MachineOptions::probability`. They are calibrated on held-out groups.
  Matrix predict_proba(const Measures& x, const Indices& groups, const Runtime& runtime = {}) const;

  /// The machine that ignores groups.
  const Model& pooled() const;
  /// The solution of the machine that uses them.
  const Solution& solution() const;
  double level2_gamma() const;
  /// The fewest rows that describe a group.
  Index min_group_size() const;

  Archive to_archive() const;
  static TransferModel from_archive(const Archive& archive);

 private:
  struct State;
  using Answer = std::function<Matrix(const Model&, Matrix decisions)>;
  Matrix answers(const Measures& given, const Indices& groups, Index width, const Answer& answer,
                 const Runtime& runtime) const;
  explicit TransferModel(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace smm

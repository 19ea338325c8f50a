// The one model, which every machine produces.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <supportmeasure/archive.hpp>
#include <supportmeasure/kernel.hpp>
#include <supportmeasure/steps.hpp>

namespace smm {

enum class Task { classification, regression, one_class, ranking };

/// What the solver found, laid out as in LIBSVM and scikit-learn.
struct Solution {
  Task task = Task::classification;
  /// The sorted labels that had weight. Empty outside classification.
  std::vector<double> classes;
  Indices support;    ///< Rows of the training data, class after class.
  Indices n_support;  ///< For each class; one count outside classification.
  /// (classes - 1) x support, or 1 x support. For two classes, positive is the second; for more,
  /// each pair's decision is positive for its first.
  Matrix dual_coef;
  std::vector<double> intercept;  ///< For each pair of classes: (0, 1), (0, 2), ..., (1, 2), ...
  Indices iterations;             ///< Likewise.
  bool converged = true;
  double C = 0.0;  ///< As used; 0 where the machine has none.
  double epsilon = 0.0;
  Index n_training = 0;
};

/// Names that travel with a model.
struct Names {
  std::vector<std::string> features;
  std::vector<std::string> classes;  ///< Text labels, in the order of `Solution::classes`.
};

/// An immutable trained machine: steps, a kernel and a solution. It is cheap to copy, and safe to
/// use from many threads.
class Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// n x (pairs of classes) for more than two classes, else n x 1.
  Matrix decision_function(const Measures& x, const Runtime& runtime = {}) const;
  /// The same from kernel values against all training measures, n x `n_training`.
  Matrix decision_function(MatrixView kernel_rows, const Runtime& runtime = {}) const;

  /// The label, the regression value, +1 for normal and -1 for anomalous, or the utility.
  std::vector<double> predict(const Measures& x, const Runtime& runtime = {}) const;
  /// n x classes. Needs `MachineOptions::probability`.
  Matrix predict_proba(const Measures& x, const Runtime& runtime = {}) const;

  /// The decisions for a few measures at a time, in order. With many classes, those of all
  /// measures would dwarf what is made of them.
  using BlockVisitor = std::function<void(Matrix decisions)>;
  void decision_blocks(const Measures& x, const BlockVisitor& visit,
                       const Runtime& runtime = {}) const;
  void decision_blocks(MatrixView kernel_rows, const BlockVisitor& visit,
                       const Runtime& runtime = {}) const;

  /// What `predict` and `predict_proba` make of decisions.
  std::vector<double> predictions_from(MatrixView decisions) const;
  Matrix probabilities_from(MatrixView decisions) const;
  /// n x classes: one-against-one votes, with ties broken by confidence.
  Matrix class_scores_from(MatrixView decisions) const;

  /// One class: how normal each measure is. The decision is this less `offset()`.
  std::vector<double> score_samples(const Measures& x, const Runtime& runtime = {}) const;
  std::vector<double> score_samples(MatrixView kernel_rows, const Runtime& runtime = {}) const;
  double offset() const;
  /// Calibrated one class: the share of normal groups of the same size that score as low.
  std::vector<double> p_values_from(const std::vector<double>& scores) const;

  /// The function f, intercept included, whose mean over a measure is its decision.
  /// Needs a linear level 2.
  Matrix witness(MatrixView points, const Runtime& runtime = {}) const;
  /// One row a component, measure after measure: the derivative of the decision in its weight.
  Matrix explain(const Measures& measures, const Runtime& runtime = {}) const;
  /// 2 C_f sigma for each measure: how far a 1-Lipschitz loss of the decision can be from the mean
  /// loss over its points. Needs a linear or RBF kernel under a linear level 2.
  Matrix risk_deviation_bound(const Measures& measures, const Runtime& runtime = {}) const;

  const Solution& solution() const;
  /// The kernel, with every option that was derived from the data filled in.
  KernelOptions kernel() const;
  /// What each feature is divided by.
  std::vector<double> scales() const;
  /// Of the measures that it takes.
  Index n_features() const;
  /// Whether it was trained on measures of several components.
  bool takes_bags() const;
  /// Those that new measures need.
  std::vector<std::string> covariate_names() const;
  Method method() const;
  bool has_probabilities() const;
  /// One class: whether the threshold comes from held-out groups.
  bool is_calibrated() const;
  /// After the steps, but not scaled: under the learned kernel, their descriptions. Empty for a
  /// model of a precomputed Gram.
  const Measures& support_measures() const;
  const Names& names() const;

  /// A copy with names and, unless `classes` is empty, other numbers for the classes.
  Model renamed(Names names, const std::vector<double>& classes = {}) const;
  /// A copy that first sends measures through `steps`.
  Model after(const Steps& steps) const;
  /// A copy with another `MachineOptions::break_ties`.
  Model breaking_ties(bool by_confidence) const;
  /// Turns a model of a precomputed Gram into one that predicts on measures. `options` must be
  /// those that `gram` was given; this is checked against `diagonal` and `first_row`, the Gram's
  /// values among the support measures.
  Model with_measures(const Measures& support, const KernelOptions& options,
                      const std::vector<double>& diagonal, const std::vector<double>& first_row,
                      const Runtime& runtime = {}) const;

  Archive to_archive() const;
  /// Also opens a pipeline that ends in a machine: its other parts become steps.
  static Model from_archive(const Archive& archive);
  void save(const std::string& path) const { to_archive().save(path); }
  static Model load(const std::string& path) { return from_archive(Archive::load(path)); }

  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace smm

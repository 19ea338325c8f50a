// Checked targets, and every machine that can be trained on kernel rows alone.
#pragma once

#include <supportmeasure/training.hpp>

#include "solver/formulations.hpp"

namespace smm {

constexpr const char* kUnderflow =
    "the kernel underflows on these measures; use normalize=True or a lower gamma";

struct Problem {
  MachineOptions options;
  /// The rows with weight. In classification y is the class's place in `classes`.
  Sample sample;
  std::vector<double> classes;
  std::vector<double> class_weights;
  Pairs pairs;
  Indices groups;  // For each kernel row, or empty.

  /// Makes the rows with weight the kernel rows 0, 1, ..., and returns what they were.
  Indices renumber();
  /// Of two classes the second is positive, and of more, each pair's first.
  double sign(Index c, Index first) const { return (c == first) == (classes.size() > 2) ? 1 : -1; }
  /// For each class, its places in the sample.
  std::vector<Indices> members() const;
  /// The places of class `first` and one other as +1 and -1, with class weights applied.
  Sample pair_sample(Index first, const Indices& places) const;
};

/// Refuses whatever can be refused before any kernel work. Only `rows` of the n are used.
Problem make_problem(const Targets& targets, Index n, const MachineOptions& options,
                     const Indices& rows);

inline Indices merged(const Indices& a, const Indices& b) {
  Indices both(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), both.begin());
  return both;
}

inline Pairs class_pairs(Index n_classes) {
  Pairs pairs;
  Indices groups;  // For each kernel row, or empty.
  for (Index a = 0; a < n_classes; ++a) {
    for (Index b = a + 1; b < n_classes; ++b) pairs.push_back({a, b});
  }
  return pairs;
}

/// The kernel as a machine sees it.
struct TrainingKernel {
  std::unique_ptr<KernelRows> kernel;
  std::vector<double> diagonal;
  double usual_C = 10;         // "scale", for a diagonal of 1.
  double usual_epsilon = 0.1;  // As a share of the spread of y.

  /// Runs independent fits: side by side if they can share the kernel, else each with all threads.
  void for_each_fit(Index n, const std::function<void(Index)>& fit) const;
};

/// One binary machine of a classifier whose C is known.
Fit fit_binary(const Problem& problem, const TrainingKernel& rows, const Sample& sample, double C,
               Dual& warm);
Fit fit_one_class(const Problem& problem, const TrainingKernel& rows, const Sample& sample);

/// `support` holds kernel rows. `warm` carries solutions over to the same problem at another C.
Solution solve_problem(const Problem& problem, const TrainingKernel& rows, std::vector<Dual>& warm);

/// A solution's decisions, without intercepts, on other rows of the same kernel.
Matrix sums_on_rows(const Solution& solution, const KernelRows& kernel, const Indices& test);

/// Calls visit(output, row of dual_coef, first, end) for each run of support measures that counts
/// in an output: one run of each of its two classes, or all of them.
void for_each_run(const Solution& solution,
                  const std::function<void(Index, Index, Index, Index)>& visit);

/// Joins the numbers of rows that have the same group: each becomes the least that it is tied to.
Indices fold_units(const Indices& numbers, const Indices& groups);

/// A fold for each row, so that equal fingerprints share one and each y is spread evenly.
Indices assign_folds(const Sample& sample, const std::vector<std::uint64_t>& fingerprints,
                     Index n_folds);

}  // namespace smm

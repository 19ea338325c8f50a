// A problem's measures as the learned kernel trains on them.
#pragma once

#include "learned/study.hpp"
#include "train/problem.hpp"

namespace smm {

/// What parts of a description are judged against.
struct Labels {
  Indices classes;             // Outside classification, fifths of the values.
  std::vector<double> values;  // Empty in classification.
  std::vector<double> weights;
  Index n_classes = 0;

  Index size() const { return length(classes); }
  /// At most `most` rows. Small classes are kept whole before large ones get more.
  Indices spread(Index most) const;
  Labels subset(const Indices& rows) const {
    return {take(classes, rows), values.empty() ? values : take(values, rows), take(weights, rows),
            n_classes};
  }
};

/// Copies are merged into one example with their total weight, in the study's order.
struct Examples {
  static constexpr Index kFolds = 5;

  Examples(const Study& study, const Problem& given, const Targets& targets);

  Problem problem;   // Its kernel rows are the examples.
  Indices measures;  // One of the study's for each.
  Labels labels;
  Indices folds;          // Groups and equal measures stay together.
  FloatMatrix summaries;  // With their odd points.

  Index size() const { return length(measures); }
};

/// Each value's mean rank, as a share of them all.
std::vector<double> rank_shares(const std::vector<double>& values);

/// A sample's noise tells its size. So where size tells the class, this gives smaller sizes that
/// all classes share; otherwise nothing.
std::vector<double> matched_sizes(const std::vector<double>& sizes, const Labels& labels);

}  // namespace smm

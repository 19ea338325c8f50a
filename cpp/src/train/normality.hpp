// How normal a group is: where its one-class score falls among held-out groups of its size.
// A small sample of a normal group lies far from every training group, so size has to count.
#pragma once

#include "file/fields.hpp"
#include "train/training_set.hpp"

namespace smm {

/// Subsamples of one size, from some of a sample's measures.
struct Round {
  double size;      // Infinite for the measures as they are, where size cannot matter.
  Indices members;  // Places in the sample, which may repeat.
  std::vector<double> weights;
};

/// By rising size. The last is one that a quarter of the measures reach, and `enough` of them.
std::vector<Round> plan_rounds(const Sample& sample, const std::vector<double>& sizes,
                               Index enough);

/// Where a size lies among rising ones, linearly in 1 / size. It is held at both ends.
struct Between {
  Between(const std::vector<double>& sizes, double size);
  double linear(double at_upper, double at_lower) const {
    return at_upper + t * (at_lower - at_upper);
  }

  Index upper;
  Index lower;
  double t;
};

/// The one-class machines of a sample's folds. Each judges the measures that it did not see.
class HeldOut {
 public:
  HeldOut(const Problem& problem, const TrainingSet& set, const Sample& sample, Indices folds);

  Index n_folds() const { return coef_.rows; }
  /// Of the sample's measures.
  std::vector<double> whole_scores() const;
  /// Of measures that stand in for the given members of the sample.
  std::vector<double> scores(const Indices& members, const Measures& x) const;

 private:
  Indices members(Index fold, bool inside) const;

  const TrainingSet& set_;
  Indices rows_;
  Indices folds_;
  Matrix coef_;
  Indices used_;
  mutable std::optional<Evaluator> support_;
};

/// Descriptions that carry the sizes and the hashes of their measures, as covariates.
Measures standing_for(const Measures& described, const std::vector<double>& sizes,
                      const Indices& hashes);

class Normality {
 public:
  /// Copies share a fingerprint, and whatever must share a fold has the same unit.
  Normality(const Problem& problem, const TrainingSet& set, const Indices& support,
            const std::vector<std::uint64_t>& fingerprints,
            const std::vector<std::uint64_t>& units);
  /// To be filled with the held-out scores of each round in turn, and of measures by their hashes.
  explicit Normality(const Problem& problem) : nu_(problem.options.nu.value_or(0.1)) {}
  void add(const Round& round, const std::vector<double>& scores);
  void remember(const Indices& hashes, const std::vector<double>& scores);

  explicit Normality(const Reader& in);
  void write(const Writer& out) const { fields(out, *this); }

  /// `score` is the sum of coef K over the sum of coef. The result is its interpolated rank as a
  /// share, continued past both ends so that it keeps the order of extreme scores.
  double rank(double score, double size) const;
  /// The ranks of the scores of x, which may be null. A measure that is remembered would vouch for
  /// itself, so it is judged by the score it had when held out.
  std::vector<double> ranks(std::vector<double> scores, const Measures* x) const;
  double nu() const { return nu_; }
  /// The smallest p-value that so many held-out groups can show.
  double least_p() const { return least_p_.front(); }

 private:
  template <class IO, class Self>
  static void fields(const IO& io, Self& self) {
    io("nu", self.nu_);
    io("sizes", self.sizes_);
    io("least_p", self.least_p_);
    io("quantiles", self.quantiles_);
    io("hashes", self.hashes_);
    io("held_out", self.held_out_);
  }

  double nu_ = 0;
  std::vector<double> sizes_;  // Rising; each has a row of `quantiles_` and a `least_p_`.
  std::vector<double> least_p_;
  Indices hashes_;  // Rising; each has a score in `held_out_`.
  std::vector<double> held_out_;
  Matrix quantiles_;  // Evenly spaced from least_p to 1 - least_p.
};

}  // namespace smm

// How normal a group is: where its one-class score falls among held-out groups of its size.
// A small sample of a normal group lies far from every training group, so size has to count.
#pragma once

#include "file/fields.hpp"
#include "train/training_set.hpp"

namespace smm {

class Normality {
 public:
  /// Copies share a fingerprint, and whatever must share a fold has the same unit.
  Normality(const Problem& problem, const TrainingSet& set, const Indices& support,
            const std::vector<std::uint64_t>& fingerprints,
            const std::vector<std::uint64_t>& units);
  explicit Normality(const Reader& in);
  void write(const Writer& out) const { fields(out, *this); }

  /// `score` is the sum of coef K over the sum of coef. The result is its interpolated rank as a
  /// share, continued past both ends so that it keeps the order of extreme scores.
  double rank(double score, double size) const;
  /// A support measure would vouch for itself, so it is judged by the score it had when held out.
  void use_held_out(const Measures& x, std::vector<double>& scores) const;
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
  void set_level(Index level, const std::vector<double>& scores,
                 const std::vector<double>& weights);

  double nu_ = 0;
  std::vector<double> sizes_;  // Rising; each has a row of `quantiles_` and a `least_p_`.
  std::vector<double> least_p_;
  Indices hashes_;  // Of the support measures, rising; each has a score in `held_out_`.
  std::vector<double> held_out_;
  Matrix quantiles_;  // Evenly spaced from least_p to 1 - least_p.
};

}  // namespace smm

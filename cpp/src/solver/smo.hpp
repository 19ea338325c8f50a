// Sequential minimal optimisation on a compact copy of some variables.
#pragma once

#include "simd/simd.hpp"
#include "solver/dual.hpp"

namespace smm {

/// The kernel among the chosen variables. A dense kernel's rows are gathered as they are needed.
class LocalRows {
 public:
  explicit LocalRows(const KernelRows& kernel) : kernel_(kernel) {}

  void choose(Indices rows);
  /// Valid until the same `buffer` (0 or 1) is asked for again.
  const double* row(Index v, int buffer);
  double diagonal(Index v) const;

 private:
  const KernelRows& kernel_;
  Indices rows_;
  Index stride_ = 0;
  bool whole_ = false;
  Array<double> pool_;
  Indices slots_;
  Index next_slot_ = 0;
  Index capacity_ = 0;
};

class Smo {
 public:
  Smo(Dual& dual, const KernelRows& kernel)
      : dual_(dual), rows_(kernel), magnitudes_(dual.size(), 0.0) {}

  void choose(const Indices& variables);
  /// Steps until the gap is at most `tol` or `budget` is spent, and returns the steps taken.
  /// Writes the chosen variables and their gradients back.
  Index run(double tol, Index budget);
  /// |K(v, v)| for each variable of the dual, or 0 if it was never chosen.
  const std::vector<double>& magnitudes() const { return magnitudes_; }

 private:
  struct Move {
    Index variable;
    double rate;
  };

  simd::Variables view(int group);
  void mark(Index v);
  void add_move(Index v, double rate);
  void restart();
  double advance(double step);

  Dual& dual_;
  LocalRows rows_;
  Indices variables_;
  Array<double> beta_, lower_, upper_, gradient_, direction_, diagonal_;
  std::vector<std::uint8_t> can_rise_[2], can_fall_[2];
  double least_curvature_ = 0;
  std::vector<double> magnitudes_;

  // The last search direction p, which the next is made conjugate to, and p'Kp.
  std::vector<Move> moves_;
  double curvature_ = 0;
};

}  // namespace smm

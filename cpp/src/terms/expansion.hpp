// Embeddings projected on the span of landmarks, with a bound on what is lost.
#pragma once

#include "base/random.hpp"
#include "file/fields.hpp"
#include "kernels/forms.hpp"
#include "tiles/columns.hpp"

namespace smm {

/// Landmarks of unit length with the factor L L' = K + ridge I. Then phi_P = L^-1 K(landmarks, P),
/// and K(P, Q) - phi_P.phi_Q is a positive semidefinite kernel, so by Cauchy-Schwarz it is at most
/// sqrt(e_P e_Q), with e_P = K(P, P) - |phi_P|^2. The ridge keeps that true under rounding.
class Expansion {
 public:
  explicit Expansion(Level1Kernel level1) : level1_(std::move(level1)) {}
  Expansion(Level1Kernel level1, const Reader& in);
  void write(const Writer& out) const;

  Index rank() const { return landmarks_.size(); }
  const Level1Kernel& level1() const { return level1_; }
  const Measures& landmarks() const { return landmarks_; }
  const Side& side() const { return side_; }

  /// Adds up to `most` of the candidates by Cholesky, with pivots drawn in proportion to their
  /// residuals. Returns their mean residual beforehand, without the worst tenth.
  double grow(const Measures& candidates, Index most, Random& random);

  /// K(rows, landmarks from `first` on).
  Matrix kernel(const Side& rows, Index first = 0) const;
  /// Turns rows of `kernel` into features.
  void solve(Matrix& values) const;
  Matrix features(const Side& rows) const;

 private:
  void set_landmarks(Measures landmarks);

  Level1Kernel level1_;
  Measures landmarks_;
  Array<double> triangle_;
  Side side_;
  std::shared_ptr<const PackedColumns> columns_;
};

/// Components drawn from the given measures: first a measure, then one of its components.
Indices draw_components(const Side& side, const Indices& measures, Index count, Random& random);

/// Features and residual bounds, before each span's `scale`, kept up with a growing expansion.
/// Large measures are cut in pieces: sqrt(e_P) is at most the sum of theirs, in linear time.
class Projection {
 public:
  static constexpr Index kPieceSize = 2048;

  Projection(const Level1Kernel& level1, const Side& side);
  void update(const Expansion& expansion);

  /// The piece of measure i that is covered worst.
  const Span& worst_piece(Index i) const;

  Matrix features;
  std::vector<double> lengths;  // |phi_P|^2
  std::vector<double> residuals;

 private:
  Side pieces_;
  Indices owners_;
  Indices offsets_;
  std::vector<double> selves_;
  std::vector<double> lost_;     // sqrt(e) of each piece.
  std::vector<Matrix> kernels_;  // Pieces against each batch of landmarks.
};

}  // namespace smm

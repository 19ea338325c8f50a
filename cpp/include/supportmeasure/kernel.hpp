// Kernels between measures.
#pragma once

#include <optional>

#include <supportmeasure/measures.hpp>
#include <supportmeasure/point_kernels.hpp>
#include <supportmeasure/runtime.hpp>

namespace smm {

/// What is applied to level 1, after `normalize`.
enum class Level2 { linear, poly, rbf };

/// How level 1 was computed.
enum class Method { double_precision, single_precision, low_rank, precomputed };

/// An option left unset is derived from the data in training, and has a fixed value in `gram`.
struct KernelOptions {
  PointKernel kernel = PointKernel::automatic;
  std::optional<double> gamma;  ///< Training: "scale". `gram`: 1 / d.
  int degree = 3;
  double coef0 = 1.0;
  bool normalize = false;
  std::optional<Level2> level2;        ///< Training: "auto". `gram`: linear.
  std::optional<double> level2_gamma;  ///< Training: "scale". `gram`: 1.
  int level2_degree = 2;
  double level2_coef0 = 1.0;
  /// The error allowed in an entry, as a fraction of the mean K(P, P). Training: 1e-5. `gram`: 0.
  std::optional<double> kernel_tol;
  bool standardize = true;  ///< Training only.
  /// Training: the flexible SVM. Each plain point, in prediction too, becomes a Gaussian whose
  /// width follows the distance to its neighbours.
  bool neighbour_widths = false;
  /// Training: factors on gamma and level2_gamma, given or derived, for a grid around "scale".
  double gamma_factor = 1.0;
  double level2_gamma_factor = 1.0;
  bool low_rank = true;  ///< False keeps to the tiles, for timing them.
};

/// K(x_i, x_j). `method`, if given, receives how it was computed.
Matrix gram(const Measures& x, const KernelOptions& options = {}, const Runtime& runtime = {},
            Method* method = nullptr);

/// K(x_i, y_j).
Matrix gram(const Measures& x, const Measures& y, const KernelOptions& options = {},
            const Runtime& runtime = {}, Method* method = nullptr);

/// K(x_i, x_i), in double precision.
std::vector<double> gram_diagonal(const Measures& x, const KernelOptions& options = {},
                                  const Runtime& runtime = {});

/// The level 2 that training on `x` uses: the one given, or else an RBF, except for plain points,
/// where that loses to the SVM, and `Pool::sum`, where it fails on bags larger than any it has
/// seen.
Level2 level2_for(const Measures& x, const KernelOptions& options);

struct MmdOptions {
  bool squared = false;
  /// Leaves each point's pair with itself out of K(P, P). A squared result can then be negative.
  bool unbiased = false;
};

/// Distances between embeddings, of `x` with itself if `y` is null. Level 2 plays no part.
Matrix mmd(const Measures& x, const Measures* y = nullptr, const KernelOptions& options = {},
           MmdOptions form = {}, const Runtime& runtime = {});

}  // namespace smm

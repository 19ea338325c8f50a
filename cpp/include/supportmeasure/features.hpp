// Transformers: from measures to vectors, or to better measures.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <supportmeasure/archive.hpp>
#include <supportmeasure/kernel.hpp>

namespace smm {

/// Maps measures to vectors: kernel rows, or features whose inner products approximate level 1.
class FeatureMap {
 public:
  enum class Kind { kernel_rows, nystroem, fourier };

  /// Options left unset are derived from `x`, as in training. `kernel_rows` has one component for
  /// each measure of `x`, and is the only kind that applies level 2.
  FeatureMap(const Measures& x, Kind kind, const KernelOptions& options = {},
             Index n_components = 256, std::uint64_t seed = 0, const Runtime& runtime = {});

  Matrix transform(const Measures& x, const Runtime& runtime = {}) const;
  /// `kernel_rows` only: the transform of the training measures, at half the cost.
  Matrix training_gram(const Runtime& runtime = {}) const;
  Index n_components() const;
  KernelOptions kernel() const;
  /// That of the training measures.
  Pool pool() const;

  Archive to_archive() const;
  static FeatureMap from_archive(const Archive& archive);

  struct State;

 private:
  explicit FeatureMap(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// A Gaussian prior on the true values behind noisy or missing ones.
struct Shrinkage {
  std::vector<double> mean;
  Matrix covariance;
  Index iterations = 0;
  bool converged = true;
  /// The kind of covariance that it gives as a step of a model.
  Covariance kept = Covariance::diagonal;

  /// Fits the prior to single Gaussians by EM, until a step moves it by less than `tol` deviations.
  static Shrinkage fit(const Measures& x, Index max_iter = 200, double tol = 1e-3,
                       const Runtime& runtime = {});
  /// Each measure's posterior, with a covariance of the given kind: diagonal or full.
  Measures transform(const Measures& x, Covariance kind = Covariance::diagonal,
                     const Runtime& runtime = {}) const;

  Archive to_archive() const;
  static Shrinkage from_archive(const Archive& archive);
};

struct Squashed {
  Measures measures;
  Indices classes;
  std::vector<double> weights;
};

/// Clusters each class (0, 1, ...) of points, and returns at most `n_measures` diagonal Gaussians.
Squashed squash(const Measures& x, const Indices& classes, Index n_measures, std::uint64_t seed = 0,
                const Runtime& runtime = {});

}  // namespace smm

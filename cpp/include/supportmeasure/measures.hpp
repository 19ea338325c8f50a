// The one container: every measure is a weighted sum of Gaussian components.
#pragma once

#include <memory>
#include <vector>

#include <supportmeasure/runtime.hpp>

namespace smm {

/// What a component stores beside its mean: nothing, 1 variance, d variances, or a d x d matrix.
enum class Covariance { none, spherical, diagonal, full };

/// `mean` rescales each measure's weights to sum to 1; `sum` leaves them.
enum class Pool { mean, sum };

/// The flat arrays behind a `Measures`.
struct Components {
  Index n_features = 0;
  /// Measure i owns the components offsets[i] to offsets[i + 1]. Empty: one component each.
  Indices offsets;
  /// One row a component, or, with `atoms`, one row a point of the shared support.
  Array<double> means;
  /// Histograms only: each component's row in `means`.
  Indices atoms;
  /// One a component. Empty: all 1.
  Array<double> weights;
  Covariance covariance = Covariance::none;
  /// One a component, or a single one that all share.
  Array<double> covariances;
  /// Whether spherical or diagonal `covariances` are deviations, for `Measures` to square.
  bool deviations = false;
  Pool pool = Pool::mean;

  Index covariance_size() const {
    return covariance == Covariance::full       ? n_features * n_features
           : covariance == Covariance::diagonal ? n_features
                                                : Index{covariance == Covariance::spherical};
  }
  bool shares_covariance() const {
    return static_cast<Index>(covariances.size()) == covariance_size();
  }
  const double* mean_of(Index c) const {
    return means.data() + (atoms.empty() ? c : atoms[c]) * n_features;
  }
  const double* covariance_of(Index c) const {
    return covariances.data() + (shares_covariance() ? 0 : c * covariance_size());
  }
  double weight_of(Index c) const { return weights.empty() ? 1.0 : weights[c]; }
};

/// An immutable list of measures. Copies and subsets share their storage.
class Measures {
 public:
  Measures() = default;
  /// Validates. A NaN mean marks a missing value only in single Gaussians (see `Shrinkage`).
  explicit Measures(Components components);

  Index size() const { return size_; }
  Index n_features() const { return data_ ? data_->n_features : 0; }
  /// The measures at `indices`, which may repeat.
  Measures subset(const Indices& indices) const;
  /// A copy with the given features, in their order.
  Measures select_features(const Indices& features) const;
  /// Each measure's mean, n x d. Weights are rescaled to sum to 1 for either pool.
  Matrix means() const;
  /// Whether every measure is a single point of weight 1.
  bool is_plain() const;
  /// The first measure with a missing value, or -1.
  Index first_missing() const;
  /// A copy that holds only these measures' components.
  Components compact() const;

  /// The storage, in which measure i owns the components `begin(i)` to `end(i)`.
  const std::shared_ptr<const Components>& data() const { return data_; }
  Index begin(Index i) const { return data_->offsets[stored(i)]; }
  Index end(Index i) const { return data_->offsets[stored(i) + 1]; }
  /// The sum of measure i's stored weights.
  double total_weight(Index i) const;

 private:
  Index stored(Index i) const { return selection_ ? (*selection_)[i] : i; }

  std::shared_ptr<const Components> data_;
  std::shared_ptr<const Indices> selection_;
  Index size_ = 0;
  bool has_missing_ = false;
};

/// One point mass a row.
Measures points(MatrixView rows);

/// One sample a matrix. `weights` is empty, or holds one weight a point, bag after bag.
Measures bags(const std::vector<MatrixView>& samples, const std::vector<double>& weights = {},
              Pool pool = Pool::mean);

/// One Gaussian a row of `means`. `covariances` holds one of the given kind a row, or one for all.
Measures gaussians(MatrixView means, Covariance kind, const std::vector<double>& covariances);

/// One histogram a row of `counts`, whose columns are the rows of `support`.
Measures histograms(MatrixView counts, MatrixView support);

/// A table with one array a column. Row i belongs to measure `codes[i]`, in any order.
struct Table {
  Index n_rows = 0;
  std::vector<const double*> features;
  std::vector<const double*> deviations;  ///< Empty, or one a feature, null where it is exact.
  const double* weights = nullptr;
  const Index* codes = nullptr;  ///< Null: one measure a row.
};

Measures from_table(const Table& table, Pool pool = Pool::mean, const Runtime& runtime = {});

/// The measures of all parts, with covariances widened to the most general kind among them.
Measures concatenate(const std::vector<Measures>& parts);

}  // namespace smm

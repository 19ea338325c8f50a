// The one container: every measure is a weighted sum of Gaussian components.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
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
  /// In place of `means`, for float32 input. Not for histograms.
  Array<float> float_means;

  Index covariance_size() const {
    return covariance == Covariance::full       ? n_features * n_features
           : covariance == Covariance::diagonal ? n_features
                                                : Index{covariance == Covariance::spherical};
  }
  bool shares_covariance() const {
    return static_cast<Index>(covariances.size()) == covariance_size();
  }
  /// Component c's mean: where it is stored, or else written to `buffer`, of `n_features` values.
  const double* mean_of(Index c, double* buffer) const {
    if (float_means.empty()) return means.data() + (atoms.empty() ? c : atoms[c]) * n_features;
    std::copy_n(float_means.data() + c * n_features, n_features, buffer);
    return buffer;
  }
  const double* covariance_of(Index c) const {
    return covariances.data() + (shares_covariance() ? 0 : c * covariance_size());
  }
  double weight_of(Index c) const { return weights.empty() ? 1.0 : weights[c]; }
};

/// What is known of each measure beside its points, such as a patient's age.
struct Covariates {
  std::vector<std::string> names;
  /// For each covariate, its categories; none for a number.
  std::vector<std::vector<std::string>> categories;
  /// One row a measure: a number, or a place in `categories`. NaN is a gap.
  Matrix values;
};

class Measures;

/// Where measures come from that are read only when they are needed.
struct Source {
  /// Measure i, the same each time. Called only on the thread that called the library.
  std::function<Measures(Index i)> load;
  /// Optional: `run_task(task, load(i))` for each index, wherever that is best done. An empty
  /// result leaves the work to this process.
  std::function<std::vector<std::string>(const std::string& task, const Indices& indices)> scatter;
};

/// An immutable list of measures. Copies and subsets share their storage.
class Measures {
 public:
  Measures() = default;
  /// Validates. A NaN mean marks a missing value only in single Gaussians (see `Shrinkage`).
  explicit Measures(Components components);
  /// Measures of the given sizes that stay in their source. The learned kernel and prediction read
  /// a few at a time; everything else reads them all.
  Measures(Source source, const Indices& sizes, Index n_features, Pool pool = Pool::mean);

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

  /// A copy with these covariates, or with none if they have no columns.
  Measures with_covariates(Covariates covariates) const;
  Covariates covariates() const;
  Index n_covariates() const { return covariates_ ? covariates_->values.cols : 0; }

  /// Null if the measures are in memory. Otherwise measure i is its `stored(i)`.
  const Source* source() const { return source_.get(); }
  Index stored(Index i) const { return selection_ ? (*selection_)[i] : i; }
  /// The same measures, in memory.
  Measures loaded() const;

  /// The storage, in which measure i owns the components `begin(i)` to `end(i)`.
  const std::shared_ptr<const Components>& data() const { return data_; }
  Index begin(Index i) const { return data_->offsets[stored(i)]; }
  Index end(Index i) const { return data_->offsets[stored(i) + 1]; }
  /// The sum of measure i's stored weights.
  double total_weight(Index i) const;

 private:
  std::shared_ptr<const Components> data_;
  std::shared_ptr<const Indices> selection_;
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const Covariates> covariates_;
  std::shared_ptr<const Indices> covariate_rows_;
  Index size_ = 0;
  bool has_missing_ = false;
};

/// Does for `x` what a `Source::scatter` was asked.
std::string run_task(std::string_view task, const Measures& x, const Runtime& runtime = {});

/// One point mass a row.
Measures points(MatrixView rows);

/// One sample a matrix. `weights` is empty, or holds one weight a point, bag after bag.
Measures bags(const std::vector<MatrixView>& samples, const std::vector<double>& weights = {},
              Pool pool = Pool::mean);

/// The same from float32, which is held as float32.
Measures float_bags(const std::vector<FloatView>& samples, const std::vector<double>& weights = {},
                    Pool pool = Pool::mean, const Runtime& runtime = {});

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
  const Index* codes = nullptr;              ///< Null: one measure a row.
  std::vector<const float*> float_features;  ///< In place of `features`.
};

Measures from_table(const Table& table, Pool pool = Pool::mean, const Runtime& runtime = {});

/// A number for each measure, from 0, that equal measures share. Covariates play no part.
Indices copies(const Measures& x, const Runtime& runtime = {});

/// The measures of all parts, with covariances widened to the most general kind among them.
Measures concatenate(const std::vector<Measures>& parts);

}  // namespace smm

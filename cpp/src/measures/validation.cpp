#include "measures/validation.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "simd/simd.hpp"

namespace smm {
namespace {

bool is_usable(double value) { return std::abs(value) <= kLargestValue; }

// The first unusable value, or n. The sum of squares clears nearly all input at vector speed.
Index first_unusable(const double* values, Index n) {
  if (simd::table().dot(values, values, n) <= square(kLargestValue)) return n;
  return std::find_if_not(values, values + n, is_usable) - values;
}

// Any finite float is usable.
Index first_unusable(const float* values, Index n) {
  std::atomic<bool> clean{true};
  parallel_ranges(n, 1, [&](Index begin, Index end) {
    if (!simd::table().all_finite(values + begin, end - begin)) clean = false;
  });
  return clean ? n : std::find_if_not(values, values + n, is_usable) - values;
}

std::string describe(double value) {
  if (std::isnan(value)) return "NaN";
  return std::isinf(value) ? "infinity" : text(value, ", past the limit of ", kLargestValue);
}

Index owner(const Components& c, Index component) {
  return std::upper_bound(c.offsets.begin(), c.offsets.end(), component) - c.offsets.begin() - 1;
}

void check_shapes(Components& c) {
  const Index d = c.n_features;
  const Index stored = length(c.means) + length(c.float_means);
  require(d >= 1, "found 0 feature(s) while a minimum of 1 is required.");
  require(d < Index{1} << 31 && stored % d == 0, "means must have ", d, " values a row");
  require(c.float_means.empty() || (c.means.empty() && c.atoms.empty()),
          "float_means stands in place of means, and not in histograms");
  const Index total = c.atoms.empty() ? stored / d : length(c.atoms);
  if (c.offsets.empty()) c.offsets = range(0, total + 1);
  for (Index i = 0; i + 1 < length(c.offsets); ++i) {
    require_of(i, c.offsets[i] < c.offsets[i + 1],
               "it is empty; give it at least one point or count, or leave it out");
  }
  require(c.offsets.front() == 0 && c.offsets.back() == total, "offsets must run from 0 to ",
          total);
  for (const Index atom : c.atoms) {
    require(atom >= 0 && atom < length(c.means) / d, "counts refers to a point outside support");
  }
  require(c.atoms.empty() || c.covariance == Covariance::none, "histograms have no covariances");
  require(c.weights.empty() || length(c.weights) == total, "weights has ", c.weights.size(),
          " values for ", total, " points; give one a point");
  const Index size = c.covariance_size();
  require(c.shares_covariance() || (size > 0 && length(c.covariances) % size == 0 &&
                                    length(c.covariances) / size == total),
          "give one covariance for all ", total, " components, or one for each");
}

// A missing value has no error: clear whatever stands there.
void clear_error(Components& c, Index row, Index feature) {
  if (length(c.covariances) < (length(c.offsets) - 1) * c.covariance_size()) return;
  const Index d = c.n_features;
  double* const entries = c.covariances.data() + row * c.covariance_size();
  if (c.covariance == Covariance::diagonal) entries[feature] = 0;
  if (c.covariance != Covariance::full) return;
  for (Index k = 0; k < d; ++k) entries[feature * d + k] = entries[k * d + feature] = 0;
}

template <class T>
bool check_means(Components& c, const Array<T>& means) {
  const Index d = c.n_features;
  if (!c.atoms.empty()) {
    require_finite({c.means.data(), length(c.means) / d, d}, "support");
    return false;
  }
  const bool may_miss = c.covariance != Covariance::none && c.offsets.back() < length(c.offsets);
  bool missing = false;
  for (Index at = first_unusable(means.data(), length(means)); at < length(means); ++at) {
    if (is_usable(means[at])) continue;
    if (!may_miss || !std::isnan(means[at])) {
      throw MeasureError(
          owner(c, at / d),
          text("feature ", at % d, " is ", describe(means[at]),
               std::isnan(means[at]) ? "; drop or fill it (Shrinkage fills a NaN mean in gaussians)"
                                     : "; drop or rescale it, as the kernel would overflow"));
    }
    missing = true;
    clear_error(c, at / d, at % d);
  }
  return missing;
}

void check_weights(const Components& c) {
  if (c.weights.empty()) return;
  for (Index i = 0; i + 1 < length(c.offsets); ++i) {
    double total = 0;
    for (Index k = c.offsets[i]; k < c.offsets[i + 1]; ++k) {
      require_of(i, is_usable(c.weights[k]) && c.weights[k] >= 0, "it has the weight or count ",
                 c.weights[k], "; they must be finite and not negative, and never NaN");
      total += c.weights[k];
    }
    require_of(i, total >= 1e-300,
               "it is empty, as its weights or counts are all zero; leave it out");
  }
}

// Judges the correlation matrix, so that units do not matter. The slack covers float32 input.
void check_matrix(Index measure, Eigen::Map<Eigen::MatrixXd> cov, Eigen::MatrixXd& correlation) {
  const double slack = 1e-7 * static_cast<double>(cov.rows() + 8);
  const double floor = std::max(1e-9 * cov.diagonal().cwiseAbs().maxCoeff(), 1e-300);
  const Eigen::VectorXd unit =
      (cov.diagonal().array() > 0).select(cov.diagonal().array(), floor).rsqrt();
  correlation.noalias() = unit.asDiagonal() * cov * unit.asDiagonal();
  require_of(measure, (correlation - correlation.transpose()).cwiseAbs().maxCoeff() <= slack,
             "cov is not symmetric; pass a covariance matrix, not its factor");
  correlation.diagonal().array() += slack;
  require_of(measure, Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(correlation).info() == Eigen::Success,
             "cov is indefinite, not positive semidefinite; clip its negative eigenvalues to 0");
  correlation = (cov + cov.transpose()) / 2;
  cov = correlation;
  cov.diagonal() = cov.diagonal().cwiseMax(0);
}

void check_covariances(Components& c) {
  const Index size = c.covariance_size();
  if (size == 0) return;
  const bool full = c.covariance == Covariance::full;
  require(!(full && c.deviations), "a full covariance cannot be given as deviations");
  const char* name = full ? "cov" : c.deviations ? "std" : "var";
  for (Index at = 0; at < length(c.covariances); ++at) {
    const double given = c.covariances[at];
    if (c.deviations) c.covariances[at] *= given;
    if (is_usable(c.covariances[at]) && (full || given >= 0)) continue;
    throw MeasureError(
        owner(c, at / size),
        is_usable(c.covariances[at])
            ? text(name, " is negative (", given, "); a deviation or variance is at least 0")
            : text(name, " gives a variance of ", describe(c.covariances[at]),
                   "; give a finite error, or mark the value as missing with a NaN mean"));
  }
  c.deviations = false;
  if (!full) return;
  const Index d = c.n_features;
  const auto work = static_cast<double>(d * size + 1000);
  parallel_ranges(length(c.covariances) / size, work, [&](Index begin, Index end) {
    Eigen::MatrixXd scratch;
    for (Index k = begin; k < end; ++k) {
      check_matrix(owner(c, k), {c.covariances.data() + k * size, d, d}, scratch);
    }
  });
}

}  // namespace

bool validate(Components& components) {
  check_shapes(components);
  const bool missing = components.float_means.empty()
                           ? check_means(components, components.means)
                           : check_means(components, components.float_means);
  check_weights(components);
  check_covariances(components);
  return missing;
}

void require_usable(const Measures& x, Index n_features, const char* argument) {
  require(x.data() != nullptr, argument, " holds no measures");
  require(x.source() == nullptr, argument, " is not in memory; pass its loaded()");
  require(x.n_features() == n_features, argument, " has ", x.n_features(), " features, but ",
          n_features, " are expected; use the same features throughout");
  const Index missing = x.first_missing();
  require_of(missing, missing < 0, argument,
             " has a missing value (a NaN mean) here; fill it with Shrinkage first");
}

void require_pooled_alike(const Measures& x, Pool trained) {
  for (Index i = 0; trained == Pool::sum && x.data()->pool == Pool::mean && i < x.size(); ++i) {
    require_of(
        i, x.end(i) - x.begin(i) == 1,
        "it has pool='mean', but the model was trained with pool='sum'; make X with that too");
  }
}

std::vector<double> checked_weights(const std::vector<double>& weights, Index n) {
  require(n > 0, "X has 0 sample(s), while at least one measure is required");
  if (weights.empty()) return std::vector<double>(n, 1.0);
  require(length(weights) == n, "sample_weight has ", weights.size(), " values for ", n,
          " measures; give one a measure");
  for (Index i = 0; i < n; ++i) {
    require_of(i, is_usable(weights[i]) && weights[i] >= 0, "sample_weight is ", weights[i],
               "; it must be finite and not negative");
  }
  require(sum(weights) > 0, "sample_weight must contain at least one non-zero number");
  return weights;
}

void require_finite(MatrixView matrix, const char* argument) {
  std::atomic<bool> clean{true};
  parallel_ranges(matrix.rows, static_cast<double>(matrix.cols), [&](Index begin, Index end) {
    const Index count = (end - begin) * matrix.cols;
    if (first_unusable(matrix.row(begin), count) < count) clean = false;
  });
  if (clean) return;
  const Index at = first_unusable(matrix.data, matrix.rows * matrix.cols);
  throw std::invalid_argument(text(argument, " contains ", describe(matrix.data[at]), " in row ",
                                   at / matrix.cols, "; drop, fill or rescale it"));
}

}  // namespace smm

// An observation x = true value + N(0, S), under the prior N(m, V). With T = V + S on its known
// features and r = T^-1 (x - m), the posterior is N(m + V r, V - V T^-1 V).
#include <supportmeasure/features.hpp>

#include <Eigen/Dense>

#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "measures/constant.hpp"
#include "measures/validation.hpp"
#include "simd/simd.hpp"
#include "steps/step.hpp"

namespace smm {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// One observation against the prior. Unknown features have zeros in `precision` and `pull`.
class Update {
 public:
  Update(const VectorXd& mean, const MatrixXd& covariance)
      : precision(covariance),
        pull(mean),
        mean_(mean),
        prior_(covariance),
        d_(mean.size()),
        noise_(d_, d_),
        gain_(d_, d_),
        value_(d_),
        gap_(d_),
        known_(d_),
        work_(d_ + 1, 2 * round_up(d_, 8)),
        rows_(d_),
        factors_(d_) {}

  /// With `typical`, a value counts as unknown if it is so far out that the robust moments must
  /// have clipped it.
  void observe(const Measures& x, Index i, const Moments* typical = nullptr) {
    const double reach = 100 + 4 * static_cast<double>(x.size());
    const Index c = x.begin(i);
    const double* value = x.data()->mean_of(c, value_.data());
    for (Index a = 0; a < d_; ++a) {
      value_[a] = value[a];
      for (Index b = 0; b < d_; ++b) noise_(b, a) = covariance_entry(*x.data(), c, a, b);
      const bool wild = typical != nullptr && square(value_[a] - typical->mean[a]) >
                                                  reach * (typical->variance[a] + noise_(a, a));
      known_[a] = std::isnan(value_[a]) || wild || prior_(a, a) + noise_(a, a) < 1e-290 ? 0 : 1;
      gap_[a] = known_[a] != 0 ? value_[a] - mean_[a] : 0;
    }
    invert();
    pull.noalias() = precision * gap_;
  }

  void posterior(double* mean, MatrixXd& covariance) {
    gain_.noalias() = prior_ * precision;
    // For a known feature both forms are equal. The one in the smaller variance does not cancel.
    for (Index a = 0; a < d_; ++a) {
      if (!std::isnan(value_[a]) && noise_(a, a) <= prior_(a, a)) {
        mean[a] = value_[a] - noise_.col(a).dot(pull);
        covariance.col(a).setZero();
        for (Index b = 0; b < d_; ++b) {
          if (noise_(b, a) != 0) covariance.col(a) += gain_.col(b) * noise_(b, a);
        }
      } else {
        mean[a] = mean_[a] + prior_.col(a).dot(pull);
        covariance.col(a) = prior_.col(a);
        covariance.col(a).noalias() -= gain_ * prior_.col(a);
      }
    }
    for (Index a = 0; a < d_; ++a) {
      covariance(a, a) = std::max(covariance(a, a), 0.0);
      for (Index b = 0; b < a; ++b) {
        const bool own = covariance(a, a) * prior_(b, b) < covariance(b, b) * prior_(a, a);
        const double limit = std::sqrt(covariance(a, a) * covariance(b, b));
        covariance(a, b) = covariance(b, a) =
            std::clamp(own ? covariance(b, a) : covariance(a, b), -limit, limit);
      }
    }
  }

  MatrixXd precision;  // T^-1
  VectorXd pull;       // r

 private:
  // Elimination turns the rows [T | I] into [L' | W], with W = L^-1. Then T^-1 = W'W.
  void invert() {
    const auto add_rows = simd::table().add_rows;
    const Index width = round_up(d_, 8);
    std::fill(work_.values.begin(), work_.values.end(), 0.0);
    for (Index k = 0; k < d_; ++k) {
      if (known_[k] == 0) continue;
      double* const row = work_.row(k);
      for (Index b = k; b < d_; ++b) row[b] = known_[b] * (prior_(b, k) + noise_(b, k));
      row[k] *= 1 + 1e-10;  // The ridge lets exact, collinear features through.
      row[width + k] = 1;
      const Index first = k - k % 8;
      for (Index i = 0; i < k; ++i) {
        rows_[i] = work_.row(i) + first;
        factors_[i] = -work_(i, k);
      }
      add_rows(rows_.data(), factors_.data(), k, width + 8, row + first);
      require(row[k] > 0, "the prior's covariance is not positive semidefinite");
      Eigen::Map<VectorXd>(row + first, width + 8) *= 1 / std::sqrt(row[k]);
    }
    for (Index k = 0; k < d_; ++k) rows_[k] = work_.row(k) + width;
    double* const sum = work_.row(d_);
    for (Index a = 0; a < d_; ++a) {
      for (Index k = a; k < d_; ++k) factors_[k] = rows_[k][a];
      std::fill_n(sum, width, 0.0);
      add_rows(&rows_[a], &factors_[a], d_ - a, round_up(a + 1, 8), sum);
      for (Index b = 0; b <= a; ++b) precision(a, b) = precision(b, a) = sum[b];
    }
  }

  const VectorXd& mean_;
  const MatrixXd& prior_;
  Index d_;
  MatrixXd noise_;
  MatrixXd gain_;
  VectorXd value_;
  VectorXd gap_;
  VectorXd known_;
  Matrix work_;
  std::vector<const double*> rows_;
  std::vector<double> factors_;
};

void require_single_gaussians(const Measures& x) {
  for (Index i = 0; i < x.size(); ++i) {
    require_of(
        i, x.end(i) - x.begin(i) == 1,
        "it has several points; Shrinkage takes one row of values a measure, from gaussians");
  }
}

// The means over the rows of r r' - T^-1, and of r in a last column.
MatrixXd mean_statistics(const Measures& x, const VectorXd& mean, const MatrixXd& covariance,
                         const Moments& typical) {
  const Index d = mean.size();
  const Index parts = std::clamp<Index>(std::min(x.size() / 16, (1 << 22) / (d * d)), 1, 64);
  std::vector<MatrixXd> sums(parts, MatrixXd::Zero(d, d + 1));
  parallel_for(parts, static_cast<double>(x.size() * (d * d * d + 1000)), [&](Index part) {
    Update update(mean, covariance);
    for (Index i = part * x.size() / parts; i < (part + 1) * x.size() / parts; ++i) {
      if (d > 16 || i % 64 == 0) checkpoint();
      update.observe(x, i, &typical);
      sums[part].leftCols(d) += update.pull.lazyProduct(update.pull.transpose()) - update.precision;
      sums[part].col(d) += update.pull;
    }
  });
  for (Index part = 1; part < parts; ++part) sums[0] += sums[part];
  return sums[0] / static_cast<double>(x.size());
}

template <class IO, class S>
void shrinkage_fields(const IO& io, S& prior) {
  io("mean", prior.mean);
  io("covariance", prior.covariance);
  io("iterations", prior.iterations);
  io("converged", prior.converged);
  io("kept", prior.kept, Covariance::full);
}

Shrinkage read_prior(const Reader& in) {
  in.expect_type("Shrinkage");
  Shrinkage prior;
  shrinkage_fields(in, prior);
  const Index d = length(prior.mean);
  in.check(d > 0 && prior.covariance.rows == d && prior.covariance.cols == d, "covariance");
  return prior;
}

Measures posteriors(const Shrinkage& fitted, const Measures& x, Covariance kind) {
  const Index d = length(fitted.mean);
  require(x.n_features() == d && fitted.covariance.rows == d && fitted.covariance.cols == d,
          "X has ", x.n_features(), " features, but Shrinkage is expecting ", d,
          " features as input");
  require(kind == Covariance::diagonal || kind == Covariance::full,
          "covariance must be diagonal or full");
  require_single_gaussians(x);
  const VectorXd centre = Eigen::Map<const VectorXd>(fitted.mean.data(), d);
  const MatrixXd prior = Eigen::Map<const MatrixXd>(fitted.covariance.values.data(), d, d);
  Components out;
  out.n_features = d;
  out.covariance = kind;
  out.means.resize(checked_size(x.size(), d));
  out.covariances.resize(
      checked_size(x.size(), out.covariance_size(), sizeof(double), "use covariance='diagonal'"));
  parallel_ranges(x.size(), static_cast<double>(4 * d * d * d + 1000), [&](Index begin, Index end) {
    Update update(centre, prior);
    MatrixXd posterior(d, d);
    for (Index i = begin; i < end; ++i) {
      update.observe(x, i);
      update.posterior(&out.means[i * d], posterior);
      double* const to = &out.covariances[i * out.covariance_size()];
      if (kind == Covariance::full) std::copy_n(posterior.data(), d * d, to);
      if (kind == Covariance::diagonal) Eigen::Map<VectorXd>(to, d) = posterior.diagonal();
    }
  });
  return Measures(std::move(out)).with_covariates(x.covariates());
}

class ShrinkageStep final : public Step {
 public:
  explicit ShrinkageStep(Shrinkage prior) : prior_(std::move(prior)) {}

  Index n_features() const override { return length(prior_.mean); }
  Measures apply(const Measures& x) const override { return posteriors(prior_, x, prior_.kept); }
  void write(const Writer& out) const override {
    out("type", std::string("Shrinkage"));
    shrinkage_fields(out, prior_);
  }

 private:
  Shrinkage prior_;
};

}  // namespace

Shrinkage Shrinkage::fit(const Measures& given, Index max_iter, double tol,
                         const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = given.loaded();
  const Moments typical = varying_moments(x, checked_weights({}, x.size()));
  require_single_gaussians(x);
  require(max_iter > 0 && tol >= 0, "max_iter must be positive and tol at least 0");
  const Index d = x.n_features();
  checked_size(d, 8 * d, sizeof(double), "use fewer features");
  for (Index k = 0; k < d; ++k) {
    require(!std::isnan(typical.mean[k]), "feature ", k,
            " is missing in every measure; leave it out");
  }
  VectorXd mean = Eigen::Map<const VectorXd>(typical.mean.data(), d);
  MatrixXd covariance = Eigen::Map<const VectorXd>(typical.variance.data(), d).asDiagonal();
  const Stage stage("Shrinkage");
  Shrinkage prior;
  for (prior.converged = false; !prior.converged && prior.iterations < max_iter;
       ++prior.iterations) {
    const MatrixXd statistics = mean_statistics(x, mean, covariance, typical);
    const VectorXd shift = covariance * statistics.col(d);
    MatrixXd change = covariance * statistics.leftCols(d) * covariance - shift * shift.transpose();
    change = (change + change.transpose()).eval() / 2;
    // Too few rows would make the prior singular, so then its correlations are pulled toward 0.
    MatrixXd correlated = covariance + change;
    correlated.diagonal().setZero();
    change -=
        std::max(0.0, 1 - static_cast<double>(x.size()) / static_cast<double>(2 * d)) * correlated;
    const VectorXd unit = covariance.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
    prior.converged =
        std::max(unit.cwiseProduct(shift).cwiseAbs().maxCoeff(),
                 (unit.asDiagonal() * change * unit.asDiagonal()).cwiseAbs().maxCoeff()) <= tol;
    mean += shift;
    covariance += change;
    covariance.diagonal() = covariance.diagonal().cwiseMax(0) * (1 + 1e-9);
    stage.advance(1 / static_cast<double>(max_iter));
  }
  prior.mean.assign(mean.data(), mean.data() + d);
  prior.covariance = Matrix(d, d);
  std::copy_n(covariance.data(), d * d, prior.covariance.values.begin());
  return prior;
}

Measures Shrinkage::transform(const Measures& x, Covariance kind, const Runtime& runtime) const {
  const Scope scope(runtime);
  return posteriors(*this, x.loaded(), kind);
}

StepPointer read_shrinkage(const Reader& in) {
  return std::make_shared<const ShrinkageStep>(read_prior(in));
}

Archive Shrinkage::to_archive() const {
  Archive archive;
  ShrinkageStep(*this).write(Writer(archive));
  return archive;
}

Shrinkage Shrinkage::from_archive(const Archive& archive) { return read_prior(Reader(archive)); }

}  // namespace smm

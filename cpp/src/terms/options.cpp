// From the caller's options to a kernel: validation, and the "scale" and "auto" rules.
#include "measures/constant.hpp"
#include "terms/kinds.hpp"

namespace smm {
namespace {

constexpr int kLargestDegree = 1000;

void require_rate(const char* name, const std::optional<double>& rate) {
  require(!rate || (*rate >= 0 && *rate <= 1e300), name, " is ", rate.value_or(0),
          "; it must be a finite number of at least 0");
}

void require_polynomial(const char* prefix, int degree, double coef0) {
  require(degree >= 0 && degree <= kLargestDegree, prefix, "degree is ", degree,
          "; it must be from 0 to ", kLargestDegree);
  require(std::isfinite(coef0), prefix, "coef0 is ", coef0, "; it must be finite");
}

Level2Kernel make_level2(const KernelOptions& options, Level2 otherwise) {
  require_rate("level2_gamma", options.level2_gamma);
  require_rate("level2_gamma_factor", options.level2_gamma_factor);
  require_polynomial("level2_", options.level2_degree, options.level2_coef0);
  return {options.level2.value_or(otherwise), options.level2_gamma, options.level2_degree,
          options.level2_coef0};
}

}  // namespace

bool uses_gamma(PointKernel term) { return form_of(term).uses_gamma(); }

Term make_term(const KernelOptions& options, Scaling scaling) {
  require_rate("gamma", options.gamma);
  require_polynomial("", options.degree, options.coef0);
  Term term;
  term.kernel_tol = options.kernel_tol.value_or(0);
  require(term.kernel_tol >= 0 && term.kernel_tol <= 1, "kernel_tol is ", term.kernel_tol,
          "; it must be from 0 to 1");
  const double gamma = options.gamma.value_or(1 / static_cast<double>(scaling.size()));
  term.level1 = {&form_of(options.kernel), gamma, options.coef0, options.degree,
                 std::move(scaling)};
  term.kind = plain_kind(term.level1);
  term.normalize = options.normalize;
  term.level2 = make_level2(options, Level2::linear).resolved(0, 0);
  return term;
}

Level2 level2_for(const Measures& x, const KernelOptions& options) {
  if (options.level2) return *options.level2;
  return x.is_plain() || x.data()->pool == Pool::sum ? Level2::linear : Level2::rbf;
}

Level2Kernel training_level2(const KernelOptions& options, const Measures& x) {
  Level2Kernel level2 = make_level2(options, level2_for(x, options));
  level2.factor = options.level2_gamma_factor;
  return level2;
}

Term make_training_term(const KernelOptions& options, const Measures& x,
                        const std::vector<double>& weights) {
  KernelOptions filled = options;
  filled.kernel_tol = options.kernel_tol.value_or(1e-5);
  Scaling scaling = Scaling::identity(x.n_features());
  if (options.standardize || !options.gamma) {
    const Moments moments =
        options.standardize ? varying_moments(x, weights) : robust_moments(x, weights);
    if (options.standardize) scaling = moments.standardizer();
    const double variance = moments.total_variance(scaling);
    if (!options.gamma) filled.gamma = variance > 1e-300 ? 1 / variance : 1;
  }
  filled.gamma = options.gamma_factor * filled.gamma.value_or(1);
  Term term = make_term(filled, std::move(scaling));
  term.level2 = training_level2(options, x);
  return term;
}

KernelOptions options_of(const Term& term) {
  KernelOptions options;
  options.kernel = kernel_of(*term.level1.form);
  options.gamma = term.level1.gamma;
  options.degree = term.level1.degree;
  options.coef0 = term.level1.coef0;
  options.normalize = term.normalize;
  options.level2 = term.level2.type;
  options.level2_gamma = term.level2.gamma;
  options.level2_degree = term.level2.degree;
  options.level2_coef0 = term.level2.coef0;
  options.kernel_tol = term.kernel_tol;
  const Scaling identity = Scaling::identity(term.level1.d());
  options.standardize = term.level1.scaling.centre != identity.centre ||
                        term.level1.scaling.inverse_scale != identity.inverse_scale;
  return options;
}

}  // namespace smm

// From the caller's options to a kernel: validation, and the "scale" and "auto" rules.
#include "terms/term.hpp"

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

bool uses_gamma(PointKernel kernel) { return form_of(kernel).uses_gamma(); }

Kernel make_kernel(const KernelOptions& options, Scaling scaling) {
  require_rate("gamma", options.gamma);
  require_polynomial("", options.degree, options.coef0);
  Kernel kernel;
  kernel.kernel_tol = options.kernel_tol.value_or(0);
  require(kernel.kernel_tol >= 0 && kernel.kernel_tol <= 1, "kernel_tol is ", kernel.kernel_tol,
          "; it must be from 0 to 1");
  const double gamma = options.gamma.value_or(1 / static_cast<double>(scaling.size()));
  kernel.level1 = {&form_of(options.kernel), gamma, options.coef0, options.degree,
                   std::move(scaling)};
  kernel.normalize = options.normalize;
  kernel.level2 = make_level2(options, Level2::linear).resolved(0, 0);
  return kernel;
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

Kernel make_training_kernel(const KernelOptions& options, const Measures& x,
                            const std::vector<double>& weights) {
  KernelOptions filled = options;
  filled.kernel_tol = options.kernel_tol.value_or(1e-5);
  Scaling scaling = Scaling::identity(x.n_features());
  if (options.standardize || !options.gamma) {
    const Moments moments = robust_moments(x, weights);
    if (options.standardize) scaling = moments.standardizer();
    const double variance = moments.total_variance(scaling);
    if (!options.gamma) filled.gamma = variance > 1e-300 ? 1 / variance : 1;
  }
  filled.gamma = options.gamma_factor * filled.gamma.value_or(1);
  Kernel kernel = make_kernel(filled, std::move(scaling));
  kernel.level2 = training_level2(options, x);
  return kernel;
}

KernelOptions options_of(const Kernel& kernel) {
  KernelOptions options;
  options.kernel = kernel_of(*kernel.level1.form);
  options.gamma = kernel.level1.gamma;
  options.degree = kernel.level1.degree;
  options.coef0 = kernel.level1.coef0;
  options.normalize = kernel.normalize;
  options.level2 = kernel.level2.type;
  options.level2_gamma = kernel.level2.gamma;
  options.level2_degree = kernel.level2.degree;
  options.level2_coef0 = kernel.level2.coef0;
  options.kernel_tol = kernel.kernel_tol;
  const Scaling identity = Scaling::identity(kernel.level1.d());
  options.standardize = kernel.level1.scaling.centre != identity.centre ||
                        kernel.level1.scaling.inverse_scale != identity.inverse_scale;
  return options;
}

}  // namespace smm

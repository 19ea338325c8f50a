// From the caller's options to a kernel: validation, and the "scale" and "auto" rules.
#include "gram/kernel.hpp"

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

Outer make_outer(const KernelOptions& options, Level2 otherwise) {
  require_rate("level2_gamma", options.level2_gamma);
  require_rate("level2_gamma_factor", options.level2_gamma_factor);
  require_polynomial("level2_", options.level2_degree, options.level2_coef0);
  return {options.level2.value_or(otherwise), options.level2_gamma, options.level2_degree,
          options.level2_coef0};
}

}  // namespace

Kernel make_kernel(const KernelOptions& options, Scaling scaling) {
  require_rate("gamma", options.gamma);
  require_polynomial("", options.degree, options.coef0);
  Kernel kernel;
  kernel.kernel_tol = options.kernel_tol.value_or(0);
  require(kernel.kernel_tol >= 0 && kernel.kernel_tol <= 1, "kernel_tol is ", kernel.kernel_tol,
          "; it must be from 0 to 1");
  const double gamma = options.gamma.value_or(1 / static_cast<double>(scaling.size()));
  kernel.embedding = {static_cast<Form>(options.kernel), gamma, options.coef0, options.degree,
                      std::move(scaling)};
  kernel.normalize = options.normalize;
  kernel.outer = make_outer(options, Level2::linear).resolved(0, 0);
  return kernel;
}

Level2 level2_for(const Measures& x, const KernelOptions& options) {
  if (options.level2) return *options.level2;
  return x.is_plain() || x.data()->pool == Pool::sum ? Level2::linear : Level2::rbf;
}

Outer training_outer(const KernelOptions& options, const Measures& x) {
  Outer outer = make_outer(options, level2_for(x, options));
  outer.factor = options.level2_gamma_factor;
  return outer;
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
  kernel.outer = training_outer(options, x);
  return kernel;
}

KernelOptions options_of(const Kernel& kernel) {
  KernelOptions options;
  options.kernel = static_cast<PointKernel>(kernel.embedding.form);
  options.gamma = kernel.embedding.gamma;
  options.degree = kernel.embedding.degree;
  options.coef0 = kernel.embedding.coef0;
  options.normalize = kernel.normalize;
  options.level2 = kernel.outer.type;
  options.level2_gamma = kernel.outer.gamma;
  options.level2_degree = kernel.outer.degree;
  options.level2_coef0 = kernel.outer.coef0;
  options.kernel_tol = kernel.kernel_tol;
  const Scaling identity = Scaling::identity(kernel.embedding.d());
  options.standardize = kernel.embedding.scaling.centre != identity.centre ||
                        kernel.embedding.scaling.inverse_scale != identity.inverse_scale;
  return options;
}

}  // namespace smm

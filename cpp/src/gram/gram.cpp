#include "base/parallel.hpp"
#include "gram/plan.hpp"
#include "measures/components.hpp"
#include "measures/constant.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

Term checked_term(const Measures& x, const Measures* y, const KernelOptions& options) {
  require_usable(x, x.n_features());
  if (y != nullptr) require_usable(*y, x.n_features(), "Y");
  checked_size(x.size(), (y != nullptr ? *y : x).size(), sizeof(double),
               "compute it in blocks of rows, or fit an estimator, which keeps to cache_size");
  return make_term(options, Scaling::identity(x.n_features()));
}

// The scaling under which 1 / (the features that vary) is a fit gamma, as it is in training.
void take_width_from_data(Level1Kernel& level1, const Measures& x) {
  if (x.size() == 0) return;
  const Moments moments = varying_moments(x, std::vector<double>(x.size(), 1.0));
  level1.scaling = moments.standardizer();
  level1.gamma = 1 / std::max(moments.total_variance(level1.scaling), 1.0);
}

Matrix evaluate(const Plan& plan, bool symmetric) {
  if (symmetric) return Evaluator(plan.term, plan.x).symmetric();
  return Evaluator(plan.term, plan.y).matrix(plan.x);
}

Matrix gram_of(const Measures& x, const Measures* y, const KernelOptions& options,
               const Runtime& runtime, Method* method) {
  const Scope scope(runtime);
  const Term term = checked_term(x, y, options);
  const Plan plan = make_plan(term, x, y, {{term.level2}, {}, options.low_rank, {}});
  if (method != nullptr) *method = plan.term.method();
  return evaluate(plan, y == nullptr);
}

// K(P, P) over pairs of distinct components. A single Gaussian is no sample, and keeps its own.
std::vector<double> unbiased_diagonal(const Term& term, const Measures& x,
                                      std::vector<double> diagonal) {
  const Components& data = *x.data();
  const Term exact = term.exact();
  for (Index i = 0; i < x.size(); ++i) {
    if (x.end(i) - x.begin(i) == 1 && has_spread(data, x.begin(i))) continue;
    const Measures parts = gather_components(data, range(x.begin(i), x.end(i)));
    const std::vector<double> own = exact.prepare(make_side(exact.level1, parts), true).diagonal;
    const double mass = data.pool == Pool::mean ? 1 : x.total_weight(i);
    double shares = 0;
    for (Index k = 0; k < parts.size(); ++k) {
      const double share = data.weight_of(x.begin(i) + k) / x.total_weight(i);
      // A histogram's bin holds as many points as its count.
      const double copies = data.atoms.empty() ? 1 : std::max(data.weight_of(x.begin(i) + k), 1.0);
      require_of(i, data.atoms.empty() || std::fmod(data.weight_of(x.begin(i) + k), 1) == 0,
                 "unbiased needs whole counts in a histogram; use unbiased=False");
      diagonal[i] -= square(share * mass) / copies * own[k];
      shares += square(share) / copies;
    }
    require_of(i, shares < 1, "it has one point, and unbiased needs two; use unbiased=False");
    diagonal[i] /= 1 - shares;
  }
  return diagonal;
}

}  // namespace

Matrix gram(const Measures& x, const KernelOptions& options, const Runtime& runtime,
            Method* method) {
  return gram_of(x.loaded(), nullptr, options, runtime, method);
}

Matrix gram(const Measures& x, const Measures& y, const KernelOptions& options,
            const Runtime& runtime, Method* method) {
  const Measures columns = y.loaded();
  return gram_of(x.loaded(), &columns, options, runtime, method);
}

std::vector<double> gram_diagonal(const Measures& given, const KernelOptions& options,
                                  const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = given.loaded();
  require_usable(x, x.n_features());
  const Term term = make_term(options, Scaling::identity(x.n_features()));
  if (term.level2.type == Level2::rbf) return std::vector<double>(x.size(), 1.0);
  const Kernel kernel = term;
  return kernel.diagonal(kernel.prepare(x, true));
}

Matrix mmd(const Measures& x, const Measures* y, const KernelOptions& options, MmdOptions form,
           const Runtime& runtime) {
  if (x.source() != nullptr || (y != nullptr && y->source() != nullptr)) {
    const Measures columns = y != nullptr ? y->loaded() : Measures();
    return mmd(x.loaded(), y != nullptr ? &columns : nullptr, options, form, runtime);
  }
  const Scope scope(runtime);
  require(!(form.unbiased && options.normalize), "unbiased cannot be combined with normalize");
  Term term = checked_term(x, y, options);
  if (!options.gamma && term.level1.is_bounded())
    take_width_from_data(term.level1, y != nullptr ? concatenate({x, *y}) : x);
  // Planned as for a level-2 RBF, which also needs only distances, and, without it, within the
  // tolerance relative to the mean K(P, P).
  Demand demand{
      {Level2Kernel{Level2::rbf, 1}, Level2Kernel{Level2::linear, 1}}, {}, options.low_rank, {}};
  if (term.level1.is(linear_form()) && !form.unbiased) demand.level2s.pop_back();
  Term halved = term;
  halved.kernel_tol /= 2;
  Plan plan = make_plan(halved, x, y, demand);
  plan.term.level2 = {};
  Matrix distances = evaluate(plan, y == nullptr);

  const auto selves = [&](const Measures& measures, const Prepared& side) {
    return form.unbiased ? unbiased_diagonal(term, measures, side.diagonal) : side.diagonal;
  };
  const std::vector<double> rows = selves(x, plan.x);
  const std::vector<double> columns = y != nullptr ? selves(*y, plan.y) : rows;
  const double floor = form.unbiased && form.squared ? -HUGE_VAL : 0;
  parallel_each(distances.rows, static_cast<double>(distances.cols), [&](Index i) {
    double* const row = distances.row(i);
    for (Index j = 0; j < distances.cols; ++j) {
      const double squared = std::max(rows[i] + columns[j] - 2 * row[j], floor);
      row[j] = form.squared ? squared : std::sqrt(squared);
    }
    if (y == nullptr) row[i] = 0;
  });
  return distances;
}

}  // namespace smm

// What a model has learned, point by point.
#include "base/parallel.hpp"
#include "learned/influence.hpp"
#include "learned/inspection.hpp"
#include "measures/sampling.hpp"
#include "measures/validation.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

void require_linear(const Model::State& model, const char* name) {
  require(last_step<Description>(model.steps) == nullptr, name,
          " needs a decision that is the mean of one function, which the learned kernel's is not; "
          "use explain, or refit with kernel='rbf' and level2='linear'");
  require(model.measures().term().level2.type == Level2::linear, name,
          " needs level2='linear', under which the decision is a mean of one function; "
          "use explain, or refit");
}

// Moving weight to a component x of P changes K(P, Q) by K(x, Q) and K(P, P) by 2 K(x, P).
class Explainer {
 public:
  explicit Explainer(const Model::State& state)
      : solution_(state.solution),
        term_(state.measures().term().exact()),
        is_linear_(term_.level2.type == Level2::linear && !term_.normalize),
        plain_(level1_of(state.measures().term())),
        support_(plain_, prepare(term_, state.measures().measures())) {}

  void explain(const Measures& measure, double* out) const {
    const Components& data = *measure.data();
    const Prepared whole = prepare(plain_, measure);
    const double self = whole.diagonal[0];
    const double unit = !term_.normalize ? 1 : self > 0 ? 1 / std::sqrt(self) : 0;
    const Index outputs = length(solution_.intercept);

    // The derivative is the sum over Q of slopes(output, Q) K(x, Q), less pull(output) K(x, P).
    const Matrix inner =
        is_linear_ ? Matrix(1, support_.columns().size(), 0.0) : support_.matrix(whole);
    Matrix slopes(outputs, inner.cols, 0.0);
    std::vector<double> pull(outputs, 0.0);
    for_each_run(solution_, [&](Index output, Index m, Index first, Index end) {
      for (Index j = first; j < end; ++j) {
        const double value = inner(0, j) * unit;
        const double slope =
            solution_.dual_coef(m, j) *
            term_.level2.slope(value, self * unit * unit, support_.columns().terms[0].diagonal[j]);
        slopes(output, j) = slope * unit;
        pull[output] += term_.normalize                    ? slope * value * unit * unit
                        : term_.level2.type == Level2::rbf ? slope
                                                           : 0;
      }
    });

    const Measures parts = gather_components(data, range(measure.begin(0), measure.end(0)));
    const Evaluator itself(plain_, whole);
    std::vector<double> mean(outputs, 0.0);
    const double total = measure.total_weight(0);
    for_each_batch(
        parts, std::max<Index>(48, (1 << 20) / (inner.cols + 1)), [&](const Indices& batch) {
          const Operand rows = plain_.prepare(parts.subset(batch));
          const Matrix others = support_.matrix(rows);
          const Matrix own = is_linear_ ? Matrix(rows.size(), 1, 0.0) : itself.matrix(rows);
          for (Index r = 0; r < rows.size(); ++r) {
            for (Index p = 0; p < outputs; ++p) {
              const double value = simd::table().dot(others.row(r), slopes.row(p), others.cols) -
                                   pull[p] * own(r, 0);
              out[batch[r] * outputs + p] = value;
              mean[p] += value * data.weight_of(measure.begin(0) + batch[r]) / total;
            }
          }
        });
    // Under mean pooling the weight comes from all points alike.
    for (Index at = 0; data.pool == Pool::mean && at < parts.size() * outputs; ++at) {
      out[at] -= mean[at % outputs];
    }
  }

 private:
  // A nonlinear level 2 amplifies errors, so only a linear one may use single precision.
  Term level1_of(const Term& fitted) const {
    Term plain = term_.with_level2({});
    plain.normalize = false;
    if (is_linear_ && fitted.tolerance.single) plain.tolerance = fitted.tolerance;
    return plain;
  }

  static Prepared prepare(const Term& term, const Measures& x) {
    return term.prepare(make_side(term.level1, x), true);
  }

  const Solution& solution_;
  Term term_;
  bool is_linear_;  // Then the slopes are constant, and there is no pull.
  Term plain_;      // Level 1 without `normalize`.
  Evaluator support_;
};

// The flexible SVM's widths smooth a measure, but leave a place what it is.
Steps without_widths(Steps steps) {
  if (last_step<NeighbourWidths>(steps) != nullptr) steps.list.pop_back();
  return steps;
}

double total_deviation(const Scaling& scaling, const Measures& x, Index i, const double* mean) {
  const Components& data = *x.data();
  double total = 0;
  MeanReader mean_of(data);
  for (Index c = x.begin(i); c < x.end(i); ++c) {
    const double* point = mean_of(c);
    for (Index k = 0; k < data.n_features; ++k) {
      total += data.weight_of(c) * square(scaling.inverse_scale[k]) *
               (square(point[k] - mean[k]) + covariance_entry(data, c, k, k));
    }
  }
  return std::sqrt(total / x.total_weight(i));
}

}  // namespace

Matrix Model::witness(MatrixView locations, const Runtime& runtime) const {
  const Scope scope(runtime);
  require_linear(*state_, "witness");
  Matrix values = state_->sums(apply(without_widths(state_->steps), points(locations)));
  for (Index at = 0; at < length(values.values); ++at) {
    values.values[at] += solution().intercept[at % values.cols];
  }
  return values;
}

Matrix Model::explain(const Measures& measures, const Runtime& runtime) const {
  const Scope scope(runtime);
  if (last_step<Description>(state_->steps) != nullptr) return explain_learned(*state_, measures);
  require(last_step<Inspection>(state_->steps) == nullptr,
          "a learned one-class model judges whole batches, and has no score for each point; use "
          "reasons, or kernel='rbf'");
  const Measures x = apply(state_->steps, measures);
  state_->measures().require_comparable(x);
  require(state_->measures().kernel().terms.size() == 1 &&
              state_->measures().term().level1.d() == x.n_features(),
          "explain needs the learned kernel, or one kernel on all features");
  const Stage stage("Explaining");
  const Explainer explainer(*state_);
  Indices starts{0};
  for (Index i = 0; i < x.size(); ++i) starts.push_back(starts.back() + x.end(i) - x.begin(i));
  Matrix out(starts.back(), length(solution().intercept));
  parallel_for(x.size(), x.size() >= 4 * available_threads() ? kMuchWork : 0, [&](Index i) {
    explainer.explain(x.subset({i}), out.row(starts[i]));
    stage.advance(1 / static_cast<double>(x.size()));
  });
  if (!is_calibrated()) return out;
  // The chain rule through the calibration, which is piecewise linear.
  const Matrix sums = state_->sums(x);
  const double total = sum(solution().dual_coef.values);
  for (Index i = 0; i < x.size(); ++i) {
    const auto rank = [&](double value) {
      return state_->normality.value().rank(value / total, sample_size(x, i));
    };
    const double step = 1e-7 * std::abs(sums(i, 0)) + 1e-290;
    const double slope = (rank(sums(i, 0) + step) - rank(sums(i, 0) - step)) / (2 * step);
    for (Index c = starts[i]; c < starts[i + 1]; ++c) out(c, 0) *= slope;
  }
  return out;
}

// C_f is |f| for the linear kernel, and at most sqrt(2 gamma) |f| for the RBF.
Matrix Model::risk_deviation_bound(const Measures& measures, const Runtime& runtime) const {
  const Scope scope(runtime);
  require_linear(*state_, "risk_deviation_bound");
  const Measures x = apply(state_->steps, measures);
  const Term& term = state_->measures().term();
  const Level1Kernel& level1 = term.level1;
  const std::optional<double> steepness = level1.form->steepness(level1);
  require(
      steepness.has_value(),
      "risk_deviation_bound needs the kernel 'rbf' or 'linear', whose Lipschitz constant is known");
  require_usable(x, level1.d());
  const Matrix on_support = state_->sums(support_measures());
  std::vector<double> squared_norms(on_support.cols, 0.0);
  for_each_run(solution(), [&](Index output, Index m, Index first, Index end) {
    for (Index j = first; j < end; ++j) {
      squared_norms[output] += solution().dual_coef(m, j) * on_support(j, output);
    }
  });
  const Matrix means = x.means();
  Matrix bounds(x.size(), on_support.cols);
  for (Index i = 0; i < x.size(); ++i) {
    const double sigma = total_deviation(level1.scaling, x, i, means.row(i));
    for (Index p = 0; p < bounds.cols; ++p) {
      bounds(i, p) = 2 * sigma * std::sqrt(*steepness * std::max(squared_norms[p], 0.0));
    }
  }
  return bounds;
}

}  // namespace smm

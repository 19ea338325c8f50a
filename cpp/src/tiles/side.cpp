#include "tiles/side.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "simd/simd.hpp"
#include "tiles/whitener.hpp"

namespace smm {
namespace {

// What one covariance adds to a span.
struct Width {
  Covariance kind = Covariance::none;
  double largest = 0;
  double trace = 0;
  double log_det = 0;  // As in `Form::self_log_det`.
};

Width width_of(const Level1Kernel& level1, const Components& data, Index c) {
  Width width;
  if (data.covariance == Covariance::none) return width;
  const Index d = data.n_features;
  double smallest = HUGE_VAL;
  bool correlated = false;
  for (Index i = 0; i < d; ++i) {
    const double variance = scaled_covariance(level1.scaling, data, c, i, i);
    width.largest = std::max(width.largest, variance);
    width.trace += variance;
    smallest = std::min(smallest, variance);
    for (Index j = 0; data.covariance == Covariance::full && j < i && !correlated; ++j) {
      correlated = covariance_entry(data, c, i, j) != 0;
    }
  }
  if (width.largest == 0) return width;
  width.kind = correlated                               ? Covariance::full
               : smallest < width.largest * (1 - 2e-15) ? Covariance::diagonal
                                                        : Covariance::spherical;
  width.log_det = level1.form->self_log_det(level1, data, c, width.kind);
  return width;
}

double reach(const Level1Kernel& level1, const double* mean, double trace) {
  double squared = 0;
  for (Index k = 0; k < level1.d(); ++k) squared += square(level1.scaling.apply(k, mean[k]));
  return level1.form->reach(level1, squared, trace);
}

Span make_span(const Level1Kernel& level1, const Measures& x, Index i, const Width& shared) {
  const Components& data = *x.data();
  Span span;
  span.begin = x.begin(i);
  span.size = x.end(i) - span.begin;
  const double heaviest =
      data.weights.empty()
          ? 1
          : *std::max_element(data.weights.begin() + span.begin, data.weights.begin() + x.end(i));
  const double total = x.total_weight(i);
  span.unit = 1 / heaviest;
  span.scale = data.pool == Pool::mean ? heaviest / total : heaviest;
  span.norm = level1.is_bounded() ? total * span.unit : 0;
  if (level1.is_bounded() && data.covariance == Covariance::none) return span;

  MeanReader mean_of(data);
  double least_log_det = HUGE_VAL;
  for (Index c = span.begin; c < x.end(i); ++c) {
    const Width width = data.shares_covariance() ? shared : width_of(level1, data, c);
    const double weight = data.weight_of(c) * span.unit;
    span.kind = std::max(span.kind, width.kind);
    span.variance = std::max(span.variance, width.largest);
    if (weight == 0) continue;
    least_log_det = std::min(least_log_det, width.log_det);
    if (!level1.is_bounded()) span.norm += weight * reach(level1, mean_of(c), width.trace);
  }
  span.shift = least_log_det / 4;
  span.scale *= std::exp2(-span.shift);
  return span;
}

void require_closed_form(const Level1Kernel& level1, const Side& side) {
  if (level1.form->has_closed_form(level1)) return;
  for (Index i = 0; i < side.size(); ++i) {
    require_of(
        i, side.spans[i].kind == Covariance::none, "it has a covariance, for which kernel '",
        level1.form->name,
        "' has no closed form here; use 'rbf', 'linear' or 'poly' up to degree 3, or pass samples");
  }
}

}  // namespace

Index Side::n_components() const {
  Index total = 0;
  for (const Span& span : spans) total += span.size;
  return total;
}

std::vector<double> Side::squared_lengths() const {
  std::vector<double> squares(size());
  for (Index i = 0; i < size(); ++i)
    squares[i] = simd::table().dot(vector(i), vector(i), data->n_features);
  return squares;
}

Covariance Side::kind() const {
  Covariance widest = Covariance::none;
  for (const Span& span : spans) widest = std::max(widest, span.kind);
  return widest;
}

Side make_side(const Level1Kernel& level1, const Measures& x) {
  const Components& data = *x.data();
  Side side{x.data(), std::vector<Span>(x.size())};
  if (x.size() == 0) return side;
  const Width shared = data.shares_covariance() ? width_of(level1, data, 0) : Width{};
  const Index per_component = data.covariance != Covariance::none
                                  ? 10 * (data.n_features + data.covariance_size())
                              : level1.is_bounded() ? 1
                                                    : data.n_features;
  const auto work = static_cast<double>(10 + (x.end(0) - x.begin(0)) * per_component);
  parallel_each(x.size(), work, [&](Index i) { side.spans[i] = make_span(level1, x, i, shared); });
  require_closed_form(level1, side);
  return side;
}

Side side_of_vectors(Matrix vectors) {
  std::vector<Span> spans(vectors.rows);
  for (Index i = 0; i < vectors.rows; ++i) {
    spans[i].begin = i;
    spans[i].norm = std::sqrt(simd::table().dot(vectors.row(i), vectors.row(i), vectors.cols));
  }
  auto data = std::make_shared<Components>();
  data->n_features = vectors.cols;
  data->means = std::move(vectors.values);
  return {std::move(data), std::move(spans)};
}

Measures gather_components(const Components& data, const Indices& components) {
  Components chosen;
  chosen.n_features = data.n_features;
  chosen.covariance = data.covariance;
  if (data.shares_covariance()) chosen.covariances = data.covariances;
  for (const Index c : components) {
    append_mean(chosen, data, c);
    if (data.shares_covariance()) continue;
    chosen.covariances.insert(chosen.covariances.end(), data.covariance_of(c),
                              data.covariance_of(c) + data.covariance_size());
  }
  return Measures(std::move(chosen));
}

}  // namespace smm

#include "terms/term.hpp"

#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "terms/growth.hpp"

namespace smm {
namespace {

Matrix pooled_means(const Level1Kernel& level1, const Side& side) {
  const Index d = level1.d();
  Matrix means(side.size(), d, 0.0);
  const auto work =
      static_cast<double>(d * side.n_components()) / static_cast<double>(side.size() + 1);
  parallel_each(side.size(), work, [&](Index i) {
    const Span& span = side.spans[i];
    MeanReader mean_of(*side.data);
    double* const out = means.row(i);
    for (Index c = span.begin; c < span.begin + span.size; ++c) {
      const double weight = side.weight(span, c) * span.scale;
      const double* mean = mean_of(c);
      for (Index k = 0; k < d; ++k) out[k] += weight * level1.scaling.apply(k, mean[k]);
    }
  });
  return means;
}

std::vector<double> squared_norms(const Side& vectors) {
  std::vector<double> squares;
  squares.reserve(vectors.spans.size());
  const Index d = vectors.data->n_features;
  for (Index i = 0; i < vectors.size(); ++i) {
    const double* vector = vectors.vector(i);
    squares.push_back(simd::table().dot(vector, vector, d));
  }
  return squares;
}

// Sets the diagonal from K(P, P) before each scale, and folds `normalize` into the scales.
void set_diagonal(const Kernel& kernel, Prepared& x, std::vector<double> selves) {
  const bool pooled = kernel.level1.is(linear_form());
  for (Index i = 0; i < x.size(); ++i) {
    Span& source = x.source.spans[i];
    require_of(i, std::isfinite(selves[i]),
               "the kernel overflows on it; lower gamma or degree, or rescale the features");
    require_of(i, !kernel.normalize || selves[i] >= 0 || kernel.level1.coef0 >= 0,
               "its K(P, P) is negative, so normalize cannot work; use a coef0 of at least 0");
    double scale = pooled ? 1 : source.scale;
    if (kernel.normalize) scale = selves[i] > 0 ? 1 / std::sqrt(selves[i]) : 0;
    if (kernel.level1.is_bounded()) source.norm = std::sqrt(selves[i]);
    source.scale = scale;
    if (x.vectors.data) x.vectors.spans[i].scale = scale;
    if (x.column_vectors.data) x.column_vectors.spans[i].scale = scale;
    selves[i] = kernel.normalize ? (selves[i] > 0 ? 1 : 0) : selves[i] * scale * scale;
    if (kernel.distances_only) selves[i] = 0;
  }
  x.diagonal = std::move(selves);
}

void embed_on_support(const Kernel& kernel, Prepared& x, bool with_diagonal) {
  const Bins& support = *kernel.support;
  if (!support.holds(x.source)) {
    x.vectors = side_of_vectors(support.against(x.source));
    for (Index i = 0; i < x.size(); ++i) x.vectors.spans[i].scale = x.source.spans[i].scale;
    if (with_diagonal) set_diagonal(kernel, x, self_kernels(kernel.level1, x.source));
    return;
  }
  x.column_vectors = side_of_vectors(support.counts(x.source));
  x.vectors = side_of_vectors(support.smoothed(x.column_vectors));
  std::vector<double> selves(x.size());
  for (Index i = 0; i < x.size(); ++i) {
    selves[i] = simd::table().dot(x.vectors.vector(i), x.column_vectors.vector(i), support.size());
  }
  set_diagonal(kernel, x, std::move(selves));
}

}  // namespace

Prepared Prepared::subset(const Indices& indices) const {
  const auto side = [&](const Side& all) { return all.data ? all.subset(indices) : all; };
  const auto values = [&](const auto& all) { return all.empty() ? all : take(all, indices); };
  return {side(source),   side(vectors), side(column_vectors), values(diagonal), values(uncovered),
          values(groups), similarity};
}

Method Kernel::method() const {
  if (expansion) return Method::low_rank;
  return tolerance.single ? Method::single_precision : Method::double_precision;
}

Kernel Kernel::with_level2(const Level2Kernel& other) const {
  Kernel changed = *this;
  changed.level2 = other;
  return changed;
}

Kernel Kernel::exact() const { return {level1, normalize, level2, false, 0, kNearlyExact, {}, {}}; }

Level1Kernel Kernel::tile_kernel() const {
  if (expansion) return Level1Kernel::plain(linear_form(), expansion->rank());
  if (support) return Level1Kernel::plain(linear_form(), support->size());
  if (!level1.is(linear_form())) return level1;
  return Level1Kernel::plain(distances_only ? distance_form() : linear_form(), level1.d());
}

Prepared Kernel::prepare(const Measures& x) const {
  return prepare(make_side(level1, x), needs_diagonal());
}

Prepared Kernel::prepare(Side source, bool with_diagonal, const Tolerance& on_diagonal) const {
  if (expansion) {
    Projection projection(level1, source);
    projection.update(*expansion);
    return prepare(std::move(source), std::move(projection));
  }
  Prepared x;
  x.source = std::move(source);
  if (support) {
    embed_on_support(*this, x, with_diagonal);
  } else if (level1.is(linear_form())) {
    x.vectors = side_of_vectors(pooled_means(level1, x.source));
    set_diagonal(*this, x, squared_norms(x.vectors));
  } else if (with_diagonal) {
    set_diagonal(*this, x, self_kernels(level1, x.source, on_diagonal));
  }
  return x;
}

Prepared Kernel::prepare(Side source, Projection projection) const {
  std::vector<char> uncovered(source.size());
  for (Index i = 0; i < source.size(); ++i) {
    const bool covered = excess(projection, i, source.spans[i], normalize, tolerance.absolute) <= 1;
    uncovered[i] = covered ? 0 : 1;
  }
  return prepare(std::move(source), std::move(projection.features), std::move(uncovered));
}

Prepared Kernel::prepare(Side source, Matrix features, std::vector<char> uncovered) const {
  Prepared x;
  x.source = std::move(source);
  x.vectors = side_of_vectors(std::move(features));
  x.uncovered = std::move(uncovered);
  std::vector<double> selves = squared_norms(x.vectors);
  const Indices exact = nonzero(x.uncovered);
  const std::vector<double> exact_selves = self_kernels(level1, x.source.subset(exact));
  for (Index k = 0; k < length(exact); ++k) selves[exact[k]] = exact_selves[k];
  set_diagonal(*this, x, std::move(selves));
  return x;
}

}  // namespace smm

#include "terms/term.hpp"

#include "base/parallel.hpp"
#include "terms/kinds.hpp"

namespace smm {
namespace {

template <class IO, class T>
void term_fields(const IO& io, T& term) {
  io("gamma", term.level1.gamma);
  io("coef0", term.level1.coef0);
  io("degree", term.level1.degree);
  io("normalize", term.normalize);
  io("level2", term.level2.type, Level2::rbf);
  io("level2_gamma", term.level2.gamma);
  io("level2_degree", term.level2.degree);
  io("level2_coef0", term.level2.coef0);
  io("weight", term.weight);
  io("first_feature", term.first_feature);
  io("kernel_tol", term.kernel_tol);
  io("allowed_error", term.tolerance.absolute);
  io("single", term.tolerance.single);
  io("", term.level1.scaling);
}

}  // namespace

Prepared Prepared::subset(const Indices& indices) const {
  const auto side = [&](const Side& all) { return all.data ? all.subset(indices) : all; };
  const auto values = [&](const auto& all) { return all.empty() ? all : take(all, indices); };
  return {side(source), side(vectors), side(column_vectors), values(diagonal), values(marks)};
}

Method Term::method() const {
  if (kind->is_low_rank()) return Method::low_rank;
  return tolerance.single ? Method::single_precision : Method::double_precision;
}

Term Term::with_level2(const Level2Kernel& other) const {
  Term changed = *this;
  changed.level2 = other;
  return changed;
}

Term Term::exact() const {
  Term changed = *this;
  changed.kernel_tol = 0;
  changed.tolerance = kNearlyExact;
  changed.kind = plain_kind(level1);
  return changed;
}

Measures Term::own_features(const Measures& x) const {
  if (x.n_features() == level1.d()) return x;
  return x.select_features(range(first_feature, first_feature + level1.d()));
}

Prepared Term::prepare(Side source, bool with_diagonal, const Tolerance& on_diagonal) const {
  Prepared x;
  x.source = std::move(source);
  kind->prepare(*this, x, with_diagonal ? &on_diagonal : nullptr);
  return x;
}

void Term::set_diagonal(Prepared& x, std::vector<double> selves) const {
  for (Index i = 0; i < x.size(); ++i) {
    Span& source = x.source.spans[i];
    require_of(i, std::isfinite(selves[i]),
               "the kernel overflows on it; lower gamma or degree, or rescale the features");
    require_of(i, !normalize || selves[i] >= 0 || level1.coef0 >= 0,
               "its K(P, P) is negative, so normalize cannot work; use a coef0 of at least 0");
    double scale = source.scale;
    if (normalize) scale = selves[i] > 0 ? 1 / std::sqrt(selves[i]) : 0;
    if (level1.is_bounded()) source.norm = std::sqrt(selves[i]);
    source.scale = scale;
    if (x.vectors.data) x.vectors.spans[i].scale = scale;
    if (x.column_vectors.data) x.column_vectors.spans[i].scale = scale;
    selves[i] = normalize ? (selves[i] > 0 ? 1 : 0) : selves[i] * scale * scale;
  }
  x.diagonal = std::move(selves);
}

void Term::finish(const Prepared& rows, Index i, const Prepared& columns, Index first, Index count,
                  double* values) const {
  const bool with_selves = level2.type == Level2::rbf;
  level2.apply(values, count, with_selves ? rows.diagonal[i] : 0,
               with_selves ? &columns.diagonal[first] : nullptr);
  if (level2.type == Level2::poly || !level1.is_bounded()) require_finite_kernel(values, count);
}

void Term::finish(const Prepared& x, const Matrix& gram, Matrix& out) const {
  parallel_each(gram.rows, 2 * static_cast<double>(gram.cols), [&](Index i) {
    if (&out != &gram) std::copy_n(gram.row(i), gram.cols, out.row(i));
    finish(x, i, x, 0, gram.cols, out.row(i));
  });
}

void require_finite_kernel(const double* values, Index n) {
  if (std::isfinite(simd::table().dot(values, values, n))) return;
  require(std::all_of(values, values + n, [](double value) { return std::isfinite(value); }),
          "the kernel overflows; lower gamma or the degree, or rescale the features");
}

void write_term(const Writer& out, const Term& term) {
  out("form", kernel_of(*term.level1.form), kLastPointKernel);
  term_fields(out, term);
}

Term read_term(const Reader& in) {
  Term term;
  PointKernel form{};
  in("form", form, kLastPointKernel);
  term.level1.form = &form_of(form);
  term_fields(in, term);
  term.kind = make_term(options_of(term), term.level1.scaling).kind;  // Validates.
  return term;
}

}  // namespace smm

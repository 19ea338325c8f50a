#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "terms/kinds.hpp"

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

class Pooled final : public TermKind {
 public:
  explicit Pooled(bool distances_only) : distances_only_(distances_only) {}

  Level1Kernel tile_kernel(const Term& term) const override {
    return Level1Kernel::plain(distances_only_ ? distance_form() : linear_form(), term.level1.d());
  }
  void prepare(const Term& term, Prepared& x, const Tolerance* /*on_diagonal*/) const override {
    x.vectors = side_of_vectors(pooled_means(term.level1, x.source));
    for (Span& span : x.source.spans) span.scale = 1;  // The means have taken it in.
    term.set_diagonal(x, x.vectors.squared_lengths());
    if (distances_only_) x.diagonal.assign(x.size(), 0.0);
  }
  void write(const Writer& out, const Prepared& /*support*/) const override {
    out("kind", std::string(distances_only_ ? "distances" : "pooled"));
  }

 private:
  bool distances_only_;
};

}  // namespace

Kind pooled_kind(bool distances_only) { return std::make_shared<const Pooled>(distances_only); }

}  // namespace smm

#include "model/support.hpp"

#include "measures/validation.hpp"

namespace smm {
namespace {

template <class IO, class K>
void kernel_fields(const IO& io, K& kernel) {
  io("gamma", kernel.level1.gamma);
  io("coef0", kernel.level1.coef0);
  io("degree", kernel.level1.degree);
  io("normalize", kernel.normalize);
  io("level2", kernel.level2.type, Level2::rbf);
  io("level2_gamma", kernel.level2.gamma);
  io("level2_degree", kernel.level2.degree);
  io("level2_coef0", kernel.level2.coef0);
  io("distances_only", kernel.distances_only);
  io("kernel_tol", kernel.kernel_tol);
  io("allowed_error", kernel.tolerance.absolute);
  io("single", kernel.tolerance.single);
}

}  // namespace

Scaling read_scaling(const Reader& in) {
  Scaling scaling;
  scaling_fields(in, scaling);
  in.check(scaling.size() > 0 && scaling.size() == length(scaling.inverse_scale), "centre");
  return scaling;
}

void write_kernel(const Writer& out, const Kernel& kernel) {
  out("form", kernel_of(*kernel.level1.form), kLastPointKernel);
  kernel_fields(out, kernel);
  scaling_fields(out, kernel.level1.scaling);
  if (!kernel.expansion) return;
  out("landmarks", kernel.expansion->landmarks());
  out("triangle", kernel.expansion->triangle());
}

Kernel read_kernel(const Reader& in) {
  Kernel kernel;
  PointKernel form{};
  in("form", form, kLastPointKernel);
  kernel.level1.form = &form_of(form);
  kernel_fields(in, kernel);
  kernel.level1.scaling = read_scaling(in);
  make_kernel(options_of(kernel), kernel.level1.scaling);  // Validates.
  if (!in.has("triangle")) return kernel;
  Measures landmarks;
  Array<double> triangle;
  in("landmarks", landmarks);
  in("triangle", triangle);
  require_usable(landmarks, kernel.level1.d(), "the model file");
  const Index rank = landmarks.size();
  in.check(rank > 0 && landmarks.end(rank - 1) == rank && length(triangle) == rank * (rank + 1) / 2,
           "triangle");
  kernel.expansion =
      std::make_shared<const Expansion>(kernel.level1, landmarks, std::move(triangle));
  return kernel;
}

SupportMeasures::SupportMeasures(const Kernel& kernel, const Measures& x, const Prepared& prepared,
                                 const Indices& chosen)
    : kernel_(kernel), measures_(x.subset(chosen)) {
  Prepared columns = prepared.subset(chosen);
  if (2 * columns.source.n_components() < x.data()->offsets.back()) {
    measures_ = Measures(measures_.compact());
    columns.source.data = measures_.data();
    for (Index i = 0; i < measures_.size(); ++i) columns.source.spans[i].begin = measures_.begin(i);
  }
  groups_ = columns.groups;
  on_support_ = kernel.support != nullptr && !chosen.empty();
  evaluator_ = std::make_shared<const Evaluator>(kernel, std::move(columns));
}

void SupportMeasures::write(const Writer& out) const {
  write_kernel(out.in("kernel"), kernel_);
  out("measures", measures_);
  out("groups", groups_);
  out("on_support", on_support_);
  if (!kernel_.expansion) return;
  const Prepared& columns = evaluator().columns();
  Matrix features(columns.size(), kernel_.expansion->rank());
  for (Index i = 0; i < features.rows; ++i) {
    std::copy_n(columns.vectors.vector(i), features.cols, features.row(i));
  }
  out("features", features);
  out("uncovered", Indices(columns.uncovered.begin(), columns.uncovered.end()));
}

SupportMeasures::SupportMeasures(const Reader& in) : kernel_(read_kernel(in.in("kernel"))) {
  in("measures", measures_);
  in("groups", groups_);
  in("on_support", on_support_);
  const Index d = kernel_.level1.d();
  require_usable(measures_, d, "the model file");
  const Components& data = *measures_.data();
  in.check(!on_support_ || (!data.atoms.empty() && !kernel_.expansion &&
                            length(data.means) <= Bins::kLargest * d),
           "on_support");
  if (!kernel_.expansion) return;
  in("features", features_);
  in("uncovered", uncovered_);
  in.check(features_.rows == measures_.size() && features_.cols == kernel_.expansion->rank() &&
               length(uncovered_) == features_.rows,
           "features");
}

// Two threads may both build it; the first to finish is kept. So nobody ever waits on a lock.
const Evaluator& SupportMeasures::evaluator() const {
  std::shared_ptr<const Evaluator> kept = std::atomic_load(&evaluator_);
  if (kept) return *kept;
  Kernel kernel = kernel_;
  if (on_support_) {
    kernel.support = std::make_shared<const Bins>(kernel.level1, *measures_.data());
  }
  Side source = make_side(kernel.level1, measures_);
  Prepared columns = kernel.expansion ? kernel.prepare(std::move(source), features_,
                                                       {uncovered_.begin(), uncovered_.end()})
                                      : kernel.prepare(std::move(source), true);
  columns.groups = groups_;
  const auto fresh = std::make_shared<const Evaluator>(std::move(kernel), std::move(columns));
  return std::atomic_compare_exchange_strong(&evaluator_, &kept, fresh) ? *fresh : *kept;
}

void SupportMeasures::require_comparable(const Measures& x) const {
  require_usable(x, kernel_.level1.d());
  if (!kernel_.normalize) require_pooled_alike(x, measures_.data()->pool);
}

Matrix SupportMeasures::matrix(const Measures& x) const {
  require_comparable(x);
  Matrix out(x.size(), measures_.size());
  const Evaluator& columns = evaluator();
  for_each_batch(x, 4096, [&](const Indices& batch) {
    columns.fill(columns.kernel().prepare(x.subset(batch)), out.row(batch.front()), out.cols);
  });
  return out;
}

}  // namespace smm

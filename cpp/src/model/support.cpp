#include "model/support.hpp"

#include "measures/validation.hpp"

namespace smm {

SupportMeasures::SupportMeasures(const Kernel& kernel, const Measures& x, const Operand& prepared,
                                 const Indices& chosen)
    : kernel_(kernel), measures_(x.subset(chosen)) {
  Operand columns = prepared.subset(chosen);
  if (2 * columns.terms[0].source.n_components() < x.data()->offsets.back()) {
    measures_ = Measures(measures_.compact());
    for (Index t = 0; t < length(kernel.terms); ++t) {
      Side& source = columns.terms[t].source;
      source.data = kernel.terms[t].own_features(measures_).data();
      for (Index i = 0; i < source.size(); ++i) source.spans[i].begin = measures_.begin(i);
    }
  }
  evaluator_ = std::make_shared<const Evaluator>(kernel, std::move(columns));
}

void SupportMeasures::write(const Writer& out) const {
  out("measures", measures_);
  for (Index t = 0; t < length(kernel_.terms); ++t) {
    const Term& term = evaluator().kernel().terms[t];
    write_term(out.in("kernel", t), term);
    term.kind->write(out.in("kernel", t), evaluator().columns().terms[t]);
  }
}

SupportMeasures::SupportMeasures(const Reader& in) {
  in("measures", measures_);
  require_usable(measures_, measures_.n_features(), "the model file");
  for (Index t = 0; t == 0 || in.in("kernel", t).has("form"); ++t) {
    const Reader part = in.in("kernel", t);
    Term& term = kernel_.terms.emplace_back(read_term(part));
    part.check(term.first_feature <= measures_.n_features() - term.level1.d(), "first_feature");
    restorers_.push_back(read_kind(part, term, measures_));
  }
}

// Two threads may both build it; the first to finish is kept. So nobody ever waits on a lock.
const Evaluator& SupportMeasures::evaluator() const {
  std::shared_ptr<const Evaluator> kept = std::atomic_load(&evaluator_);
  if (kept) return *kept;
  Kernel kernel = kernel_;
  Operand columns;
  for (Index t = 0; t < length(kernel.terms); ++t) {
    columns.terms.push_back(restorers_[t](kernel.terms[t], kernel.terms[t].side_of(measures_)));
  }
  const auto fresh = std::make_shared<const Evaluator>(std::move(kernel), std::move(columns));
  return std::atomic_compare_exchange_strong(&evaluator_, &kept, fresh) ? *fresh : *kept;
}

void SupportMeasures::require_comparable(const Measures& x) const {
  require_usable(x, measures_.n_features());
  if (!term().normalize) require_pooled_alike(x, measures_.data()->pool);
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

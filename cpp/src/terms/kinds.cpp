#include "terms/kinds.hpp"

namespace smm {

Restore read_kind(const Reader& in, Term& term, const Measures& support) {
  std::string kind;
  in("kind", kind);
  if (kind == "low rank") return read_low_rank(in, term, support.size());
  const std::shared_ptr<const Components>& data = support.data();
  const bool binned = kind == "histogram" && support.size() > 0;
  in.check(!binned || (!data->atoms.empty() && data->n_features == term.level1.d() &&
                       length(data->means) <= kMostBins * data->n_features),
           "kind");
  in.check(kind == "exact" || kind == "histogram" ||
               ((kind == "pooled" || kind == "distances") && term.level1.is(linear_form())),
           "kind");
  if (kind == "distances") term.kind = pooled_kind(true);
  return [binned, data](Term& restored, Side source) {
    if (binned) restored.kind = histogram_kind(restored.level1, *data);
    return restored.prepare(std::move(source), true);
  };
}

}  // namespace smm

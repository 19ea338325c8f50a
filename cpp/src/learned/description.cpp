#include "learned/description.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kBatchValues = Index{1} << 22;

template <class IO, class D>
void description_fields(const IO& io, D& description) {
  matrix_field(io, "directions", description.detector.directions);
  matrix_field(io, "offsets", description.detector.offsets);
  matrix_field(io, "bumps", description.detector.bumps);
  io("facts", description.weighting.facts);
  io("centres", description.weighting.centres);
  io("units", description.weighting.units);
  io("lows", description.weighting.lows);
  io("highs", description.weighting.highs);
  io("weights", description.weighting.weights);
  io("families", description.weighting.families);
  io("rate", description.rate);
}

}  // namespace

FloatMatrix Weighting::apply(const FloatMatrix& all_facts) const {
  FloatMatrix out(all_facts.rows, size());
  parallel_each(out.rows, 2 * static_cast<double>(size()), [&](Index i) {
    const float* from = all_facts.row(i);
    float* const to = out.row(i);
    for (Index j = 0; j < out.cols; ++j) to[j] = from[facts[j]];
    for (Index j = 0; j < out.cols; ++j)
      to[j] = weights[j] * std::min(std::max((to[j] - centres[j]) * units[j], lows[j]), highs[j]);
  });
  return out;
}

FloatMatrix Description::facts(const Measures& x, const FloatMatrix& summaries,
                               const FloatMatrix* scores) const {
  const FloatMatrix columns = covariates.columns(x);
  FloatMatrix out(x.size(), first_covariate() + columns.cols + detector.size());
  parallel_each(x.size(), static_cast<double>(out.cols + 100 * detector.size()), [&](Index i) {
    float* to = std::copy_n(summaries.row(i), first_covariate(), out.row(i));
    to = std::copy_n(columns.row(i), columns.cols, to);
    if (scores != nullptr) std::copy_n(scores->row(i), scores->cols, to);
    if (scores == nullptr) detector.score(*atlas, summaries.row(i), to);
  });
  return out;
}

Measures Description::apply(const Measures& x) const {
  const bool with_odd_points = detector.size() > 0;
  const Index most = 1 + kBatchValues / atlas->width(with_odd_points);
  FloatMatrix out(x.size(), weighting.size());
  for (Index first = 0; first == 0 || first < x.size(); first += most) {
    const Indices batch = range(first, std::min(first + most, x.size()));
    const Measures part = x.subset(batch);
    const FloatMatrix rows = for_measures(batch, [&] {
      return weighting.apply(facts(part, summaries(*atlas, part, with_odd_points)));
    });
    std::copy(rows.values.begin(), rows.values.end(), out.row(first));
  }
  return as_points(std::move(out));
}

Description::Description(const Reader& in)
    : atlas(std::make_shared<const Atlas>(in.in("atlas"))), covariates(in.in("covariates")) {
  description_fields(in, *this);
  const auto fits = [&](const FloatMatrix& m) {
    return m.rows == detector.size() && (m.rows == 0 || m.cols == atlas->fine.size());
  };
  in.check(fits(detector.offsets) && fits(detector.bumps) &&
               (detector.size() == 0 ||
                (detector.directions.cols == atlas->space.d() && atlas->size_of(kOddPoints) > 0)),
           "directions");
  const Weighting& w = weighting;
  const auto is_fact = [end = first_score() + detector.size()](Index k) {
    return k >= 0 && k < end;
  };
  in.check(w.size() > 0 && std::all_of(w.facts.begin(), w.facts.end(), is_fact) &&
               length(w.centres) == w.size() && length(w.units) == w.size() &&
               length(w.lows) == w.size() && length(w.highs) == w.size() &&
               length(w.weights) == w.size(),
           "facts");
}

void Description::write(const Writer& out) const {
  out("type", std::string("Description"));
  atlas->write(out.in("atlas"));
  covariates.write(out.in("covariates"));
  description_fields(out, *this);
}

}  // namespace smm

#include "learned/inspection.hpp"

#include "base/parallel.hpp"
#include "learned/survey.hpp"
#include "train/normality.hpp"

namespace smm {
namespace {

// The RBF's widths, in root mean square distances from the centre of the normal embeddings.
constexpr double kBagWidth = 3;
constexpr double kSingleWidth = 0.4;
constexpr double kFarthest = 1.5;  // In widths. Beyond that, the traits decide the order.
constexpr double kOnset = 4;       // The surprise below which traits hardly count.
constexpr double kSlope = 0.2;     // Of r^2 in the surprise, past that.
// The landmarks were fitted to the training batches, whose shares therefore vary too much.
constexpr double kShareOnset = 10;

// Differences below these do not count, even in a trait that never varied in training.
double least_variance_of(const Trait& trait, Index d, double size) {
  switch (trait.kind) {
    case Trait::kMean:
      return 1e-6 / static_cast<double>(d);
    case Trait::kShare:
      return 1e-5 + 0.05 / size;
    case Trait::kMotion:
      return 1e-3;
    case Trait::kCovariate:
      return 0.02;
    default:
      return 1e-5 + 0.01 / size;
  }
}

Description read_facts(const Reader& in) {
  Description facts;
  facts.atlas = std::make_shared<const Atlas>(in.in("atlas"));
  facts.covariates = CovariateColumns(in.in("covariates"));
  in("rate", facts.rate);
  return facts;
}

template <class IO, class N>
void norm_fields(const IO& io, N& norms) {
  io("sizes", norms.sizes);
  io("centres", norms.centres);
  io("variances", norms.variances);
  io("freedom", norms.freedom);
}

}  // namespace

Comparison::Comparison(const Traits& traits, const Norms& norms, const double* row, double size) {
  const Between at(norms.sizes, size);
  for (Index k = 0; k < traits.width(); ++k) {
    centres.push_back(at.linear(norms.centres(at.upper, k), norms.centres(at.lower, k)));
    variances.push_back(at.linear(norms.variances(at.upper, k), norms.variances(at.lower, k)));
  }
  const double judged_size = std::clamp(size, norms.sizes.front(), norms.sizes.back());
  for (Index k = 0; k < traits.first_embedded(); ++k) {
    const Trait& trait = traits.list()[k];
    const double least = least_variance_of(trait, traits.atlas().space.d(), judged_size);
    // A population that few batches have is peculiar to them, and the next batch will have its own.
    const bool peculiar = trait.kind == Trait::kShare && variances[k] >= 2 * square(centres[k]);
    const double z2 = peculiar ? 0 : square(row[k] - centres[k]) / (variances[k] + least);
    surprises.push_back(std::log(trait.prior) + norms.freedom / 2 * std::log1p(z2 / norms.freedom));
  }
}

void Inspection::describe(const Norms& against, const double* row, double size,
                          double* point) const {
  const Comparison usual(traits, norms, row, size);
  double squares = 1e-300;
  double spread = 1e-10;
  for (Index k = traits.first_embedded(); k < traits.first_mean(); ++k) {
    squares += square(row[k] - usual.centres[k]);
    spread += usual.variances[k];
  }
  const bool single = traits.atlas().shape.single;
  const double widths = std::sqrt(squares / spread) / (single ? kSingleWidth : kBagWidth);
  const double edge = single ? kFarthest / kSingleWidth : kFarthest;
  const double distance = edge * std::tanh(widths / edge);
  for (Index k = traits.first_embedded(); k < traits.first_mean(); ++k)
    *point++ = (row[k] - usual.centres[k]) / std::sqrt(squares) * distance;

  const std::vector<double> surprises =
      &against == &norms ? usual.surprises : Comparison(traits, against, row, size).surprises;
  double odds = 0;
  for (Index k = 0; k < length(surprises); ++k) {
    const double onset = traits.list()[k].kind == Trait::kShare ? kShareOnset : kOnset;
    odds += std::exp(std::min(surprises[k] - onset, 600.0));
  }
  // Traits hold wild values at an edge. The raw means keep the order of batches beyond it.
  const std::vector<double> scales = traits.atlas().space.scales();
  double far = 0;
  for (const Index k : traits.atlas().space.live()) {
    const Index mean = traits.first_mean() + k;
    far += std::abs(row[mean] - usual.centres[mean]) / scales[k];
  }
  *point = std::sqrt(kSlope * std::log1p(odds) + 1e-3 * std::log1p(std::min(far, kLargestValue)));
}

void Inspection::for_each_row(const Measures& x, const Visitor& visit) const {
  const Description& description = traits.description();
  const Stage stage("Describing");
  for_each_loaded(x, [&](Index first, const Measures& loaded) {
    const Index most = 4096;
    for (Index begin = 0; begin < loaded.size(); begin += most) {
      const Indices some = range(begin, std::min(begin + most, loaded.size()));
      const Indices places = range(first + begin, first + begin + length(some));
      const Measures part = loaded.subset(some);
      const FloatMatrix facts = for_measures(some, [&] {
        return description.facts(x.subset(places), summaries(traits.atlas(), part, false));
      });
      const Census census(part, 0);
      const Index known = description.first_covariate();
      parallel_for(part.size(), 1e5 * static_cast<double>(part.size()), [&](Index i) {
        std::vector<double> row(traits.width());
        traits.measure(part, i, facts.row(i), row.data());
        visit(places[i], row.data(), census.sizes[i],
              with_covariates(census.hashes[i], facts.row(i) + known, facts.cols - known));
      });
    }
    stage.reach(static_cast<double>(first + loaded.size()) / static_cast<double>(x.size()));
  });
}

Measures Inspection::apply(const Measures& x) const {
  Matrix described(x.size(), width());
  std::vector<double> sizes(x.size());
  Indices hashes(x.size());
  for_each_row(x, [&](Index i, const double* row, double size, Index hash) {
    describe(norms, row, size, described.row(i));
    sizes[i] = size;
    hashes[i] = hash;
  });
  return standing_for(points(described), sizes, hashes);
}

Inspection::Inspection(const Reader& in) : traits(read_facts(in)) {
  norm_fields(in, norms);
  const auto fits = [&](const Matrix& m) {
    return m.rows == length(norms.sizes) && m.cols == traits.width();
  };
  const auto& variances = norms.variances.values;
  in.check(!norms.sizes.empty() && norms.sizes.front() >= 1 &&
               std::is_sorted(norms.sizes.begin(), norms.sizes.end()) && norms.freedom >= 1 &&
               fits(norms.centres) && fits(norms.variances) &&
               *std::min_element(variances.begin(), variances.end()) >= 0,
           "variances");
}

void Inspection::write(const Writer& out) const {
  out("type", std::string("Inspection"));
  traits.atlas().write(out.in("atlas"));
  traits.description().covariates.write(out.in("covariates"));
  out("rate", traits.description().rate);
  norm_fields(out, norms);
}

Index with_covariates(Index hash, const float* columns, Index n) {
  auto mixed = static_cast<std::uint64_t>(hash);
  for (Index k = 0; k < n; ++k) mixed = mix(mixed, columns[k]) >> 11;
  return static_cast<Index>(mixed);
}

const Description* description_in(const Steps& steps) {
  const auto* inspection = last_step<Inspection>(steps);
  return inspection != nullptr ? &inspection->traits.description() : last_step<Description>(steps);
}

}  // namespace smm

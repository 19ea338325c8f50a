// A measure's most surprising trait, in words.
#include <iomanip>

#include <supportmeasure/reasons.hpp>

#include "base/parallel.hpp"
#include "learned/inspection.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

constexpr Index kNamedFeatures = 3;  // Of a population's place.

// With enough digits to show a difference of `step`.
std::string number(double value, double step) {
  const double more = step != 0 && value != 0 ? std::log10(std::abs(value / step)) : 0;
  return text(std::setprecision(static_cast<int>(std::clamp(more + 3, 3.0, 12.0))), value);
}

std::string instead(double value, double usual, double spread) {
  const double step = spread > 0 ? spread : value - usual;
  return text(number(value, step), ", usually ", number(usual, step));
}

class Wording {
 public:
  Wording(const Inspection& step, const std::vector<std::string>& names, const double* row,
          double size)
      : traits_(step.traits), names_(names), row_(row), usual_(traits_, step.norms, row, size) {}

  Reason reason() const {
    const std::vector<double>& surprises = usual_.surprises;
    const Index k = std::max_element(surprises.begin(), surprises.end()) - surprises.begin();
    const Trait& trait = traits_.list()[k];
    const Index feature = trait.feature;
    const bool more = row_[k] > usual_.centres[k];
    switch (trait.kind) {
      case Trait::kMean:
        return of_feature(feature, more ? "is higher" : "is lower");
      case Trait::kDeviation:
        return of_feature(feature, more ? "varies more" : "varies less");
      case Trait::kTails:
        return of_feature(feature, more ? "has spikes or heavier tails" : "has lighter tails");
      case Trait::kSkew:
        return of_feature(feature, more ? "has spikes or a longer tail upwards"
                                        : "has spikes or a longer tail downwards");
      case Trait::kError:
        return of_feature(feature, more ? "has larger errors" : "has smaller errors");
      case Trait::kMotion:
        return of_feature(feature, more ? "moves, but was constant in training" : "is constant");
      case Trait::kCorrelation:
        return of_pair(k);
      case Trait::kShare:
        return of_population(k);
      default:
        return {feature, text("covariate ", name(feature), " is unusual")};
    }
  }

 private:
  std::string name(Index feature) const {
    const Index n = traits_.atlas().space.n_features();
    if (feature >= n) return traits_.description().covariates.names()[feature - n];
    return length(names_) == n ? names_[feature] : text("feature ", feature);
  }

  Reason of_feature(Index feature, const char* how) const {
    const Index mean = traits_.first_mean() + feature;
    const Index deviation = traits_.first_deviation() + feature;
    const double spread = usual_.centres[deviation];
    const bool stuck = row_[deviation] == 0 && square(spread) > 4 * usual_.variances[deviation];
    std::string words = text(name(feature), " ", stuck ? "is stuck" : how, ": mean ",
                             instead(row_[mean], usual_.centres[mean], spread));
    if (row_[deviation] > 0 || spread > 0)
      words += "; deviation " + instead(row_[deviation], spread, spread);
    return {feature, words};
  }

  // Of the two features, the one whose other traits are more surprising is to blame.
  Reason of_pair(Index k) const {
    Index a = traits_.list()[k].feature;
    Index b = traits_.list()[k].other;
    double balance = 0;
    for (Index t = 0; t < traits_.first_embedded(); ++t) {
      const Trait& trait = traits_.list()[t];
      const auto concerns = [&](Index feature) {
        return trait.feature == feature ||
               (trait.kind == Trait::kCorrelation && trait.other == feature);
      };
      if (trait.kind != Trait::kShare)
        balance += (concerns(a) - concerns(b)) * (usual_.surprises[t] - std::log(trait.prior));
    }
    if (balance < 0) std::swap(a, b);
    const auto correlation = [](double z) { return std::tanh(z) / Trait::kCorrelationFactor; };
    return {a, text(name(a), " goes differently with ", name(b), ": correlation ", std::fixed,
                    std::setprecision(2), correlation(row_[k]), ", usually ",
                    correlation(usual_.centres[k]))};
  }

  Reason of_population(Index k) const {
    const Trait& trait = traits_.list()[k];
    const Space& space = traits_.atlas().space;
    const float* y = traits_.atlas().fine.centres().row(trait.fact);
    const std::vector<double> place = space.unscaled(y);
    Indices order = range(0, space.d());
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return std::abs(y[a]) > std::abs(y[b]); });
    std::string words = "the population near";
    for (Index j = 0; j < std::min(kNamedFeatures, space.d()); ++j) {
      const Index feature = space.live()[order[j]];
      words += text(j > 0 ? ", " : " ", name(feature), " = ",
                    number(place[order[j]], usual_.centres[traits_.first_deviation() + feature]));
    }
    const double usual = square(usual_.centres[k]) + usual_.variances[k];
    return {trait.feature,
            text(words, " holds ", std::fixed, std::setprecision(1), 100 * square(row_[k]),
                 "% of the points, usually ", 100 * usual, "%")};
  }

  const Traits& traits_;
  const std::vector<std::string>& names_;
  const double* row_;
  Comparison usual_;
};

}  // namespace

std::vector<Reason> reasons(const Model& model, const Measures& x, const Runtime& runtime) {
  const Scope scope(runtime);
  const auto* step = last_step<Inspection>(model.state().steps);
  require(step != nullptr,
          "reasons need a one-class model with the learned kernel; train it with "
          "kernel='learned' and calibrate=True");
  Steps before = model.state().steps;
  before.list.pop_back();
  std::vector<Reason> all(x.size());
  step->for_each_row(before.list.empty() ? x : apply(before, x),
                     [&](Index i, const double* row, double size, Index /*hash*/) {
                       all[i] = Wording(*step, model.names().features, row, size).reason();
                       if (!before.list.empty()) all[i].text += " (after the model's transforms)";
                     });
  return all;
}

}  // namespace smm

#include "learned/inspector.hpp"

#include <map>

#include "base/parallel.hpp"
#include "learned/inspection.hpp"
#include "measures/copies.hpp"
#include "measures/sampling.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

constexpr double kGross = 9;           // In robust deviations.
constexpr double kMostFreedom = 30;    // Real traits have heavier tails than normal ones.
constexpr double kLargestSource = 16;  // Times the size of a subsample that is drawn from it.

double median(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + length(values) / 2, values.end());
  return values[values.size() / 2];
}

Measures thinned(const Measures& x, Index i, double size, Random& random) {
  Components kept = empty_like(x);
  append_subsample(kept, x, i, size, random);
  return Measures(std::move(kept));
}

Description facts_of(const Study& study, const Indices& rows, const KernelOptions& options) {
  Description facts;
  facts.atlas = study.atlas;
  facts.covariates = CovariateColumns(study.x.subset(rows).covariates());
  facts.rate = options.level2_gamma.value_or(1) * options.level2_gamma_factor;
  return facts;
}

class Inspector {
 public:
  Inspector(const Study& study, const Problem& given, const TrainOptions& options)
      : study_(study),
        options_(options),
        problem_(given),
        step_(std::make_shared<Inspection>(facts_of(study, given.sample.rows, options.kernel))) {
    choose_batches(given);
    rounds_ = plan_rounds(problem_.sample, sizes_, std::clamp<Index>(length(sizes_) / 2, 10, 30));
    measure_batches();
  }

  std::shared_ptr<Model::State> fit() {
    step_->norms = norms_without(-1);
    const TrainingSet set = training_set();
    std::vector<Dual> cold;
    const auto model = solve_model(problem_, set, cold);
    model->steps.list = {step_};
    model->solution.support = take(measures_, model->solution.support);

    // A held-out batch has no part in the norms that it is judged by, nor has its group.
    const HeldOut held_out(problem_, set, problem_.sample, folds_);
    std::vector<Norms> norms(held_out.n_folds());
    parallel_for(length(norms), kMuchWork, [&](Index fold) { norms[fold] = norms_without(fold); });
    const auto scores = [&](const Indices& batches, const Matrix& rows, double size) {
      Matrix described(rows.rows, step_->width());
      parallel_each(rows.rows, 100 * static_cast<double>(rows.cols), [&](Index k) {
        step_->describe(norms[folds_[batches[k]]], rows.row(k), std::min(size, sizes_[batches[k]]),
                        described.row(k));
      });
      return held_out.scores(batches, points(described));
    };
    Normality& normality = model->normality.emplace(problem_);
    for (Index r = 0; r < length(rounds_); ++r)
      normality.add(rounds_[r], scores(rounds_[r].members, drawn_[r], rounds_[r].size));
    normality.remember(hashes_, scores(problem_.sample.rows, whole_, HUGE_VAL));
    return model;
  }

 private:
  const Traits& traits() const { return step_->traits; }

  FloatMatrix facts(const Indices& measures) const {
    return traits().description().facts(study_.x.subset(measures),
                                        study_.summaries.subset(take(study_.contents, measures)));
  }

  // Merges copies, in a seeded order, and leaves out gross outliers.
  void choose_batches(const Problem& given) {
    const Indices& rows = given.sample.rows;
    const FloatMatrix columns = traits().description().covariates.columns(study_.x.subset(rows));
    const std::vector<std::uint64_t> prints = fingerprints(study_.contents, given.options.seed);
    std::map<std::pair<std::uint64_t, Index>, Indices> copies;
    for (Index i = 0; i < length(rows); ++i)
      copies[{prints[rows[i]], with_covariates(0, columns.row(i), columns.cols)}].push_back(i);
    Indices numbers(rows.size());
    Indices firsts;
    std::vector<double> weights;
    for (const auto& [key, same] : copies) {
      for (const Index i : same) numbers[i] = length(firsts);
      firsts.push_back(same.front());
      weights.push_back(sum(take(given.sample.weights, same)));
    }
    const Indices units =
        fold_units(numbers, given.groups.empty() ? Indices() : take(given.groups, rows));
    const Indices kept = without_gross(take(rows, firsts));
    firsts = take(firsts, kept);
    measures_ = take(rows, firsts);
    sizes_ = take(study_.sizes, take(study_.contents, measures_));

    const double unit = weight_unit(given.sample.weights);
    Sample& sample = problem_.sample;
    sample.rows = range(0, length(kept));
    sample.y.assign(kept.size(), 0.0);
    sample.weights = take(weights, kept);
    for (double& weight : sample.weights) weight /= unit;
    problem_.groups = {};
    folds_ = assign_folds(sample, fingerprints(take(units, firsts), given.options.seed),
                          sample.size() <= 2000 ? 20 : 4);
    const Indices own_units = take(units, firsts);
    n_units_ = length(distinct_measures(own_units, sample.rows));
  }

  // A few wild batches would widen the norms and the threshold until they hid each other. Many are
  // a kind of normal batch.
  Indices without_gross(const Indices& measures) const {
    const Index n = length(measures);
    const FloatMatrix all = facts(measures);
    std::vector<double> sound(n, 1.0), values(n), distances(n);
    for (const Trait& trait : traits().list()) {
      if (traits().atlas().shape.single || trait.kind > Trait::kDeviation) break;
      for (Index i = 0; i < n; ++i) values[i] = traits().from_fact(trait, all.row(i));
      const double centre = median(values);
      for (Index i = 0; i < n; ++i) distances[i] = std::abs(values[i] - centre);
      const double spread = 1.4826 * median(distances);
      const double parts =
          trait.kind == Trait::kMean ? static_cast<double>(traits().atlas().space.d()) : 2;
      for (Index i = 0; i < n; ++i) {
        const double noise = 1 / std::sqrt(parts * study_.sizes[study_.contents[measures[i]]]);
        if (distances[i] > kGross * std::max(spread, noise)) sound[i] = 0;
      }
    }
    const auto count = static_cast<double>(n);
    const double few =
        std::min(count / 4, std::max(3.0, problem_.options.nu.value_or(0.1) * count));
    return count - sum(sound) <= few ? nonzero(sound) : range(0, n);
  }

  // One pass over the batches gives their rows, and those of all their subsamples.
  void measure_batches() {
    const Stage stage("Calibration");
    const Index n = length(measures_);
    const FloatMatrix all = facts(measures_);
    const Index known = traits().description().first_covariate();
    whole_ = Matrix(n, traits().width());
    hashes_.resize(n);
    std::vector<Pairs> wanted(n);  // Each batch's rounds and places there, the largest size first.
    for (const Round& round : rounds_) drawn_.emplace_back(length(round.members), whole_.cols);
    for (Index r = length(rounds_) - 1; r >= 0; --r) {
      for (Index k = 0; k < drawn_[r].rows; ++k) wanted[rounds_[r].members[k]].push_back({r, k});
    }
    for_each_loaded(study_.x.subset(measures_), [&](Index first, const Measures& part) {
      const Census census(part, 0);
      parallel_for(part.size(), kMuchWork, [&](Index i) {
        const Index b = first + i;
        hashes_[b] = with_covariates(census.hashes[i], all.row(b) + known, all.cols - known);
        traits().measure(part, i, all.row(b), whole_.row(b));
        measure_subsamples(part.subset({i}), b, wanted[b], {all.row(b), all.row(b + 1)});
        stage.advance(1 / static_cast<double>(n));
      });
    });
  }

  // The covariates at the end of `own_facts` hold for the subsamples too.
  void measure_subsamples(Measures source, Index batch, const Pairs& wanted,
                          std::vector<float> own_facts) {
    Random random(mix(problem_.options.seed, static_cast<double>(batch)));
    for (const auto& [r, k] : wanted) {
      const double size = rounds_[r].size;
      if (size >= sizes_[batch]) {
        std::copy_n(whole_.row(batch), whole_.cols, drawn_[r].row(k));
        continue;
      }
      if (sample_size(source, 0) > kLargestSource * size)
        source = thinned(source, 0, kLargestSource * size, random);
      const Measures few = thinned(source, 0, size, random);
      traits().atlas().summarise(few, false, own_facts.data());
      traits().measure(few, 0, own_facts.data(), drawn_[r].row(k));
    }
  }

  Norms norms_without(Index fold) const {
    Norms norms{{},
                {length(rounds_), whole_.cols, 0.0},
                {length(rounds_), whole_.cols, 0.0},
                std::clamp(static_cast<double>(n_units_ - 1), 4.0, kMostFreedom)};
    for (Index r = 0; r < length(rounds_); ++r) {
      const Round& round = rounds_[r];
      norms.sizes.push_back(std::min(round.size, kLargestValue));
      std::vector<double> weights = round.weights;
      for (Index k = 0; k < length(weights); ++k) {
        if (folds_[round.members[k]] == fold) weights[k] = 0;
      }
      if (sum(weights) == 0) weights = round.weights;
      double* const centres = norms.centres.row(r);
      double* const variances = norms.variances.row(r);
      double mass = 0;
      for (const Index k : nonzero(weights)) {
        const double share = weights[k] / (mass += weights[k]);
        for (Index c = 0; c < whole_.cols; ++c) {
          const double step = drawn_[r](k, c) - centres[c];
          centres[c] += share * step;
          variances[c] = (1 - share) * (variances[c] + share * step * step);
        }
      }
    }
    return norms;
  }

  // In double precision, which keeps the order of very small scores.
  TrainingSet training_set() const {
    Matrix described(whole_.rows, step_->width());
    parallel_each(whole_.rows, 100 * static_cast<double>(whole_.cols), [&](Index i) {
      step_->describe(step_->norms, whole_.row(i), sizes_[i], described.row(i));
      described(i, described.cols - 1) = 0;
    });
    KernelOptions rbf;
    rbf.kernel = PointKernel::rbf;
    rbf.gamma = traits().description().rate;
    const Measures x = points(described);
    const Term term = make_term(rbf, Scaling::identity(x.n_features()));
    const Plan plan = make_plan(term, x, nullptr, {{term.level2}, {}, false, {}});
    return make_training_set(x, plan.term, plan.x, options_.cache_size, true);
  }

  const Study& study_;
  const TrainOptions& options_;
  Problem problem_;  // Its kernel rows are the batches.
  std::shared_ptr<Inspection> step_;
  // For each batch:
  Indices measures_;
  Indices folds_;
  Indices hashes_;
  std::vector<double> sizes_;
  Matrix whole_;

  Index n_units_ = 0;
  std::vector<Round> rounds_;
  std::vector<Matrix> drawn_;  // For each round, its members' rows.
};

}  // namespace

std::shared_ptr<Model::State> learn_one_class(const Study& study, const Problem& problem,
                                              const TrainOptions& options) {
  return Inspector(study, problem, options).fit();
}

}  // namespace smm

#include "learned/learner.hpp"

#include "base/parallel.hpp"
#include "learned/gate.hpp"
#include "model/state.hpp"
#include "train/probability.hpp"

namespace smm {
namespace {

// Weights cannot move a margin that no example violates. This says whether they ask to move it:
// whether some class's examples weigh half as much again as another's.
bool favours_a_class(const Problem& problem) {
  std::vector<double> means(problem.classes.size(), 0.0), counts = means;
  for (Index i = 0; i < problem.sample.size(); ++i) {
    const auto c = static_cast<Index>(problem.sample.y[i]);
    means[c] += (problem.sample.weights[i] - means[c]) / ++counts[c];
  }
  const auto spread = [](const std::vector<double>& values) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    return *most / *least;
  };
  return spread(problem.class_weights) > 1.1 || spread(means) > 1.5;
}

}  // namespace

void check_learned(const KernelOptions& options, const Measures& x) {
  KernelOptions rest = options;
  rest.level2_gamma = {};
  require(!is_set(rest),
          "kernel='learned' sets its own scaling and widths, and takes only level2_gamma, a factor "
          "on its rates; name a kernel such as 'rbf' for the other kernel arguments");
  require(x.data() != nullptr, "X holds no measures");
  require(x.data()->pool == Pool::mean,
          "kernel='learned', which alone reads covariates, describes distributions, and pool='sum' "
          "asks for totals; use pool='mean' with the size as a covariate, or kernel='rbf' without "
          "covariates");
  const double rate = options.level2_gamma.value_or(1) * options.level2_gamma_factor;
  require(rate >= 0 && rate <= 1e12, "level2_gamma is ", rate,
          "; it must be a number from 0 to 1e12");
}

Learner::Learner(const Study& study, const Problem& problem, const Targets& targets,
                 const TrainOptions& options)
    : options_(options), examples_(study, problem, targets) {
  const Measures x = study.x.subset(examples_.measures);
  description_.atlas = study.atlas;
  description_.rate = options.kernel.level2_gamma.value_or(1) * options.kernel.level2_gamma_factor;
  description_.covariates = CovariateColumns(x.covariates());
  FloatMatrix scores;
  description_.detector = fit_detector(*study.atlas, examples_, scores);
  facts_ = description_.facts(x, examples_.summaries, &scores);
  if (!detector_helps(description_, facts_, examples_)) description_.detector = {};
  examples_.summaries = {};
}

TrainingSet Learner::weighed_on(const Indices& train, Weighting& weighting) const {
  const Problem& problem = examples_.problem;
  const Labels labels = examples_.labels.subset(train);
  Weighed weighed = length(train) == facts_.rows
                        ? weigh(description_, facts_, labels)
                        : weigh(description_, facts_.subset(train), labels);
  weighting = std::move(weighed.weighting);
  const Measures x = as_points(weighting.apply(facts_));
  TrainingSet set =
      make_training_set(x, weighed.kernel, weighed.kernel.prepare(x, true), options_.cache_size,
                        problem.classes.size() > 2 || !problem.pairs.empty());
  const Shape& shape = description_.atlas->shape;
  const bool regression = problem.options.task == Task::regression;
  set.rows.usual_C = shape.single || problem.options.task == Task::ranking ? 3
                     : !regression                                         ? 10
                     : shape.is_sample()                                   ? 3
                                                                           : 5;
  set.rows.usual_epsilon = shape.single ? 0.05 : 0.01;
  return set;
}

std::shared_ptr<Model::State> Learner::fit(bool with_intervals) const {
  const Problem& problem = examples_.problem;
  const auto description = std::make_shared<Description>(description_);
  auto model = std::make_shared<Model::State>();
  {
    TrainingSet set = weighed_on(problem.sample.rows, description->weighting);
    if (description->weighting.families.back() != static_cast<Index>(Family::detector))
      description->detector = {};
    set.steps.list = {description};
    std::vector<Dual> cold;
    model = solve_model(problem, set, cold);
  }
  if (problem.options.task == Task::regression) {
    const auto [least, most] =
        std::minmax_element(problem.sample.y.begin(), problem.sample.y.end());
    model->limits = {*least, *most};
    if (with_intervals)
      model->held_out = std::make_shared<const HeldOutErrors>(held_out_errors(*model));
  }
  if (problem.options.task == Task::classification) calibrate(*model);
  model->solution.support = take(examples_.measures, model->solution.support);
  return model;
}

// Held-out decisions give the probabilities, and move each boundary to where the weights want it.
void Learner::calibrate(Model::State& model) const {
  const Problem& problem = examples_.problem;
  const bool moves = favours_a_class(problem);
  if (!moves && !problem.options.probability) return;
  const Stage stage("Calibration");
  HeldOutDecisions held_out(problem, examples_.folds);
  for (Index fold = 0; fold < Examples::kFolds; ++fold) {
    Indices train;
    for (Index i = 0; i < examples_.size(); ++i) {
      if (examples_.folds[i] != fold) train.push_back(i);
    }
    Weighting unused;
    if (!train.empty() && length(train) < examples_.size())
      held_out.add_fold(weighed_on(train, unused).rows, model.solution.C, fold);
    stage.advance(1.0 / Examples::kFolds);
  }
  Matrix sigmoids = held_out.sigmoids(true);
  for (Index p = 0; moves && p < sigmoids.rows; ++p) {
    // Never past a margin, which decisions that say nothing would ask for.
    const double shift = std::clamp(sigmoids(p, 1) / sigmoids(p, 0), -1.0, 1.0);
    model.solution.intercept[p] += shift;
    sigmoids(p, 1) -= sigmoids(p, 0) * shift;
  }
  if (problem.options.probability) model.sigmoids = std::move(sigmoids);
}

// A few bags' labels shape their own descriptions, so each fold is weighed afresh. With many, and
// in a catalogue, that part is too small to matter, and the work can wait until it is asked for.
HeldOutErrors Learner::held_out_errors(const Model::State& model) const {
  const Problem& problem = examples_.problem;
  if (description_.atlas->shape.single || examples_.size() > HeldOutErrors::kEnough) {
    const Weighting& weighting = last_step<Description>(model.steps)->weighting;
    return {problem, as_points(weighting.apply(facts_)), model.solution};
  }
  TrainingSet set;
  return {problem, model, examples_.folds, problem.sample.weights,
          [&](const Indices& train) -> const TrainingKernel& {
            Weighting unused;
            set = weighed_on(train, unused);
            return set.rows;
          }};
}

Measures Learner::described(const Study& study, const Model::State& model,
                            const Indices& measures) {
  const Description& description = *last_step<Description>(model.steps);
  const FloatMatrix summaries = study.summaries.subset(take(study.contents, measures));
  return as_points(
      description.weighting.apply(description.facts(study.x.subset(measures), summaries)));
}

}  // namespace smm

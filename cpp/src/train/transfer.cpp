#include <supportmeasure/transfer.hpp>

#include "base/parallel.hpp"
#include "measures/validation.hpp"
#include "model/state.hpp"

namespace smm {

struct TransferModel::State {
  Steps steps;
  Model pooled;
  Model adapted;
  Indices groups;                                       // Of the adapted model's support measures.
  std::shared_ptr<const SupportMeasures> environments;  // Under a level-2 RBF.
  Index min_group_size;
  double least_similarity;  // A group less like every training group is pooled.
};

namespace {

constexpr Index kMostSearchRows = 4000;
constexpr Index kFolds = 5;
constexpr double kStrengths[] = {0, 1.0 / 64, 1.0 / 16, 1.0 / 4, 1};  // Times "scale".

// Each group's rows as one measure.
Measures group_measures(const Measures& x, const Distinct& groups,
                        const std::vector<double>& weights) {
  require(length(groups.places) == x.size(), "groups has ", groups.places.size(), " values for ",
          x.size(), " rows; give one a row");
  Indices order = range(0, x.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return groups.places[a] < groups.places[b]; });
  Components all = x.subset(order).compact();
  Indices offsets(groups.values.size() + 1, 0);
  all.weights.resize(all.offsets.back());
  for (Index k = 0; k < x.size(); ++k) {
    const Index i = order[k];
    const double factor = (weights.empty() ? 1 : weights[i]) / x.total_weight(i);
    for (Index c = x.begin(i); c < x.end(i); ++c) {
      all.weights[all.offsets[k] + c - x.begin(i)] = factor * x.data()->weight_of(c);
    }
    offsets[groups.places[i] + 1] = all.offsets[k + 1];
  }
  all.offsets = std::move(offsets);
  all.pool = Pool::mean;
  return Measures(std::move(all));
}

class Trainer {
 public:
  Trainer(const Measures& x, const Targets& targets, const Indices& groups,
          const TrainOptions& options)
      : options_(options),
        n_(x.size()),
        problem_(make_problem(targets, n_, options.machine, range(0, n_))),
        used_(problem_.renumber()),
        x_(x.subset(used_)),
        groups_(take(groups, used_)),
        bags_(group_measures(x_, groups_, problem_.sample.weights)) {
    const Term term = make_training_term(options.kernel, x_, problem_.sample.weights);
    const Level2Kernel linear{Level2::linear, 1};
    rows_ = make_plan(term.with_level2(linear), x_, nullptr,
                      {{linear}, problem_.sample.weights, false, {}, true});
    rows_.x.marks = problem_.groups = groups_.places;
    const std::vector<double> evenly(bags_.size(), 1.0);
    const Level2Kernel rbf{Level2::rbf, options.kernel.level2_gamma};
    environments_ = make_plan(term, bags_, nullptr, {{rbf}, evenly, options.kernel.low_rank, {}});
    gram_ = Evaluator(environments_.term.with_level2(linear), environments_.x).symmetric();
    distance_ = mean_distance(environments_.term, environments_.x, evenly, &gram_);
    mean_self_ = weighted_mean(environments_.x.diagonal, evenly);
  }

  Model fit(double strength) const {
    std::vector<Dual> cold;
    TrainingSet set = training_set(strength, range(0, x_.size()));
    set.kernel = rows_.term;  // New groups bring their own similarities.
    return fit_model(problem_, set, cold, used_, n_);
  }

  Indices groups_of(const Indices& rows) const {
    Indices by_row(n_, 0);
    for (Index k = 0; k < length(used_); ++k) by_row[used_[k]] = groups_.places[k];
    return take(by_row, rows);
  }

  std::shared_ptr<const SupportMeasures> environments(double strength) const {
    return std::make_shared<const SupportMeasures>(
        environments_.term.with_level2({Level2::rbf, strength}), bags_, environments_.x,
        range(0, bags_.size()));
  }

  // A sample of m rows adds (mean k(x, x) - K(P, P)) / m to a squared distance. That should be a
  // tenth of the usual distance, but half of a usual training group always suffices.
  Index min_group_size() const {
    Indices sizes(bags_.size(), 0);
    for (const Index group : groups_.places) ++sizes[group];
    std::sort(sizes.begin(), sizes.end());
    const double noise =
        std::abs(weighted_mean(rows_.x.diagonal, problem_.sample.weights) - mean_self_);
    const double enough = distance_ > 0 ? std::ceil(10 * noise / distance_) : HUGE_VAL;
    const Index half = sizes[sizes.size() / 2] / 2;
    return std::max<Index>(
        2, static_cast<Index>(std::min(static_cast<double>(half), std::max(enough, 5.0))));
  }

  // The strength with the least loss on held-out groups, if it beats pooling by a standard error.
  double search() const {
    if (bags_.size() < 3) return 0;
    const Stage stage("Search");
    Random random(options_.machine.seed);
    Indices rows = random.sample(x_.size(), std::min(x_.size(), kMostSearchRows));
    std::sort(rows.begin(), rows.end());
    const Indices order = random.sample(bags_.size(), bags_.size());
    const double scale =
        Level2Kernel{Level2::rbf, {}}.resolved(distance_, mean_self_).gamma.value_or(1);
    std::vector<double> pooled;
    double best = 0;
    double best_gain = 0;
    for (const double strength : kStrengths) {
      const std::vector<double> losses = group_losses(strength * scale, rows, order);
      stage.advance(1.0 / std::size(kStrengths));
      if (strength == 0) pooled = losses;
      const auto count = static_cast<double>(losses.size());
      const double gain = (sum(pooled) - sum(losses)) / count;
      double variance = 0;
      for (Index g = 0; g < length(losses); ++g) variance += square(pooled[g] - losses[g] - gain);
      if (gain > std::sqrt(variance / (count * (count - 1))) && gain > best_gain) {
        best = strength * scale;
        best_gain = gain;
      }
    }
    return best;
  }

 private:
  TrainingSet training_set(double strength, const Indices& rows) const {
    Term term = rows_.term;
    if (strength > 0) {
      Matrix similarity(gram_.rows, gram_.cols);
      environments_.term.with_level2({Level2::rbf, strength})
          .finish(environments_.x, gram_, similarity);
      term.kind = grouped_kind(term.kind, std::move(similarity));
    }
    return make_training_set(x_.subset(rows), std::move(term), rows_.x.subset(rows),
                             options_.cache_size,
                             length(rows) <= kMostSearchRows || problem_.classes.size() > 2);
  }

  // Each group's summed error rate or absolute error while it is held out.
  std::vector<double> group_losses(double strength, const Indices& rows,
                                   const Indices& order) const {
    const TrainingSet set = training_set(strength, rows);
    const Sample sample = problem_.sample.subset(rows);
    const bool classify = options_.machine.task == Task::classification;
    Targets targets(sample.y);
    targets.weights = sample.weights;
    for (Index i = 0; classify && i < sample.size(); ++i) {
      targets.weights[i] *= problem_.class_weights[static_cast<Index>(sample.y[i])];
    }
    MachineOptions machine = options_.machine;
    machine.class_weights.clear();
    machine.balanced = machine.probability = false;
    std::vector<double> losses(bags_.size(), 0.0);
    set.rows.for_each_fit(kFolds, [&](Index f) {
      Fold fold;
      for (Index i = 0; i < sample.size(); ++i) {
        (order[groups_.places[rows[i]]] % kFolds == f ? fold.test : fold.train).push_back(i);
      }
      const auto differs = [&](Index i) { return sample.y[i] != sample.y[fold.train[0]]; };
      if (fold.test.empty() || std::none_of(fold.train.begin(), fold.train.end(), differs)) return;
      std::vector<Dual> cold;
      auto state = std::make_shared<Model::State>();
      state->solution =
          solve_problem(make_problem(targets, sample.size(), machine, fold.train), set.rows, cold);
      const std::vector<double> predicted = Model(state).predictions_from(state->decisions_from(
          sums_on_rows(state->solution, *set.rows.kernel, fold.test), nullptr));
      for (Index k = 0; k < length(predicted); ++k) {
        const Index i = fold.test[k];
        const double error = std::abs(predicted[k] - sample.y[i]);
        losses[groups_.places[rows[i]]] +=
            targets.weights[i] * (classify ? std::min(error, 1.0) : error);
      }
    });
    return losses;
  }

  const TrainOptions& options_;
  Index n_;
  Problem problem_;
  Indices used_;
  Measures x_;
  Distinct groups_;
  Measures bags_;
  Plan rows_;
  Plan environments_;
  Matrix gram_;
  double distance_ = 0;
  double mean_self_ = 0;
};

}  // namespace

TransferModel::TransferModel(const Measures& measures, const Targets& targets,
                             const Indices& groups, const TrainOptions& options,
                             const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = measures.loaded();
  require_usable(x, x.n_features());
  require(length(groups) == x.size(), "groups has ", groups.size(), " values for ", x.size(),
          " rows; give one a row");
  require(options.machine.task == Task::classification || options.machine.task == Task::regression,
          "transfer is for classification and regression");
  require(x.n_covariates() == 0,
          "X has covariates, which transfer does not read; make them features");
  require(options.cache_size > 0, "cache_size must be a positive number of MiB");
  const Trainer trainer(x, targets, groups, options);
  const std::optional<double>& given = options.kernel.level2_gamma;
  const double strength = given ? *given : trainer.search();
  const Model pooled = trainer.fit(0);
  const Model adapted = strength > 0 ? trainer.fit(strength) : pooled;
  state_ = std::make_shared<const State>(State{{},
                                               pooled,
                                               adapted,
                                               trainer.groups_of(adapted.solution().support),
                                               trainer.environments(strength),
                                               trainer.min_group_size(),
                                               given ? 0 : 0.01});
}

Matrix TransferModel::answers(const Measures& given, const Indices& groups, Index width,
                              const Answer& answer, const Runtime& runtime) const {
  const Scope scope(runtime);
  const Measures x = apply(state_->steps, given);
  require_usable(x, state_->environments->term().level1.d());
  const Distinct distinct(groups);
  const Measures bags = group_measures(x, distinct, {});
  std::vector<char> described(bags.size(), 0);
  Matrix similarity;
  if (level2_gamma() > 0) {
    similarity = state_->environments->matrix(bags);
    Indices sizes(bags.size(), 0);
    for (const Index group : distinct.places) ++sizes[group];
    for (Index g = 0; g < bags.size(); ++g) {
      const double nearest = *std::max_element(similarity.row(g), similarity.row(g + 1));
      described[g] = static_cast<char>(sizes[g] >= state_->min_group_size &&
                                       nearest >= state_->least_similarity);
    }
  }
  Matrix out(x.size(), width);
  for (const bool adapt : {false, true}) {
    Indices rows;
    for (Index i = 0; i < x.size(); ++i) {
      if ((described[distinct.places[i]] != 0) == adapt) rows.push_back(i);
    }
    const auto adjust = [&](const Indices& batch, const TileValues& tile) {
      for (Index r = 0; adapt && r < tile.n_rows; ++r) {
        const Index group = distinct.places[rows[batch[tile.rows[r]]]];
        scale_by_groups(similarity.row(group), &state_->groups[tile.first], tile.n_columns,
                        tile.row(r));
      }
    };
    const Model& model = adapt ? state_->adapted : state_->pooled;
    const Matrix part = answer(
        model, model.state().decisions_from(model.state().sums(x.subset(rows), adjust), nullptr));
    for (Index r = 0; r < part.rows; ++r) std::copy_n(part.row(r), part.cols, out.row(rows[r]));
  }
  return out;
}

Matrix TransferModel::decision_function(const Measures& x, const Indices& groups,
                                        const Runtime& runtime) const {
  const auto same = [](const Model& /*model*/, Matrix decisions) { return decisions; };
  return answers(x, groups, length(solution().intercept), same, runtime);
}

Matrix TransferModel::predict_proba(const Measures& x, const Indices& groups,
                                    const Runtime& runtime) const {
  return answers(x, groups, length(solution().classes), &Model::probabilities_from, runtime);
}

std::vector<double> TransferModel::predict(const Measures& x, const Indices& groups,
                                           const Runtime& runtime) const {
  const auto labels = [](const Model& model, const Matrix& decisions) {
    const std::vector<double> predictions = model.predictions_from(decisions);
    Matrix column(decisions.rows, 1);
    std::copy(predictions.begin(), predictions.end(), column.values.begin());
    return column;
  };
  const Matrix column = answers(x, groups, 1, labels, runtime);
  return {column.values.begin(), column.values.end()};
}

const Model& TransferModel::pooled() const { return state_->pooled; }
const Solution& TransferModel::solution() const { return state_->adapted.solution(); }
Index TransferModel::min_group_size() const { return state_->min_group_size; }
double TransferModel::level2_gamma() const {
  return state_->environments->term().level2.gamma.value_or(0);
}

Archive TransferModel::to_archive() const {
  Archive archive;
  const Writer out(archive);
  out("type", std::string("TransferModel"));
  out("min_group_size", state_->min_group_size);
  out("least_similarity", state_->least_similarity);
  out("groups", state_->groups);
  write_steps(out, state_->steps);
  state_->pooled.state().write(out.in("pooled"));
  state_->adapted.state().write(out.in("adapted"));
  state_->environments->write(out.in("environments"));
  return archive;
}

TransferModel TransferModel::from_archive(const Archive& archive) {
  std::shared_ptr<State> state;
  open_pipeline(archive, [&](const Reader& in, const Steps& before) {
    in.expect_type("TransferModel");
    state = std::make_shared<State>(
        State{before.then(read_steps(in)),
              Model::State::read(in.in("pooled")),
              Model::State::read(in.in("adapted")),
              {},
              std::make_shared<const SupportMeasures>(in.in("environments")),
              0,
              0});
    in("groups", state->groups);
    in("min_group_size", state->min_group_size);
    in("least_similarity", state->least_similarity);
    const Index n_groups = state->environments->measures().size();
    const auto known = [&](Index g) { return g >= 0 && g < n_groups; };
    const Solution& adapted = state->adapted.solution();
    in.check(n_groups > 0 && state->groups.size() == adapted.support.size() &&
                 std::all_of(state->groups.begin(), state->groups.end(), known) &&
                 state->pooled.solution().classes == adapted.classes,
             "groups");
  });
  return TransferModel(std::move(state));
}

}  // namespace smm

#include <map>

#include "base/parallel.hpp"
#include "learned/inspector.hpp"
#include "learned/many.hpp"
#include "measures/validation.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

// Candidates with equal keys, in order of first appearance.
template <class Key>
std::vector<Indices> group_by(const Indices& candidates, const Key& key_of) {
  std::map<decltype(key_of(0)), Index> places;
  std::vector<Indices> groups;
  for (const Index c : candidates) {
    const auto [place, is_new] = places.emplace(key_of(c), length(groups));
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(c);
  }
  return groups;
}

class Search {
 public:
  Search(Measures x, const Targets& targets, const std::vector<TrainOptions>& candidates,
         const std::vector<Fold>& folds, const std::function<void(const Trial&)>& report)
      : x_(std::move(x)),
        targets_(targets),
        candidates_(candidates),
        folds_(folds),
        report_(report) {}

  void run() {
    Indices learned;
    Indices others;
    for (Index c = 0; c < length(candidates_); ++c) {
      const TrainOptions& options = candidates_[c];
      if (kernel_for(x_, options.kernel, options.machine) != PointKernel::learned) {
        others.push_back(c);
      } else if (is_many(x_.size(), options.machine)) {
        train_apart(c);
      } else {
        learned.push_back(c);
      }
    }
    for (const Indices& group :
         group_by(learned, [&](Index c) { return candidates_[c].machine.seed; }))
      share_study(group);
    if (!others.empty()) {
      x_ = x_.loaded();
      require_usable(x_, x_.n_features());
    }
    const auto level1_key = [&](Index c) {
      const KernelOptions& k = candidates_[c].kernel;
      return std::tuple(k.kernel, k.gamma, k.degree, k.coef0, k.normalize, k.kernel_tol,
                        k.standardize, k.neighbour_widths, k.gamma_factor, k.low_rank);
    };
    for (const Indices& group : group_by(others, level1_key)) share_gram(group);
    stage_.finish();
  }

 private:
  // With very many measures the solver is most of the work, and there is little to share.
  void train_apart(Index c) const {
    for (Index f = 0; f < length(folds_); ++f) {
      report_(attempt(c, f, [&](const Problem& problem, const Targets& /*targets*/, Trial& trial) {
        auto model = learn_many(x_, problem, candidates_[c]);
        trial.model = relabelled(std::move(model), places(f), length(folds_[f].train));
        trial.decisions = decisions(trial.model->state(), x_.subset(folds_[f].test));
      }));
    }
  }

  // A few trials at a time, side by side unless they have to read files.
  void share_study(const Indices& group) const {
    const Study study(x_, checked_weights(targets_.weights, x_.size()),
                      candidates_[group[0]].machine.seed);
    const Index count = length(group) * length(folds_);
    const bool small = x_.source() == nullptr && x_.size() <= 2000;
    const Index step = small ? 4 * available_threads() : 1;
    for (Index first = 0; first < count; first += step) {
      std::vector<Trial> trials(std::min(step, count - first));
      parallel_for(length(trials), kMuchWork, [&](Index t) {
        const Index c = group[(first + t) / length(folds_)];
        const Index f = (first + t) % length(folds_);
        trials[t] =
            attempt(c, f, [&](const Problem& problem, const Targets& targets, Trial& trial) {
              const bool one_class = problem.options.task == Task::one_class;
              auto model = one_class ? learn_one_class(study, problem, candidates_[c])
                                     : Learner(study, problem, targets, candidates_[c]).fit();
              const Measures test = one_class ? apply(model->steps, x_.subset(folds_[f].test))
                                              : Learner::described(study, *model, folds_[f].test);
              trial.decisions = model->decisions_from(model->sums(test), &test);
              trial.model = relabelled(std::move(model), places(f), length(folds_[f].train));
            });
      });
      std::for_each(trials.begin(), trials.end(), report_);
    }
  }

  void share_gram(const Indices& group) const {
    const auto level2_of = [&](Index c) { return training_level2(candidates_[c].kernel, x_); };
    const std::vector<Indices> by_level2 = group_by(group, [&](Index c) {
      const Level2Kernel level2 = level2_of(c);
      return std::tuple(level2.type, level2.gamma, level2.degree, level2.coef0, level2.factor);
    });
    std::vector<Level2Kernel> level2s;
    level2s.reserve(by_level2.size());
    for (const Indices& same : by_level2) level2s.push_back(level2_of(same.front()));
    const TrainOptions& first = candidates_[group.front()];
    std::optional<TrainingGram> gram;
    try {
      gram.emplace(x_, checked_weights(targets_.weights, x_.size()), first.kernel, level2s,
                   first.cache_size);
    } catch (const std::invalid_argument& error) {
      for (const Index c : group) {
        for (Index f = 0; f < length(folds_); ++f) report_({c, f, {}, {}, 0, error.what()});
      }
      return;
    }
    for (Index k = 0; k < length(level2s); ++k) {
      share_kernel(by_level2[k], gram->under(level2s[k], true, k + 1 == length(level2s)));
    }
  }

  void share_kernel(const Indices& group, const TrainingSet& set) const {
    std::vector<Indices> paths = group_by(group, [&](Index c) {
      const MachineOptions& m = candidates_[c].machine;
      return std::tuple(m.task, m.nu, m.epsilon, m.class_weights, m.balanced, m.seed);
    });
    const auto c_of = [&](Index c) {
      return std::pair(candidates_[c].machine.C, candidates_[c].machine.C_factor);
    };
    for (Indices& path : paths) {
      std::stable_sort(path.begin(), path.end(),
                       [&](Index a, Index b) { return c_of(a) < c_of(b); });
    }
    std::vector<std::vector<Trial>> trials(paths.size() * folds_.size());
    set.rows.for_each_fit(length(trials), [&](Index t) {
      trials[t] = follow(paths[t / length(folds_)], t % length(folds_), set);
    });
    for (const std::vector<Trial>& path : trials) std::for_each(path.begin(), path.end(), report_);
  }

  // One fold, along rising C.
  std::vector<Trial> follow(const Indices& path, Index f, const TrainingSet& set) const {
    const Fold& fold = folds_[f];
    const Measures test = x_.subset(fold.test);
    std::vector<Dual> warm;
    std::vector<Trial> trials;
    for (const Index c : path) {
      trials.push_back(
          attempt(c, f, [&](const Problem& problem, const Targets& /*targets*/, Trial& trial) {
            Solution on_rows;
            trial.model = fit_model(problem, set, warm, places(f), length(fold.train), &on_rows);
            trial.decisions = trial.model->state().decisions_from(
                sums_on_rows(on_rows, *set.rows.kernel, fold.test), &test);
          }));
    }
    return trials;
  }

  template <class Train>
  Trial attempt(Index c, Index f, const Train& train) const {
    Trial trial{c, f, {}, {}, 0, ""};
    const auto start = std::chrono::steady_clock::now();
    Targets targets = targets_;
    if (!folds_[f].y.empty()) targets.y = folds_[f].y;
    Problem problem;
    try {
      problem = make_problem(targets, x_.size(), candidates_[c].machine, folds_[f].train);
    } catch (const std::invalid_argument& error) {
      trial.error = error.what();
      return trial;
    }
    train(problem, targets, trial);
    trial.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    stage_.advance(1 / static_cast<double>(candidates_.size() * folds_.size()));
    return trial;
  }

  // Each measure's place among the fold's training rows.
  Indices places(Index f) const {
    Indices all(x_.size(), 0);
    for (Index k = 0; k < length(folds_[f].train); ++k) all.at(folds_[f].train[k]) = k;
    return all;
  }

  Measures x_;
  const Targets& targets_;
  const std::vector<TrainOptions>& candidates_;
  const std::vector<Fold>& folds_;
  const std::function<void(const Trial&)>& report_;
  Stage stage_{"Cross-validation"};
};

}  // namespace

void cross_validate(const Measures& x, const Targets& targets,
                    const std::vector<TrainOptions>& candidates, const std::vector<Fold>& folds,
                    const std::function<void(const Trial&)>& report, const Runtime& runtime) {
  const Scope scope(runtime);
  require(!folds.empty(), "cv gives no folds");
  // What no candidate can be trained on is refused before any kernel work.
  for (Index c = 0; c < length(candidates); ++c) {
    try {
      make_problem(targets, x.size(), candidates[c].machine, range(0, x.size()));
      break;
    } catch (const std::invalid_argument&) {
      if (c + 1 == length(candidates)) throw;
    }
  }
  Search(x, targets, candidates, folds, report).run();
}

}  // namespace smm

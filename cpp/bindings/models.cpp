#include <supportmeasure/reasons.hpp>

#include "convert.hpp"

namespace smm::python {
namespace {

// Binds `result = self.method(input, runtime)`, for measures and for matrices.
template <class Self, class Result>
auto on_measures(Result (Self::*method)(const Measures&, const Runtime&) const) {
  return [method](const Self& self, const Measures& x, const Run& run) {
    return to_numpy(
        released(run, [&](const Runtime& runtime) { return (self.*method)(x, runtime); }));
  };
}

template <class Result>
auto on_matrix(Result (Model::*method)(MatrixView, const Runtime&) const) {
  return [method](const Model& self, const Doubles& array, const Run& run) {
    const MatrixView x = view(array);
    return to_numpy(
        released(run, [&](const Runtime& runtime) { return (self.*method)(x, runtime); }));
  };
}

template <class Result>
auto on_decisions(Result (Model::*method)(MatrixView) const) {
  return
      [method](const Model& self, const Doubles& d) { return to_numpy((self.*method)(view(d))); };
}

template <class Self, class Member>
auto as_array(Member Self::* member) {
  return [member](const Self& self) { return to_numpy(self.*member); };
}

// What `step` makes of each block of decisions.
template <class Data>
py::list in_blocks(const Model& model, const Data& x, const py::function& step, const Run& run) {
  py::list parts;
  const auto visit = [&](Matrix decisions) {
    const py::gil_scoped_acquire gil;
    parts.append(step(to_numpy(std::move(decisions))));
  };
  released(run, [&](const Runtime& r) { model.decision_blocks(x, visit, r); });
  return parts;
}

template <class Result>
auto on_groups(Result (TransferModel::*method)(const Measures&, const Indices&, const Runtime&)
                   const) {
  return [method](const TransferModel& self, const Measures& x, const Integers& groups,
                  const Run& run) {
    const Indices codes = to_vector(groups);
    return to_numpy(released(run, [&](const Runtime& r) { return (self.*method)(x, codes, r); }));
  };
}

void bind_model(py::module_& module) {
  py::class_<Solution>(module, "Solution")
      .def_readonly("task", &Solution::task)
      .def_readonly("converged", &Solution::converged)
      .def_readonly("C", &Solution::C)
      .def_readonly("epsilon", &Solution::epsilon)
      .def_readonly("n_training", &Solution::n_training)
      .def_property_readonly("classes", as_array(&Solution::classes))
      .def_property_readonly("support", as_array(&Solution::support))
      .def_property_readonly("n_support", as_array(&Solution::n_support))
      .def_property_readonly("dual_coef", as_array(&Solution::dual_coef))
      .def_property_readonly("intercept", as_array(&Solution::intercept))
      .def_property_readonly("iterations", as_array(&Solution::iterations));

  saved_class<Model>(module, "Model")
      .def("decision_function", on_measures(&Model::decision_function))
      .def("decision_function", on_matrix(&Model::decision_function))
      .def("decision_blocks", [](const Model& self, const Measures& x, const py::function& step,
                                 const Run& run) { return in_blocks(self, x, step, run); })
      .def("decision_blocks", [](const Model& self, const Doubles& x, const py::function& step,
                                 const Run& run) { return in_blocks(self, view(x), step, run); })
      .def_property_readonly("takes_bags", &Model::takes_bags)
      .def_property_readonly("covariate_names", &Model::covariate_names)
      .def("after", &Model::after)
      .def("breaking_ties", &Model::breaking_ties)
      .def_property_readonly("n_features", &Model::n_features)
      .def("score_samples", on_measures(&Model::score_samples))
      .def("score_samples", on_matrix(&Model::score_samples))
      .def("explain", on_measures(&Model::explain))
      .def("risk_deviation_bound", on_measures(&Model::risk_deviation_bound))
      .def("witness", on_matrix(&Model::witness))
      .def("predictions_from", on_decisions(&Model::predictions_from))
      .def("probabilities_from", on_decisions(&Model::probabilities_from))
      .def("class_scores_from", on_decisions(&Model::class_scores_from))
      .def("p_values_from",
           [](const Model& self, const Doubles& scores) {
             return to_numpy(self.p_values_from(to_vector(scores)));
           })
      .def_property_readonly("solution", &Model::solution)
      .def_property_readonly("kernel", &Model::kernel)
      .def_property_readonly("method", &Model::method)
      .def_property_readonly("pool",
                             [](const Model& self) {
                               const auto& data = self.support_measures().data();
                               return data ? data->pool : Pool::mean;
                             })
      .def_property_readonly("offset", &Model::offset)
      .def_property_readonly("has_probabilities", &Model::has_probabilities)
      .def_property_readonly("is_calibrated", &Model::is_calibrated)
      .def_property_readonly("scales", [](const Model& self) { return to_numpy(self.scales()); })
      .def_property_readonly("support_measures",
                             [](const Model& self) { return self.support_measures(); })
      .def_property_readonly("feature_names",
                             [](const Model& self) { return self.names().features; })
      .def_property_readonly("class_names", [](const Model& self) { return self.names().classes; })
      .def("reasons",
           [](const Model& self, const Measures& x, const Run& run) {
             std::vector<std::pair<Index, std::string>> pairs;
             for (const Reason& reason :
                  released(run, [&](const Runtime& r) { return reasons(self, x, r); }))
               pairs.emplace_back(reason.feature, reason.text);
             return pairs;
           })
      .def("renamed",
           [](const Model& self, std::vector<std::string> features,
              std::vector<std::string> classes, const std::vector<double>& labels) {
             return self.renamed({std::move(features), std::move(classes)}, labels);
           })
      .def("with_measures", [](const Model& self, const Measures& support,
                               const KernelOptions& options, const std::vector<double>& diagonal,
                               const std::vector<double>& first_row, const Run& run) {
        return released(run, [&](const Runtime& r) {
          return self.with_measures(support, options, diagonal, first_row, r);
        });
      });
}

void bind_training(py::module_& module) {
  module.def("kernel_for", kernel_for, py::arg("x"), py::arg("kernel"),
             py::arg("machine") = MachineOptions());
  module.def("train", [](const Measures& x, const Targets& targets, const TrainOptions& options,
                         const Run& run) {
    return released(run,
                    [&](const Runtime& runtime) { return train(x, targets, options, runtime); });
  });
  module.def("train", [](const Doubles& array, const Targets& targets, const TrainOptions& options,
                         const Run& run) {
    const MatrixView gram = view(array);
    return released(run,
                    [&](const Runtime& r) { return train(gram, targets, options.machine, r); });
  });
  module.def("cross_validate", [](const Measures& x, const Targets& targets,
                                  const std::vector<TrainOptions>& candidates,
                                  const std::vector<py::tuple>& splits, const py::function& report,
                                  const Run& run) {
    std::vector<Fold> folds;
    folds.reserve(splits.size());
    for (const py::tuple& split : splits) {
      folds.push_back({to_vector(split[0].cast<Integers>()), to_vector(split[1].cast<Integers>())});
      if (split.size() > 2) folds.back().y = to_vector(split[2].cast<Doubles>());
    }
    const auto hand_over = [&](const Trial& trial) {
      const py::gil_scoped_acquire gil;
      report(trial.candidate, trial.fold, std::optional<Model>(trial.model),
             to_numpy(trial.decisions), trial.seconds, trial.error);
    };
    released(run, [&](const Runtime& r) {
      cross_validate(x, targets, candidates, folds, hand_over, r);
    });
  });

  saved_class<TransferModel>(module, "TransferModel")
      .def(py::init([](const Measures& x, const Targets& targets, const Integers& groups,
                       const TrainOptions& options, const Run& run) {
        const Indices codes = to_vector(groups);
        return released(
            run, [&](const Runtime& r) { return TransferModel(x, targets, codes, options, r); });
      }))
      .def("decision_function", on_groups(&TransferModel::decision_function))
      .def("predict", on_groups(&TransferModel::predict))
      .def("predict_proba", on_groups(&TransferModel::predict_proba))
      .def_property_readonly("pooled", &TransferModel::pooled)
      .def_property_readonly("solution", &TransferModel::solution)
      .def_property_readonly("level2_gamma", &TransferModel::level2_gamma)
      .def_property_readonly("min_group_size", &TransferModel::min_group_size);
}

void bind_features(py::module_& module) {
  saved_class<Steps>(module, "Steps")
      .def_static("log_scale", &Steps::log_scale)
      .def("transform", [](const Steps& self, const Measures& x, const Run& run) {
        return released(run, [&](const Runtime& r) { return self.transform(x, r); });
      });

  saved_class<FeatureMap>(module, "FeatureMap")
      .def(py::init([](const Measures& x, FeatureMap::Kind kind, const KernelOptions& options,
                       Index n_components, std::uint64_t seed, const Run& run) {
        return released(run, [&](const Runtime& r) {
          return FeatureMap(x, kind, options, n_components, seed, r);
        });
      }))
      .def("transform", on_measures(&FeatureMap::transform))
      .def(
          "training_gram",
          [](const FeatureMap& self, const Run& run) {
            return to_numpy(released(run, [&](const Runtime& r) { return self.training_gram(r); }));
          })
      .def_property_readonly("pool", &FeatureMap::pool)
      .def_property_readonly("n_components", &FeatureMap::n_components)
      .def_property_readonly("kernel", &FeatureMap::kernel);

  saved_class<Shrinkage>(module, "Shrinkage")
      .def(py::init([](const Measures& x, Index max_iter, double tol, const Run& run) {
        return released(run, [&](const Runtime& r) { return Shrinkage::fit(x, max_iter, tol, r); });
      }))
      .def("transform",
           [](const Shrinkage& self, const Measures& x, Covariance kind, const Run& run) {
             return released(run, [&](const Runtime& r) { return self.transform(x, kind, r); });
           })
      .def_property_readonly("mean", as_array(&Shrinkage::mean))
      .def_property_readonly("covariance", as_array(&Shrinkage::covariance))
      .def_readwrite("kept", &Shrinkage::kept)
      .def_readonly("iterations", &Shrinkage::iterations);

  module.def("squash", [](const Measures& x, const Integers& classes, Index n_measures,
                          std::uint64_t seed, const Run& run) {
    const Indices codes = to_vector(classes);
    const Squashed out =
        released(run, [&](const Runtime& r) { return squash(x, codes, n_measures, seed, r); });
    return py::make_tuple(out.measures, to_numpy(out.classes), to_numpy(out.weights));
  });
}

}  // namespace

void bind_models(py::module_& module) {
  bind_model(module);
  bind_training(module);
  bind_features(module);
}

}  // namespace smm::python

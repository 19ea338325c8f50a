#include "convert.hpp"

namespace smm::python {

void bind_findings(py::module_& module) {
  py::class_<Population>(module, "Population")
      .def_readonly("centre", &Population::centre)
      .def_readonly("shares", &Population::shares)
      .def_readonly("departures", &Population::departures)
      .def_readonly("features", &Population::features)
      .def_readonly("explained", &Population::explained);

  module.def("feature_importances", [](const Model& model, const Run& run) {
    return to_numpy(released(run, [&](const Runtime& r) { return feature_importances(model, r); }));
  });
  module.def("populations", [](const Model& model, const Measures& x, const Integers& classes,
                               Index n_groups, const Run& run) {
    const Indices codes = to_vector(classes);
    return released(run,
                    [&](const Runtime& r) { return populations(model, x, codes, n_groups, r); });
  });
  module.def("has_intervals", has_intervals);
  module.def("interval_radius", [](const Model& model, double coverage, const Run& run) {
    return released(run, [&](const Runtime& r) { return interval_radius(model, coverage, r); });
  });
  module.def("with_intervals", [](const Model& model, const Run& run) {
    return released(run, [&](const Runtime& r) { return with_intervals(model, r); });
  });
}

}  // namespace smm::python

#include <system_error>

#include "convert.hpp"

namespace smm::python {
namespace {

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const MeasureError& error) {
    const py::object type = py::module_::import("supportmeasure._data.errors").attr("MeasureError");
    py::set_error(type, type(error.index(), error.cause()));
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), error.code().message()));
  }
}

void bind_archive(py::module_& module) {
  py::class_<Archive>(module, "Archive")
      .def(py::init<>())
      .def("get",
           [](const Archive& self, const std::string& name) -> std::optional<py::bytes> {
             const auto found = self.entries.find(name);
             if (found == self.entries.end()) return {};
             const auto* bytes = std::get_if<std::string>(&found->second);
             return bytes != nullptr ? std::optional(py::bytes(*bytes)) : std::nullopt;
           })
      .def("set", [](Archive& self, const std::string& name,
                     const py::bytes& value) { self.entries[name] = std::string(value); })
      .def("to_bytes", [](const Archive& self) { return py::bytes(self.to_bytes()); })
      .def_static("from_bytes", &Archive::from_bytes)
      .def("save", &Archive::save, py::call_guard<py::gil_scoped_release>())
      .def_static("load", &Archive::load, py::call_guard<py::gil_scoped_release>());
}

void bind_kernels(py::module_& module) {
  module.def("gram", [](const Measures& x, const Measures* y, const KernelOptions& options,
                        const Run& run) {
    Method method = Method::double_precision;
    Matrix values = released(run, [&](const Runtime& runtime) {
      return y != nullptr ? gram(x, *y, options, runtime, &method)
                          : gram(x, options, runtime, &method);
    });
    return py::make_tuple(to_numpy(std::move(values)), method);
  });
  module.def("level2_for", level2_for);
  module.def("gram_diagonal", [](const Measures& x, const KernelOptions& options, const Run& run) {
    return to_numpy(released(run, [&](const Runtime& r) { return gram_diagonal(x, options, r); }));
  });
  module.def("mmd", [](const Measures& x, const Measures* y, const KernelOptions& options,
                       bool squared, bool unbiased, const Run& run) {
    return to_numpy(released(
        run, [&](const Runtime& r) { return mmd(x, y, options, {squared, unbiased}, r); }));
  });
}

py::dict describe_build() {
  using namespace py::literals;
  const BuildInfo info = build_info();
  return py::dict("version"_a = info.version, "isa"_a = info.isa,
                  "available_isas"_a = info.available_isas, "threads"_a = info.threads,
                  "openmp"_a = info.openmp, "eigen"_a = info.eigen, "compiler"_a = info.compiler);
}

}  // namespace
}  // namespace smm::python

PYBIND11_MODULE(_core, module) {
  using namespace smm::python;
  py::register_local_exception_translator(translate);
  module.def("build_info", describe_build);
  module.def("memory_limit", smm::memory_limit);
  bind_archive(module);
  bind_measures(module);
  bind_options(module);
  bind_kernels(module);
  bind_models(module);
  bind_findings(module);
  bind_two_sample(module);
}

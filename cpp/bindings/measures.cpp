#include <pybind11/functional.h>

#include "convert.hpp"

namespace smm::python {
namespace {

// A string that Python must not decode.
struct Bytes {
  std::string value;
};

bool is_float(const py::array& array) { return py::isinstance<py::array_t<float>>(array); }

template <class T>
void copy(const std::optional<Input<T>>& from, Array<T>& to) {
  if (!from) return;
  to.resize(from->size());
  std::copy_n(from->data(), to.size(), to.data());
}

Measures from_components(const py::array& means, const std::optional<Integers>& offsets,
                         const std::optional<Integers>& atoms,
                         const std::optional<Doubles>& weights, Covariance covariance,
                         const std::optional<Doubles>& covariances, bool deviations, Pool pool) {
  Components c;
  if (means.ndim() != 2) throw std::invalid_argument("expected a 2-d array");
  c.n_features = means.shape(1);
  c.offsets = to_vector(offsets);
  c.atoms = to_vector(atoms);
  c.covariance = covariance;
  c.deviations = deviations;
  c.pool = pool;
  is_float(means) && c.atoms.empty() ? copy<float>(means, c.float_means)
                                     : copy<double>(means, c.means);
  copy(weights, c.weights);
  copy(covariances, c.covariances);
  const py::gil_scoped_release no_gil;
  return Measures(std::move(c));
}

py::tuple to_components(const Measures& self) {
  const Components c = self.compact();
  py::array means =
      c.float_means.empty() ? py::array(to_numpy(c.means)) : py::array(to_numpy(c.float_means));
  return py::make_tuple(means.reshape({py::ssize_t{-1}, py::ssize_t{c.n_features}}),
                        to_numpy(c.offsets), to_numpy(c.atoms), to_numpy(c.weights), c.covariance,
                        to_numpy(c.covariances), false, c.pool);
}

template <class T>
std::vector<View<T>> views(const std::vector<Input<T>>& arrays) {
  std::vector<View<T>> samples(arrays.size());
  std::transform(arrays.begin(), arrays.end(), samples.begin(), view<T>);
  return samples;
}

Measures from_bags(const std::vector<py::array>& arrays, const std::optional<Doubles>& weights,
                   Pool pool, const Run& run) {
  const std::vector<double> flat = to_vector(weights);
  if (std::all_of(arrays.begin(), arrays.end(), is_float)) {
    const std::vector<Floats> held(arrays.begin(), arrays.end());
    const std::vector<FloatView> samples = views(held);
    return released(run, [&](const Runtime& r) { return float_bags(samples, flat, pool, r); });
  }
  const std::vector<Doubles> held(arrays.begin(), arrays.end());
  const std::vector<MatrixView> samples = views(held);
  return released(run, [&](const Runtime&) { return bags(samples, flat, pool); });
}

// The library calls and drops these functions without the GIL, which pybind11's wrappers take.
Measures deferred(std::function<Measures(Index)> load,
                  std::function<std::vector<std::string>(Bytes, const Indices&)> scatter,
                  const Integers& sizes, Index n_features, Pool pool) {
  auto with_bytes = [scatter = std::move(scatter)](const std::string& task, const Indices& at) {
    return scatter({task}, at);
  };
  return {{std::move(load), std::move(with_bytes)}, to_vector(sizes), n_features, pool};
}

Measures with_covariates(const Measures& self, std::vector<std::string> names,
                         std::vector<std::vector<std::string>> categories, const Doubles& values) {
  Matrix matrix(view(values).rows, view(values).cols);
  std::copy_n(values.data(), values.size(), matrix.values.data());
  return self.with_covariates({std::move(names), std::move(categories), std::move(matrix)});
}

Measures from_columns(const std::vector<py::array>& features, const std::optional<Integers>& codes,
                      const std::vector<std::optional<Doubles>>& deviations,
                      const std::optional<Doubles>& weights, Pool pool, const Run& run) {
  Table table;
  table.n_rows = features.empty() ? 0 : features.front().size();
  const auto column = [&](const auto& array) {
    if (array.size() != table.n_rows) throw std::invalid_argument("the columns differ in length");
    return array.data();
  };
  const bool single = std::all_of(features.begin(), features.end(), is_float);
  const std::vector<Floats> floats(features.begin(), single ? features.end() : features.begin());
  const std::vector<Doubles> doubles(single ? features.end() : features.begin(), features.end());
  for (const Floats& feature : floats) table.float_features.push_back(column(feature));
  for (const Doubles& feature : doubles) table.features.push_back(column(feature));
  for (const auto& error : deviations) table.deviations.push_back(error ? column(*error) : nullptr);
  if (weights) table.weights = column(*weights);
  if (codes) table.codes = column(*codes);
  return released(run, [&](const Runtime& runtime) { return from_table(table, pool, runtime); });
}

}  // namespace

void bind_measures(py::module_& module) {
  py::enum_<Covariance>(module, "Covariance")
      .value("none", Covariance::none)
      .value("spherical", Covariance::spherical)
      .value("diagonal", Covariance::diagonal)
      .value("full", Covariance::full);
  py::enum_<Pool>(module, "Pool").value("mean", Pool::mean).value("sum", Pool::sum);

  py::class_<Bytes>(module, "Bytes").def("__bytes__", [](const Bytes& self) {
    return py::bytes(self.value);
  });
  py::class_<Measures>(module, "Measures")
      .def(py::init(&from_components), py::arg("means"), py::arg("offsets") = py::none(),
           py::arg("atoms") = py::none(), py::arg("weights") = py::none(),
           py::arg("covariance") = Covariance::none, py::arg("covariances") = py::none(),
           py::arg("deviations") = false, py::arg("pool") = Pool::mean)
      .def("components", to_components)
      .def("with_covariates", with_covariates)
      .def("covariates",
           [](const Measures& self) {
             Covariates all = self.covariates();
             return py::make_tuple(all.names, all.categories, to_numpy(std::move(all.values)));
           })
      .def("__len__", &Measures::size)
      .def_property_readonly("n_features", &Measures::n_features)
      .def_property_readonly("covariance",
                             [](const Measures& self) { return self.data()->covariance; })
      .def_property_readonly("n_covariates", &Measures::n_covariates)
      .def_property_readonly("is_deferred",
                             [](const Measures& self) { return self.source() != nullptr; })
      .def("loaded", &Measures::loaded)
      .def_property_readonly("pool", [](const Measures& self) { return self.data()->pool; })
      .def_property_readonly("on_support",
                             [](const Measures& self) { return !self.data()->atoms.empty(); })
      .def("sizes",
           [](const Measures& self) {
             Indices sizes(self.size());
             for (Index i = 0; i < self.size(); ++i) sizes[i] = self.end(i) - self.begin(i);
             return to_numpy(sizes);
           })
      .def("subset",
           [](const Measures& self, const Integers& at) { return self.subset(to_vector(at)); })
      .def("select_features", &Measures::select_features)
      .def("means", [](const Measures& self) { return to_numpy(self.means()); });

  module.def("bags", from_bags);
  module.def("deferred", deferred);
  module.def("run_task", [](const std::string& task, const Measures& x, const Run& run) {
    return py::bytes(released(run, [&](const Runtime& r) { return run_task(task, x, r); }));
  });
  module.def("copies", [](const Measures& x) {
    return to_numpy(released({0, py::none()}, [&](const Runtime& r) { return copies(x, r); }));
  });
  module.def("histograms", [](const Doubles& counts, const Doubles& support) {
    return histograms(view(counts), view(support));
  });
  module.def("from_columns", from_columns);
  module.def("concatenate", concatenate);
}

}  // namespace smm::python

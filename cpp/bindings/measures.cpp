#include "convert.hpp"

namespace smm::python {
namespace {

void copy(const std::optional<Doubles>& from, Array<double>& to) {
  if (!from) return;
  to.resize(from->size());
  std::copy_n(from->data(), to.size(), to.data());
}

Measures from_components(const Doubles& means, const std::optional<Integers>& offsets,
                         const std::optional<Integers>& atoms,
                         const std::optional<Doubles>& weights, Covariance covariance,
                         const std::optional<Doubles>& covariances, bool deviations, Pool pool) {
  Components c;
  c.n_features = view(means).cols;
  c.offsets = to_vector(offsets);
  c.atoms = to_vector(atoms);
  c.covariance = covariance;
  c.deviations = deviations;
  c.pool = pool;
  copy(means, c.means);
  copy(weights, c.weights);
  copy(covariances, c.covariances);
  const py::gil_scoped_release no_gil;
  return Measures(std::move(c));
}

py::tuple to_components(const Measures& self) {
  const Components c = self.compact();
  return py::make_tuple(to_numpy(c.means).reshape({py::ssize_t{-1}, py::ssize_t{c.n_features}}),
                        to_numpy(c.offsets), to_numpy(c.atoms), to_numpy(c.weights), c.covariance,
                        to_numpy(c.covariances), false, c.pool);
}

Measures from_bags(const std::vector<Doubles>& arrays, const std::optional<Doubles>& weights,
                   Pool pool) {
  std::vector<MatrixView> samples(arrays.size());
  std::transform(arrays.begin(), arrays.end(), samples.begin(), view);
  const std::vector<double> flat = to_vector(weights);
  const py::gil_scoped_release no_gil;
  return bags(samples, flat, pool);
}

Measures from_columns(const std::vector<Doubles>& features, const std::optional<Integers>& codes,
                      const std::vector<std::optional<Doubles>>& deviations,
                      const std::optional<Doubles>& weights, Pool pool, const Run& run) {
  Table table;
  table.n_rows = features.empty() ? 0 : features.front().size();
  const auto column = [&](const auto& array) {
    if (array.size() != table.n_rows) throw std::invalid_argument("the columns differ in length");
    return array.data();
  };
  for (const Doubles& feature : features) table.features.push_back(column(feature));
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

  py::class_<Measures>(module, "Measures")
      .def(py::init(&from_components), py::arg("means"), py::arg("offsets") = py::none(),
           py::arg("atoms") = py::none(), py::arg("weights") = py::none(),
           py::arg("covariance") = Covariance::none, py::arg("covariances") = py::none(),
           py::arg("deviations") = false, py::arg("pool") = Pool::mean)
      .def("components", to_components)
      .def("__reduce__",
           [](const Measures& self) {
             return py::make_tuple(py::type::of<Measures>(), to_components(self));
           })
      .def("__len__", &Measures::size)
      .def_property_readonly("n_features", &Measures::n_features)
      .def_property_readonly("covariance",
                             [](const Measures& self) { return self.data()->covariance; })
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
  module.def("histograms", [](const Doubles& counts, const Doubles& support) {
    return histograms(view(counts), view(support));
  });
  module.def("from_columns", from_columns);
  module.def("concatenate", concatenate);
}

}  // namespace smm::python

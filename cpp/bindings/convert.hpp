// Conversions between NumPy and the library, and the handling of the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <supportmeasure/supportmeasure.hpp>

namespace smm::python {

namespace py = pybind11;

template <class T>
using Input = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Doubles = Input<double>;
using Floats = Input<float>;
using Integers = Input<Index>;

template <class T>
View<T> view(const Input<T>& array) {
  if (array.ndim() != 2) throw std::invalid_argument("expected a 2-d array");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
std::vector<T> to_vector(const Input<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
std::vector<T> to_vector(const std::optional<Input<T>>& array) {
  return array ? to_vector(*array) : std::vector<T>();
}

template <class T, class A>
py::array_t<T> to_numpy(const std::vector<T, A>& values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

/// Hands the memory over to NumPy.
inline py::array_t<double> to_numpy(Matrix matrix) {
  auto owned = std::make_unique<Matrix>(std::move(matrix));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Matrix*>(held); });
  const Matrix& held = *owned.release();
  return py::array_t<double>({held.rows, held.cols}, held.values.data(), owner);
}

/// The threads, and a Python function of (stage, fraction) or None.
using Run = std::pair<int, py::object>;

/// Returns work(runtime), computed without the GIL and open to Ctrl-C.
template <class Work>
auto released(const Run& run, const Work& work) {
  const bool silent = run.second.is_none();
  const Runtime runtime{run.first, [&run, silent](const char* stage, double fraction) {
                          if (silent && fraction == 1) return;
                          const py::gil_scoped_acquire gil;
                          if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                          if (!silent) run.second(stage, fraction);
                        }};
  const py::gil_scoped_release no_gil;
  return work(runtime);
}

/// Adds `to_archive` and `from_archive`, and pickles as the bytes of a model file.
template <class T>
py::class_<T> saved_class(py::module_& module, const char* name) {
  py::class_<T> cls(module, name);
  cls.def("to_archive", &T::to_archive)
      .def_static("from_archive", &T::from_archive)
      .def(py::pickle([](const T& self) { return py::bytes(self.to_archive().to_bytes()); },
                      [](const py::bytes& bytes) {
                        return T::from_archive(Archive::from_bytes(std::string_view(bytes)));
                      }));
  return cls;
}

void bind_measures(py::module_& module);
void bind_options(py::module_& module);
void bind_models(py::module_& module);
void bind_findings(py::module_& module);
void bind_two_sample(py::module_& module);

}  // namespace smm::python

#include "convert.hpp"

#define SMM_FIELD(Type, name) def_readwrite(#name, &Type::name)

namespace smm::python {
namespace {

void bind_enums(py::module_& module) {
  py::enum_<PointKernel> kernels(module, "PointKernel");
  kernels.value("auto", PointKernel::automatic).value("learned", PointKernel::learned);
#define SMM_VALUE(name) kernels.value(#name, PointKernel::name);
  SMM_POINT_KERNELS(SMM_VALUE)
  kernels.def_property_readonly("uses_gamma", uses_gamma);
  py::enum_<Level2>(module, "Level2")
      .value("linear", Level2::linear)
      .value("poly", Level2::poly)
      .value("rbf", Level2::rbf);
  py::enum_<Method>(module, "Method")
      .value("double", Method::double_precision)
      .value("single", Method::single_precision)
      .value("low_rank", Method::low_rank)
      .value("precomputed", Method::precomputed);
  py::enum_<Task>(module, "Task")
      .value("classification", Task::classification)
      .value("regression", Task::regression)
      .value("one_class", Task::one_class)
      .value("ranking", Task::ranking);
  py::enum_<FeatureMap::Kind>(module, "MapKind")
      .value("kernel_rows", FeatureMap::Kind::kernel_rows)
      .value("nystroem", FeatureMap::Kind::nystroem)
      .value("fourier", FeatureMap::Kind::fourier);
}

Targets make_targets(const std::optional<Doubles>& y, const std::optional<Doubles>& weights,
                     const std::optional<Integers>& pairs, const std::optional<Integers>& queries,
                     const std::optional<Integers>& groups) {
  Targets targets(to_vector(y));
  targets.weights = to_vector(weights);
  targets.groups = to_vector(groups);
  targets.queries = to_vector(queries);
  for (py::ssize_t at = 0; pairs && at + 1 < pairs->size(); at += 2) {
    targets.pairs.push_back({pairs->data()[at], pairs->data()[at + 1]});
  }
  return targets;
}

}  // namespace

void bind_options(py::module_& module) {
  bind_enums(module);
  py::class_<KernelOptions>(module, "KernelOptions")
      .def(py::init<>())
      .SMM_FIELD(KernelOptions, kernel)
      .SMM_FIELD(KernelOptions, gamma)
      .SMM_FIELD(KernelOptions, degree)
      .SMM_FIELD(KernelOptions, coef0)
      .SMM_FIELD(KernelOptions, normalize)
      .SMM_FIELD(KernelOptions, level2)
      .SMM_FIELD(KernelOptions, level2_gamma)
      .SMM_FIELD(KernelOptions, level2_degree)
      .SMM_FIELD(KernelOptions, level2_coef0)
      .SMM_FIELD(KernelOptions, kernel_tol)
      .SMM_FIELD(KernelOptions, standardize)
      .SMM_FIELD(KernelOptions, neighbour_widths)
      .SMM_FIELD(KernelOptions, gamma_factor)
      .SMM_FIELD(KernelOptions, level2_gamma_factor)
      .SMM_FIELD(KernelOptions, low_rank);
  py::class_<MachineOptions>(module, "MachineOptions")
      .def(py::init<>())
      .SMM_FIELD(MachineOptions, task)
      .SMM_FIELD(MachineOptions, C)
      .SMM_FIELD(MachineOptions, C_factor)
      .SMM_FIELD(MachineOptions, nu)
      .SMM_FIELD(MachineOptions, epsilon)
      .SMM_FIELD(MachineOptions, class_weights)
      .SMM_FIELD(MachineOptions, balanced)
      .SMM_FIELD(MachineOptions, probability)
      .SMM_FIELD(MachineOptions, break_ties)
      .SMM_FIELD(MachineOptions, calibrate)
      .SMM_FIELD(MachineOptions, tol)
      .SMM_FIELD(MachineOptions, max_iter)
      .SMM_FIELD(MachineOptions, seed);
  py::class_<TrainOptions>(module, "TrainOptions")
      .def(py::init<>())
      .SMM_FIELD(TrainOptions, kernel)
      .SMM_FIELD(TrainOptions, machine)
      .SMM_FIELD(TrainOptions, cache_size);
  py::class_<Targets>(module, "Targets")
      .def(py::init(&make_targets), py::arg("y") = py::none(), py::arg("weights") = py::none(),
           py::arg("pairs") = py::none(), py::arg("queries") = py::none(),
           py::arg("groups") = py::none());
}

}  // namespace smm::python

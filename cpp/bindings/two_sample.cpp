#include "convert.hpp"

namespace smm::python {

void bind_two_sample(py::module_& module) {
  module.def("two_sample_test", [](const Doubles& a, const Doubles& b, Index permutations,
                                   std::uint64_t seed, const Run& run) {
    const TwoSampleResult result = released(run, [&](const Runtime& runtime) {
      return two_sample_test(view(a), view(b), permutations, seed, runtime);
    });
    return std::pair(result.statistic, result.p_value);
  });
}

}  // namespace smm::python

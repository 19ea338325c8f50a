// The point kernels, and two formulas that only the library uses.
#pragma once

#include <supportmeasure/point_kernels.hpp>

#include "tiles/layout.hpp"

namespace smm {

#define SMM_DECLARE_FORM(name) const Form& name##_form();
SMM_POINT_KERNELS(SMM_DECLARE_FORM)
SMM_DECLARE_FORM(distance)
SMM_DECLARE_FORM(wave)

#define SMM_FORM_OF(name) name##_form,
inline constexpr const Form& (*kForms[])() = {SMM_POINT_KERNELS(SMM_FORM_OF)};
constexpr auto kLastPointKernel = static_cast<PointKernel>(std::size(kForms) - 1);

inline const Form& form_of(PointKernel kernel) {
  require(kernel != PointKernel::learned,
          "kernel='learned' needs labels, so it is for SMM, SMMRegressor and SMMRanker; name a "
          "kernel such as 'rbf'");
  return kernel == PointKernel::automatic ? rbf_form() : kForms[static_cast<int>(kernel)]();
}

inline PointKernel kernel_of(const Form& form) {
  const auto is_it = [&](auto* other) { return &other() == &form; };
  return static_cast<PointKernel>(std::find_if(kForms, std::end(kForms), is_it) - kForms);
}

}  // namespace smm

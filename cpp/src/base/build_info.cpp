#include <Eigen/Core>

#include "base/parallel.hpp"
#include "simd/simd.hpp"

namespace smm {

BuildInfo build_info() {
  BuildInfo info;
  info.version = SMM_VERSION;
  info.isa = simd::table().name;
  for (int i = 0; simd::supported(i) != nullptr; ++i) {
    info.available_isas.emplace_back(simd::supported(i)->name);
  }
  info.threads = default_threads();
#ifdef _OPENMP
  info.openmp = true;
#endif
#ifdef EIGEN_PATCH_VERSION
  info.eigen = text(EIGEN_MAJOR_VERSION, '.', EIGEN_MINOR_VERSION, '.', EIGEN_PATCH_VERSION);
#else
  info.eigen = text(EIGEN_WORLD_VERSION, '.', EIGEN_MAJOR_VERSION, '.', EIGEN_MINOR_VERSION);
#endif
  info.compiler = SMM_COMPILER;
  return info;
}

}  // namespace smm

// The kernels k on points. Each is defined by the file of its name in cpp/src/kernels.
#pragma once

// Model files store a kernel's place in this list, so a new one goes last.
#define SMM_POINT_KERNELS(X) X(linear) X(poly) X(rbf) X(laplacian) X(energy) X(matern)

namespace smm {

/// Level 1 is K(P, Q) = E k(x, z), with x ~ P and z ~ Q independent.
enum class PointKernel {
  automatic = -2,  ///< Training: see `kernel_for`. Elsewhere: `rbf`.
  learned,         ///< Training only: no one k, but terms that the labels weigh.
#define SMM_ENUMERATOR(name) name,
  SMM_POINT_KERNELS(SMM_ENUMERATOR)
#undef SMM_ENUMERATOR
};

/// Whether `gamma` plays a part in it.
bool uses_gamma(PointKernel kernel);

}  // namespace smm

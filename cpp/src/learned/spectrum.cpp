#include "learned/spectrum.hpp"

#include <Eigen/Eigenvalues>

namespace smm {

Spectrum::Spectrum(const Matrix& symmetric)
    : values(symmetric.rows), vectors(symmetric.rows, symmetric.rows) {
  const Index n = symmetric.rows;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(symmetric.values.data(), n, n));
  for (Index k = 0; k < n; ++k) values[k] = std::max(solver.eigenvalues()[k], 0.0);
  std::copy_n(solver.eigenvectors().data(), n * n, vectors.values.data());
}

}  // namespace smm

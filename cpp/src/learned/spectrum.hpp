// The eigenvalues and eigenvectors of a positive semidefinite matrix.
#pragma once

#include <supportmeasure/array.hpp>

namespace smm {

struct Spectrum {
  std::vector<double> values;  // Rising, and not negative.
  Matrix vectors;              // One a row.

  explicit Spectrum(const Matrix& symmetric);
};

}  // namespace smm

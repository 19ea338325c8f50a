// Kernel rows for the solver: from a finished matrix, or computed on demand.
#pragma once

#include "gram/evaluator.hpp"
#include "solver/kernel_rows.hpp"

namespace smm {

/// Borrows the matrix.
std::unique_ptr<KernelRows> dense_rows(MatrixView gram);
std::unique_ptr<KernelRows> dense_rows(Matrix gram);

/// The fastest way within `cache_bytes`. `reused` says that several machines will read the rows.
std::unique_ptr<KernelRows> make_rows(const Kernel& kernel, const Operand& x, double cache_bytes,
                                      bool reused);

}  // namespace smm

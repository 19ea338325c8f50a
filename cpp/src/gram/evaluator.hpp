// The final kernel between any rows and one set of columns.
#pragma once

#include "terms/term.hpp"

namespace smm {

class Evaluator {
 public:
  Evaluator(Kernel kernel, Prepared columns);
  Evaluator(const Evaluator& parent, const Indices& indices);

  const Kernel& kernel() const { return kernel_; }
  const Prepared& columns() const { return prepared_; }
  const Indices& borders() const { return tiles_.borders(); }
  /// The share of the rows' components that go through single precision.
  double single_share(const Prepared& rows) const;

  void evaluate(const Prepared& rows, Sweep sweep, const Sink& sink) const;
  /// Writes row i at `out + i * stride`.
  void fill(const Prepared& rows, double* out, Index stride) const;
  Matrix matrix(const Prepared& rows) const;

  /// The columns against themselves, which needs their diagonal. T is float or double.
  template <class T>
  void fill_symmetric(T* out, Index stride) const;
  Matrix symmetric() const;

 private:
  Kernel kernel_;
  Prepared prepared_;
  PackedColumns tiles_;
};

/// Throws if a kernel that can overflow has.
void require_finite_kernel(const double* values, Index n);

/// Calls body(indices) on consecutive measures: at most `most`, of a bounded size in all.
void for_each_batch(const Measures& x, Index most, const std::function<void(const Indices&)>& body);

}  // namespace smm

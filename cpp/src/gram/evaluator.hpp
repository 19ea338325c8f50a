// The final kernel between any rows and one set of columns.
#pragma once

#include "gram/kernel.hpp"

namespace smm {

class Evaluator {
 public:
  Evaluator(Kernel kernel, Operand columns);
  Evaluator(const Evaluator& parent, const Indices& indices);

  const Kernel& kernel() const { return kernel_; }
  const Operand& columns() const { return prepared_; }
  const Indices& borders() const { return tiles_.front()->borders(); }

  void evaluate(const Operand& rows, Sweep sweep, const Sink& sink) const;
  /// Writes row i at `out + i * stride`.
  void fill(const Operand& rows, double* out, Index stride) const;
  Matrix matrix(const Operand& rows) const;

  /// The columns against themselves, which needs their diagonal. T is float or double.
  template <class T>
  void fill_symmetric(T* out, Index stride) const;
  Matrix symmetric() const;

 private:
  void evaluate_term(Index t, const Prepared& rows, Sweep sweep, Index first_column,
                     const Sink& sink) const;
  void evaluate_sum(const Operand& rows, Sweep sweep, const Sink& sink) const;

  Kernel kernel_;
  Operand prepared_;
  std::vector<std::unique_ptr<const PackedColumns>> tiles_;  // For each term.
};

/// Operations for one entry among these measures.
double entry_cost(const Kernel& kernel, const Operand& x);

/// Calls body(indices) on consecutive measures: at most `most`, of a bounded size in all.
void for_each_batch(const Measures& x, Index most, const std::function<void(const Indices&)>& body,
                    Index most_values = Index{1} << 21);

}  // namespace smm

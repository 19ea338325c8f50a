// A fitted kernel with the measures that new ones are compared with.
#pragma once

#include "gram/evaluator.hpp"
#include "terms/kinds.hpp"

namespace smm {

class SupportMeasures {
 public:
  /// Keeps the chosen measures. It lets go of the others' memory if they are most of it.
  SupportMeasures(const Kernel& kernel, const Measures& x, const Operand& prepared,
                  const Indices& chosen);
  explicit SupportMeasures(const Reader& in);
  void write(const Writer& out) const;

  const Kernel& kernel() const { return kernel_; }
  /// The first term: the only one, in the paper's kernels.
  const Term& term() const { return kernel_.terms.front(); }
  const Measures& measures() const { return measures_; }
  /// After loading, it is built on first use.
  const Evaluator& evaluator() const;
  /// Refuses measures that cannot be compared with these.
  void require_comparable(const Measures& x) const;
  /// K(x, measures).
  Matrix matrix(const Measures& x) const;

 private:
  Kernel kernel_;
  Measures measures_;
  std::vector<Restore> restorers_;
  mutable std::shared_ptr<const Evaluator> evaluator_;
};

}  // namespace smm

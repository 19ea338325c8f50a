// A fitted kernel with the measures that new ones are compared with.
#pragma once

#include "file/fields.hpp"
#include "gram/evaluator.hpp"

namespace smm {

void write_kernel(const Writer& out, const Kernel& kernel);
Kernel read_kernel(const Reader& in);

template <class IO, class S>
void scaling_fields(const IO& io, S& scaling) {
  io("centre", scaling.centre);
  io("inverse_scale", scaling.inverse_scale);
}
Scaling read_scaling(const Reader& in);

class SupportMeasures {
 public:
  /// Keeps the chosen measures. It lets go of the others' memory if they are most of it.
  SupportMeasures(const Kernel& kernel, const Measures& x, const Prepared& prepared,
                  const Indices& chosen);
  explicit SupportMeasures(const Reader& in);
  void write(const Writer& out) const;

  const Kernel& kernel() const { return kernel_; }
  const Measures& measures() const { return measures_; }
  const Indices& groups() const { return groups_; }
  /// After loading, it is built on first use.
  const Evaluator& evaluator() const;
  /// Refuses measures that cannot be compared with these.
  void require_comparable(const Measures& x) const;
  /// K(x, measures).
  Matrix matrix(const Measures& x) const;

 private:
  Kernel kernel_;
  Measures measures_;
  Indices groups_;
  bool on_support_ = false;
  Matrix features_;  // Low rank, as loaded.
  Indices uncovered_;
  mutable std::shared_ptr<const Evaluator> evaluator_;
};

}  // namespace smm

// A kernel is a weighted sum of terms.
#pragma once

#include "terms/term.hpp"

namespace smm {

/// Measures as each term of a kernel sees them.
struct Operand {
  std::vector<Prepared> terms;

  Operand() = default;
  Operand(Prepared only) { terms.push_back(std::move(only)); }

  Index size() const { return terms.front().size(); }
  Operand subset(const Indices& indices) const {
    Operand chosen;
    for (const Prepared& term : terms) chosen.terms.push_back(term.subset(indices));
    return chosen;
  }
};

struct Kernel {
  std::vector<Term> terms;

  Kernel() = default;
  Kernel(Term only) { terms.push_back(std::move(only)); }

  Operand prepare(const Measures& x, bool with_diagonal = false) const {
    Operand prepared;
    for (const Term& term : terms) {
      prepared.terms.push_back(
          term.prepare(term.side_of(x), with_diagonal || term.needs_diagonal()));
    }
    return prepared;
  }

  /// The final K(P, P) of measures that were prepared with their diagonal.
  std::vector<double> diagonal(const Operand& x) const {
    std::vector<double> selves(x.size(), 0.0);
    for (Index t = 0; t < length(terms); ++t) {
      for (Index i = 0; i < x.size(); ++i)
        selves[i] += terms[t].weight * terms[t].level2.on_diagonal(x.terms[t].diagonal[i]);
    }
    require_finite_kernel(selves.data(), x.size());
    return selves;
  }
};

}  // namespace smm

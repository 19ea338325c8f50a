// The kinds of term. Each is a file beside this one; gram/plan.cpp chooses among them.
#pragma once

#include "terms/growth.hpp"
#include "terms/term.hpp"

namespace smm {

using Kind = std::shared_ptr<const TermKind>;

/// The tiles on the components themselves.
Kind exact_kind();

/// The linear kernel: the product of the measures' means. If only distances count, level 1 is
/// -|a - b|^2 / 2 with a zero diagonal, which cannot cancel.
Kind pooled_kind(bool distances_only);

inline Kind plain_kind(const Level1Kernel& level1) {
  return level1.is(linear_form()) ? pooled_kind(false) : exact_kind();
}

/// Histograms H on bins with the kernel matrix G have K = (H G) H'.
constexpr Index kMostBins = 4096;
Kind histogram_kind(const Level1Kernel& level1, const Components& histograms);
/// Whether that is cheaper than the tiles for a Gram of these measures.
bool histograms_pay(const Level1Kernel& level1, const Side& side);

/// Products of projections on an expansion. Gives the term that kind, and prepares its measures.
Prepared adopt_low_rank(Term& term, Side source, LowRank found);

/// Transfer: the inner kind times similarity(group of the row, group of the column). The groups
/// are the marks.
Kind grouped_kind(Kind inner, Matrix similarity);
void scale_by_groups(const double* similarities, const Index* groups, Index count, double* values);

/// Gives a term from a file its kind, and prepares the support measures. It may be slow, so it
/// waits until they are needed.
using Restore = std::function<Prepared(Term& term, Side source)>;
Restore read_kind(const Reader& in, Term& term, const Measures& support);
Restore read_low_rank(const Reader& in, Term& term, Index n_support);

}  // namespace smm

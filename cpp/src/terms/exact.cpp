#include "terms/kinds.hpp"

namespace smm {
namespace {

class Exact final : public TermKind {
 public:
  Level1Kernel tile_kernel(const Term& term) const override { return term.level1; }
  void prepare(const Term& term, Prepared& x, const Tolerance* on_diagonal) const override {
    if (on_diagonal != nullptr)
      term.set_diagonal(x, self_kernels(term.level1, x.source, *on_diagonal));
  }
  void write(const Writer& out, const Prepared& /*support*/) const override {
    out("kind", std::string("exact"));
  }
};

}  // namespace

Kind exact_kind() { return std::make_shared<const Exact>(); }

}  // namespace smm

// All that the library needs to know of a point kernel. Each file in kernels/ defines one.
#pragma once

#include <optional>
#include <tuple>

#include "base/random.hpp"
#include "measures/moments.hpp"
#include "simd/simd.hpp"

namespace smm {

class Form;
class Judge;
struct Frame;

constexpr double kLog2E = 1.4426950408889634;

/// A point kernel with its numbers. Scaling is a model's last step: the tiles apply it as they
/// pack, so that the data is never copied for it.
struct Level1Kernel {
  const Form* form = nullptr;
  double gamma = 1;
  double coef0 = 0;
  int degree = 1;
  Scaling scaling;

  static Level1Kernel plain(const Form& form, Index d) {
    return {&form, 1, 0, 1, Scaling::identity(d)};
  }
  Index d() const { return scaling.size(); }
  bool is(const Form& other) const { return form == &other; }
  bool is_bounded() const;
};

/// Which of a form's formulas a row gets, and in which precision.
struct Layout {
  int formula = 0;
  bool single = false;
  int shared_copies = 0;  // How many of the two sides have the columns' one covariance.
  Index block = 1;        // As in `simd::Tile`.

  auto key() const { return std::tie(formula, single, shared_copies, block); }
  bool operator<(const Layout& other) const { return key() < other.key(); }
};

/// How a formula wants its components: a lead, then multiplier x, then ridge I + widening S.
struct Packing {
  enum class Lead {
    shift,     // The span's.
    expanded,  // That, less half the squared length, plus log2 of a row's weight.
    length
  };
  Lead lead = Lead::shift;
  double multiplier = 1;
  double factor = 0;  // As in `simd::Tile`.
  Covariance covariance = Covariance::none;
  double widening = 1;
  double ridge = 0;
  bool needs_scratch = false;  // (fields + 2 d) vectors for each of a panel's.
  bool scales_columns = true;
};

/// Scaling by a power of two is exact, so differences of coordinates stay exact.
inline double power_of_two_near(double value) {
  return value > 0 ? std::exp2(std::ilogb(value)) : 1;
}

/// Derive a kernel from `BoundedForm` or `GrowingForm`. What it leaves out does not compile.
class Form {
 public:
  Form(const char* kernel_name, const simd::Formula* all) : name(kernel_name), formulas(all) {}
  virtual ~Form() = default;

  /// The cheapest layout that `judge` finds accurate enough.
  virtual Layout layout(const Level1Kernel& k, const Judge& judge) const = 0;
  virtual Packing packing(const Level1Kernel& k, const Frame& frame,
                          const Layout& layout) const = 0;
  /// Operations for one pair of components, in double.
  virtual double pair_cost(const Level1Kernel& k, Covariance kind) const = 0;
  /// Whether E k is known for components with covariances.
  virtual bool has_closed_form(const Level1Kernel& k) const = 0;
  virtual bool uses_gamma() const = 0;
  /// Whether k lies in [0, 1].
  virtual bool is_bounded() const = 0;
  /// The root of a bound on |K(N, N)|, for a component with this squared length and trace.
  virtual double reach(const Level1Kernel& k, double squared, double trace) const = 0;
  /// A random w, in turns, with k(x, z) = E cos(2 pi w.(x - z)).
  virtual void draw_frequency(const Level1Kernel& k, Random& random, double* w) const = 0;

  // What only some kernels have.

  /// -2 log2 K(N, N) for component c, where that can underflow.
  virtual double self_log_det(const Level1Kernel& /*k*/, const Components& /*data*/, Index /*c*/,
                              Covariance /*kind*/) const {
    return 0;
  }
  /// Whether Gaussians that share a covariance cost no more than points.
  virtual bool whitens() const { return false; }
  virtual bool is_definite(const Level1Kernel& /*k*/) const { return true; }
  /// The square of the Lipschitz constant of a function of unit norm.
  virtual std::optional<double> steepness(const Level1Kernel& /*k*/) const { return {}; }

  const char* const name;
  const simd::Formula* const formulas;
};

/// A function of x - z that falls from 1.
class BoundedForm : public Form {
 public:
  using Form::Form;
  bool uses_gamma() const final { return true; }
  bool is_bounded() const final { return true; }
  double reach(const Level1Kernel& /*k*/, double /*squared*/, double /*trace*/) const final {
    return 1;
  }
};

/// One that grows with x.
class GrowingForm : public Form {
 public:
  using Form::Form;
  bool is_bounded() const final { return false; }
  void draw_frequency(const Level1Kernel& /*k*/, Random& /*random*/, double* /*w*/) const final {
    require(false, "kernel '", name,
            "' has no Fourier features; use method 'nystroem', or a kernel such as 'rbf' or "
            "'laplacian'");
  }
};

inline bool Level1Kernel::is_bounded() const { return form->is_bounded(); }

}  // namespace smm

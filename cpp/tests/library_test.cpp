// The C++ interface against slow oracles. Small enough for sanitizers and emulators.
#include <supportmeasure/supportmeasure.hpp>

#include <cmath>
#include <iostream>

#include "base/random.hpp"
#include "measures/components.hpp"
#include "simd/simd.hpp"

namespace smm {
namespace {

#define CHECK(...) require((__VA_ARGS__), "line ", __LINE__, ": ", #__VA_ARGS__)

template <class Error, class Body>
bool throws(const Body& body) {
  try {
    body();
  } catch (const Error&) {
    return true;
  }
  return false;
}

template <class A, class B>
double largest_gap(const A& a, const B& b) {
  double gap = a.size() == b.size() ? 0 : HUGE_VAL;
  for (Index i = 0; i < std::min(length(a), length(b)); ++i) {
    const double difference = std::abs(a[i] - b[i]);
    gap = difference <= gap ? gap : std::isnan(difference) ? HUGE_VAL : difference;
  }
  return gap;
}

// Two features; odd measures are twice as wide as even ones.
Measures draw(Index n, Index least, Index most, Covariance kind = Covariance::none) {
  Random random(n + most);
  Components c;
  c.n_features = 2;
  c.covariance = kind;
  c.offsets = {0};
  for (Index i = 0; i < n; ++i) {
    c.offsets.push_back(c.offsets.back() + least + random.below(most - least + 1));
    for (Index k = c.offsets[i]; k < c.offsets[i + 1]; ++k) {
      for (int feature = 0; feature < 2; ++feature)
        c.means.push_back(random.normal() * (i % 2 == 0 ? 1 : 2));
      c.weights.push_back(random.uniform());
      const double a = random.uniform();
      const double b = random.uniform();
      if (kind == Covariance::spherical) c.covariances.push_back(a);
      if (kind == Covariance::diagonal) c.covariances.insert(c.covariances.end(), {a, b});
      if (kind == Covariance::full) c.covariances.insert(c.covariances.end(), {a, a * b, a * b, b});
    }
  }
  return Measures(std::move(c));
}

std::vector<double> alternating(Index n, Index classes = 2) {
  std::vector<double> y(n);
  for (Index i = 0; i < n; ++i) y[i] = static_cast<double>(i % classes);
  return y;
}

// The RBF closed form at gamma = 1 / 2, with the 2 x 2 inverse written out.
double slow_entry(const Measures& x, Index i, const Measures& y, Index j) {
  double total = 0;
  for (Index p = x.begin(i); p < x.end(i); ++p) {
    for (Index q = y.begin(j); q < y.end(j); ++q) {
      const auto a = [&](Index r, Index s) {
        return (r == s ? 1 : 0) + covariance_entry(*x.data(), p, r, s) +
               covariance_entry(*y.data(), q, r, s);
      };
      const double u = x.data()->mean_of(p, nullptr)[0] - y.data()->mean_of(q, nullptr)[0];
      const double v = x.data()->mean_of(p, nullptr)[1] - y.data()->mean_of(q, nullptr)[1];
      const double det = a(0, 0) * a(1, 1) - square(a(0, 1));
      const double form = (a(1, 1) * u * u - 2 * a(0, 1) * u * v + a(0, 0) * v * v) / det;
      total +=
          x.data()->weight_of(p) * y.data()->weight_of(q) * std::exp(-form / 2) / std::sqrt(det);
    }
  }
  return total / x.total_weight(i) / y.total_weight(j);
}

void kernels_match_the_formula() {
  const auto kinds = {Covariance::none, Covariance::spherical, Covariance::diagonal,
                      Covariance::full};
  for (const Covariance left : kinds) {
    for (const Covariance right : kinds) {
      const Measures x = draw(9, 1, 14, left);
      const Measures y = draw(19, 1, 7, right);
      Matrix slow(x.size(), y.size());
      for (Index at = 0; at < length(slow.values); ++at)
        slow.values[at] = slow_entry(x, at / slow.cols, y, at % slow.cols);
      KernelOptions rough;
      rough.kernel_tol = 1e-4;
      CHECK(largest_gap(gram(x, y).values, slow.values) < 1e-13);
      CHECK(largest_gap(gram(x, y, rough).values, slow.values) < 1e-5);
    }
  }
}

void symmetry_and_threads_change_nothing() {
  const Measures x = concatenate({draw(70, 1, 5), draw(1, 2100, 2100), draw(3, 60, 130)});
  for (const PointKernel kernel : {PointKernel::linear, PointKernel::poly, PointKernel::rbf,
                                   PointKernel::laplacian, PointKernel::energy}) {
    KernelOptions options;
    options.kernel = kernel;
    options.normalize = true;
    const Matrix one = gram(x, options, {1, {}});
    CHECK(one.values == gram(x, options, {3, {}}).values);
    const Matrix top = gram(x.subset(range(0, 8)), x, options);
    CHECK(largest_gap(top.values, std::vector<double>(one.row(0), one.row(8))) < 1e-12);
  }
}

// Any shape, at any alignment, changes its own entries and no others.
template <class T>
void check_blocks(void (*write)(const simd::Block&, T*, T*, Index)) {
  constexpr Index kSide = 101;
  Random random(0);
  for (Index trial = 0; trial < 200; ++trial) {
    const Index rows = 1 + random.below(simd::kBlockRows);
    const Index columns = 1 + random.below(70);
    const Index corner = random.below(16);
    const Index mirror = simd::kBlockRows * kSide + random.below(16);
    std::vector<double> values(rows * columns);
    std::vector<T> out(2 * kSide * kSide, -1);
    std::vector<T> expected = out;
    for (Index at = 0; at < rows * columns; ++at) {
      const Index r = at / columns;
      const Index c = at % columns;
      values[at] = random.uniform();
      expected[corner + r * kSide + c] = expected[mirror + c * kSide + r] =
          static_cast<T>(values[at]);
    }
    write({values.data(), columns, rows, columns, trial % 2 == 1}, &out[corner], &out[mirror],
          kSide);
    CHECK(out == expected);
  }
}

void blocks_are_written_exactly() {
  for (int rank = 0; simd::supported(rank) != nullptr; ++rank) {
    check_blocks(simd::supported(rank)->write_block);
    check_blocks(simd::supported(rank)->write_float_block);
  }
}

void low_rank_meets_its_bound() {
  const Measures x = draw(40, 200, 300);
  KernelOptions options;
  options.gamma = 0.05;
  const Matrix exact = gram(x.subset({0, 1}), x, options);
  options.kernel_tol = 1e-5;
  Method method = Method::precomputed;
  const Matrix fast = gram(x, options, {}, &method);
  CHECK(method == Method::low_rank);
  CHECK(largest_gap(exact.values, std::vector<double>(fast.row(0), fast.row(2))) <
        1e-5 * fast(1, 1));
}

void histograms_equal_weighted_bags() {
  const Matrix support = draw(12, 1, 1).means();
  Random random(1);
  Matrix counts(30, 12);
  for (double& count : counts.values) count = 1 + static_cast<double>(random.below(9));
  const Measures same =
      bags(std::vector<MatrixView>(30, support), {counts.values.begin(), counts.values.end()});
  CHECK(largest_gap(gram(histograms(counts, support)).values, gram(same).values) < 1e-13);
}

void solutions_meet_the_optimality_conditions() {
  const Index n = 1700;
  const Measures x = draw(n, 1, 1);
  for (const double cache_size : {0.01, 100.0}) {
    TrainOptions options;
    options.cache_size = cache_size;
    options.machine.tol = 1e-4;
    const Model model = train(x, alternating(n), options);
    const Matrix f = model.decision_function(x);
    std::vector<double> alpha(n, 0.0);
    const Solution& s = model.solution();
    for (Index k = 0; k < length(s.support); ++k) alpha[s.support[k]] = std::abs(s.dual_coef(0, k));
    CHECK(s.converged && std::abs(sum(s.dual_coef.values)) < 1e-9);
    for (Index i = 0; i < n; ++i) {
      const double margin = f(i, 0) * (i % 2 == 1 ? 1 : -1);
      CHECK(alpha[i] <= s.C && (alpha[i] == s.C || margin > 0.999) &&
            (alpha[i] == 0 || margin < 1.001));
    }
  }
}

void every_machine_survives_a_file() {
  const Measures x = draw(45, 5, 20);
  for (const Task task : {Task::classification, Task::regression, Task::one_class, Task::ranking}) {
    for (const bool with_nu : {false, true}) {
      TrainOptions options;
      options.machine.task = task;
      options.machine.probability = task == Task::classification;
      if (with_nu) options.machine.nu = 0.4;
      const Model model = train(x, alternating(45, 3), options);
      const Model loaded = Model::from_archive(Archive::from_bytes(model.to_archive().to_bytes()));
      CHECK(loaded.predict(x) == model.predict(x));
      CHECK(loaded.decision_function(x).values == model.decision_function(x).values);
      if (task == Task::one_class) {
        CHECK(reasons(loaded, x)[3].feature == reasons(model, x)[3].feature);
      } else {
        CHECK(loaded.explain(x.subset({3})).rows == x.end(3) - x.begin(3));
      }
    }
  }
}

void cross_validation_equals_separate_fits() {
  const Measures x = draw(40, 5, 9);
  std::vector<TrainOptions> candidates(2);
  for (Index c = 0; c < 2; ++c) {
    candidates[c].kernel.gamma = candidates[c].kernel.level2_gamma = 0.5;
    candidates[c].kernel.standardize = false;
    candidates[c].kernel.kernel_tol = 0;
    candidates[c].machine.C = c == 0 ? 1 : 30;
    candidates[c].machine.tol = 1e-10;
  }
  Index reports = 0;
  cross_validate(
      x, alternating(40), candidates, {{range(0, 30), range(30, 40)}}, [&](const Trial& trial) {
        const Model alone =
            train(x.subset(range(0, 30)), alternating(30), candidates[trial.candidate]);
        CHECK(largest_gap(trial.decisions.values,
                          alone.decision_function(x.subset(range(30, 40))).values) < 1e-7);
        ++reports;
      });
  CHECK(reports == 2);
}

void features_approximate_the_kernel() {
  const Measures x = draw(20, 1, 4, Covariance::full);
  KernelOptions options;
  options.gamma = 0.5;
  options.standardize = false;
  KernelOptions dot;
  dot.kernel = PointKernel::linear;
  for (const auto& [kind, error] :
       {std::pair(FeatureMap::Kind::nystroem, 1e-6), std::pair(FeatureMap::Kind::fourier, 0.06)}) {
    const Matrix features = FeatureMap(x, kind, options, 2001).transform(x);
    CHECK(largest_gap(gram(points(features), dot).values, gram(x).values) < error);
  }
}

void applications_keep_what_they_should() {
  const Measures x = draw(120, 1, 1);
  CHECK(largest_gap(Shrinkage::fit(x).transform(x).means().values, x.means().values) == 0);
  Indices groups(120);
  for (Index i = 0; i < 120; ++i) groups[i] = i % 6;
  const Squashed few = squash(x, groups, 12);
  CHECK(few.measures.size() == 12 && std::abs(sum(few.weights) - 12) < 1e-9);
  TrainOptions options;
  options.kernel.level2_gamma = 0;
  CHECK(TransferModel(x, alternating(120), groups, options).predict(x, groups) ==
        train(x, alternating(120)).predict(x));
  options.kernel.level2_gamma.reset();
  const TransferModel searched(x, alternating(120), groups, options);
  CHECK(TransferModel::from_archive(searched.to_archive()).predict(x, groups) ==
        searched.predict(x, groups));
}

void errors_are_exceptions() {
  const Measures x = draw(10, 2, 3);
  CHECK(throws<MeasureError>([] { points(Matrix(2, 2, NAN)); }));
  CHECK(throws<std::invalid_argument>([&] { train(x, std::vector<double>(10, 1.0)); }));
  CHECK(throws<std::invalid_argument>([&] { gram(x, points(Matrix(2, 3, 0.0))); }));
  CHECK(throws<std::invalid_argument>([] { gram(Measures()); }));
  CHECK(throws<std::invalid_argument>([] { Archive::from_bytes("no model"); }));
  CHECK(throws<std::out_of_range>([&] { x.subset({10}); }));
  CHECK(throws<OutOfMemory>([] { Matrix(Index{1} << 40, Index{1} << 40); }));
  const Runtime cancelling{
      2, [](const char* /*stage*/, double /*fraction*/) { throw std::runtime_error("stop"); }};
  CHECK(throws<std::runtime_error>([&] { gram(x, {}, cancelling); }));
}

}  // namespace
}  // namespace smm

int main() {
  using namespace smm;
  int passed = 0;
  int failed = 0;
  for (const auto test :
       {kernels_match_the_formula, symmetry_and_threads_change_nothing, blocks_are_written_exactly,
        low_rank_meets_its_bound, histograms_equal_weighted_bags,
        solutions_meet_the_optimality_conditions, every_machine_survives_a_file,
        cross_validation_equals_separate_fits, features_approximate_the_kernel,
        applications_keep_what_they_should, errors_are_exceptions}) {
    try {
      test();
      ++passed;
    } catch (const std::exception& error) {
      std::cout << "test " << passed + ++failed << " failed: " << error.what() << '\n';
    }
  }
  std::cout << build_info().isa << ": " << passed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}

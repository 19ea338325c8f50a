#include "learned/gate.hpp"

#include <Eigen/Cholesky>

#include "base/parallel.hpp"
#include "gram/evaluator.hpp"

namespace smm {
namespace {

constexpr Index kMostExamples = 200;
constexpr double kRidge = 0.1;
constexpr double kStandardErrors = 2;

// One column a class, or the values.
Eigen::MatrixXd targets_of(const Labels& labels) {
  if (!labels.values.empty())
    return Eigen::Map<const Eigen::VectorXd>(labels.values.data(), labels.size());
  Eigen::MatrixXd targets = Eigen::MatrixXd::Zero(labels.size(), labels.n_classes);
  for (Index i = 0; i < labels.size(); ++i) targets(i, labels.classes[i]) = 1;
  return targets;
}

// The held-out errors of kernel ridge regression, once its predictions are as bold as suits them:
// a kernel that ranks well but timidly would do as well under the machine's hinge.
std::vector<double> squared_errors(const Eigen::MatrixXd& predictions,
                                   const Eigen::MatrixXd& targets) {
  const double slope =
      std::max(predictions.cwiseProduct(targets).sum(), 0.0) / (predictions.squaredNorm() + 1e-300);
  const Eigen::VectorXd errors = (slope * predictions - targets).rowwise().squaredNorm();
  return {errors.begin(), errors.end()};
}

void predict(const Kernel& kernel, const Measures& x, const Eigen::MatrixXd& targets,
             const Fold& fold, Eigen::MatrixXd& out) {
  const Matrix gram = Evaluator(kernel, kernel.prepare(x, true)).symmetric();
  const Eigen::Map<const Eigen::MatrixXd> all(gram.values.data(), gram.rows, gram.cols);
  Eigen::MatrixXd system = all(fold.train, fold.train);
  system.diagonal().array() += kRidge;
  const Eigen::MatrixXd weights = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(system).solve(
      Eigen::MatrixXd(targets(fold.train, range(0, targets.cols()))));
  for (const Index i : fold.test)
    out.row(i) = Eigen::VectorXd(all.col(i)(fold.train)).transpose() * weights;
}

bool has_detector(const Weighed& weighed) {
  return weighed.weighting.families.back() == static_cast<Index>(Family::detector);
}

}  // namespace

bool detector_helps(const Description& description, const FloatMatrix& all_facts,
                    const Examples& examples) {
  if (description.detector.size() == 0) return false;
  const Indices few = examples.labels.spread(kMostExamples);
  const FloatMatrix facts = all_facts.subset(few);
  const Labels labels = examples.labels.subset(few);
  if (!has_detector(weigh(description, facts, labels))) return false;

  Eigen::MatrixXd targets = targets_of(labels);
  targets.rowwise() -= targets.colwise().mean().eval();
  Eigen::MatrixXd with = Eigen::MatrixXd::Zero(targets.rows(), targets.cols());
  Eigen::MatrixXd without = with;
  parallel_for(Examples::kFolds, kMuchWork, [&](Index f) {
    Fold fold;
    for (Index i = 0; i < labels.size(); ++i)
      (examples.folds[few[i]] == f ? fold.test : fold.train).push_back(i);
    if (fold.test.empty() || fold.train.empty()) return;
    Weighed weighed = weigh(description, facts.subset(fold.train), labels.subset(fold.train), 0);
    const Measures x = as_points(weighed.weighting.apply(facts));
    predict(weighed.kernel, x, targets, fold, with);
    std::vector<Term>& terms = weighed.kernel.terms;
    if (has_detector(weighed) && terms.size() > 1) terms.pop_back();
    double total = 0;
    for (const Term& term : terms) total += term.weight;
    for (Term& term : terms) term.weight /= total;
    predict(weighed.kernel, x, targets, fold, without);
  });
  std::vector<double> gains = squared_errors(without, targets);
  const std::vector<double> errors = squared_errors(with, targets);
  for (Index i = 0; i < labels.size(); ++i) gains[i] -= errors[i];
  const auto n = static_cast<double>(gains.size());
  const double mean = sum(gains) / n;
  double variance = 0;
  for (const double gain : gains) variance += square(gain - mean) / (n - 1);
  return mean > kStandardErrors * std::sqrt(variance / n);
}

}  // namespace smm

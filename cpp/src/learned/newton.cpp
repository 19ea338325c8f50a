#include "learned/newton.hpp"

#include <Eigen/Cholesky>

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kBatch = 512;
constexpr Index kMostParts = 16;
constexpr Index kMostSums = Index{1} << 23;

// One output's landmarks and coefficients. The last row of its system is the intercept's.
struct Output {
  Indices landmarks;
  std::vector<double*> coef;
  std::array<Index, 2> classes{};
};

std::vector<Output> outputs_of(Solution& solution) {
  std::vector<Output> outputs(solution.intercept.size());
  for_each_run(solution, [&](Index p, Index m, Index first, Index end) {
    for (Index j = first; j < end; ++j) {
      outputs[p].landmarks.push_back(j);
      outputs[p].coef.push_back(&solution.dual_coef(m, j));
    }
  });
  const Pairs pairs = class_pairs(length(solution.classes));
  for (Index p = 0; p < length(pairs); ++p) outputs[p].classes = pairs[p];
  return outputs;
}

// Each loss is replaced by a weighted square that touches it at the present f, and the step solves
// those least squares. Z Z' holds their normal equations, where a column of Z is a measure's kernel
// values less their means, then 1, then its target, all times the root of its weight.
class Equations {
 public:
  Equations(Model::State& model, const Measures& x, const Problem& problem)
      : model_(model),
        x_(x),
        problem_(problem),
        support_(model.support->evaluator()),
        outputs_(outputs_of(model.solution)),
        gram_(support_.symmetric()) {
    for (Index j = 0; j < gram_.rows; ++j)
      means_.push_back(std::accumulate(gram_.row(j), gram_.row(j + 1), 0.0) /
                       static_cast<double>(gram_.rows));
  }

  std::vector<Matrix> no_sums() const {
    std::vector<Matrix> sums;
    sums.reserve(outputs_.size());
    for (const Output& output : outputs_)
      sums.emplace_back(length(output.landmarks) + 2, length(output.landmarks) + 2, 0.0);
    return sums;
  }

  void add(const Indices& rows, std::vector<Matrix>& sums) const {
    const Sample batch = problem_.sample.subset(rows);
    const Measures described =
        for_measures(batch.rows, [&] { return apply(model_.steps, x_.subset(batch.rows)); });
    FloatMatrix kernel(batch.size(), gram_.rows);
    support_.evaluate(support_.kernel().prepare(described), Sweep::all,
                      [&](const TileValues& tile) {
                        for (Index r = 0; r < tile.n_rows; ++r) {
                          float* const to = kernel.row(tile.rows[r]) + tile.first;
                          const double* from = tile.row(r);
                          for (Index j = 0; j < tile.n_columns; ++j)
                            to[j] = static_cast<float>(from[j] - means_[tile.first + j]);
                        }
                      });
    for (Index p = 0; p < length(outputs_); ++p) add_output(p, batch, kernel, sums[p]);
  }

  void solve(Index p, const Matrix& sums) {
    const Output& output = outputs_[p];
    const Index r = length(output.landmarks);
    if (!(sums(r, r) > 0)) return;
    // Read by columns, the upper triangle is the lower.
    const Eigen::Map<const Eigen::MatrixXd> all(sums.values.data(), r + 2, r + 2);
    Eigen::MatrixXd system = all.topLeftCorner(r + 1, r + 1);
    for (Index a = 0; a < r; ++a) {
      for (Index b = a; b < r; ++b)
        system(b, a) += gram_(output.landmarks[a], output.landmarks[b]) / model_.solution.C;
    }
    // The sums and the kernel were rounded to float. The ridge grows until that cannot show.
    Eigen::LLT<Eigen::MatrixXd> factor;
    double ridge = 1e-8 * system.diagonal().head(r).sum() / static_cast<double>(r + 1) +
                   1e-5 / model_.solution.C;
    for (int attempt = 0; attempt == 0 || factor.info() != Eigen::Success; ++attempt, ridge *= 30) {
      require(attempt < 20, "the solver overflows; lower C or the weights");
      system.diagonal().head(r).array() += ridge;
      factor.compute(system);
    }
    const Eigen::VectorXd solution = factor.solve(all.row(r + 1).head(r + 1).transpose());
    double& intercept = model_.solution.intercept[p] = solution[r] + origin();
    for (Index a = 0; a < r; ++a)
      intercept -= (*output.coef[a] = solution[a]) * means_[output.landmarks[a]];
  }

 private:
  // Regression is solved about the middle of the targets, so that an offset costs no precision.
  double origin() const {
    return model_.limits.empty() ? 0 : model_.limits[0] / 2 + model_.limits[1] / 2;
  }

  // The weight and the target of a row's square.
  std::pair<double, double> square_at(const Output& output, double y, double f) const {
    if (problem_.classes.empty())
      return {1 / std::max(std::abs(y - f), model_.solution.epsilon), y - origin()};
    const auto c = static_cast<Index>(y);
    const double sign = problem_.sign(c, output.classes[0]);
    return {sign * f < 1 ? problem_.class_weights[c] : 0, sign};
  }

  void add_output(Index p, const Sample& batch, const FloatMatrix& kernel, Matrix& sums) const {
    const Output& output = outputs_[p];
    const Index r = length(output.landmarks);
    std::vector<float> coef(r);
    double constant = model_.solution.intercept[p];
    for (Index a = 0; a < r; ++a)
      constant += (coef[a] = static_cast<float>(*output.coef[a])) * means_[output.landmarks[a]];
    FloatMatrix rows(batch.size() + 1, r + 2);
    std::vector<const float*> active;
    for (Index i = 0; i < batch.size(); ++i) {
      const auto c = static_cast<Index>(problem_.classes.empty() ? 0 : batch.y[i]);
      if (c != output.classes[0] && c != output.classes[1]) continue;
      float* const z = rows.row(length(active));
      if (r == kernel.cols) std::copy_n(kernel.row(i), r, z);
      for (Index a = 0; r < kernel.cols && a < r; ++a) z[a] = kernel(i, output.landmarks[a]);
      float f = 0;
#pragma omp simd reduction(+ : f)
      for (Index a = 0; a < r; ++a) f += coef[a] * z[a];
      const auto [weight, target] = square_at(output, batch.y[i], f + constant);
      if (weight == 0) continue;
      z[r] = 1;
      z[r + 1] = static_cast<float>(target);
      const auto root = static_cast<float>(std::sqrt(weight * batch.weights[i]));
      for (Index a = 0; a < r + 2; ++a) z[a] *= root;
      active.push_back(z);
    }
    if (active.empty()) return;
    const Index n = whole_lanes(length(active));
    std::fill_n(rows.row(batch.size()), r + 2, 0.0F);
    active.resize(n, rows.row(batch.size()));
    const FloatMatrix z(r + 2, n + 16);
    simd::table().transpose(active.data(), nullptr, nullptr, lanes(z, n));
    simd::table().cross(lanes(z, n), lanes(z, n), true, sums.values.data(), sums.cols);
  }

  Model::State& model_;
  const Measures& x_;
  const Problem& problem_;
  const Evaluator& support_;
  std::vector<Output> outputs_;
  Matrix gram_;
  std::vector<double> means_;
};

}  // namespace

// The rows are cut in parts that depend only on the problem, and the parts' sums added in order.
void newton_step(Model::State& model, const Measures& x, const Problem& problem,
                 const Indices& rows) {
  Equations equations(model, x, problem);
  std::vector<Matrix> total = equations.no_sums();
  Index size = 0;
  for (const Matrix& sums : total) size += length(sums.values);
  const Index batches = ceil_div(length(rows), kBatch);
  const Index n_parts = std::clamp<Index>(std::min(batches / 4, kMostSums / size), 1, kMostParts);
  std::vector<std::vector<Matrix>> parts(n_parts);
  const Stage stage("Solver");
  parallel_for(n_parts, x.source() != nullptr ? 0 : kMuchWork, [&](Index part) {
    parts[part] = equations.no_sums();
    for (Index b = part; b < batches; b += n_parts) {
      equations.add(
          {rows.begin() + b * kBatch, rows.begin() + std::min(length(rows), (b + 1) * kBatch)},
          parts[part]);
      stage.advance(1 / static_cast<double>(batches));
    }
  });
  parallel_for(length(total), kMuchWork, [&](Index p) {
    for (const std::vector<Matrix>& part : parts) {
      for (Index at = 0; at < length(total[p].values); ++at)
        total[p].values[at] += part[p].values[at];
    }
    equations.solve(p, total[p]);
    ++model.solution.iterations[p];
  });
}

}  // namespace smm

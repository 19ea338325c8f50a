#include "base/parallel.hpp"
#include "measures/validation.hpp"
#include "model/state.hpp"
#include "train/probability.hpp"

namespace smm {
namespace {

// Support measures that lie in one block of columns and count in one output.
struct Piece {
  Index output;
  Index first;
  Index count;
  const double* coef;
};

std::vector<std::vector<Piece>> pieces_by_block(const Solution& solution, const Indices& borders) {
  std::vector<std::vector<Piece>> blocks(borders.size() - 1);
  for_each_run(solution, [&](Index output, Index m, Index first, Index end) {
    Index block = std::upper_bound(borders.begin(), borders.end(), first) - borders.begin() - 1;
    for (; first < end; first = borders[++block]) {
      blocks[block].push_back({output, first, std::min(end, borders[block + 1]) - first,
                               solution.dual_coef.row(m) + first});
    }
  });
  return blocks;
}

void require_outputs(const Solution& solution, MatrixView decisions) {
  require(decisions.cols == length(solution.intercept), "decisions must have ",
          solution.intercept.size(), " columns");
}

// With many classes each has few support measures, and pieces would outweigh the kernel rows.
Matrix sums_by_run(const Solution& solution, const Evaluator& evaluator, const Measures& x) {
  const Matrix kernel = evaluator.matrix(evaluator.kernel().prepare(x));
  Matrix out(x.size(), length(solution.intercept), 0.0);
  parallel_for(x.size(), static_cast<double>(out.values.size()), [&](Index i) {
    for_each_run(solution, [&](Index output, Index m, Index first, Index end) {
      const double* coef = solution.dual_coef.row(m);
      out(i, output) += std::inner_product(coef + first, coef + end, kernel.row(i) + first, 0.0);
    });
  });
  return out;
}

Index block_size(const Solution& solution) { return 1 + (1 << 22) / length(solution.intercept); }

// Calls visit(measures after the steps, their sums) for consecutive blocks of x.
template <class Visit>
void for_each_block(const Model::State& state, const Measures& x, const Visit& visit) {
  const auto run = [&](const Measures& given) {
    const Measures part = apply(state.steps, given);
    visit(part, state.sums(part));
  };
  const auto& steps = state.steps.list;
  const Index most = block_size(state.solution);
  if (x.size() == 0 || (steps.empty() && x.source() == nullptr && x.size() <= most)) return run(x);
  const auto on_batch = [&](const Indices& batch) { run(x.subset(batch)); };
  if (steps.empty() || !steps.front()->streams()) return for_each_batch(x, most, on_batch);
  for_each_batch(x, std::min<Index>(most, 4096), on_batch, std::numeric_limits<Index>::max());
}

// Stacks what `make` gives for each block.
template <class Make>
Matrix stacked(const Model::State& state, const Measures& x, Index width, const Make& make) {
  Matrix out(x.size(), width);
  auto next = out.values.begin();
  for_each_block(state, x, [&](const Measures& part, Matrix sums) {
    const auto values = make(state.decisions_from(std::move(sums), &part));
    next = std::copy(values.begin(), values.end(), next);
  });
  return out;
}

}  // namespace

const SupportMeasures& Model::State::measures() const {
  require(support != nullptr,
          "this model was trained on a precomputed Gram and holds no measures; pass kernel rows");
  return *support;
}

// Each piece has a slot of its own, and the slots are added in order: the same for any threads.
Matrix Model::State::sums(const Measures& x, const Adjustment& adjust) const {
  if (!support && !steps.list.empty()) return sums(x.means());  // The steps made kernel rows.
  measures().require_comparable(x);
  const Evaluator& evaluator = measures().evaluator();
  if (solution.classes.size() > 100 && !adjust) return sums_by_run(solution, evaluator, x);
  const auto blocks = pieces_by_block(solution, evaluator.borders());
  Indices slots{0};
  for (const auto& pieces : blocks) slots.push_back(slots.back() + length(pieces));
  Matrix out(x.size(), length(solution.intercept), 0.0);
  const Index widest = std::max(slots.back(), evaluator.kernel().terms[0].tile_kernel().d());
  for_each_batch(x, std::clamp<Index>((1 << 21) / widest, 48, 6144), [&](const Indices& batch) {
    const Operand rows = evaluator.kernel().prepare(x.subset(batch));
    Matrix parts(rows.size(), slots.back());
    evaluator.evaluate(rows, Sweep::all, [&](const TileValues& tile) {
      if (adjust) adjust(batch, tile);
      Index slot = slots[tile.block];
      for (const Piece& piece : blocks[tile.block]) {
        const Index borders[] = {0, piece.count};
        double sums[kGroupMeasures] = {};
        simd::table().sum_segments(tile.values + piece.first - tile.first, tile.stride, tile.n_rows,
                                   piece.coef, borders, 1, sums, 1);
        for (Index r = 0; r < tile.n_rows; ++r) parts(tile.rows[r], slot) = sums[r];
        ++slot;
      }
    });
    parallel_each(rows.size(), 4 * static_cast<double>(parts.cols), [&](Index r) {
      const double* part = parts.row(r);
      for (const auto& pieces : blocks) {
        for (const Piece& piece : pieces) out(batch[r], piece.output) += *part++;
      }
    });
  });
  return out;
}

Matrix Model::State::sums(MatrixView kernel_rows) const {
  require(kernel_rows.cols == solution.n_training, "X has ", kernel_rows.cols,
          " features, but a precomputed kernel needs one column for each of the ",
          solution.n_training, " training measures");
  require_finite(kernel_rows, "the precomputed kernel");
  const Index n = length(solution.support);
  const auto pieces = pieces_by_block(solution, {0, n}).front();
  Matrix out(kernel_rows.rows, length(solution.intercept), 0.0);
  parallel_ranges(out.rows, 8 * static_cast<double>(n), [&](Index begin, Index end) {
    std::vector<double> values(n);
    for (Index i = begin; i < end; ++i) {
      for (Index s = 0; s < n; ++s) values[s] = kernel_rows(i, solution.support[s]);
      for (const Piece& piece : pieces) {
        out(i, piece.output) += simd::table().dot(&values[piece.first], piece.coef, piece.count);
      }
    }
  });
  return out;
}

std::vector<double> Model::State::scores_from(const Matrix& sums, const Measures* x) const {
  require(solution.task == Task::one_class, "score_samples is for one-class models");
  std::vector<double> scores(sums.values.begin(), sums.values.end());
  if (!normality) return scores;
  const double total = sum(solution.dual_coef.values);
  for (double& score : scores) score /= total;
  return normality->ranks(std::move(scores), x);
}

Matrix Model::State::decisions_from(Matrix sums, const Measures* x) const {
  if (normality) {
    const std::vector<double> scores = scores_from(sums, x);
    for (Index i = 0; i < sums.rows; ++i) sums(i, 0) = scores[i] - normality->nu();
    return sums;
  }
  for (Index i = 0; i < sums.rows; ++i) {
    for (Index p = 0; p < sums.cols; ++p) sums(i, p) += solution.intercept[p];
    if (!limits.empty()) sums(i, 0) = std::clamp(sums(i, 0), limits[0], limits[1]);
  }
  return sums;
}

Matrix decisions(const Model::State& model, const Measures& x) {
  return stacked(model, x, length(model.solution.intercept),
                 [](Matrix block) { return std::move(block.values); });
}

Matrix Model::decision_function(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  return decisions(*state_, x);
}

void Model::decision_blocks(const Measures& x, const BlockVisitor& visit,
                            const Runtime& runtime) const {
  const Scope scope(runtime);
  for_each_block(*state_, x, [&](const Measures& part, Matrix sums) {
    visit(state_->decisions_from(std::move(sums), &part));
  });
}

void Model::decision_blocks(MatrixView kernel_rows, const BlockVisitor& visit,
                            const Runtime& runtime) const {
  const Index most = block_size(solution());
  if (kernel_rows.rows > most) require_finite(kernel_rows, "the precomputed kernel");
  for (Index first = 0; first == 0 || first < kernel_rows.rows; first += most) {
    const Index count = std::min(most, kernel_rows.rows - first);
    visit(decision_function(MatrixView{kernel_rows.row(first), count, kernel_rows.cols}, runtime));
  }
}

Matrix Model::decision_function(MatrixView kernel_rows, const Runtime& runtime) const {
  const Scope scope(runtime);
  return state_->decisions_from(state_->sums(kernel_rows), nullptr);
}

std::vector<double> Model::score_samples(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  std::vector<double> scores;
  for_each_block(*state_, x, [&](const Measures& part, const Matrix& sums) {
    const std::vector<double> more = state_->scores_from(sums, &part);
    scores.insert(scores.end(), more.begin(), more.end());
  });
  return scores;
}

std::vector<double> Model::score_samples(MatrixView kernel_rows, const Runtime& runtime) const {
  const Scope scope(runtime);
  return state_->scores_from(state_->sums(kernel_rows), nullptr);
}

double Model::offset() const {
  return state_->normality ? state_->normality->nu() : -solution().intercept.front();
}

std::vector<double> Model::p_values_from(const std::vector<double>& scores) const {
  const std::optional<Normality>& normality = state_->normality;
  if (!normality)
    throw std::invalid_argument("p-values need a one-class model with calibrate=True");
  std::vector<double> p = scores;
  for (double& value : p) value = std::min(std::max(value, normality->least_p()), 1.0);
  return p;
}

Matrix Model::probabilities_from(MatrixView decisions) const {
  require(has_probabilities(), "this model has no probabilities; train it with probability=True");
  require_outputs(solution(), decisions);
  return class_probabilities(state_->sigmoids, decisions, length(solution().classes));
}

// Confidence adds less than a third to the votes, so it only breaks ties.
Matrix Model::class_scores_from(MatrixView decisions) const {
  require_outputs(solution(), decisions);
  const Index k = length(solution().classes);
  const Pairs pairs = class_pairs(k);
  Matrix scores(decisions.rows, k, 0.0);
  std::vector<double> confidence;
  for (Index i = 0; i < scores.rows; ++i) {
    confidence.assign(k, 0.0);
    for (Index p = 0; p < length(pairs); ++p) {
      const auto [a, b] = pairs[p];
      const double value = decisions(i, p);
      scores(i, (value > 0) == (k > 2) ? a : b) += 1;
      confidence[a] += k > 2 ? value : -value;
      confidence[b] -= k > 2 ? value : -value;
    }
    for (Index c = 0; c < k; ++c)
      scores(i, c) += confidence[c] / (3 * (std::abs(confidence[c]) + 1));
  }
  return scores;
}

std::vector<double> Model::predictions_from(MatrixView decisions) const {
  require_outputs(solution(), decisions);
  std::vector<double> out(decisions.rows);
  if (solution().task != Task::classification) {
    const bool sign = solution().task == Task::one_class;
    for (Index i = 0; i < decisions.rows; ++i) {
      out[i] = !sign ? decisions(i, 0) : decisions(i, 0) >= 0 ? 1 : -1;
    }
    return out;
  }
  Matrix scores =
      has_probabilities() ? probabilities_from(decisions) : class_scores_from(decisions);
  const bool votes_only = !has_probabilities() && !state_->break_ties;
  for (double& score : scores.values) score = votes_only ? std::round(score) : score;
  for (Index i = 0; i < scores.rows; ++i) {
    out[i] = solution().classes[std::max_element(scores.row(i), scores.row(i + 1)) - scores.row(i)];
  }
  return out;
}

std::vector<double> Model::predict(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  const Matrix out = stacked(*state_, x, 1, [&](const Matrix& d) { return predictions_from(d); });
  return {out.values.begin(), out.values.end()};
}

Matrix Model::predict_proba(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  return stacked(*state_, x, length(solution().classes),
                 [&](const Matrix& d) { return probabilities_from(d).values; });
}

}  // namespace smm

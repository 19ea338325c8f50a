#include "gram/evaluator.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr Index kCachedBytes = Index{1} << 24;

void write_block(const simd::Block& block, double* out, double* mirror, Index stride) {
  simd::table().write_block(block, out, mirror, stride);
}

void write_block(const simd::Block& block, float* out, float* mirror, Index stride) {
  simd::table().write_float_block(block, out, mirror, stride);
}

}  // namespace

Evaluator::Evaluator(Kernel kernel, Operand columns)
    : kernel_(std::move(kernel)), prepared_(std::move(columns)) {
  for (Index t = 0; t < length(kernel_.terms); ++t) {
    const Term& term = kernel_.terms[t];
    tiles_.push_back(std::make_unique<const PackedColumns>(
        term.tile_kernel(), prepared_.terms[t].as_columns(), term.tolerance));
  }
}

Evaluator::Evaluator(const Evaluator& parent, const Indices& indices)
    : kernel_(parent.kernel_), prepared_(parent.prepared_.subset(indices)) {
  for (const auto& all : parent.tiles_)
    tiles_.push_back(std::make_unique<const PackedColumns>(*all, indices));
}

void Evaluator::evaluate(const Operand& rows, Sweep sweep, const Sink& sink) const {
  if (kernel_.terms.size() > 1 || kernel_.terms[0].weight != 1)
    return evaluate_sum(rows, sweep, sink);
  evaluate_term(0, rows.terms[0], sweep, 0, sink);
}

void Evaluator::evaluate_term(Index t, const Prepared& rows, Sweep sweep, Index first_column,
                              const Sink& sink) const {
  const Term& term = kernel_.terms[t];
  const Prepared& columns = prepared_.terms[t];
  const Sink correct = term.kind->correction(term, rows, columns);
  const auto finish = [&](const TileValues& tile) {
    if (correct) correct(tile);
    for (Index r = 0; r < tile.n_rows; ++r)
      term.finish(rows, tile.rows[r], columns, tile.first, tile.n_columns, tile.row(r));
    sink(tile);
  };
  tiles_[t]->evaluate(rows.as_rows(), sweep, finish, first_column);
}

// Terms tile differently, so each strip of rows is summed whole before it is handed on.
void Evaluator::evaluate_sum(const Operand& rows, Sweep sweep, const Sink& sink) const {
  const Index n = prepared_.size();
  const bool in_order = sweep == Sweep::by_column || sweep == Sweep::serial;
  const Index strips = ceil_div(rows.size(), kGroupMeasures);
  const double work =
      static_cast<double>(rows.size() * n) * entry_cost(kernel_, prepared_) / kOperationsPerCycle;
  const Stage stage("Gram");
  parallel_for(strips, in_order ? 0 : work, [&](Index s) {
    const Indices strip =
        range(s * kGroupMeasures, std::min(rows.size(), (s + 1) * kGroupMeasures));
    const Index first = sweep == Sweep::upper ? strip.front() + 1 : 0;
    Matrix total(length(strip), n - first, 0.0);
    for (Index t = 0; t < length(kernel_.terms); ++t) {
      evaluate_term(t, rows.terms[t].subset(strip), Sweep::all, first, [&](const TileValues& tile) {
        for (Index r = 0; r < tile.n_rows; ++r) {
          const double* values = tile.row(r);
          simd::table().add_rows(&values, &kernel_.terms[t].weight, 1, tile.n_columns,
                                 &total(tile.rows[r], tile.first - first));
        }
      });
    }
    for (Index block = 0; block + 1 < length(borders()); ++block) {
      const Index begin = std::max(borders()[block], first);
      const Index count = borders()[block + 1] - begin;
      if (count > 0)
        sink({strip.data(), total.rows, block, begin, count, &total(0, begin - first), total.cols});
    }
    stage.advance(1 / static_cast<double>(strips));
  });
}

double entry_cost(const Kernel& kernel, const Operand& x) {
  double cost = 0;
  for (Index t = 0; t < length(kernel.terms); ++t) {
    const Term& term = kernel.terms[t];
    const Side& side = x.terms[t].as_rows();
    const double size = static_cast<double>(side.n_components()) /
                        static_cast<double>(std::max<Index>(side.size(), 1));
    cost +=
        size * size * pair_cost(term.tile_kernel(), side.kind()) / (term.tolerance.single ? 2 : 1);
  }
  return cost;
}

void Evaluator::fill(const Operand& rows, double* out, Index stride) const {
  evaluate(rows, Sweep::all, [&](const TileValues& tile) {
    for (Index r = 0; r < tile.n_rows; ++r) {
      std::copy_n(tile.row(r), tile.n_columns, out + tile.rows[r] * stride + tile.first);
    }
  });
}

Matrix Evaluator::matrix(const Operand& rows) const {
  Matrix out(rows.size(), prepared_.size());
  fill(rows, out.values.data(), out.cols);
  return out;
}

template <class T>
void Evaluator::fill_symmetric(T* out, Index stride) const {
  const bool streamed = prepared_.size() * stride * Index{sizeof(T)} > kCachedBytes;
  evaluate(prepared_, Sweep::upper, [&](const TileValues& tile) {
    const Index end = tile.first + tile.n_columns;
    for (Index top = 0, bottom = 1; top < tile.n_rows; top = bottom++) {
      while (bottom < tile.n_rows && tile.rows[bottom] == tile.rows[bottom - 1] + 1) ++bottom;
      // A run of rows is a triangle beside the diagonal, then a rectangle.
      const Index split = std::clamp(tile.rows[bottom - 1] + 1, tile.first, end);
      for (Index r = top; r < bottom; ++r) {
        const Index i = tile.rows[r];
        for (Index j = std::max(tile.first, i + 1); j < split; ++j) {
          out[i * stride + j] = out[j * stride + i] = static_cast<T>(tile.row(r)[j - tile.first]);
        }
      }
      if (split == end) continue;
      const simd::Block block{tile.row(top) + split - tile.first, tile.stride, bottom - top,
                              end - split, streamed};
      const Index row = tile.rows[top];
      write_block(block, out + row * stride + split, out + split * stride + row, stride);
    }
  });
  const std::vector<double> selves = kernel_.diagonal(prepared_);
  for (Index i = 0; i < length(selves); ++i) out[i * stride + i] = static_cast<T>(selves[i]);
}

template void Evaluator::fill_symmetric(float*, Index) const;
template void Evaluator::fill_symmetric(double*, Index) const;

Matrix Evaluator::symmetric() const {
  Matrix out(prepared_.size(), prepared_.size());
  fill_symmetric(out.values.data(), out.cols);
  return out;
}

void for_each_batch(const Measures& x, Index most, const std::function<void(const Indices&)>& body,
                    Index most_values) {
  const Index width = x.n_features() + x.data()->covariance_size() + 2;
  const Stage stage("Predicting");
  for (Index begin = 0, end = 0; begin < x.size(); begin = end) {
    for (Index values = 0; end < x.size() && end - begin < most && values < most_values; ++end) {
      values += (x.end(end) - x.begin(end)) * width;
    }
    try {
      body(range(begin, end));
    } catch (const MeasureError& error) {
      throw MeasureError(begin + error.index(), error.cause());
    }
    stage.reach(static_cast<double>(end) / static_cast<double>(x.size()));
  }
}

}  // namespace smm

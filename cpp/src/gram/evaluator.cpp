#include "gram/evaluator.hpp"

#include "base/parallel.hpp"
#include "terms/growth.hpp"

namespace smm {
namespace {

constexpr Index kCachedBytes = Index{1} << 24;

void write_block(const simd::Block& block, double* out, double* mirror, Index stride) {
  simd::table().write_block(block, out, mirror, stride);
}

void write_block(const simd::Block& block, float* out, float* mirror, Index stride) {
  simd::table().write_float_block(block, out, mirror, stride);
}

// Values for the rows and columns that a low-rank expansion does not cover.
class Patches {
 public:
  Patches(const Kernel& kernel, const Prepared& rows, const Prepared& columns)
      : kernel_(kernel), rows_(nonzero(rows.uncovered)), columns_(nonzero(columns.uncovered)) {
    if (!rows_.empty()) patch_rows(rows.source.subset(rows_), columns.source);
    if (columns_.empty()) return;
    transposed_ = &rows == &columns;
    if (!transposed_) column_values_ = exact(rows.source, columns.source.subset(columns_));
  }

  void apply(Index i, Index first, Index count, double* values) const {
    const auto row = std::lower_bound(rows_.begin(), rows_.end(), i);
    if (row != rows_.end() && *row == i) {
      std::copy_n(row_values_.row(row - rows_.begin()) + first, count, values);
      return;
    }
    for (Index k = std::lower_bound(columns_.begin(), columns_.end(), first) - columns_.begin();
         k < length(columns_) && columns_[k] < first + count; ++k) {
      values[columns_[k] - first] = transposed_ ? row_values_(k, i) : column_values_(i, k);
    }
  }

 private:
  Matrix exact(const Side& rows, const Side& columns) const {
    return PackedColumns(kernel_.level1, columns, kernel_.tolerance).matrix(rows);
  }

  // A large row is far cheaper with some landmarks of its own than exactly.
  void patch_rows(const Side& rows, const Side& columns) {
    row_values_ = Matrix(rows.size(), columns.size());
    Indices rest;
    for (Index i = 0; i < rows.size(); ++i) {
      const std::optional<Expansion> wider =
          extend_to(*kernel_.expansion, rows, i, kernel_.normalize, kernel_.tolerance.absolute);
      if (!wider) {
        rest.push_back(i);
        continue;
      }
      const Matrix own = wider->features(rows.subset({i}));
      for (Index first = 0; first < columns.size(); first += kGroupMeasures) {
        const Matrix others = wider->features(
            columns.subset(range(first, std::min(first + kGroupMeasures, columns.size()))));
        for (Index j = 0; j < others.rows; ++j) {
          row_values_(i, first + j) = simd::table().dot(own.row(0), others.row(j), own.cols);
        }
      }
      const Matrix corner = exact(rows.subset({i}), columns.subset(columns_));
      for (Index k = 0; k < corner.cols; ++k) row_values_(i, columns_[k]) = corner(0, k);
    }
    const Matrix values = exact(rows.subset(rest), columns);
    for (Index k = 0; k < values.rows; ++k)
      std::copy_n(values.row(k), values.cols, row_values_.row(rest[k]));
  }

  const Kernel& kernel_;
  Indices rows_;
  Indices columns_;
  Matrix row_values_;
  Matrix column_values_;
  bool transposed_ = false;
};

}  // namespace

void require_finite_kernel(const double* values, Index n) {
  if (std::isfinite(simd::table().dot(values, values, n))) return;
  require(std::all_of(values, values + n, [](double value) { return std::isfinite(value); }),
          "the kernel overflows; lower gamma or the degree, or rescale the features");
}

Evaluator::Evaluator(Kernel kernel, Prepared columns)
    : kernel_(std::move(kernel)),
      prepared_(std::move(columns)),
      tiles_(kernel_.tile_kernel(), prepared_.as_columns(), kernel_.tolerance) {}

Evaluator::Evaluator(const Evaluator& parent, const Indices& indices)
    : kernel_(parent.kernel_),
      prepared_(parent.prepared_.subset(indices)),
      tiles_(parent.tiles_, indices) {}

double Evaluator::single_share(const Prepared& rows) const {
  const Side& side = rows.as_rows();
  Index single = 0;
  Index total = 0;
  for (const Index i : spaced(side.size(), 32)) {
    total += side.spans[i].size;
    if (tiles_.layout_for(side, i).single) single += side.spans[i].size;
  }
  return static_cast<double>(single) / static_cast<double>(total);
}

void Evaluator::evaluate(const Prepared& rows, Sweep sweep, const Sink& sink) const {
  const Patches patches(kernel_, rows, prepared_);
  const bool may_overflow = !kernel_.level1.is_bounded() || kernel_.level2.type == Level2::poly;
  const bool with_selves = kernel_.level2.type == Level2::rbf;
  tiles_.evaluate(rows.as_rows(), sweep, [&](const TileValues& tile) {
    for (Index r = 0; r < tile.n_rows; ++r) {
      const Index i = tile.rows[r];
      double* const values = tile.row(r);
      if (kernel_.expansion) patches.apply(i, tile.first, tile.n_columns, values);
      kernel_.level2.apply(values, tile.n_columns, with_selves ? rows.diagonal[i] : 0,
                           with_selves ? &prepared_.diagonal[tile.first] : nullptr);
      if (may_overflow) require_finite_kernel(values, tile.n_columns);
      if (!rows.similarity) continue;
      const double* factors = rows.similarity->row(rows.groups[i]);
      const Index* groups = &prepared_.groups[tile.first];
      for (Index j = 0; j < tile.n_columns; ++j) values[j] *= factors[groups[j]];
    }
    sink(tile);
  });
}

void Evaluator::fill(const Prepared& rows, double* out, Index stride) const {
  evaluate(rows, Sweep::all, [&](const TileValues& tile) {
    for (Index r = 0; r < tile.n_rows; ++r) {
      std::copy_n(tile.row(r), tile.n_columns, out + tile.rows[r] * stride + tile.first);
    }
  });
}

Matrix Evaluator::matrix(const Prepared& rows) const {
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
  for (Index i = 0; i < prepared_.size(); ++i) {
    const double self = kernel_.level2.on_diagonal(prepared_.diagonal[i]);
    require_finite_kernel(&self, 1);
    out[i * stride + i] = static_cast<T>(self);
  }
}

template void Evaluator::fill_symmetric(float*, Index) const;
template void Evaluator::fill_symmetric(double*, Index) const;

Matrix Evaluator::symmetric() const {
  Matrix out(prepared_.size(), prepared_.size());
  fill_symmetric(out.values.data(), out.cols);
  return out;
}

void for_each_batch(const Measures& x, Index most,
                    const std::function<void(const Indices&)>& body) {
  constexpr Index kBatchValues = Index{1} << 21;
  const Index width = x.n_features() + x.data()->covariance_size() + 2;
  const Stage stage("Predicting");
  for (Index begin = 0, end = 0; begin < x.size(); begin = end) {
    for (Index values = 0; end < x.size() && end - begin < most && values < kBatchValues; ++end) {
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

#include "gram/rows.hpp"

#include "base/parallel.hpp"

namespace smm {
namespace {

constexpr double kCheapEntry = 45;  // Operations that cost about as much as storing the result.
constexpr Index kAlwaysDense = 3000;

void add_rows(const double* const* rows, const double* factors, Index count, Index n, double* out) {
  simd::table().add_rows(rows, factors, count, n, out);
}

void add_rows(const float* const* rows, const double* factors, Index count, Index n, double* out) {
  simd::table().add_float_rows(rows, factors, count, n, out);
}

// out[j] += sum of factors[r] rows[r][columns[j]], for rising columns.
template <class T>
void add_stored(const std::vector<const T*>& rows, const double* factors, const Indices& columns,
                double* out) {
  constexpr Index kStep = 1024;
  const Index n = length(columns);
  parallel_for(ceil_div(n, kStep), static_cast<double>(n * length(rows)), [&](Index part) {
    const Index begin = part * kStep;
    const Index end = std::min(n, begin + kStep);
    const Index width = columns[end - 1] + 1 - columns[begin];
    if (width > 8 * (end - begin)) {
      for (Index r = 0; r < length(rows); ++r) {
        for (Index j = begin; j < end; ++j) out[j] += factors[r] * rows[r][columns[j]];
      }
      return;
    }
    // Close columns share cache lines, so the ones between them come free.
    std::vector<const T*> starts = rows;
    for (const T*& start : starts) start += columns[begin];
    std::vector<double> sums(width, 0.0);
    add_rows(starts.data(), factors, length(rows), width, sums.data());
    for (Index j = begin; j < end; ++j) out[j] += sums[columns[j] - columns[begin]];
  });
}

template <class T>
void gather(const T* row, const Indices& columns, double* out) {
  const Index* at = columns.data();
  for (Index j = 0, n = length(columns); j < n; ++j) out[j] = row[at[j]];
}

template <class T>
class DenseRows final : public KernelRows {
 public:
  DenseRows(const T* values, Index n, Index stride, Array<T> owned = {})
      : owned_(std::move(owned)), values_(values), n_(n), stride_(stride) {}

  Index size() const override { return n_; }
  bool is_dense() const override { return true; }
  double diagonal(Index i) const override { return row(i)[i]; }
  const double* whole_row(Index i, [[maybe_unused]] double* buffer) const override {
    if constexpr (std::is_same_v<T, double>) return row(i);
    std::copy_n(row(i), n_, buffer);
    return buffer;
  }

  void block(const Index* rows, Index count, const Indices& columns, double* out,
             Index stride) const override {
    for (Index r = 0; r < count; ++r) gather(row(rows[r]), columns, out + r * stride);
  }

  void accumulate(const Indices& rows, const std::vector<double>& factors, const Indices& columns,
                  double* out) const override {
    std::vector<const T*> stored(rows.size());
    std::transform(rows.begin(), rows.end(), stored.begin(), [&](Index i) { return row(i); });
    add_stored(stored, factors.data(), columns, out);
  }

 private:
  const T* row(Index i) const { return values_ + i * stride_; }

  Array<T> owned_;
  const T* values_;
  Index n_;
  Index stride_;
};

// Computes what is asked, when it is asked: cheap entries cost less than storing them would.
class StreamedRows : public KernelRows {
 public:
  StreamedRows(const Kernel& kernel, const Operand& x) : all_(kernel, x) {}

  Index size() const override { return all_.columns().size(); }

  void block(const Index* rows, Index count, const Indices& columns, double* out,
             Index stride) const override {
    Evaluator(all_, columns).fill(measures({rows, rows + count}), out, stride);
  }

  void accumulate(const Indices& rows, const std::vector<double>& factors, const Indices& columns,
                  double* out) const override {
    if (length(columns) < size() && (!part_ || columns != part_columns_)) {
      part_ = std::make_unique<Evaluator>(all_, columns);
      part_columns_ = columns;
    }
    const Evaluator& evaluator = length(columns) < size() ? *part_ : all_;
    evaluator.evaluate(measures(rows), Sweep::by_column, [&](const TileValues& tile) {
      const double* values[kGroupMeasures];
      double scales[kGroupMeasures];
      for (Index r = 0; r < tile.n_rows; ++r) {
        values[r] = tile.row(r);
        scales[r] = factors[tile.rows[r]];
      }
      add_rows(values, scales, tile.n_rows, tile.n_columns, out + tile.first);
    });
  }

 protected:
  Operand measures(const Indices& rows) const { return all_.columns().subset(rows); }

  Evaluator all_;

 private:
  mutable std::unique_ptr<Evaluator> part_;
  mutable Indices part_columns_;
};

// Keeps the most recently used whole rows, and computes the missing ones in batches.
template <class T>
class CachedRows final : public StreamedRows {
 public:
  CachedRows(const Kernel& kernel, const Operand& x, Index capacity)
      : StreamedRows(kernel, x),
        values_(checked_size(capacity, x.size(), sizeof(T), "lower cache_size")),
        slot_of_(x.size(), -1),
        row_in_(capacity, -1),
        last_use_(capacity, 0) {}

  void block(const Index* rows, Index count, const Indices& columns, double* out,
             Index stride) const override {
    Indices places;
    Indices missing;
    for (Index r = 0; r < count; ++r) {
      if (slot_of_[rows[r]] >= 0) continue;
      places.push_back(r);
      missing.push_back(rows[r]);
    }
    parallel_each(count, 2 * static_cast<double>(columns.size()), [&](Index r) {
      if (slot_of_[rows[r]] >= 0) gather(stored(rows[r]), columns, out + r * stride);
    });
    if (missing.empty()) return;
    Evaluator(all_, columns).evaluate(measures(missing), Sweep::all, [&](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r) {
        std::transform(tile.row(r), tile.row(r) + tile.n_columns,
                       out + places[tile.rows[r]] * stride + tile.first,
                       [](double value) { return static_cast<T>(value); });
      }
    });
  }

  void accumulate(const Indices& rows, const std::vector<double>& factors, const Indices& columns,
                  double* out) const override {
    for (Index begin = 0; begin < length(rows); begin += length(row_in_)) {
      const Indices batch(rows.begin() + begin,
                          rows.begin() + std::min(length(rows), begin + length(row_in_)));
      fetch(batch);
      std::vector<const T*> ready(batch.size());
      std::transform(batch.begin(), batch.end(), ready.begin(), [&](Index i) { return stored(i); });
      add_stored(ready, &factors[begin], columns, out);
    }
  }

 private:
  T* stored(Index i) const { return values_.data() + slot_of_[i] * size(); }

  void fetch(const Indices& rows) const {
    ++clock_;
    Indices missing;
    for (const Index i : rows) {
      if (slot_of_[i] >= 0) last_use_[slot_of_[i]] = clock_;
      if (slot_of_[i] < 0) missing.push_back(i);
    }
    if (missing.empty()) return;
    Indices slots = range(0, length(row_in_));
    std::nth_element(
        slots.begin(), slots.begin() + length(missing) - 1, slots.end(),
        [&](Index a, Index b) { return std::tie(last_use_[a], a) < std::tie(last_use_[b], b); });
    for (Index k = 0; k < length(missing); ++k) {
      if (row_in_[slots[k]] >= 0) slot_of_[row_in_[slots[k]]] = -1;
      row_in_[slots[k]] = missing[k];
      slot_of_[missing[k]] = slots[k];
      last_use_[slots[k]] = clock_;
    }
    all_.evaluate(measures(missing), Sweep::all, [&](const TileValues& tile) {
      for (Index r = 0; r < tile.n_rows; ++r) {
        std::copy_n(tile.row(r), tile.n_columns, stored(missing[tile.rows[r]]) + tile.first);
      }
    });
  }

  mutable Array<T> values_;
  mutable Indices slot_of_;
  mutable Indices row_in_;
  mutable Indices last_use_;
  mutable Index clock_ = 0;
};

// Whether rounding the final kernel to float takes only a small part of the tolerance.
bool float_suffices(const Term& term, const Prepared& x) {
  double total = 0;
  double largest = 0;
  for (const double self : x.diagonal) {
    total += std::abs(term.level2.on_diagonal(self));
    largest = std::max(largest, std::abs(term.level2.on_diagonal(self)));
  }
  const double mean = total / static_cast<double>(x.size());
  const double largest_self = *std::max_element(x.diagonal.begin(), x.diagonal.end());
  const double allowed = std::min(term.kernel_tol * mean,
                                  term.tolerance.absolute * term.level2.sensitivity(largest_self));
  return mean > 1e-20 && largest < 1e20 && 0x1p-24 * largest < 0.05 * allowed;
}

template <class T>
std::unique_ptr<KernelRows> make_rows_of(const Kernel& kernel, const Operand& x, double cache_bytes,
                                         bool reused) {
  const Index n = x.size();
  const Index stride = round_up(n, 16);
  const double rows_that_fit = cache_bytes / static_cast<double>(stride * sizeof(T));
  const bool cheap = entry_cost(kernel, x) < kCheapEntry;
  if (rows_that_fit >= static_cast<double>(n) && (!cheap || n <= (reused ? 3 : 1) * kAlwaysDense)) {
    Array<T> values(checked_size(n, stride, sizeof(T), "lower cache_size"));
    Evaluator(kernel, x).fill_symmetric(values.data(), stride);
    const T* data = values.data();
    return std::make_unique<DenseRows<T>>(data, n, stride, std::move(values));
  }
  if (cheap || rows_that_fit < 64) return std::make_unique<StreamedRows>(kernel, x);
  return std::make_unique<CachedRows<T>>(kernel, x, static_cast<Index>(rows_that_fit));
}

}  // namespace

std::unique_ptr<KernelRows> dense_rows(MatrixView gram) {
  return std::make_unique<DenseRows<double>>(gram.data, gram.rows, gram.cols);
}

std::unique_ptr<KernelRows> dense_rows(Matrix gram) {
  const double* data = gram.values.data();
  return std::make_unique<DenseRows<double>>(data, gram.rows, gram.cols, std::move(gram.values));
}

std::unique_ptr<KernelRows> make_rows(const Kernel& kernel, const Operand& x, double cache_bytes,
                                      bool reused) {
  if (std::equal(kernel.terms.begin(), kernel.terms.end(), x.terms.begin(), float_suffices))
    return make_rows_of<float>(kernel, x, cache_bytes, reused);
  return make_rows_of<double>(kernel, x, cache_bytes, reused);
}

}  // namespace smm

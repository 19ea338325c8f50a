// Matrices of floats, and their form in a file.
#pragma once

#include "file/fields.hpp"
#include "simd/simd.hpp"

namespace smm {

template <class T>
struct Grid {
  Index rows = 0;
  Index cols = 0;
  Array<T> values;

  Grid() = default;
  /// Uninitialised.
  Grid(Index n_rows, Index n_cols)
      : rows(n_rows), cols(n_cols), values(checked_size(n_rows, n_cols, sizeof(T))) {}
  Grid(Index n_rows, Index n_cols, T fill) : Grid(n_rows, n_cols) {
    std::fill(values.begin(), values.end(), fill);
  }

  T* row(Index i) { return values.data() + i * cols; }
  const T* row(Index i) const { return values.data() + i * cols; }
  T& operator()(Index i, Index j) { return row(i)[j]; }
  T operator()(Index i, Index j) const { return row(i)[j]; }

  Grid subset(const Indices& chosen) const {
    Grid part(length(chosen), cols);
    for (Index i = 0; i < part.rows; ++i) std::copy_n(row(chosen[i]), cols, part.row(i));
    return part;
  }
};

using FloatMatrix = Grid<float>;

inline Index whole_lanes(Index n) { return round_up(n, simd::kLaneMultiple); }

/// Its first n columns, and the padding after them.
inline simd::Lanes lanes(const FloatMatrix& m, Index n) {
  return {const_cast<float*>(m.values.data()), m.rows, whole_lanes(n), m.cols};
}

/// Each row as a point.
inline Measures as_points(FloatMatrix rows) {
  Components c;
  c.n_features = rows.cols;
  c.float_means = std::move(rows.values);
  return Measures(std::move(c));
}

inline void matrix_field(const Writer& out, const std::string& name, const FloatMatrix& m) {
  out(name, m.values);
  out(name + ".rows", m.rows);
}

inline void matrix_field(const Reader& in, const std::string& name, FloatMatrix& m) {
  in(name, m.values);
  in(name + ".rows", m.rows);
  m.cols = m.rows > 0 ? length(m.values) / m.rows : 0;
  const auto usable = [](float value) { return std::abs(value) < 1e12F; };
  in.check(m.rows <= length(m.values) && m.rows * m.cols == length(m.values) &&
               std::all_of(m.values.begin(), m.values.end(), usable),
           name);
}

}  // namespace smm

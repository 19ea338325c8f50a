// The hot loops, compiled once for each instruction set. Only pointers and numbers cross this
// table, so that no code built for a wide set is ever shared with the rest of the library.
#pragma once

#include <cstdint>

namespace smm::simd {

using Index = std::int64_t;

/// A packed row is its weight, then its fields: lead, mean, covariance (lower triangle if full).
/// Columns have no weight, and are packed in panels: [panel][field][lane].
struct Tile {
  const void* rows;
  /// For each row: -1 to keep summing; 2 s to store the running sum in sums[s]; 2 s + 1 to add it.
  const std::int32_t* flush;
  Index n_rows;
  const void* columns;
  Index n_columns;
  Index d;
  Index fields;
  double factor;
  double coef0;
  int degree;
  Index block;   // How many variances can be multiplied without overflow.
  double* sums;  // Rows of `stride` values, with room for whole panels.
  Index stride;
  void* scratch;  // For the formula's own use.
};

struct TileKernel {
  void (*run)(const Tile&);
  Index panel;
};

/// The tile of one formula.
struct Formula {
  TileKernel in_double;
  TileKernel in_single;  // Null where single precision is never enough.
};

constexpr Index kBlockRows = 48;

/// Finished kernel values, in at most `kBlockRows` rows.
struct Block {
  const double* values;
  Index stride;
  Index n_rows;
  Index n_columns;
  bool streamed;  // Whether their matrix is too large to stay in the caches.
};

/// The extremes of the gradient over the variables that can rise and those that can fall.
struct Extremes {
  double highest;
  double lowest;
  Index top;  // Where `highest` is; -1 if no variable can rise.
};

/// The solver's arrays. Sets are bit masks. All are padded with zeros to a multiple of 16.
struct Variables {
  double* gradient;
  double* direction;  // K p, for the last search direction p.
  const double* diagonal;
  const std::uint8_t* can_rise;
  const std::uint8_t* can_fall;
  Index n;
};

// The learned kernel works on floats with one point a lane: a matrix has one row a feature or a
// landmark, `stride` apart, and its number of columns is a multiple of this.
constexpr Index kLaneMultiple = 16;

struct Lanes {
  float* values;
  Index rows;
  Index n;
  Index stride;
};

/// For `soften`. Landmark k has the squared distance norms[j] - scores[k][j] from point j.
struct Softening {
  const float* norms;
  const float* best;  // Each point's highest score.
  const float* weights;
  float softness;
  float gamma;
  float* memberships;  // Receives weight times share of the point, in the layout of the scores.
  double* shares;      // += those
  double* kernels;     // += weight exp(-gamma distance); may be null.
  double* closest;     // The least distance so far, where `kernels` is given.
};

struct Table {
  const char* name;
  int level;  // 0 for the baseline, 1 for AVX2, 2 for AVX-512.

  /// out[r][m] += sum of weights[j] sums[r][j], for j from borders[m] to borders[m + 1].
  void (*sum_segments)(const double* sums, Index stride, Index n_rows, const double* weights,
                       const Index* borders, Index n_segments, double* out, Index out_stride);
  /// values[j] *= weights[j] factor; null weights are ones.
  void (*scale_row)(double* values, Index n, const double* weights, double factor);
  /// values[j] = exp(-gamma max(0, self + selves[j] - 2 values[j]))
  void (*rbf_of_distance)(double* values, Index n, double self, const double* selves, double gamma);
  /// out[r][j] = mirror[j][r] = the block's values[r][j]
  void (*write_block)(const Block&, double* out, double* mirror, Index stride);
  void (*write_float_block)(const Block&, float* out, float* mirror, Index stride);
  /// Not finite if any term is not.
  double (*dot)(const double* a, const double* b, Index n);
  bool (*all_finite)(const float* values, Index n);
  /// out[j] += sum over r of factors[r] rows[r][j], in the order of r.
  void (*add_rows)(const double* const* rows, const double* factors, Index n_rows, Index n,
                   double* out);
  void (*add_float_rows)(const float* const* rows, const double* factors, Index n_rows, Index n,
                         double* out);
  /// Solves L y = x in place for `solve_width` right-hand sides, stored [r][solve_width].
  /// L is a lower triangle, packed row by row.
  void (*solve_lower)(const double* triangle, Index r, double* x);
  Index solve_width;

  /// out[k][j] = (points[j][k] - centre[k]) unit[k], within +-1e18; or the values as they are.
  void (*transpose)(const float* const* points, const float* centre, const float* unit,
                    const Lanes& out);
  /// x becomes (asinh(x) or x - centre) unit, within +-edge.
  void (*bend)(float* x, Index n, bool heavy, float centre, float unit, float edge);
  /// x becomes exp(-x).
  void (*decay)(float* x, Index n);
  /// log of the weighted sum of exp(g). Each g becomes its share in that sum.
  float (*soft_maximum)(float* g, const float* weights, Index n);
  /// out[r][j] = bias[r] + sum of a[r][k] b[k][j]; a null bias is 0.
  void (*multiply)(const float* a, const float* bias, const Lanes& b, const Lanes& out);
  /// out[r * stride + s] += a[r] . b[s]; with `upper`, only s >= r is certain.
  void (*cross)(const Lanes& a, const Lanes& b, bool upper, double* out, Index stride);
  /// norms[j] = sum of x[k][j]^2
  void (*column_norms)(const Lanes& x, float* norms);
  /// out[4 k ...] takes in row k's sum of w x, sum of w x^2, minimum and maximum.
  void (*row_moments)(const Lanes& x, const float* weights, double* out);
  /// Each column's highest value, and the first row that has it.
  void (*column_best)(const Lanes& scores, float* best, std::int32_t* where);
  /// Shares each point among the landmarks, in proportion to exp(-distance / softness).
  void (*soften)(const Lanes& scores, const Softening&);

  Extremes (*extremes)(const Variables&);
  /// direction = row_i - row_j + momentum direction; gradient -= step direction; then `extremes`.
  Extremes (*take_step)(const Variables&, const double* row_i, const double* row_j, double momentum,
                        double step);
  /// The variable that can fall whose step with i gains most, to second order; -1 if none gains.
  Index (*best_partner)(const Variables&, Index i, const double* row_i, double least_curvature);
};

/// The tables that this processor can run, widest first; null past the last.
const Table* supported(int rank);

/// The widest table, or the one that SMM_ISA names if that is narrower.
const Table& table();

}  // namespace smm::simd

#include "terms/expansion.hpp"

#include "base/parallel.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

// Well above the rounding in a kernel matrix of thousands of landmarks.
constexpr double kRidge = 1e-11;
// Rounding in K(P, P) - |phi_P|^2, as a share of K(P, P).
constexpr double kCancellation = 4e-15;

Side unit_side(const Level1Kernel& level1, const Measures& x) {
  Side side = make_side(level1, x);
  const std::vector<double> selves = self_kernels(level1, side);
  for (Index i = 0; i < side.size(); ++i) {
    side.spans[i].scale = selves[i] > 0 ? 1 / std::sqrt(selves[i]) : 0;
  }
  return side;
}

// What the landmarks leave of the candidates' Gram matrix.
Matrix residual_gram(const Level1Kernel& level1, const Side& candidates, const Matrix& features) {
  Matrix gram = PackedColumns(level1, candidates, kNearlyExact).matrix(candidates);
  if (features.cols == 0) return gram;
  const Side vectors = side_of_vectors(features);
  const PackedColumns products(Level1Kernel::plain(linear_form(), features.cols), vectors, {});
  products.evaluate(vectors, Sweep::all, [&](const TileValues& tile) {
    for (Index r = 0; r < tile.n_rows; ++r) {
      double* const row = gram.row(tile.rows[r]) + tile.first;
      for (Index j = 0; j < tile.n_columns; ++j) row[j] -= tile.row(r)[j];
    }
  });
  return gram;
}

// -1 if nothing worth adding is left.
Index choose_pivot(const std::vector<double>& residuals, Random& random) {
  const Index worst = std::max_element(residuals.begin(), residuals.end()) - residuals.begin();
  if (!(residuals[worst] > 2 * kRidge)) return -1;
  double target = random.uniform() * sum(residuals);
  for (Index i = 0; i < length(residuals); ++i) {
    target -= residuals[i];
    if (target < 0) return residuals[i] > 2 * kRidge ? i : worst;
  }
  return worst;
}

}  // namespace

Expansion::Expansion(Level1Kernel level1, const Reader& in) : level1_(std::move(level1)) {
  Measures landmarks;
  in("landmarks", landmarks);
  in("triangle", triangle_);
  require_usable(landmarks, level1_.d(), "the model file");
  const Index r = landmarks.size();
  in.check(r > 0 && landmarks.end(r - 1) == r && length(triangle_) == r * (r + 1) / 2, "triangle");
  set_landmarks(std::move(landmarks));
}

void Expansion::write(const Writer& out) const {
  out("landmarks", landmarks_);
  out("triangle", triangle_);
}

void Expansion::set_landmarks(Measures landmarks) {
  landmarks_ = std::move(landmarks);
  side_ = unit_side(level1_, landmarks_);
  columns_ = std::make_shared<const PackedColumns>(level1_, side_, kNearlyExact);
}

double Expansion::grow(const Measures& candidates, Index most, Random& random) {
  const Side side = unit_side(level1_, candidates);
  const Index n = side.size();
  const Matrix known = features(side);
  Matrix gram = residual_gram(level1_, side, known);
  std::vector<double> residuals(n);
  for (Index i = 0; i < n; ++i) residuals[i] = std::max(gram(i, i), 0.0);
  std::vector<double> bulk = residuals;
  std::sort(bulk.begin(), bulk.end());
  bulk.resize(n - n / 10);

  // A pivot's row of the Gram becomes its column of the factor.
  Indices pivots;
  std::vector<const double*> factor;
  std::vector<double> entries;
  for (Index p = 0; length(pivots) < most && (p = choose_pivot(residuals, random)) >= 0;) {
    checkpoint();
    triangle_.insert(triangle_.end(), known.row(p), known.row(p + 1));
    entries.clear();
    for (const double* column : factor) {
      triangle_.push_back(column[p]);
      entries.push_back(-column[p]);
    }
    const double root = std::sqrt(residuals[p] + kRidge);
    triangle_.push_back(root);
    double* const column = gram.row(p);
    simd::table().add_rows(factor.data(), entries.data(), length(factor), n, column);
    for (Index i = 0; i < n; ++i) {
      column[i] /= root;
      residuals[i] = std::max(residuals[i] - square(column[i]), 0.0);
    }
    residuals[p] = 0;
    factor.push_back(column);
    pivots.push_back(p);
  }
  if (!pivots.empty()) {
    const Measures added = candidates.subset(pivots);
    set_landmarks(rank() == 0 ? concatenate({added}) : concatenate({landmarks_, added}));
  }
  return sum(bulk) / static_cast<double>(bulk.size());
}

Matrix Expansion::kernel(const Side& rows, Index first) const {
  if (first == rank()) return {rows.size(), 0};
  if (first == 0) return columns_->matrix(rows);
  return PackedColumns(*columns_, range(first, rank())).matrix(rows);
}

void Expansion::solve(Matrix& values) const {
  const Index width = simd::table().solve_width;
  const Index r = rank();
  const auto work = static_cast<double>(values.rows * r * r) / kOperationsPerCycle;
  parallel_for(r > 0 ? ceil_div(values.rows, width) : 0, work, [&](Index batch) {
    Array<double> lanes(r * width, 0.0);
    const Index count = std::min(width, values.rows - batch * width);
    double* const first = values.row(batch * width);
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < r; ++k) lanes[k * width + i] = first[i * r + k];
    }
    simd::table().solve_lower(triangle_.data(), r, lanes.data());
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < r; ++k) first[i * r + k] = lanes[k * width + i];
    }
  });
}

Matrix Expansion::features(const Side& rows) const {
  Matrix values = kernel(rows);
  solve(values);
  return values;
}

Indices draw_components(const Side& side, const Indices& measures, Index count, Random& random) {
  Indices components(count);
  for (Index& component : components) {
    const Span& span = side.spans[measures[random.below(length(measures))]];
    component = span.begin + random.below(span.size);
  }
  return components;
}

Projection::Projection(const Level1Kernel& level1, const Side& side)
    : pieces_{side.data, {}}, offsets_{0} {
  for (const Span& whole : side.spans) {
    const Index count = ceil_div(whole.size, kPieceSize);
    for (Index k = 0; k < count; ++k) {
      Span piece = whole;
      piece.begin += k * whole.size / count;
      piece.size = whole.begin + (k + 1) * whole.size / count - piece.begin;
      piece.scale = 1;
      pieces_.spans.push_back(piece);
      owners_.push_back(length(offsets_) - 1);
    }
    offsets_.push_back(pieces_.size());
  }
  selves_ = self_kernels(level1, pieces_);
  lost_.resize(selves_.size());
}

void Projection::update(const Expansion& expansion) {
  constexpr Index kBatch = 256;  // Pieces packed and solved at a time.
  const Index known = features.cols;
  const Index r = expansion.rank();
  const Index n = length(offsets_) - 1;
  const auto dot = simd::table().dot;
  Matrix& fresh = kernels_.emplace_back(pieces_.size(), r - known);
  features = Matrix(n, r, 0.0);
  residuals.assign(n, 0.0);
  for (Index first = 0; first < pieces_.size(); first += kBatch) {
    const Indices batch = range(first, std::min(first + kBatch, pieces_.size()));
    const Matrix added = expansion.kernel(pieces_.subset(batch), known);
    std::copy(added.values.begin(), added.values.end(), fresh.row(first));
    Matrix phi(length(batch), r);
    for (const Index piece : batch) {
      double* to = phi.row(piece - first);
      for (const Matrix& part : kernels_) to = std::copy_n(part.row(piece), part.cols, to);
    }
    expansion.solve(phi);
    for (const Index piece : batch) {
      const double* row = phi.row(piece - first);
      lost_[piece] =
          std::sqrt(std::abs(selves_[piece] - dot(row, row, r)) + kCancellation * selves_[piece]);
      residuals[owners_[piece]] += lost_[piece];
      for (Index k = 0; k < r; ++k) features(owners_[piece], k) += row[k];
    }
  }
  lengths.resize(n);
  for (Index i = 0; i < n; ++i) {
    residuals[i] = square(residuals[i]);
    lengths[i] = dot(features.row(i), features.row(i), r);
  }
}

const Span& Projection::worst_piece(Index i) const {
  const auto worst = std::max_element(lost_.begin() + offsets_[i], lost_.begin() + offsets_[i + 1]);
  return pieces_.spans[worst - lost_.begin()];
}

}  // namespace smm

#include "two_sample/description.hpp"

#include "base/parallel.hpp"

namespace smm::two_sample {
namespace {

constexpr Index kLandmarks = 128;
constexpr Index kCentres = 128;
constexpr Index kMostPaired = 48;  // With more features, their products are left out.
constexpr Index kFewestInRegion = 4;

// Tukey's lambda distribution, which is within 1% of the normal quantile from p = 0.001 to 0.999.
double normal_quantile(double p) { return 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14)); }

// One row a column of `values`, in rising order.
Matrix sorted_columns(const Matrix& values) {
  Matrix sorted(values.cols, values.rows);
  parallel_each(values.cols, 100 * static_cast<double>(values.rows), [&](Index j) {
    for (Index i = 0; i < values.rows; ++i) sorted(j, i) = values(i, j);
    std::sort(sorted.row(j), sorted.row(j + 1));
  });
  return sorted;
}

double squared_norm(const Matrix& points, Index i) {
  return std::inner_product(points.row(i), points.row(i + 1), points.row(i), 0.0);
}

// The width is the root of the total variance, as "scale" has it in training.
FeatureMap embedding_of(const Matrix& scores, std::uint64_t seed) {
  double variance = 0;
  for (Index i = 0; i < scores.rows; ++i) variance += squared_norm(scores, i);
  KernelOptions options;
  options.kernel = PointKernel::rbf;
  options.gamma = variance > 0 ? static_cast<double>(scores.rows) / variance : 1;
  options.standardize = false;
  options.kernel_tol = 0;
  return {points(scores), FeatureMap::Kind::nystroem, options, kLandmarks, seed, {1, {}}};
}

// Half are random points. Each of the rest is the farthest from those before it, so that a small
// population gets a centre of its own.
Matrix centres_of(const Matrix& scores) {
  Matrix centres(std::min(kCentres, scores.rows), scores.cols);
  std::vector<double> nearest(scores.rows, HUGE_VAL);
  for (Index c = 0; c < centres.rows; ++c) {
    const Index farthest = std::max_element(nearest.begin(), nearest.end()) - nearest.begin();
    std::copy_n(scores.row(c < kCentres / 2 ? c : farthest), scores.cols, centres.row(c));
    parallel_each(scores.rows, 4 * static_cast<double>(scores.cols), [&](Index i) {
      double distance = 0;
      for (Index j = 0; j < scores.cols; ++j) distance += square(scores(i, j) - centres(c, j));
      nearest[i] = std::min(nearest[i], distance);
    });
  }
  return centres;
}

// From a third of n down, each the last over `ratio`.
Indices falling_counts(Index n, double ratio) {
  Indices counts;
  for (n /= 3; n >= kFewestInRegion; n = static_cast<Index>(static_cast<double>(n) / ratio)) {
    counts.push_back(n);
  }
  return counts;
}

}  // namespace

Matrix inner_products(const Measures& x, const Measures& y) {
  KernelOptions linear;
  linear.kernel = PointKernel::linear;
  return gram(x, y, linear, {1, {}});
}

// Equal values share their middle rank. Oddness is asinh(u)^2, where u is the distance from the
// median in units of the middle 90% of the values: a square for most, and a logarithm for the wild.
Scorer::Scorer(const Matrix& reference)
    : sorted_(sorted_columns(reference)),
      normal_(reference.cols, reference.rows),
      oddness_(reference.cols, reference.rows) {
  const Index n = reference.rows;
  parallel_each(reference.cols, 100 * static_cast<double>(n), [&](Index j) {
    const double* values = sorted_.row(j);
    const double middle = values[n - 1 - n / 20] - values[n / 20];
    const double unit = middle > 0 ? middle : values[n - 1] - values[0];
    for (Index first = 0, last = 0; first < n; first = last) {
      while (last < n && values[last] == values[first]) ++last;
      const double p = static_cast<double>(first + last) / static_cast<double>(2 * n);
      const double u = unit > 0 ? (values[first] - values[n / 2]) / unit : 0;
      std::fill(normal_.row(j) + first, normal_.row(j) + last, normal_quantile(p));
      std::fill(oddness_.row(j) + first, oddness_.row(j) + last, square(std::asinh(u)));
    }
  });
}

// A binary search for each value. The points take each step together, so that the loads overlap.
Scores Scorer::operator()(Matrix points) const {
  std::vector<double> values(points.rows), oddness(points.rows, 0.0);
  Indices places(points.rows);
  for (Index j = 0; j < points.cols; ++j) {
    for (Index i = 0; i < points.rows; ++i) values[i] = points(i, j);
    std::fill(places.begin(), places.end(), 0);
    for (Index left = sorted_.cols; left > 1; left -= left / 2) {
      const Index half = left / 2;
      const double* probes = sorted_.row(j) + half;
      for (Index i = 0; i < points.rows; ++i)
        places[i] += half * Index{probes[places[i]] <= values[i]};
    }
    for (Index i = 0; i < points.rows; ++i) {
      points(i, j) = normal_(j, places[i]);
      oddness[i] += oddness_(j, places[i]);
    }
  }
  return {std::move(points), std::move(oddness)};
}

Description::Description(const Matrix& reference, std::uint64_t seed)
    : score_(reference),
      reference_(score_(reference)),
      embedding_(embedding_of(reference_.normal, seed)),
      centres_(centres_of(reference_.normal)) {
  std::vector<double>& oddness = reference_.oddness;
  std::sort(oddness.begin(), oddness.end(), std::greater<>());
  odd_above_ = take(oddness, falling_counts(reference.rows, 1.3));

  const Indices counts = falling_counts(reference.rows, 3);
  const Matrix sorted = sorted_columns(distances(reference_.normal));
  radii_ = Matrix(length(counts), sorted.rows);
  for (Index mass = 0; mass < radii_.rows; ++mass) {
    // The margin keeps equal points on the same side, however their distances were rounded.
    for (Index r = 0; r < radii_.cols; ++r) radii_(mass, r) = sorted(r, counts[mass] - 1) + 1e-7;
  }

  const Index d = reference.cols;
  const Index pairs = d <= kMostPaired ? d * (d - 1) / 2 : 0;
  Indices sizes{embedding_.n_components(), d, d, pairs, length(odd_above_)};
  sizes.resize(kRegions + radii_.rows, radii_.cols);
  Index end = 0;
  for (const Index size : sizes) {
    families_.push_back({end, end + size});
    end += size;
  }
}

// Up to a constant: to each centre, squared, and then to the two ends of each feature.
Matrix Description::distances(const Matrix& scores) const {
  const Matrix products = inner_products(points(scores), points(centres_));
  Matrix out(scores.rows, centres_.rows + 2 * scores.cols);
  for (Index i = 0; i < scores.rows; ++i) {
    const double norm = squared_norm(scores, i);
    double* at = std::transform(products.row(i), products.row(i + 1), out.row(i),
                                [norm](double product) { return norm - 2 * product; });
    at = std::copy_n(scores.row(i), scores.cols, at);
    std::transform(scores.row(i), scores.row(i + 1), at, std::negate<>());
  }
  return out;
}

void Description::describe(Matrix points, Index size, double* out) const {
  const auto [scores, oddness] = score_(std::move(points));
  std::vector<MatrixView> runs;
  for (Index i = 0; i < scores.rows; i += size) runs.push_back({scores.row(i), size, scores.cols});
  const Matrix embedded = embedding_.transform(bags(runs), {1, {}});
  const Matrix far = distances(scores);

  std::fill_n(out, length(runs) * width(), 0.0);
  const double weight = 1 / static_cast<double>(size);
  for (Index i = 0; i < scores.rows; ++i) {
    double* const row = out + i / size * width();
    if (i % size == 0) std::copy_n(embedded.row(i / size), embedded.cols, row);
    for (Index j = 0; j < scores.cols; ++j) {
      row[families_[kMeans].begin + j] += weight * scores(i, j);
      row[families_[kSquares].begin + j] += weight * square(scores(i, j));
    }
    double* product = row + families_[kProducts].begin;
    for (Index j = 1; j < scores.cols && scores.cols <= kMostPaired; ++j) {
      const double factor = weight * scores(i, j);
      for (Index k = 0; k < j; ++k) *product++ += factor * scores(i, k);
    }
    for (Index k = 0; k < length(odd_above_) && oddness[i] > odd_above_[k]; ++k) {
      row[families_[kOddest].begin + k] += weight;
    }
    for (Index mass = 0; mass < radii_.rows; ++mass) {
      double* const shares = row + families_[kRegions + mass].begin;
      const double* const distance = far.row(i);
      const double* const radius = radii_.row(mass);
#pragma omp simd
      for (Index r = 0; r < far.cols; ++r) shares[r] += distance[r] <= radius[r] ? weight : 0.0;
    }
  }
}

}  // namespace smm::two_sample

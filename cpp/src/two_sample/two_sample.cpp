// Each sample is shuffled and cut into chunks of one size, and each chunk is described by a row of
// means that never sees which sample it is from. If the samples have one distribution the chunks
// are exchangeable, so permuting them gives an exact test whose cost does not grow with the points.
#include <supportmeasure/two_sample.hpp>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "two_sample/description.hpp"

namespace smm {
namespace {

using two_sample::Description;
using two_sample::Family;

constexpr Index kMostChunks = 1024;
constexpr Index kMostRatio = 20;  // More of the larger sample would lower the variance by under 5%.
constexpr Index kReferencePoints = 4096;
constexpr Index kBatchPoints = 512;
constexpr Index kBatchSplits = 128;
constexpr Index kMostPermutations = 1'000'000;

void require_sample(MatrixView sample, const char* name) {
  require(sample.rows >= 2, name, " has ", sample.rows, " rows; a test needs at least 2");
  const double* const end = sample.row(sample.rows);
  const double* bad =
      std::find_if(sample.data, end, [](double v) { return !(std::abs(v) <= kLargestValue); });
  require(bad == end, name, " has NaN, infinity or a value beyond 1e100 in row ",
          (bad - sample.data) / sample.cols, ", feature ", (bad - sample.data) % sample.cols,
          "; drop or fill such values");
}

// The points in use, the smaller sample's chunks first.
class Chunks {
 public:
  Chunks(MatrixView small, MatrixView large, Random& random) : small_(small), large_(large) {
    const Index used =
        std::min(large.rows, std::max(kMostRatio * small.rows, kMostChunks - small.rows));
    size = ceil_div(small.rows + used, kMostChunks);
    n_small = small.rows / size;
    count = n_small + used / size;
    small_rows_ = random.sample(small.rows, n_small * size);
    large_rows_ = random.sample(large.rows, used / size * size);
  }

  Matrix points(const Indices& places) const {
    Matrix out(length(places), small_.cols);
    for (Index i = 0; i < out.rows; ++i) {
      const Index beyond = places[i] - length(small_rows_);
      std::copy_n(beyond < 0 ? small_.row(small_rows_[places[i]]) : large_.row(large_rows_[beyond]),
                  out.cols, out.row(i));
    }
    return out;
  }

  Index size;
  Index count;
  Index n_small;

 private:
  MatrixView small_, large_;
  Indices small_rows_, large_rows_;
};

Matrix describe(const Chunks& chunks, const Description& description) {
  const Stage stage("Describing");
  Matrix rows(chunks.count, description.width());
  const Index step = ceil_div(kBatchPoints, chunks.size);
  parallel_for(ceil_div(chunks.count, step), kMuchWork, [&](Index batch) {
    const Index begin = batch * step;
    const Index end = std::min(chunks.count, begin + step);
    description.describe(chunks.points(range(begin * chunks.size, end * chunks.size)), chunks.size,
                         rows.row(begin));
    stage.advance(static_cast<double>(end - begin) / static_cast<double>(chunks.count));
  });
  stage.finish();
  return rows;
}

// One point a column of `rows`: centred, and from `first_scaled` on with the same variance.
Measures standardized_columns(const Matrix& rows, Index first_scaled) {
  const auto n = static_cast<double>(rows.rows);
  Matrix columns(rows.cols, rows.rows);
  parallel_each(rows.cols, 10 * n, [&](Index j) {
    double total = 0, squares = 0;
    for (Index i = 0; i < rows.rows; ++i) total += rows(i, j);
    for (Index i = 0; i < rows.rows; ++i) squares += square(rows(i, j) - total / n);
    const double scale = squares < 1e-18 * n ? 0 : j < first_scaled ? 1 : 1 / std::sqrt(squares);
    for (Index i = 0; i < rows.rows; ++i) columns(j, i) = scale * (rows(i, j) - total / n);
  });
  return points(columns);
}

// `sums` are over one sample's chunks, and so proportional to the difference of the two means. Each
// family gives its squared norm, for a difference that is spread over its columns, and its largest
// square, for one that is not. The embedding's columns mean nothing alone, so its second place goes
// to the total of the mean squares, for spreads that all grow together.
std::vector<double> statistics(const double* sums, const std::vector<Family>& families) {
  std::vector<double> values;
  for (const Family family : families) {
    double norm = 0, largest = 0;
    for (Index j = family.begin; j < family.end; ++j) {
      norm += square(sums[j]);
      largest = std::max(largest, square(sums[j]));
    }
    values.insert(values.end(), {norm, largest});
  }
  const Family squares = families[Description::kSquares];
  values[1] = square(std::accumulate(sums + squares.begin, sums + squares.end, 0.0));
  return values;
}

// One row a statistic and one column a split of the chunks, of which the first is the true one.
Matrix statistics_of_splits(const Measures& columns, const std::vector<Family>& families,
                            const Chunks& chunks, Index n_splits, Index seed) {
  const Stage stage("Permutations");
  Matrix table(2 * length(families), n_splits);
  const Index n_batches = ceil_div(n_splits, kBatchSplits);
  parallel_for(n_batches, kMuchWork, [&](Index batch) {
    const Index first = batch * kBatchSplits;
    Random random(seed + batch);
    Matrix chosen(std::min(kBatchSplits, n_splits - first), chunks.count, 0.0);
    for (Index k = 0; k < chosen.rows; ++k) {
      const Indices members =
          first + k == 0 ? range(0, chunks.n_small) : random.sample(chunks.count, chunks.n_small);
      for (const Index chunk : members) chosen(k, chunk) = 1;
    }
    const Matrix sums = two_sample::inner_products(points(chosen), columns);
    for (Index k = 0; k < chosen.rows; ++k) {
      const std::vector<double> values = statistics(sums.row(k), families);
      for (Index s = 0; s < table.rows; ++s) table(s, first + k) = values[s];
    }
    stage.advance(1 / static_cast<double>(n_batches));
  });
  stage.finish();
  return table;
}

// A statistic's values over all splits.
class Distribution {
 public:
  explicit Distribution(std::vector<double> values) : sorted_(std::move(values)) {
    std::sort(sorted_.begin(), sorted_.end());
  }

  // The share of the values that reach this one, up to rounding.
  double p_value(double value) const {
    const auto first = std::lower_bound(sorted_.begin(), sorted_.end(), value * (1 - 1e-9) - 1e-18);
    return static_cast<double>(sorted_.end() - first) / static_cast<double>(sorted_.size());
  }

  // 1 / p. Ranks cannot tell a large value from an overwhelming one, so the top 1% is read off the
  // exponential tail through the 50th and the 99th percentile.
  double surprise(double value) const {
    const double median = sorted_[sorted_.size() / 2];
    const double high = sorted_[(sorted_.size() - 1) * 99 / 100];
    if (value <= high * (1 + 1e-9) || high <= 1.5 * median + 1e-18) return 1 / p_value(value);
    return 100 * std::pow(50, std::min((value - high) / (high - median), 100.0));
  }

 private:
  std::vector<double> sorted_;
};

// A split's evidence is the sum of its statistics' surprises, which the largest dominate. The
// regions have many statistics that say much the same, so they share the weight of two.
double combined_p_value(const Matrix& table) {
  constexpr Index kWhole = Index{2} * Description::kRegions;
  std::vector<double> evidence(table.cols, 0.0);
  for (Index s = 0; s < table.rows; ++s) {
    const double weight = s < kWhole ? 1 : 2 / static_cast<double>(table.rows - kWhole);
    const Distribution statistic({table.row(s), table.row(s + 1)});
    for (Index k = 0; k < table.cols; ++k) evidence[k] += weight * statistic.surprise(table(s, k));
  }
  return Distribution(evidence).p_value(evidence[0]);
}

}  // namespace

TwoSampleResult two_sample_test(MatrixView a, MatrixView b, Index permutations, std::uint64_t seed,
                                const Runtime& runtime) {
  const Scope scope(runtime);
  require(a.cols > 0 && a.cols == b.cols, "a has ", a.cols, " features and b has ", b.cols,
          "; give both the same ones");
  require(permutations >= 1 && permutations <= kMostPermutations, "permutations is ", permutations,
          "; it must be from 1 to ", kMostPermutations);
  require_sample(a, "a");
  require_sample(b, "b");
  if (a.rows > b.rows) std::swap(a, b);

  Random random(seed);
  const Chunks chunks(a, b, random);
  const Index n = chunks.count * chunks.size;
  const Description description(chunks.points(random.sample(n, std::min(n, kReferencePoints))),
                                seed);
  const std::vector<Family>& families = description.families();
  const Measures columns =
      standardized_columns(describe(chunks, description), families[Description::kEmbedding].end);
  const Matrix table = statistics_of_splits(columns, families, chunks, permutations + 1,
                                            random.below(Index{1} << 62));

  const double to_difference = 1 / static_cast<double>(chunks.n_small) +
                               1 / static_cast<double>(chunks.count - chunks.n_small);
  return {to_difference * std::sqrt(table(0, 0)), combined_p_value(table)};
}

}  // namespace smm

#include "learned/atlas.hpp"

#include <Eigen/Cholesky>

#include "measures/components.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

constexpr Index kFine = 128;
constexpr Index kCoarse = 16;
constexpr Index kMostShifted = 64;  // Features; beyond that, shifts and slices only add noise.
constexpr Index kMostSliced = 500;  // Points in a usual bag, as slices need sorting.
constexpr Index kOddValues = Index{1} << 23;  // Of all measures' odd points.

// The ridge keeps near landmarks from amplifying rounding.
FloatMatrix inverse_root(const FloatMatrix& z) {
  Eigen::MatrixXd gram(z.rows, z.rows);
  for (Index a = 0; a < z.rows; ++a) {
    for (Index b = 0; b <= a; ++b) {
      double distance = 0;
#pragma omp simd reduction(+ : distance)
      for (Index k = 0; k < z.cols; ++k) distance += square(z(a, k) - z(b, k));
      gram(a, b) = gram(b, a) = std::exp(-distance) + (a == b ? 1e-4 : 0);
    }
  }
  const Eigen::MatrixXd root =
      gram.llt().matrixL().solve(Eigen::MatrixXd::Identity(z.rows, z.rows));
  FloatMatrix out(z.rows, z.rows);
  for (Index at = 0; at < z.rows * z.rows; ++at)
    out.values[at] = static_cast<float>(root(at / z.rows, at % z.rows));
  return out;
}

// The draws in y, their measures in an order that depends neither on the rows' order nor on units.
FloatMatrix ordered_sample(const Space& space, const Draws& draws) {
  const FloatMatrix x = space.scaled(draws);
  const Index n = draws.means.rows;
  std::vector<double> keys(draws.round, 0.0);
  for (Index k = 0; k < x.rows; ++k) {
    for (Index i = 0; i < std::min(n, 4 * draws.round); ++i)
      keys[i % draws.round] += x(k, i) / (kPi + static_cast<double>(k));
  }
  Indices order = range(0, draws.round);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return keys[a] < keys[b]; });
  FloatMatrix sorted(x.rows, x.cols, 0.0F);
  for (Index k = 0; k < x.rows; ++k) {
    for (Index first = 0; first < n; first += draws.round) {
      for (Index i = 0; i < draws.round; ++i) sorted(k, first + i) = x(k, first + order[i]);
    }
  }
  if (space.whitening().rows == 0) return sorted;
  FloatMatrix y(x.rows, x.cols);
  space.whiten(sorted, n, y);
  return y;
}

template <class IO, class A>
void atlas_fields(const IO& io, A& atlas) {
  io("size", atlas.shape.size);
  io("single", atlas.shape.single);
  io("covariance", atlas.shape.covariance, Covariance::full);
  io("n_odd", atlas.n_odd, Atlas::kMostOdd);
  matrix_field(io, "nystroem", atlas.nystroem);
}

}  // namespace

Atlas::Atlas(const Draws& draws, Shape measures, Index n_measures,
             const std::vector<double>& factors, std::uint64_t seed)
    : shape(measures), space(draws, factors), emphasis(factors) {
  const FloatMatrix y = ordered_sample(space, draws);
  Random random(seed);
  // In a sample no landmark is one of the points, which may be a patient's cells.
  fine = Landmarks(y, draws.means.rows, kFine, shape.is_sample() ? 3 : 1, random);
  nystroem = inverse_root(fine.centres());
  if (!shape.single) {
    if (space.d() <= kMostShifted)
      coarse =
          Landmarks(y, std::min(draws.means.rows, round_up(4096, draws.round)), kCoarse, 3, random);
    residuals = Residuals(y, std::min(draws.means.rows, round_up(2048, draws.round)), fine, random);
    n_odd = std::min(whole_lanes(std::min(shape.size, 1 + kOddValues / (n_measures * space.d()))),
                     Atlas::kMostOdd);
  }
  lay_out();
}

void Atlas::lay_out() {
  const Index d = space.d();
  const bool bags = !shape.single;
  const bool sets = bags && !shape.is_sample();
  const bool sliced = bags && d <= kMostShifted && shape.size <= kMostSliced;
  const bool correlated =
      d <= Space::kMostWhitened && (bags || shape.covariance == Covariance::full);
  std::array<Index, kParts> sizes{};
  sizes[kMeans] = d;
  sizes[kErrors] = shape.covariance != Covariance::none ? d : 0;
  sizes[kDeviations] = bags ? d : 0;
  sizes[kSlices] = sliced ? (length(kSliceBorders) - 1) * d : 0;
  sizes[kExtremes] = sets ? 2 * d : 0;
  sizes[kShares] = bags ? fine.size() : 0;
  sizes[kClosest] = sets ? fine.size() : 0;
  sizes[kCorrelations] = correlated ? d * (d - 1) / 2 : 0;
  sizes[kShifts] = bags ? coarse.size() * d : 0;
  sizes[kEmbedding] = fine.size();
  sizes[kOddPoints] = bags ? n_odd * (d + 1) : 0;
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
}

Atlas::Atlas(const Reader& in)
    : space(in.in("space")), fine(in.in("fine"), space.d()), coarse(in.in("coarse"), space.d()) {
  atlas_fields(in, *this);
  residuals = Residuals(in, fine);
  in.check(fine.size() > 0 && n_odd == whole_lanes(n_odd) &&
               (!shape.single || (nystroem.rows == fine.size() && nystroem.cols == fine.size())),
           "fine");
  lay_out();
}

void Atlas::write(const Writer& out) const {
  atlas_fields(out, *this);
  residuals.write(out);
  space.write(out.in("space"));
  fine.write(out.in("fine"));
  coarse.write(out.in("coarse"));
}

void Atlas::summarise(const Measures& x, bool with_odd_points, float* out) const {
  require_usable(x, space.n_features());
  shape.single ? summarise_gaussians(*this, x, out)
               : summarise_bags(*this, x, with_odd_points, out);
}

// A huge error is held back by shrinking its slope, which keeps the correlations.
void scaled_errors(const Space& space, const Components& data, Index c, bool full, double* out) {
  const Index d = space.d();
  const Indices& live = space.live();
  thread_local std::vector<double> slopes;
  slopes.resize(d + data.n_features);
  space.slopes(data.mean_of(c, &slopes[d]), slopes.data());
  for (Index k = 0; k < d; ++k) {
    const double variance = covariance_entry(data, c, live[k], live[k]);
    if (variance == 0) slopes[k] = 0;
    if (variance * slopes[k] * slopes[k] > most_variance(d))
      slopes[k] = std::sqrt(most_variance(d) / variance);
    if (!full) out[k] = variance * slopes[k] * slopes[k];
  }
  for (Index a = 0; full && a < d; ++a) {
    for (Index b = 0; b < d; ++b)
      out[a * d + b] = covariance_entry(data, c, live[a], live[b]) * slopes[a] * slopes[b];
  }
}

// A deviation at the level of rounding has no correlations.
void write_correlations(const double* covariance, Index d, float* out) {
  std::array<double, Space::kMostWhitened> units{};
  for (Index k = 0; k < d; ++k)
    units[k] = 1 / std::sqrt(std::max(covariance[k * d + k], 0.0) + 1e-10);
  for (Index a = 0; a < d; ++a) {
    for (Index b = a + 1; b < d; ++b)
      *out++ = static_cast<float>(covariance[a * d + b] * units[a] * units[b]);
  }
}

}  // namespace smm

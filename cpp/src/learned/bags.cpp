// The summary of bags, in one pass over their points.
#include "base/parallel.hpp"
#include "learned/chunk.hpp"

namespace smm {
namespace {

constexpr Index kLeastPiece = 16 * Chunk::kSize;
constexpr Index kMostPieces = 32;

// Sums over some points of a bag. Those of its pieces are joined in order.
struct Sums {
  std::vector<double> moments;  // Four a feature, as in `row_moments`.
  std::vector<double> errors, log_errors, shares, kernels, closest, products, coarse_shares,
      positions;
  double mass = 0;

  explicit Sums(const Atlas& atlas)
      : moments(4 * atlas.space.d()),
        errors(atlas.space.d()),
        log_errors(errors),
        shares(atlas.fine.size()),
        kernels(shares),
        closest(shares.size(), HUGE_VAL),
        products(atlas.size_of(kCorrelations) > 0 ? errors.size() * errors.size() : 0),
        coarse_shares(atlas.coarse.size()),
        positions(atlas.size_of(kShifts)) {
    for (Index at = 0; at < length(moments); at += 4) {
      moments[at + 2] = HUGE_VAL;
      moments[at + 3] = -HUGE_VAL;
    }
  }

  void join(const Sums& other) {
    for (const auto part : {&Sums::errors, &Sums::log_errors, &Sums::shares, &Sums::kernels,
                            &Sums::products, &Sums::coarse_shares, &Sums::positions}) {
      for (Index k = 0; k < length(this->*part); ++k) (this->*part)[k] += (other.*part)[k];
    }
    for (Index k = 0; k < length(closest); ++k) closest[k] = std::min(closest[k], other.closest[k]);
    for (Index k = 0; k < length(moments); ++k) {
      const double more = other.moments[k];
      moments[k] = k % 4 < 2    ? moments[k] + more
                   : k % 4 == 2 ? std::min(moments[k], more)
                                : std::max(moments[k], more);
    }
    mass += other.mass;
  }
};

class Summariser {
 public:
  Summariser(const Atlas& atlas, const Measures& x, Index i, bool with_odd_points)
      : atlas_(atlas),
        d_(atlas.space.d()),
        bag_(x, i),
        oddness_(with_odd_points ? whole_lanes(bag_.size()) : 0),
        values_(atlas.size_of(kSlices) > 0 ? d_ : 0, bag_.size()) {}

  void run(Chunk& chunk, float* out) {
    const Index n = bag_.size();
    const Index piece = std::max(kLeastPiece, round_up(n / kMostPieces, Chunk::kSize));
    std::vector<Sums> sums(ceil_div(n, piece), Sums(atlas_));
    const auto add_piece = [&](Chunk& own, Index p) {
      for (Index first = p * piece; first < std::min(n, (p + 1) * piece); first += Chunk::kSize) {
        if (first % kLeastPiece == 0 && first > 0) checkpoint();
        own.locate(bag_, first, std::min(Chunk::kSize, n - first));
        add(own, first, sums[p]);
      }
    };
    if (sums.size() == 1) {
      add_piece(chunk, 0);
    } else {
      parallel_for(length(sums), kMuchWork, [&](Index p) {
        Chunk own(atlas_);
        add_piece(own, p);
      });
    }
    for (Index p = 1; p < length(sums); ++p) sums[0].join(sums[p]);
    write_moments(sums[0], out);
    write_landmarks(sums[0], out);
    for (Index k = 0; k < values_.rows; ++k) write_slices(k, out + atlas_.starts[kSlices]);
    if (!oddness_.empty()) write_odd_points(chunk, out + atlas_.starts[kOddPoints]);
  }

 private:
  void add(Chunk& chunk, Index first, Sums& sums) {
    const simd::Table& simd = simd::table();
    const Index n = chunk.n;
    double mass = 0;
    for (Index j = 0; j < n; ++j) mass += chunk.weights[j];
    if (!oddness_.empty()) chunk.oddness(&oddness_[first]);
    sums.mass += mass;
    for (Index k = 0; k < values_.rows; ++k) std::copy_n(chunk.x.row(k), n, values_.row(k) + first);
    simd.row_moments(lanes(chunk.x, n), chunk.weights, sums.moments.data());
    chunk.share_fine(sums.shares.data(), sums.kernels.data(), sums.closest.data());
    if (!sums.positions.empty()) {
      chunk.share_coarse(sums.coarse_shares.data());
      simd::Lanes members = lanes(chunk.coarse_members, n);
      members.rows = atlas_.coarse.size();
      simd.cross(members, lanes(chunk.y(), n), false, sums.positions.data(), d_);
    }
    if (!sums.products.empty()) add_products(chunk, sums);
    if (bag_.data.covariance != Covariance::none) add_errors(first, n, sums);
  }

  // Of x less the bag's first point, so that a feature that is constant in the bag gives zeros.
  void add_products(Chunk& chunk, Sums& sums) const {
    float roots[Chunk::kSize];
    const Index n = whole_lanes(chunk.n);
    for (Index j = 0; j < n; ++j) roots[j] = std::sqrt(chunk.weights[j]);
    for (Index k = 0; k < d_; ++k) {
      float* const x = chunk.x.row(k);
      const float origin = origin_(k, 0);
      for (Index j = 0; j < n; ++j) x[j] = (x[j] - origin) * roots[j];
    }
    simd::table().cross(lanes(chunk.x, n), lanes(chunk.x, n), true, sums.products.data(), d_);
  }

  void add_errors(Index first, Index n, Sums& sums) const {
    const bool full = !sums.products.empty() && bag_.data.covariance == Covariance::full;
    std::vector<double> errors(full ? d_ * d_ : d_);
    for (Index j = first; j < first + n; ++j) {
      scaled_errors(atlas_.space, bag_.data, bag_.components[j], full, errors.data());
      for (Index k = 0; k < d_; ++k) {
        const double variance = errors[full ? k * d_ + k : k];
        // A wild error says that the value is unknown, not that the bag is wide.
        const double counted = variance < 0.99 * most_variance(d_) ? bag_.weights[j] : 0;
        sums.errors[k] += counted * variance;
        sums.log_errors[k] += bag_.weights[j] * std::log1p(variance / least_variance(d_));
        for (Index b = k + 1; full && b < d_; ++b)
          sums.products[k * d_ + b] += counted * errors[k * d_ + b];
      }
    }
  }

  void write_moments(Sums& sums, float* out) const {
    const auto put = [&](Part part, Index k, double value) {
      if (atlas_.size_of(part) > 0) out[atlas_.starts[part] + k] = static_cast<float>(value);
    };
    const auto mean = [&](Index k) { return sums.moments[4 * k] / sums.mass; };
    for (Index k = 0; k < d_; ++k) {
      const double* moments = &sums.moments[4 * k];
      const double spread =
          moments[2] < moments[3] ? std::max(moments[1] / sums.mass - square(mean(k)), 0.0) : 0;
      put(kMeans, k, mean(k));
      put(kErrors, k, sums.log_errors[k]);
      put(kDeviations, k, std::sqrt(spread + sums.errors[k]));
      put(kExtremes, k, moments[2]);
      put(kExtremes, d_ + k, moments[3]);
      if (sums.products.empty()) continue;
      for (Index b = k; b < d_; ++b)
        sums.products[k * d_ + b] -= (mean(k) - origin_(k, 0)) * (mean(b) - origin_(b, 0));
      sums.products[k * d_ + k] += sums.errors[k];
    }
    if (!sums.products.empty())
      write_correlations(sums.products.data(), d_, out + atlas_.starts[kCorrelations]);
  }

  void write_landmarks(const Sums& sums, float* out) const {
    const auto put_roots = [&](Part part, const std::vector<double>& values) {
      for (Index k = 0; k < atlas_.size_of(part); ++k)
        out[atlas_.starts[part] + k] = std::sqrt(static_cast<float>(std::max(values[k], 0.0)));
    };
    put_roots(kShares, sums.shares);
    put_roots(kClosest, sums.closest);
    put_roots(kEmbedding, sums.kernels);
    float* shift = out + atlas_.starts[kShifts];
    for (Index c = 0; c < atlas_.coarse.size(); ++c) {
      const double share = sums.coarse_shares[c];
      for (Index k = 0; k < d_; ++k) {
        *shift++ = static_cast<float>(
            (sums.positions[c * d_ + k] - share * atlas_.coarse.centres()(c, k)) /
            (share + kShiftFloor));
      }
    }
  }

  void write_slices(Index k, float* out) const {
    thread_local std::vector<std::pair<float, float>> sorted;
    sorted.resize(bag_.size());
    for (Index j = 0; j < bag_.size(); ++j) sorted[j] = {values_(k, j), bag_.weights[j]};
    std::sort(sorted.begin(), sorted.end(), [](auto a, auto b) { return a.first < b.first; });
    double below = 0;
    for (Index s = 0, j = 0; s + 1 < length(kSliceBorders); ++s) {
      const double low = kSliceBorders[s];
      const double high = kSliceBorders[s + 1];
      double total = 0;
      for (; j + 1 < bag_.size() && below + sorted[j].second < high; ++j) {
        total += sorted[j].first * (below + sorted[j].second - std::max(below, low));
        below += sorted[j].second;
      }
      total += sorted[j].first * (high - std::max(below, low));
      out[s * d_ + k] = static_cast<float>(total / (high - low));
    }
  }

  // One point a column, and a last row of weights that sum to 1.
  void write_odd_points(Chunk& chunk, float* out) {
    oddness_.resize(bag_.size());
    const Indices places = odd_places(atlas_, oddness_);
    const Index n = length(places);
    bag_.components = take(bag_.components, places);
    bag_.weights = take(bag_.weights, places);
    atlas_.space.scale(bag_.data, bag_.components.data(), n, chunk.x);
    const FloatMatrix& y = atlas_.space.whiten(chunk.x, n, chunk.white);
    std::fill_n(out, atlas_.size_of(kOddPoints), 0.0F);
    const double mass = sum(bag_.weights);
    for (Index k = 0; k < d_; ++k) std::copy_n(y.row(k), n, out + k * atlas_.n_odd);
    for (Index j = 0; j < n; ++j)
      out[d_ * atlas_.n_odd + j] = static_cast<float>(bag_.weights[j] / mass);
  }

  FloatMatrix first_point() const {
    FloatMatrix x(d_, whole_lanes(1));
    if (atlas_.size_of(kCorrelations) > 0)
      atlas_.space.scale(bag_.data, bag_.components.data(), 1, x);
    return x;
  }

  const Atlas& atlas_;
  Index d_;
  Bag bag_;
  FloatMatrix origin_ = first_point();
  Array<float> oddness_;  // Of each point, if it is needed.
  FloatMatrix values_;    // x, if it has to be sorted.
};

}  // namespace

void summarise_bags(const Atlas& atlas, const Measures& x, bool with_odd_points, float* out) {
  const Index width = atlas.width(with_odd_points);
  Index points = 0;
  for (Index i = 0; i < x.size(); ++i) points += x.end(i) - x.begin(i);
  const auto run = [&](Index begin, Index end) {
    Chunk chunk(atlas);
    for (Index i = begin; i < end; ++i)
      Summariser(atlas, x, i, with_odd_points).run(chunk, out + i * width);
  };
  // Few large bags take turns, and each has all threads.
  if (x.size() < 8 * available_threads() && points > x.size() * kLeastPiece)
    return run(0, x.size());
  const double per_point = static_cast<double>(atlas.fine.size() * (atlas.space.d() + 32)) / 16;
  parallel_ranges(
      x.size(), per_point * (16 + static_cast<double>(points) / static_cast<double>(x.size() + 1)),
      run);
}

}  // namespace smm

#include "tiles/tiler.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace smm {
namespace {

// Coordinates are held here so that their squares stay finite. So far out, k is 0 either way.
template <class T>
constexpr double kFarthest = sizeof(T) == 4 ? 1e15 : 1e150;

}  // namespace

Tiler::Tiler(const Level1Kernel& level1, const Frame& frame, const Layout& layout)
    : level1_(level1),
      frame_(frame),
      layout_(layout),
      packing_(level1.form->packing(level1, frame, layout)),
      kernel_(layout.single ? level1.form->formulas[layout.formula].in_single
                            : level1.form->formulas[layout.formula].in_double),
      cost_(pair_cost(level1, packing_.covariance) / (layout.single ? 2 : 1) /
            kOperationsPerCycle) {
  const Index d = level1.d();
  if (!packing_.scales_columns) unscaled_ = Scaling::identity(d);
  if (layout.shared_copies > 0) {
    whitener_.emplace(level1, *frame.data, 0, frame.kind, layout.shared_copies);
  }
  tile_.d = d;
  tile_.fields = 1 + d +
                 (packing_.covariance == Covariance::full ? d * (d + 1) / 2
                  : packing_.covariance == Covariance::diagonal
                      ? d
                      : Index{packing_.covariance == Covariance::spherical});
  tile_.factor = packing_.factor;
  tile_.coef0 = level1.coef0;
  tile_.degree = level1.degree;
  tile_.block = layout.block;
}

template <class T>
void Tiler::pack_covariance(const Scaling& scaling, const Components& data, Index c, T* out,
                            Index stride) const {
  for (Index i = 0; i < (packing_.covariance == Covariance::spherical ? 1 : tile_.d); ++i) {
    for (Index j = packing_.covariance == Covariance::full ? 0 : i; j <= i; ++j, out += stride) {
      const double entry = scaled_covariance(scaling, data, c, i, j);
      *out = static_cast<T>((i == j ? packing_.ridge : 0) + packing_.widening * entry);
    }
  }
}

// `place(c)` is where component c's first field goes; the others follow at `stride`.
template <class T, class Stride, class Place>
void Tiler::pack(const Side& side, const Span& span, double lead, Stride stride,
                 const Place& place) const {
  const Index d = tile_.d;
  const Scaling& scaling = unscaled_ && side.data == frame_.data ? *unscaled_ : level1_.scaling;
  const double* centre = scaling.centre.data();
  const double* unit = scaling.inverse_scale.data();
  const double* origin = frame_.centre.data();
  const double centring = layout_.single || packing_.lead == Packing::Lead::expanded ? 1 : 0;
  const double multiplier = packing_.multiplier;
  thread_local std::vector<double> buffer;
  buffer.resize(2 * d);
  double* const x = buffer.data();
  for (Index c = span.begin; c < span.begin + span.size; ++c) {
    const double* mean = side.data->mean_of(c, x + d);
#pragma omp simd
    for (Index k = 0; k < d; ++k) {
      const double value = ((mean[k] - centre[k]) * unit[k] - centring * origin[k]) * multiplier;
      const double above = value > -kFarthest<T> ? value : -kFarthest<T>;
      x[k] = above < kFarthest<T> ? above : kFarthest<T>;
    }
    if (whitener_) whitener_->apply(x);
    T* const out = place(c);
    double squared = 0;  // Of the rounded coordinates, so that rounding only moves the point.
#pragma omp simd reduction(+ : squared)
    for (Index k = 0; k < d; ++k) {
      out[(1 + k) * stride] = static_cast<T>(x[k]);
      squared += square(static_cast<T>(x[k]));
    }
    out[0] = static_cast<T>(packing_.lead == Packing::Lead::expanded ? lead - squared / 2
                            : packing_.lead == Packing::Lead::length ? std::sqrt(squared)
                                                                     : lead);
    if (packing_.covariance != Covariance::none)
      pack_covariance(scaling, *side.data, c, out + (1 + d) * stride, stride);
  }
}

void Tiler::pack_rows(const Side& side, const Span& span, Index slot, unsigned char* rows,
                      std::int32_t* flush) const {
  const double lead = span.shift - (whitener_ ? whitener_->log_det() / 2 : 0);
  const auto pack_as = [&](auto* first) {
    using T = std::remove_pointer_t<decltype(first)>;
    const auto row_of = [&](Index c) { return first + (c - span.begin) * (tile_.fields + 1); };
    pack<T>(side, span, lead, std::integral_constant<Index, 1>(),
            [&](Index c) { return row_of(c) + 1; });
    for (Index c = span.begin; c < span.begin + span.size; ++c) {
      const double weight = side.weight(span, c);
      row_of(c)[0] = static_cast<T>(weight);
      if (packing_.lead != Packing::Lead::expanded || weight == 1) continue;
      row_of(c)[1] = static_cast<T>(row_of(c)[1] + std::max(std::log2(weight), -kFarthest<T>));
    }
  };
  layout_.single ? pack_as(reinterpret_cast<float*>(rows))
                 : pack_as(reinterpret_cast<double*>(rows));
  std::fill_n(flush, span.size, -1);
  for (Index start = 0; start < span.size; start += kRunLength) {
    flush[std::min(start + kRunLength, span.size) - 1] =
        static_cast<std::int32_t>(2 * slot + (start > 0 ? 1 : 0));
  }
}

void Tiler::pack_columns(const Side& side, const Span& span, Index position,
                         unsigned char* columns) const {
  const auto pack_as = [&](auto* first) {
    pack<std::remove_pointer_t<decltype(first)>>(side, span, span.shift, panel(), [&](Index c) {
      const Index column = position + c - span.begin;
      const Index lane = column & (panel() - 1);
      return first + (column - lane) * tile_.fields + lane;
    });
  };
  layout_.single ? pack_as(reinterpret_cast<float*>(columns))
                 : pack_as(reinterpret_cast<double*>(columns));
}

void Tiler::pad_columns(Index end, unsigned char* columns) const {
  const Index lane = end % panel();
  const Index unused = std::min(round_up(lane, 64 / scalar_bytes()), panel()) - lane;
  unsigned char* const first = columns + (end - lane) * column_bytes() + lane * scalar_bytes();
  for (Index field = 0; unused > 0 && field < tile_.fields; ++field) {
    std::fill_n(first + field * panel() * scalar_bytes(), unused * scalar_bytes(), 0);
  }
}

void Tiler::run(const unsigned char* rows, const std::int32_t* flush, Index n_rows,
                const unsigned char* columns, Index position, Index n_columns, double* sums,
                Index stride) const {
  Bytes scratch;
  simd::Tile tile = tile_;
  if (packing_.needs_scratch) {
    scratch.resize((tile.fields + 2 * tile.d) * panel() * scalar_bytes());
    tile.scratch = scratch.data();
  }
  tile.rows = rows;
  tile.flush = flush;
  tile.n_rows = n_rows;
  tile.columns = columns + position * column_bytes();
  tile.n_columns = n_columns;
  tile.sums = sums;
  tile.stride = stride;
  kernel_.run(tile);
}

}  // namespace smm

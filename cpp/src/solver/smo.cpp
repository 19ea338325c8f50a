#include "solver/smo.hpp"

#include <cmath>

namespace smm {
namespace {

constexpr Index kPoolValues = Index{8} << 20;
constexpr Index kMostMoves = 24;  // Variables in one conjugate direction.
constexpr Index kUnseen = -1;
constexpr Index kSeenOnce = -2;

}  // namespace

void LocalRows::choose(Indices rows) {
  rows_ = std::move(rows);
  const Index n = length(rows_);
  stride_ = round_up(n, 8);

  capacity_ = kernel_.is_dense() ? 2 + std::min(n, kPoolValues / stride_) : n;
  if (length(pool_) < capacity_ * stride_) pool_ = Array<double>(capacity_ * stride_);
  slots_ = kernel_.is_dense() ? Indices(n, kUnseen) : range(0, n);
  next_slot_ = 2;
  whole_ =
      n == kernel_.size() && rows_ == range(0, n) && kernel_.whole_row(0, pool_.data()) != nullptr;
  if (!kernel_.is_dense()) kernel_.block(rows_.data(), n, rows_, pool_.data(), stride_);
}

// Most rows are read once, and keeping those would only touch fresh memory.
const double* LocalRows::row(Index v, int buffer) {
  if (whole_) return kernel_.whole_row(v, &pool_[buffer * stride_]);
  if (slots_[v] >= 0) return &pool_[slots_[v] * stride_];
  const bool keep = slots_[v] == kSeenOnce && next_slot_ < capacity_;
  slots_[v] = keep ? next_slot_++ : kSeenOnce;
  double* const out = &pool_[(keep ? slots_[v] : buffer) * stride_];
  kernel_.block(&rows_[v], 1, rows_, out, stride_);
  return out;
}

double LocalRows::diagonal(Index v) const {
  return kernel_.is_dense() ? kernel_.diagonal(rows_[v]) : pool_[v * stride_ + v];
}

void Smo::choose(const Indices& variables) {
  variables_ = variables;
  const Index n = length(variables);
  rows_.choose(take(dual_.rows, variables));
  for (auto* values : {&beta_, &lower_, &upper_, &gradient_, &direction_, &diagonal_}) {
    values->assign(round_up(n, 16), 0.0);
  }
  for (int group = 0; group < dual_.n_groups; ++group) {
    can_rise_[group].assign(round_up(n, 16) / 8, 0);
    can_fall_[group].assign(round_up(n, 16) / 8, 0);
  }
  double smallest = HUGE_VAL;
  for (Index v = 0; v < n; ++v) {
    beta_[v] = dual_.beta[variables[v]];
    lower_[v] = dual_.lower[variables[v]];
    upper_[v] = dual_.upper[variables[v]];
    gradient_[v] = dual_.gradient[variables[v]];
    diagonal_[v] = rows_.diagonal(v);
    if (diagonal_[v] > 0) smallest = std::min(smallest, diagonal_[v]);
    magnitudes_[variables[v]] = std::abs(diagonal_[v]);
    mark(v);
  }
  least_curvature_ = std::max(1e-12 * (smallest < HUGE_VAL ? smallest : 1), 1e-290);
  restart();
}

simd::Variables Smo::view(int group) {
  return {gradient_.data(),        direction_.data(),       diagonal_.data(),
          can_rise_[group].data(), can_fall_[group].data(), length(variables_)};
}

void Smo::mark(Index v) {
  const int group = dual_.group[variables_[v]];
  const auto set = [v](std::vector<std::uint8_t>& bits, bool on) {
    bits[v >> 3] = static_cast<std::uint8_t>((bits[v >> 3] & ~(1 << (v & 7))) | int{on} << (v & 7));
  };
  set(can_rise_[group], beta_[v] < upper_[v]);
  set(can_fall_[group], beta_[v] > lower_[v]);
}

void Smo::add_move(Index v, double rate) {
  for (Move& move : moves_) {
    if (move.variable != v) continue;
    move.rate += rate;
    return;
  }
  moves_.push_back({v, rate});
}

void Smo::restart() { moves_.clear(); }

// Goes along the direction for `step`, or up to the first bound. Returns how far.
double Smo::advance(double step) {
  const auto bound_of = [&](Move m) {
    return m.rate > 0 ? upper_[m.variable] : lower_[m.variable];
  };
  for (const Move move : moves_) {
    const double room = bound_of(move) - beta_[move.variable];
    if (std::abs(room) < step * std::abs(move.rate)) step = room / move.rate;
  }
  bool blocked = false;
  for (const Move move : moves_) {
    double& beta = beta_[move.variable];
    const double change = step * move.rate;
    const double rounding = 1e-15 * (std::abs(beta) + std::abs(change));
    beta += change;
    if (move.rate == 0 || std::abs(bound_of(move) - beta) > rounding) continue;
    beta = bound_of(move);
    mark(move.variable);
    blocked = true;
  }
  if (blocked || length(moves_) >= kMostMoves) restart();
  return step;
}

// Each step takes the most violating variable i and, by second-order gain, a partner j. Its
// direction e_i - e_j is made conjugate to the last one, which saves steps at a large C.
Index Smo::run(double tol, Index budget) {
  const simd::Table& simd = simd::table();
  simd::Extremes extremes[2] = {simd.extremes(view(0)), {-HUGE_VAL, HUGE_VAL, -1}};
  const auto gap = [&](int group) { return extremes[group].highest - extremes[group].lowest; };
  Index steps = 0;
  for (; steps < budget; ++steps) {
    if (dual_.n_groups == 2) extremes[1] = simd.extremes(view(1));
    const int group = gap(1) > gap(0) ? 1 : 0;
    if (!(gap(group) > tol)) break;
    const Index i = extremes[group].top;
    const double* row_i = rows_.row(i, 0);
    const Index j = simd.best_partner(view(group), i, row_i, least_curvature_);
    if (j < 0) break;
    const double* row_j = rows_.row(j, 1);

    const double plain = std::max(diagonal_[i] + diagonal_[j] - 2 * row_i[j], least_curvature_);
    const double coupling = direction_[i] - direction_[j];
    double momentum = moves_.empty() ? 0 : -coupling / curvature_;
    if (!(plain + momentum * coupling > 1e-4 * plain)) momentum = 0;
    if (momentum == 0) restart();
    curvature_ = plain + momentum * coupling;
    for (Move& move : moves_) move.rate *= momentum;
    add_move(i, 1);
    add_move(j, -1);
    const double step = advance(std::min((gradient_[i] - gradient_[j]) / curvature_, 1e300));
    mark(i);
    mark(j);
    extremes[0] = simd.take_step(view(0), row_i, row_j, momentum, step);
  }
  for (Index v = 0; v < length(variables_); ++v) {
    dual_.beta[variables_[v]] = beta_[v];
    dual_.gradient[variables_[v]] = gradient_[v];
  }
  return steps;
}

}  // namespace smm

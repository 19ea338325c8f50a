// Limited-memory BFGS, turned inside out so that several can share each pass over the data.
#pragma once

#include <deque>

#include "base/util.hpp"
#include "simd/simd.hpp"

namespace smm {

class Descent {
 public:
  using Vector = std::vector<double>;

  explicit Descent(Index size) : trial_(size, 0.0), best_(trial_), direction_(trial_) {}

  /// Where the next loss and gradient are wanted.
  const Vector& trial() const { return trial_; }
  const Vector& best() const { return best_; }

  void tell(double loss, const Vector& gradient) {
    if (loss < loss_) {
      if (!gradient_.empty()) remember(gradient);
      best_ = trial_;
      loss_ = loss;
      direction_ = gradient_ = gradient;
      precondition();
    } else {
      scale(direction_, 0.3);
    }
    trial_ = best_;
    add(trial_, -1, direction_);
  }

 private:
  static constexpr std::size_t kMemory = 8;

  struct Change {
    Vector step;
    Vector slope;  // Of the gradient.
    double curvature;
  };

  static double dot(const Vector& a, const Vector& b) {
    return simd::table().dot(a.data(), b.data(), length(a));
  }
  static void add(Vector& to, double factor, const Vector& other) {
    const double* row = other.data();
    simd::table().add_rows(&row, &factor, 1, length(to), to.data());
  }
  static void scale(Vector& values, double factor) {
    simd::table().scale_row(values.data(), length(values), nullptr, factor);
  }

  void remember(const Vector& gradient) {
    Change change{trial_, gradient, 0};
    add(change.step, -1, best_);
    add(change.slope, -1, gradient_);
    change.curvature = dot(change.step, change.slope);
    // The loss is not convex. Where it bends down, longer steps are safe.
    if (!(change.curvature >
          1e-6 * std::sqrt(dot(change.step, change.step) * dot(change.slope, change.slope)))) {
      first_length_ = 3 * std::sqrt(dot(change.step, change.step));
      return changes_.clear();
    }
    changes_.push_back(std::move(change));
    if (changes_.size() > kMemory) changes_.pop_front();
  }

  // The two-loop recursion.
  void precondition() {
    if (changes_.empty())
      return scale(direction_, first_length_ / std::sqrt(dot(gradient_, gradient_) + 1e-30));
    double factors[kMemory];
    for (Index k = length(changes_) - 1; k >= 0; --k) {
      factors[k] = dot(changes_[k].step, direction_) / changes_[k].curvature;
      add(direction_, -factors[k], changes_[k].slope);
    }
    scale(direction_,
          changes_.back().curvature / dot(changes_.back().slope, changes_.back().slope));
    for (Index k = 0; k < length(changes_); ++k) {
      add(direction_, factors[k] - dot(changes_[k].slope, direction_) / changes_[k].curvature,
          changes_[k].step);
    }
  }

  Vector trial_, best_, direction_, gradient_;
  double loss_ = HUGE_VAL;
  double first_length_ = 5;
  std::deque<Change> changes_;
};

}  // namespace smm

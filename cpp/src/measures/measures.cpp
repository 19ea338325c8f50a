#include <algorithm>
#include <cmath>

#include "base/util.hpp"
#include "measures/validation.hpp"

namespace smm {

Measures::Measures(Components components) : has_missing_(validate(components)) {
  size_ = length(components.offsets) - 1;
  data_ = std::make_shared<const Components>(std::move(components));
}

Measures Measures::subset(const Indices& indices) const {
  auto selection = std::make_shared<Indices>();
  selection->reserve(indices.size());
  for (const Index i : indices) {
    if (i < 0 || i >= size_) throw std::out_of_range(text("no measure ", i, " among ", size_));
    selection->push_back(stored(i));
  }
  Measures chosen = *this;
  chosen.selection_ = std::move(selection);
  chosen.size_ = length(indices);
  return chosen;
}

Measures Measures::select_features(const Indices& features) const {
  Components c = compact();
  const Index d = std::exchange(c.n_features, length(features));
  Indices pairs;
  for (const Index i : features) {
    require(i >= 0 && i < d, "there is no feature ", i, " among ", d);
    if (c.covariance != Covariance::full) continue;
    for (const Index j : features) pairs.push_back(i * d + j);
  }
  const auto select = [](Array<double>& values, Index width, const Indices& places) {
    Array<double> kept;
    for (Index row = 0; row < length(values); row += width) {
      for (const Index place : places) kept.push_back(values[row + place]);
    }
    values = std::move(kept);
  };
  select(c.means, d, features);
  if (c.covariance == Covariance::diagonal) select(c.covariances, d, features);
  if (c.covariance == Covariance::full) select(c.covariances, d * d, pairs);
  return Measures(std::move(c));
}

double Measures::total_weight(Index i) const {
  if (data_->weights.empty()) return static_cast<double>(end(i) - begin(i));
  return std::accumulate(data_->weights.begin() + begin(i), data_->weights.begin() + end(i), 0.0);
}

Matrix Measures::means() const {
  Matrix means(size_, n_features(), 0.0);
  for (Index i = 0; i < size_; ++i) {
    const double total = total_weight(i);
    for (Index c = begin(i); c < end(i); ++c) {
      const double share = data_->weight_of(c) / total;
      const double* mean = data_->mean_of(c);
      for (Index k = 0; k < means.cols; ++k) means(i, k) += share * mean[k];
    }
  }
  return means;
}

bool Measures::is_plain() const {
  for (Index i = 0; i < size_; ++i) {
    const double* cov = data_->covariance_of(begin(i));
    if (end(i) - begin(i) > 1 || (data_->pool == Pool::sum && total_weight(i) != 1) ||
        std::any_of(cov, cov + data_->covariance_size(), [](double v) { return v != 0; })) {
      return false;
    }
  }
  return true;
}

Index Measures::first_missing() const {
  for (Index i = 0; has_missing_ && i < size_; ++i) {
    const double* mean = data_->mean_of(begin(i));
    if (std::any_of(mean, mean + n_features(), [](double v) { return std::isnan(v); })) return i;
  }
  return -1;
}

Components Measures::compact() const {
  require(data_ != nullptr, "there are no measures");
  const Components& from = *data_;
  Components to;
  to.n_features = from.n_features;
  to.covariance = from.covariance;
  to.pool = from.pool;
  to.offsets = {0};
  for (Index i = 0; i < size_; ++i) to.offsets.push_back(to.offsets.back() + end(i) - begin(i));
  const auto gather = [&](const auto& source, auto& target, Index width) {
    if (source.empty()) return;
    target.resize(checked_size(to.offsets.back(), width));
    for (Index i = 0; i < size_; ++i) {
      std::copy(source.begin() + begin(i) * width, source.begin() + end(i) * width,
                target.begin() + to.offsets[i] * width);
    }
  };
  gather(from.weights, to.weights, 1);
  gather(from.atoms, to.atoms, 1);
  if (to.atoms.empty()) {
    gather(from.means, to.means, from.n_features);
  } else {
    to.means = from.means;
  }
  if (from.shares_covariance()) {
    to.covariances = from.covariances;
  } else {
    gather(from.covariances, to.covariances, from.covariance_size());
  }
  return to;
}

}  // namespace smm

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "measures/covariates.hpp"
#include "measures/validation.hpp"

namespace smm {

Measures::Measures(Components components) : has_missing_(validate(components)) {
  size_ = length(components.offsets) - 1;
  data_ = std::make_shared<const Components>(std::move(components));
}

Measures::Measures(Source source, const Indices& sizes, Index n_features, Pool pool)
    : source_(std::make_shared<const Source>(std::move(source))), size_(length(sizes)) {
  require(source_->load != nullptr && n_features > 0, "give a way to load, and n_features");
  Components outline;
  outline.n_features = n_features;
  outline.pool = pool;
  outline.offsets = {0};
  for (Index i = 0; i < size_; ++i) {
    require_of(i, sizes[i] > 0, "it is empty; give it at least one point, or leave it out");
    outline.offsets.push_back(outline.offsets.back() + sizes[i]);
  }
  data_ = std::make_shared<const Components>(std::move(outline));
}

Measures Measures::loaded() const {
  if (!source_) return *this;
  Index total = 0;
  for (Index i = 0; i < size_; ++i) total += end(i) - begin(i);
  checked_size(total, n_features(), 2 * sizeof(float),
               "use kernel='learned', which reads few bags at a time");
  std::vector<Measures> parts(size_);
  for (Index i = 0; i < size_; ++i) {
    checkpoint();
    try {
      parts[i] = source_->load(stored(i)).loaded();
    } catch (const MeasureError& error) {
      throw MeasureError(i, error.cause());
    }
    require_of(i,
               parts[i].size() == 1 && parts[i].n_features() == n_features() &&
                   parts[i].end(0) - parts[i].begin(0) == end(i) - begin(i) &&
                   parts[i].data_->pool == data_->pool,
               "it has changed since it was first read; read it again");
  }
  Components none;
  none.n_features = n_features();
  Measures all = size_ == 0   ? Measures(std::move(none))
                 : size_ == 1 ? parts[0]
                              : concatenate(parts);
  return all.with_covariates(covariates());
}

Measures Measures::with_covariates(Covariates covariates) const {
  Measures copy = *this;
  copy.covariates_ = nullptr;
  copy.covariate_rows_ = nullptr;
  if (covariates.values.cols == 0) return copy;
  validate(covariates, size_);
  copy.covariates_ = std::make_shared<const Covariates>(std::move(covariates));
  copy.covariate_rows_ = std::make_shared<const Indices>(range(0, size_));
  return copy;
}

Covariates Measures::covariates() const {
  if (!covariates_) return {{}, {}, {size_, 0}};
  Covariates chosen{covariates_->names, covariates_->categories, {size_, n_covariates()}};
  for (Index i = 0; i < size_; ++i) {
    std::copy_n(covariates_->values.row((*covariate_rows_)[i]), n_covariates(),
                chosen.values.row(i));
  }
  return chosen;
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
  if (covariates_) {
    chosen.covariate_rows_ = std::make_shared<const Indices>(take(*covariate_rows_, indices));
  }
  chosen.size_ = length(indices);
  return chosen;
}

Measures Measures::select_features(const Indices& features) const {
  if (source_) {
    Components outline = *data_;
    outline.n_features = length(features);
    Measures chosen = *this;
    chosen.data_ = std::make_shared<const Components>(std::move(outline));
    chosen.source_ = std::make_shared<const Source>(Source{
        [all = source_, features](Index i) { return all->load(i).select_features(features); }, {}});
    return chosen;
  }
  if (selection_)
    return Measures(compact()).with_covariates(covariates()).select_features(features);
  const Components& all = *data_;
  const Index d = all.n_features;
  Indices pairs;
  for (const Index i : features) {
    require(i >= 0 && i < d, "there is no feature ", i, " among ", d);
    if (all.covariance != Covariance::full) continue;
    for (const Index j : features) pairs.push_back(i * d + j);
  }
  const auto select = [](const auto& values, Index width, const Indices& places) {
    std::decay_t<decltype(values)> kept(length(values) / width * length(places));
    const Index count = length(places);
    parallel_each(length(values) / width, static_cast<double>(count), [&](Index row) {
      for (Index k = 0; k < count; ++k) kept[row * count + k] = values[row * width + places[k]];
    });
    return kept;
  };
  Components c;
  c.n_features = length(features);
  c.offsets = all.offsets;
  c.atoms = all.atoms;
  c.weights = all.weights;
  c.pool = all.pool;
  c.covariance = all.covariance;
  c.means = select(all.means, d, features);
  c.float_means = select(all.float_means, d, features);
  c.covariances = c.covariance == Covariance::full       ? select(all.covariances, d * d, pairs)
                  : c.covariance == Covariance::diagonal ? select(all.covariances, d, features)
                                                         : all.covariances;
  return Measures(std::move(c)).with_covariates(covariates());
}

double Measures::total_weight(Index i) const {
  if (data_->weights.empty()) return static_cast<double>(end(i) - begin(i));
  return std::accumulate(data_->weights.begin() + begin(i), data_->weights.begin() + end(i), 0.0);
}

Matrix Measures::means() const {
  Matrix means(size_, n_features(), 0.0);
  for (Index i = 0; source_ && i < size_; ++i) {
    std::copy_n(subset({i}).loaded().means().row(0), means.cols, means.row(i));
  }
  if (source_ || size_ == 0) return means;
  MeanReader mean_of(*data_);
  for (Index i = 0; i < size_; ++i) {
    const double total = total_weight(i);
    for (Index c = begin(i); c < end(i); ++c) {
      const double share = data_->weight_of(c) / total;
      const double* mean = mean_of(c);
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
    MeanReader mean_of(*data_);
    const double* mean = mean_of(begin(i));
    if (std::any_of(mean, mean + n_features(), [](double v) { return std::isnan(v); })) return i;
  }
  return -1;
}

Components Measures::compact() const {
  require(data_ != nullptr, "there are no measures");
  if (source_) return loaded().compact();
  const Components& from = *data_;
  Components to;
  to.n_features = from.n_features;
  to.covariance = from.covariance;
  to.pool = from.pool;
  to.offsets = {0};
  for (Index i = 0; i < size_; ++i) to.offsets.push_back(to.offsets.back() + end(i) - begin(i));
  const auto gather = [&](const auto& source, auto& target, Index width) {
    if (source.empty()) return;
    target.resize(checked_size(to.offsets.back(), width, sizeof(source[0])));
    for (Index i = 0; i < size_; ++i) {
      std::copy(source.begin() + begin(i) * width, source.begin() + end(i) * width,
                target.begin() + to.offsets[i] * width);
    }
  };
  gather(from.weights, to.weights, 1);
  gather(from.atoms, to.atoms, 1);
  if (to.atoms.empty()) {
    gather(from.means, to.means, from.n_features);
    gather(from.float_means, to.float_means, from.n_features);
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

#include <algorithm>

#include "base/parallel.hpp"
#include "measures/components.hpp"
#include "measures/covariates.hpp"

namespace smm {
namespace {

Components from_rows(MatrixView rows) {
  Components c;
  c.n_features = rows.cols;
  c.means.resize(checked_size(rows.rows, rows.cols));
  std::copy_n(rows.data, c.means.size(), c.means.begin());
  return c;
}

void append_covariance(Components& to, const Components& from, Index component) {
  const Index d = to.n_features;
  const bool full = to.covariance == Covariance::full;
  for (Index at = 0; at < to.covariance_size(); ++at) {
    to.covariances.push_back(
        covariance_entry(from, component, full ? at / d : at, full ? at % d : at));
  }
}

// The shape of a concatenation, and what its parts can go on sharing.
struct Union {
  Components result;
  bool shared_support = true;
  bool shared_covariance = true;
  bool floats = true;
  bool weighted = false;
  Index total = 0;

  explicit Union(const std::vector<Measures>& parts) {
    const Components& first = *parts.front().data();
    result.n_features = first.n_features;
    for (Index p = 0; p < length(parts); ++p) {
      require(parts[p].n_features() == first.n_features, "part ", p, " has ", parts[p].n_features(),
              " features, but part 0 has ", first.n_features, "; use the same features throughout");
      const Components& c = *parts[p].data();
      result.covariance = std::max(result.covariance, c.covariance);
      if (c.pool == Pool::sum) result.pool = Pool::sum;
      floats = floats && c.means.empty();
      weighted = weighted || !c.weights.empty() || c.pool != first.pool;
      shared_support = shared_support && !c.atoms.empty() && c.means == first.means;
      shared_covariance = shared_covariance && c.shares_covariance() &&
                          c.covariance == first.covariance && c.covariances == first.covariances;
      for (Index i = 0; i < parts[p].size(); ++i) total += parts[p].end(i) - parts[p].begin(i);
    }
    shared_support = shared_support && total > 0;
    if (shared_support) result.means = first.means;
    if (shared_covariance) result.covariances = first.covariances;
  }
};

// Where each measure's rows start once they are grouped.
Indices offsets_of(const Index* codes, Index n_rows) {
  Indices offsets(1, 0);
  for (Index i = 0; i < n_rows; ++i) {
    if (codes[i] < 0 || codes[i] + 1 >= length(offsets)) {
      require(codes[i] >= 0 && codes[i] < n_rows, "row ", i, " has the code ", codes[i],
              "; number the measures from 0");
      offsets.resize(codes[i] + 2, 0);
    }
    ++offsets[codes[i] + 1];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

template <class T>
Measures join_samples(const std::vector<View<T>>& samples, Array<T> Components::* storage,
                      const std::vector<double>& weights, Pool pool) {
  require(!samples.empty(), "there are no bags; give at least one");
  Components c;
  const Index d = c.n_features = samples.front().cols;
  c.offsets = {0};
  for (Index i = 0; i < length(samples); ++i) {
    require_of(i, samples[i].cols == d, "it has ", samples[i].cols, " features, but measure 0 has ",
               d, "; give all the same width");
    c.offsets.push_back(c.offsets.back() + samples[i].rows);
  }
  Array<T>& means = c.*storage;
  means.resize(checked_size(c.offsets.back(), d, sizeof(T)));
  const double work = static_cast<double>(means.size()) / static_cast<double>(samples.size());
  parallel_each(length(samples), work, [&](Index i) {
    std::copy_n(samples[i].data, samples[i].rows * d, means.data() + c.offsets[i] * d);
  });
  c.weights.assign(weights.begin(), weights.end());
  c.pool = pool;
  return Measures(std::move(c));
}

}  // namespace

Measures points(MatrixView rows) { return Measures(from_rows(rows)); }

Measures bags(const std::vector<MatrixView>& samples, const std::vector<double>& weights,
              Pool pool) {
  return join_samples(samples, &Components::means, weights, pool);
}

Measures float_bags(const std::vector<FloatView>& samples, const std::vector<double>& weights,
                    Pool pool, const Runtime& runtime) {
  const Scope scope(runtime);
  return join_samples(samples, &Components::float_means, weights, pool);
}

Measures gaussians(MatrixView means, Covariance kind, const std::vector<double>& covariances) {
  Components c = from_rows(means);
  c.covariance = kind;
  c.covariances.assign(covariances.begin(), covariances.end());
  return Measures(std::move(c));
}

Measures histograms(MatrixView counts, MatrixView support) {
  require(counts.cols == support.rows, "counts has ", counts.cols, " columns, but support has ",
          support.rows, " rows; give one point a column");
  Components c = from_rows({support.data, counts.rows > 0 ? support.rows : 0, support.cols});
  const auto filled =
      std::count_if(counts.data, counts.row(counts.rows), [](double count) { return count != 0; });
  c.atoms.reserve(filled);
  c.weights.reserve(filled);
  c.offsets = {0};
  for (Index i = 0; i < counts.rows; ++i) {
    for (Index j = 0; j < counts.cols; ++j) {
      if (counts(i, j) == 0) continue;
      c.atoms.push_back(j);
      c.weights.push_back(counts(i, j));
    }
    c.offsets.push_back(length(c.atoms));
  }
  return Measures(std::move(c));
}

Measures from_table(const Table& table, Pool pool, const Runtime& runtime) {
  const Scope scope(runtime);
  const Index n = table.n_rows;
  const bool floats = table.features.empty();
  const Index d = floats ? length(table.float_features) : length(table.features);
  require(table.deviations.empty() || length(table.deviations) == d, "give one std a feature");
  Components c;
  c.n_features = d;
  c.pool = pool;
  floats ? c.float_means.resize(checked_size(n, d, sizeof(float)))
         : c.means.resize(checked_size(n, d));
  if (table.weights != nullptr) c.weights.resize(n);
  if (!table.deviations.empty()) {
    c.covariance = Covariance::diagonal;
    c.deviations = true;
    c.covariances.resize(n * d);
  }
  const auto place = [&](Index row, Index to) {
    for (Index k = 0; floats && k < d; ++k)
      c.float_means[to * d + k] = table.float_features[k][row];
    for (Index k = 0; !floats && k < d; ++k) c.means[to * d + k] = table.features[k][row];
    for (Index k = 0; k < length(table.deviations); ++k) {
      c.covariances[to * d + k] = table.deviations[k] != nullptr ? table.deviations[k][row] : 0;
    }
    if (table.weights != nullptr) c.weights[to] = table.weights[row];
  };
  if (table.codes != nullptr) c.offsets = offsets_of(table.codes, n);
  if (table.codes == nullptr || std::is_sorted(table.codes, table.codes + n)) {
    parallel_each(n, static_cast<double>(d), [&](Index row) { place(row, row); });
  } else {
    Array<Index> target(n);
    Indices next = c.offsets;
    for (Index row = 0; row < n; ++row) target[row] = next[table.codes[row]]++;
    parallel_each(n, static_cast<double>(d), [&](Index row) { place(row, target[row]); });
  }
  return Measures(std::move(c));
}

Measures concatenate(const std::vector<Measures>& given) {
  require(!given.empty() && given.front().data() != nullptr, "give at least one set of measures");
  std::vector<Measures> parts(given.size());
  std::transform(given.begin(), given.end(), parts.begin(), std::mem_fn(&Measures::loaded));
  Union all(parts);
  Components& to = all.result;
  const Index d = to.n_features;
  if (all.floats) to.float_means.reserve(checked_size(all.total, d, sizeof(float)));
  if (!all.floats && !all.shared_support) to.means.reserve(checked_size(all.total, d));
  if (!all.shared_covariance) to.covariances.reserve(checked_size(all.total, to.covariance_size()));
  to.offsets = {0};
  for (const Measures& part : parts) {
    const Components& from = *part.data();
    for (Index i = 0; i < part.size(); ++i) {
      const double total = from.pool == to.pool ? 1 : part.total_weight(i);
      for (Index c = part.begin(i); c < part.end(i); ++c) {
        if (all.shared_support) {
          to.atoms.push_back(from.atoms[c]);
        } else if (all.floats) {
          const float* mean = &from.float_means[c * d];
          to.float_means.insert(to.float_means.end(), mean, mean + d);
        } else {
          append_mean(to, from, c);
        }
        if (all.weighted) to.weights.push_back(from.weight_of(c) / total);
        if (!all.shared_covariance) append_covariance(to, from, c);
      }
      to.offsets.push_back(to.offsets.back() + part.end(i) - part.begin(i));
    }
  }
  return Measures(std::move(to)).with_covariates(joined_covariates(parts));
}

}  // namespace smm

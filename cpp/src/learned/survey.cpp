#include "learned/survey.hpp"

#include <cstring>

#include "base/parallel.hpp"
#include "gram/evaluator.hpp"
#include "measures/components.hpp"
#include "measures/copies.hpp"
#include "measures/sampling.hpp"
#include "measures/validation.hpp"

namespace smm {
namespace {

constexpr Index kLoadedValues = Index{1} << 22;
constexpr Index kMemoryValues = Index{1} << 26;  // Between two reports of progress.

enum Fact : int { kHash, kSize, kCount, kKind, kFloats, kFacts };

// The draws are at the golden ratio's multiples along the weights, so any first few spread evenly.
void write_draws(const Measures& x, Index i, Index each, double* out) {
  const Components& data = *x.data();
  const Index d = data.n_features;
  const Index size = x.end(i) - x.begin(i);
  std::vector<double> running;
  if (!data.weights.empty() && each > 0)
    std::partial_sum(&data.weights[x.begin(i)], data.weights.data() + x.end(i),
                     std::back_inserter(running));
  for (Index j = 0; j < each; ++j, out += 2 * d) {
    const double share = std::fmod(0.37 + 0.6180339887498949 * static_cast<double>(j), 1.0);
    const Index place =
        running.empty() ? static_cast<Index>(share * static_cast<double>(size))
                        : std::upper_bound(running.begin(), running.end(), share * running.back()) -
                              running.begin();
    const Index c = x.begin(i) + std::min(place, size - 1);
    const double* mean = data.mean_of(c, out + d);
    std::copy_n(mean, d, out);
    for (Index k = 0; k < d; ++k) out[d + k] = std::sqrt(covariance_entry(data, c, k, k));
  }
}

void take_census(const Measures& x, Index each, double* out) {
  require_usable(x, x.n_features());
  const Components& data = *x.data();
  const Index d = data.n_features;
  const double work =
      x.size() > 0 ? static_cast<double>((x.end(0) - x.begin(0) + 4 * each) * d + 100) : 0;
  parallel_each(x.size(), work, [&](Index i) {
    double* const row = out + i * (kFacts + 2 * each * d);
    Index count = x.end(i) - x.begin(i);
    if (!data.weights.empty())
      count -= std::count(&data.weights[x.begin(i)], data.weights.data() + x.end(i), 0.0);
    row[kHash] = static_cast<double>(quick_hash(x, i) >> 11);
    row[kSize] = sample_size(x, i);
    row[kCount] = data.atoms.empty() ? static_cast<double>(count) : std::min(row[kSize], 1e15);
    row[kKind] = static_cast<double>(data.covariance);
    row[kFloats] = data.float_means.empty() ? 0 : 1;
    write_draws(x, i, each, row + kFacts);
  });
}

// One row a measure, from `fill` here or from the same work as a task elsewhere.
template <class T, class Task, class Fill>
Grid<T> survey(const Measures& x, Index width, const char* name, const Task& write_task,
               const Fill& fill) {
  const Stage stage(name);
  Grid<T> rows(x.size(), width);
  if (x.source() != nullptr && x.source()->scatter) {
    Archive task;
    write_task(Writer(task));
    Indices stored(x.size());
    for (Index i = 0; i < x.size(); ++i) stored[i] = x.stored(i);
    const std::vector<std::string> results = x.source()->scatter(task.to_bytes(), stored);
    for (Index i = 0; i < length(results) && i < x.size(); ++i) {
      require_of(i, results[i].size() == width * sizeof(T),
                 "it has changed since it was first read; read it again");
      std::memcpy(rows.row(i), results[i].data(), results[i].size());
    }
    if (length(results) == x.size()) return rows;
  }
  for_each_loaded(x, [&](Index first, const Measures& part) {
    fill(part, rows.row(first));
    stage.reach(static_cast<double>(first + part.size()) / static_cast<double>(x.size()));
  });
  return rows;
}

template <class T>
std::string bytes_of(const Grid<T>& rows) {
  return {reinterpret_cast<const char*>(rows.values.data()), rows.values.size() * sizeof(T)};
}

}  // namespace

void for_each_loaded(const Measures& x, const std::function<void(Index, const Measures&)>& visit) {
  const auto run = [&](const Indices& batch) { visit(batch.front(), x.subset(batch).loaded()); };
  for_each_batch(x, x.size(), run, x.source() != nullptr ? kLoadedValues : kMemoryValues);
}

Census::Census(const Measures& x, Index draws_each) : each(draws_each) {
  const auto task = [&](const Writer& out) { out("each", each); };
  const auto fill = [&](const Measures& part, double* out) { take_census(part, each, out); };
  draws = survey<double>(x, kFacts + 2 * each * x.n_features(), "Sampling", task, fill);
  for (Index i = 0; i < x.size(); ++i) {
    hashes.push_back(static_cast<Index>(draws(i, kHash)));
    sizes.push_back(draws(i, kSize));
    counts.push_back(static_cast<Index>(draws(i, kCount)));
    covariance = std::max(covariance, static_cast<Covariance>(static_cast<int>(draws(i, kKind))));
    floats = floats || draws(i, kFloats) != 0;
  }
}

Draws Census::draws_of(const Indices& measures, Index d) const {
  const Index n = length(measures);
  // A few units in the last place.
  Draws chosen{
      {n * each, d}, {covariance != Covariance::none ? n * each : 0, d}, n, floats ? 4e-7 : 1e-14};
  parallel_each(n * each, static_cast<double>(d), [&](Index at) {
    const double* from = draws.row(measures[at % n]) + kFacts + 2 * d * (at / n);
    std::copy_n(from, d, chosen.means.row(at));
    if (chosen.deviations.rows > 0) std::copy_n(from + d, d, chosen.deviations.row(at));
  });
  return chosen;
}

FloatMatrix summaries(const Atlas& atlas, const Measures& x, bool with_odd_points) {
  require(x.n_features() == atlas.space.n_features(), "X has ", x.n_features(), " features, but ",
          atlas.space.n_features(), " are expected; use the same features throughout");
  const auto task = [&](const Writer& out) {
    out("with_odd_points", with_odd_points);
    atlas.write(out);
  };
  const auto fill = [&](const Measures& part, float* out) {
    atlas.summarise(part, with_odd_points, out);
  };
  return survey<float>(x, atlas.width(with_odd_points), "Describing", task, fill);
}

std::string run_task(std::string_view task, const Measures& x, const Runtime& runtime) {
  const Scope scope(runtime);
  const Archive archive = Archive::from_bytes(task);
  const Reader in(archive);
  if (in.has("each")) {
    Index each = 0;
    in("each", each, Index{1} << 20);
    return bytes_of(Census(x, each).draws);
  }
  bool with_odd_points = false;
  in("with_odd_points", with_odd_points);
  return bytes_of(summaries(Atlas(in), x, with_odd_points));
}

}  // namespace smm

#include <supportmeasure/features.hpp>

#include "base/parallel.hpp"
#include "measures/validation.hpp"
#include "model/support.hpp"
#include "train/training_set.hpp"

namespace smm {

struct FeatureMap::State final : Step {
  Steps before;  // The earlier parts of a pipeline.
  Kind kind = Kind::kernel_rows;
  Index n_components = 0;
  Pool pool = Pool::mean;
  Term term;
  std::shared_ptr<const SupportMeasures> reference;  // Kernel rows.
  std::shared_ptr<const Expansion> expansion;        // Nystroem, unless it is empty.
  Matrix frequencies;  // Fourier: in turns for a unit of scaled feature.
  std::vector<double> phases;

  Matrix features(const Measures& x) const;
  Index n_features() const override { return term.level1.d(); }
  Measures apply(const Measures& x) const override {
    return points(features(x)).with_covariates(x.covariates());
  }
  void write(const Writer& out) const override;
};

namespace {

constexpr Index kMostLandmarks = 1 << 15;

// Landmarks are drawn in proportion to what the earlier ones miss, which spreads them evenly.
std::shared_ptr<const Expansion> nystroem(const Level1Kernel& level1, const Measures& x, Index rank,
                                          Random& random) {
  require(rank <= kMostLandmarks, "n_components is ", rank, "; method 'nystroem' allows up to ",
          kMostLandmarks, ", and 'fourier' more");
  require(level1.form->is_definite(level1),
          "a polynomial kernel with a negative coef0 has no feature vectors; use coef0 >= 0");
  const Side side = make_side(level1, x);
  const Indices all = range(0, x.size());
  Indices everything;
  for (Index i = 0; side.n_components() <= std::min<Index>(3 * rank, 3072) && i < x.size(); ++i) {
    for (Index c = x.begin(i); c < x.end(i); ++c) everything.push_back(c);
  }
  Expansion expansion(level1);
  for (Index before = -1; before < expansion.rank() && expansion.rank() < rank;) {
    before = expansion.rank();
    const Index step = std::min<Index>(rank - before, everything.empty() ? 256 : rank);
    const Indices drawn =
        everything.empty() ? draw_components(side, all, 3 * step + 64, random) : everything;
    expansion.grow(gather_components(*x.data(), drawn), step, random);
  }
  return expansion.rank() > 0 ? std::make_shared<const Expansion>(std::move(expansion)) : nullptr;
}

// Each frequency gives a cosine and a sine; one left over gets a random phase.
void draw_frequencies(const Level1Kernel& level1, Index count, Random& random, Matrix& frequencies,
                      std::vector<double>& phases) {
  frequencies = Matrix(count, level1.d());
  for (Index j = 0; j < count; ++j) {
    if (j % 2 == 0) level1.form->draw_frequency(level1, random, frequencies.row(j));
    if (j % 2 == 1) std::copy_n(frequencies.row(j - 1), frequencies.cols, frequencies.row(j));
    phases.push_back(j % 2 == 1 ? 0.25 : j + 1 < count ? 0 : random.uniform());
  }
}

// The columns that kernels/wave.cpp reads.
Side wave_columns(const Matrix& frequencies, const std::vector<double>& phases, Covariance kind) {
  auto data = std::make_shared<Components>();
  const Index d = data->n_features = frequencies.cols;
  data->covariance = kind == Covariance::spherical ? Covariance::diagonal : kind;
  data->covariances.reserve(checked_size(frequencies.rows, data->covariance_size()));
  Side side{data, std::vector<Span>(frequencies.rows)};
  const double damping = 2 * kPi * kPi / std::log(2.0);
  for (Index j = 0; j < frequencies.rows; ++j) {
    const double* w = frequencies.row(j);
    data->means.insert(data->means.end(), w, w + d);
    for (Index at = 0; at < data->covariance_size(); ++at) {
      const Index a = kind == Covariance::full ? at / d : at;
      const Index b = kind == Covariance::full ? at % d : at;
      data->covariances.push_back(damping * w[a] * w[b] * (a == b ? 1 : 2));
    }
    side.spans[j].begin = j;
    side.spans[j].shift = phases[j];
    side.spans[j].scale = std::sqrt(2 / static_cast<double>(frequencies.rows));
  }
  return side;
}

}  // namespace

FeatureMap::FeatureMap(const Measures& given, Kind kind, const KernelOptions& options,
                       Index n_components, std::uint64_t seed, const Runtime& runtime) {
  const Scope scope(runtime);
  const Measures x = given.loaded();
  const std::vector<double> weights = checked_weights({}, x.size());
  require_usable(x, x.n_features());
  require(!options.neighbour_widths, "neighbour_widths is for train only");
  auto state = std::make_shared<State>();
  state->kind = kind;
  state->pool = x.data()->pool;
  state->n_components = kind == Kind::kernel_rows ? x.size() : n_components;
  require(state->n_components > 0, "n_components is ", n_components, "; it must be positive");
  if (kind == Kind::kernel_rows) {
    const Level2Kernel level2 = training_level2(options, x);
    const TrainingGram gram(x, weights, options, {level2}, 128);
    state->term = gram.plan().term.with_level2(gram.resolved(level2));
    state->reference =
        std::make_shared<const SupportMeasures>(state->term, x, gram.plan().x, range(0, x.size()));
  } else {
    state->term = make_training_term(options, x, weights).with_level2({Level2::linear, 1});
    const Level1Kernel& level1 = state->term.level1;
    Random random(seed);
    if (kind == Kind::nystroem) state->expansion = nystroem(level1, x, n_components, random);
    if (kind == Kind::fourier) {
      draw_frequencies(level1, n_components, random, state->frequencies, state->phases);
    }
  }
  state_ = std::move(state);
}

Matrix FeatureMap::transform(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  return state_->features(smm::apply(state_->before, x));
}

Matrix FeatureMap::State::features(const Measures& x) const {
  if (reference) return reference->matrix(x);
  require_usable(x, term.level1.d());
  if (!term.normalize) require_pooled_alike(x, pool);
  Matrix out(x.size(), n_components);
  Level1Kernel wave = term.level1;
  wave.form = &wave_form();
  std::optional<PackedColumns> waves;
  if (kind == Kind::fourier) {
    waves.emplace(wave, wave_columns(frequencies, phases, x.data()->covariance), Tolerance{});
  }
  for_each_batch(x, std::max<Index>(96, (1 << 19) / out.cols), [&](const Indices& batch) {
    const Measures part = x.subset(batch);
    const Side side = make_side(term.level1, part);
    const Matrix features = waves       ? waves->matrix(make_side(wave, part))
                            : expansion ? expansion->features(side)
                                        : Matrix(side.size(), 0);
    parallel_each(features.rows, 4 * static_cast<double>(out.cols), [&](Index r) {
      const double* row = features.row(r);
      const double squared = term.normalize ? simd::table().dot(row, row, features.cols) : 1;
      const double factor = squared > 0 ? 1 / std::sqrt(squared) : 0;
      double* const end = std::transform(row, row + features.cols, out.row(batch[r]),
                                         [factor](double value) { return factor * value; });
      std::fill(end, out.row(batch[r] + 1), 0.0);
    });
  });
  return out;
}

Matrix FeatureMap::training_gram(const Runtime& runtime) const {
  const Scope scope(runtime);
  require(state_->reference != nullptr, "only a map to kernel rows keeps its training measures");
  return state_->reference->evaluator().symmetric();
}

Pool FeatureMap::pool() const { return state_->pool; }
Index FeatureMap::n_components() const { return state_->n_components; }
KernelOptions FeatureMap::kernel() const { return options_of(state_->term); }

namespace {

template <class IO, class S>
void map_fields(const IO& io, S& state) {
  io("kind", state.kind, FeatureMap::Kind::fourier);
  io("pool", state.pool, Pool::sum);
  io("n_components", state.n_components);
  io("frequencies", state.frequencies);
  io("phases", state.phases);
}

std::shared_ptr<FeatureMap::State> read_map(const Reader& in) {
  in.expect_type("FeatureMap");
  auto state = std::make_shared<FeatureMap::State>();
  map_fields(in, *state);
  const Reader kernel = in.in("kernel", 0);
  state->term = read_term(kernel);
  const Index n = state->n_components;
  if (state->kind == FeatureMap::Kind::kernel_rows) {
    state->reference = std::make_shared<const SupportMeasures>(in);
    in.check(n == state->reference->measures().size(), "n_components");
  } else if (state->kind == FeatureMap::Kind::fourier) {
    in.check(n > 0 && n == state->frequencies.rows && n == length(state->phases) &&
                 state->frequencies.cols == state->n_features(),
             "n_components");
  } else {
    if (kernel.has("triangle"))
      state->expansion = std::make_shared<const Expansion>(state->term.level1, kernel);
    in.check(n > 0 && n <= kMostLandmarks && (!state->expansion || n >= state->expansion->rank()),
             "n_components");
  }
  return state;
}

}  // namespace

void FeatureMap::State::write(const Writer& out) const {
  out("type", std::string("FeatureMap"));
  map_fields(out, *this);
  write_steps(out, before);
  reference ? reference->write(out) : write_term(out.in("kernel", 0), term);
  if (expansion) expansion->write(out.in("kernel", 0));
}

StepPointer read_feature_map(const Reader& in) {
  in.check(!in.in("steps", 0).has("type"), "steps");
  return read_map(in);
}

Archive FeatureMap::to_archive() const {
  Archive archive;
  state_->write(Writer(archive));
  return archive;
}

FeatureMap FeatureMap::from_archive(const Archive& archive) {
  std::shared_ptr<State> state;
  open_pipeline(archive, [&](const Reader& in, const Steps& before) {
    state = read_map(in);
    state->before = before.then(read_steps(in));
  });
  return FeatureMap(std::move(state));
}

}  // namespace smm

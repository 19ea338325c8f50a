// A model's parts, and its form in a file.
#include "base/parallel.hpp"
#include "learned/inspection.hpp"
#include "measures/validation.hpp"
#include "model/intervals.hpp"
#include "model/state.hpp"

namespace smm {
namespace {

template <class IO, class S>
void model_fields(const IO& io, S& state) {
  io("task", state.solution.task, Task::ranking);
  io("classes", state.solution.classes);
  io("support", state.solution.support);
  io("n_support", state.solution.n_support);
  io("dual_coef", state.solution.dual_coef);
  io("intercept", state.solution.intercept);
  io("iterations", state.solution.iterations);
  io("converged", state.solution.converged);
  io("C", state.solution.C);
  io("epsilon", state.solution.epsilon);
  io("n_training", state.solution.n_training);
  io("feature_names", state.names.features);
  io("class_names", state.names.classes);
  io("break_ties", state.break_ties);
  io("sigmoids", state.sigmoids);
}

void check_shapes(const Reader& in, const Model::State& state) {
  const Solution& s = state.solution;
  const Index k = length(s.classes);
  const Index n = length(s.support);
  const bool classifier = s.task == Task::classification;
  in.check(classifier ? k >= 2 : k == 0, "classes");
  in.check(length(s.intercept) == (classifier ? k * (k - 1) / 2 : 1), "intercept");
  in.check(s.dual_coef.rows == (classifier ? k - 1 : 1) && s.dual_coef.cols == n, "dual_coef");
  const auto all_below = [](const Indices& values, Index end) {
    return std::all_of(values.begin(), values.end(), [end](Index v) { return v >= 0 && v < end; });
  };
  in.check(all_below(s.support, s.n_training), "support");
  in.check(length(s.n_support) == std::max<Index>(k, 1) && all_below(s.n_support, n + 1) &&
               sum(s.n_support) == static_cast<double>(n),
           "n_support");
  in.check(state.sigmoids.rows == 0 || (classifier && state.sigmoids.rows == length(s.intercept) &&
                                        state.sigmoids.cols == 2),
           "sigmoids");
  in.check(state.names.classes.empty() || length(state.names.classes) == k, "class_names");
  in.check(state.limits.empty() || (state.limits.size() == 2 && state.limits[0] <= state.limits[1]),
           "limits");
  in.check(!state.normality || s.task == Task::one_class, "normality");
  in.check(!state.support || state.support->measures().size() == n, "measures");
}

}  // namespace

const Solution& Model::solution() const { return state_->solution; }
const Names& Model::names() const { return state_->names; }
bool Model::is_calibrated() const { return state_->normality.has_value(); }
bool Model::has_probabilities() const { return state_->sigmoids.rows > 0; }

KernelOptions Model::kernel() const {
  if (const auto* description = description_in(state_->steps)) {
    KernelOptions options;
    options.kernel = PointKernel::learned;
    options.gamma = description->atlas->shape.single ? 1 : kGamma;
    options.level2 = Level2::rbf;
    options.level2_gamma = description->rate;
    return options;
  }
  KernelOptions options = options_of(state_->measures().term());
  options.neighbour_widths = last_step<NeighbourWidths>(state_->steps) != nullptr;
  return options;
}

std::vector<double> Model::scales() const {
  if (const auto* description = description_in(state_->steps))
    return description->atlas->space.scales();
  std::vector<double> scales = state_->measures().term().level1.scaling.inverse_scale;
  for (double& scale : scales) scale = scale > 0 ? 1 / scale : 1;
  return scales;
}

Method Model::method() const {
  return state_->support ? state_->support->term().method() : Method::precomputed;
}

const Measures& Model::support_measures() const {
  static const Measures none;
  return state_->support ? state_->support->measures() : none;
}

Model Model::after(const Steps& steps) const {
  if (steps.list.empty()) return *this;
  auto state = std::make_shared<State>(*state_);
  state->steps = steps.then(state->steps);
  if (steps.list.front()->n_features() != length(state->names.features)) state->names.features = {};
  return Model(std::move(state));
}

Model Model::breaking_ties(bool by_confidence) const {
  if (by_confidence == state_->break_ties) return *this;
  auto state = std::make_shared<State>(*state_);
  state->break_ties = by_confidence;
  return Model(std::move(state));
}

bool Model::takes_bags() const {
  if (const auto* description = description_in(state_->steps))
    return !description->atlas->shape.single;
  const Measures& x = support_measures();
  for (Index i = 0; i < x.size(); ++i) {
    if (x.end(i) - x.begin(i) > 1) return true;
  }
  return false;
}

std::vector<std::string> Model::covariate_names() const {
  const auto* description = description_in(state_->steps);
  return description != nullptr ? description->covariates.names() : std::vector<std::string>();
}

Index Model::n_features() const {
  if (!state_->steps.list.empty()) return state_->steps.list.front()->n_features();
  return state_->support ? support_measures().n_features() : solution().n_training;
}

Model Model::renamed(Names names, const std::vector<double>& classes) const {
  const std::size_t k = solution().classes.size();
  require((classes.empty() || classes.size() == k) &&
              (names.classes.empty() || names.classes.size() == k),
          "give one label for each of the ", k, " classes");
  auto state = std::make_shared<State>(*state_);
  state->names = std::move(names);
  if (!classes.empty()) state->solution.classes = classes;
  return Model(std::move(state));
}

Model Model::with_measures(const Measures& given, const KernelOptions& options,
                           const std::vector<double>& diagonal,
                           const std::vector<double>& first_row, const Runtime& runtime) const {
  const Scope scope(runtime);
  const Measures support = given.loaded();
  const Index n = length(solution().support);
  require_usable(support, support.n_features());
  require(support.size() == n && length(diagonal) == n && length(first_row) == n, "give the ", n,
          " support measures and their kernel values");
  const Term term = make_term(options, Scaling::identity(support.n_features()));
  const Plan plan = make_plan(term, support, nullptr, {{term.level2}, {}, options.low_rank, {}});
  auto state = std::make_shared<State>(*state_);
  state->support = std::make_shared<const SupportMeasures>(plan.term, support, plan.x, range(0, n));
  const Matrix row = state->support->matrix(support.subset(range(0, std::min<Index>(n, 1))));
  for (Index j = 0; j < n; ++j) {
    const double allowed =
        std::max(1e-3, 10 * term.kernel_tol) * sum(diagonal) / static_cast<double>(n);
    require(std::abs(row(0, j) - first_row[j]) <= allowed &&
                std::abs(term.level2.on_diagonal(plan.x.diagonal[j]) - diagonal[j]) <= allowed,
            "gram does not match this kernel at measure ", solution().support[j],
            "; give the estimator the measures and the kernel arguments that made it");
  }
  return Model(std::move(state));
}

void Model::State::write(const Writer& out) const {
  model_fields(out, *this);
  write_steps(out, steps);
  if (!limits.empty()) out("limits", limits);
  if (support) support->write(out);
  if (held_out) held_out->write(out.in("held_out"));
  if (normality) normality->write(out.in("normality"));
}

Model Model::State::read(const Reader& in) {
  auto state = std::make_shared<State>();
  model_fields(in, *state);
  if (in.has("kernel.0.form")) state->support = std::make_shared<const SupportMeasures>(in);
  if (in.has("normality.nu")) state->normality.emplace(in.in("normality"));
  state->steps = read_steps(in);
  if (in.has("limits")) in("limits", state->limits);
  check_shapes(in, *state);
  if (in.has("held_out.n_units"))
    state->held_out = std::make_shared<const HeldOutErrors>(in.in("held_out"), *state);
  return Model(std::move(state));
}

Archive Model::to_archive() const {
  Archive archive;
  const Writer out(archive);
  out("type", std::string("Model"));
  state_->write(out);
  return archive;
}

Model Model::from_archive(const Archive& archive) {
  std::optional<Model> model;
  open_pipeline(archive, [&](const Reader& in, const Steps& before) {
    in.expect_type("Model");
    model = State::read(in).after(before);
  });
  return *model;
}

}  // namespace smm

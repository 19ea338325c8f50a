// Steps in files: inside a model, or as the parts of a pipeline.
#include "base/parallel.hpp"
#include "learned/inspection.hpp"
#include "steps/widths.hpp"

namespace smm {
namespace {

constexpr int kDeepestPipeline = 8;

StepPointer read_step(const Reader& in) {
  std::string type;
  in("type", type);
  if (type == "LogScale") return read_log_scale(in);
  if (type == "Shrinkage") return read_shrinkage(in);
  if (type == "FeatureMap") return read_feature_map(in);
  if (type == "Description") return std::make_shared<const Description>(in);
  if (type == "Inspection") return std::make_shared<const Inspection>(in);
  if (type == "NeighbourWidths") return std::make_shared<const NeighbourWidths>(in);
  throw std::invalid_argument(
      "the file holds no steps where they are expected; load it as the class that saved it");
}

Steps as_steps(const Reader& in) {
  return in.has_type("Steps") ? read_steps(in) : Steps{{read_step(in)}};
}

Archive last_part(const Archive& pipeline, Steps& before, int depth) {
  const Reader in(pipeline);
  in.check(depth < kDeepestPipeline, "step0");
  for (Index k = 0;; ++k) {
    std::string bytes;
    in(text("step", k), bytes);
    Archive part = Archive::from_bytes(bytes);
    if (Reader(part).has_type("Pipeline")) part = last_part(part, before, depth + 1);
    if (!in.has(text("step", k + 1))) return part;
    before = before.then(as_steps(Reader(part)));
  }
}

}  // namespace

void write_steps(const Writer& out, const Steps& steps) {
  for (Index k = 0; k < length(steps.list); ++k) steps.list[k]->write(out.in("steps", k));
}

Steps read_steps(const Reader& in) {
  Steps steps;
  for (Index k = 0; in.in("steps", k).has("type"); ++k)
    steps.list.push_back(read_step(in.in("steps", k)));
  return steps;
}

void open_pipeline(const Archive& archive,
                   const std::function<void(const Reader&, const Steps&)>& read) {
  if (!Reader(archive).has_type("Pipeline")) return read(Reader(archive), {});
  Steps before;
  const Archive last = last_part(archive, before, 0);
  read(Reader(last), before);
}

Steps Steps::then(const Steps& later) const {
  Steps all = *this;
  all.list.insert(all.list.end(), later.list.begin(), later.list.end());
  return all;
}

Measures Steps::transform(const Measures& x, const Runtime& runtime) const {
  const Scope scope(runtime);
  return apply(*this, x);
}

Archive Steps::to_archive() const {
  Archive archive;
  const Writer out(archive);
  out("type", std::string("Steps"));
  write_steps(out, *this);
  return archive;
}

Steps Steps::from_archive(const Archive& archive) {
  Steps all;
  open_pipeline(archive,
                [&](const Reader& in, const Steps& before) { all = before.then(as_steps(in)); });
  return all;
}

}  // namespace smm

#include "file/migration.hpp"

#include <locale>

#include "steps/step.hpp"

namespace smm {
namespace {

// A value in Python's record, which version 1 left some of a model to. `json.dumps` wrote it with
// its default separators and escapes, so equal strings are equal text.
struct Json {
  std::string_view text;

  // The members of an array, or the keys and values of an object in turn.
  std::vector<Json> parts() const {
    std::vector<Json> found;
    int depth = 0;
    bool quoted = false;
    for (std::size_t at = 0, start = 1; at < text.size(); ++at) {
      const char c = text[at];
      if (quoted && c == '\\') ++at;
      if (c == '"') quoted = !quoted;
      if (quoted) continue;
      depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      if (!(depth == 0 || (depth == 1 && (c == ',' || c == ':')))) continue;
      if (at > start) found.push_back({text.substr(start, at - start)});
      start = at + 2;
    }
    return found;
  }

  Json at(std::string_view quoted_key) const {
    const std::vector<Json> all = text.substr(0, 1) == "{" ? parts() : std::vector<Json>();
    for (std::size_t k = 0; k + 1 < all.size(); k += 2) {
      if (all[k].text == quoted_key) return all[k + 1];
    }
    return {};
  }
  Json operator[](const std::string& key) const { return at('"' + key + '"'); }

  double number() const {
    std::istringstream stream{std::string(text)};
    stream.imbue(std::locale::classic());
    double value = 0;
    stream >> value;
    return value;
  }
};

void rename(Archive& archive, const std::string& from, const std::string& to) {
  std::vector<decltype(archive.entries)::node_type> moved;
  auto entry = archive.entries.lower_bound(from);
  while (entry != archive.entries.end() && entry->first.compare(0, from.size(), from) == 0) {
    moved.push_back(archive.entries.extract(entry++));
  }
  for (auto& node : moved) {
    node.key().replace(0, from.size(), to);
    archive.entries.insert(std::move(node));
  }
}

// The one kernel becomes the first term, and its shortcuts a kind.
void migrate_kernel(Archive& archive, const std::string& prefix) {
  const Reader in(archive, prefix);
  if (!in.has("kernel.form")) return;
  bool binned = false;
  bool distances = false;
  if (in.has("on_support")) in("on_support", binned);
  in("kernel.distances_only", distances);
  const std::string kind = in.has("uncovered") ? "low rank"
                           : binned            ? "histogram"
                           : distances         ? "distances"
                                               : "exact";
  rename(archive, prefix + "kernel.", prefix + "kernel.0.");
  for (const char* name : {"features", "uncovered"})
    rename(archive, prefix + name, prefix + "kernel.0." + name);
  const Writer out = Writer(archive, prefix).in("kernel", 0);
  out("kind", kind);
  out("weight", 1.0);
  out("first_feature", 0);
}

// The command's log scale was a note. It becomes a step, and the note is emptied.
// In a pipeline it is a part, whose own record is `part`.
Steps take_log_scale(std::string& record, std::string& part) {
  const Json layout = Json{record}["notes"]["layout"];
  const Json note = layout["log_scales"];
  if (note.text.substr(0, 2) != "{\"") return {};
  const std::vector<Json> pairs = note.parts();
  std::map<std::string_view, double> given;
  for (std::size_t k = 0; k + 1 < pairs.size(); k += 2)
    given[pairs[k].text] = pairs[k + 1].number();
  std::vector<double> scales;
  for (const Json& feature : layout["features"].parts()) scales.push_back(given[feature.text]);
  if (scales.empty()) return {};
  part =
      text(R"({"class": "LogScale", "params": {"scales": )", note.text, R"(}, "n_features": )",
           scales.size(), R"(, "feature_names": )", layout["features"].text, R"(, "notes": null})");
  record.replace(note.text.data() - record.data(), note.text.size(), "{}");
  return Steps::log_scale(std::move(scales));
}

void prepend_to_pipeline(Archive& archive, std::string& record, const Archive& first) {
  const Json names = Json{record}["steps"];
  Reader(archive).check(!names.text.empty(), "python");
  for (Index k = length(names.parts()); k > 0; --k) {
    auto part = archive.entries.extract(text("step", k - 1));
    if (part) archive.entries[text("step", k)] = std::move(part.mapped());
  }
  archive.entries["step0"] = first.to_bytes();
  record.insert(names.text.data() - record.data() + 1, "\"log_scale\", ");
}

}  // namespace

void migrate_from_version_1(Archive& archive) {
  const Reader in(archive);
  const Writer out(archive);
  std::string record;
  if (in.has("python")) in("python", record);
  std::string part;
  const bool pipeline = in.has_type("Pipeline");
  const Steps log_scale = pipeline || in.has_type("Model") ? take_log_scale(record, part) : Steps{};
  const Json params = Json{record}["params"];
  for (const std::string prefix : {"", "pooled.", "adapted.", "environments."}) {
    migrate_kernel(archive, prefix);
    if (in.has(prefix + "task")) out(prefix + "break_ties", params["break_ties"].text == "true");
  }
  rename(archive, "adapted.groups", "groups");
  if (in.has_type("Shrinkage")) {
    std::vector<double> mean;
    in("mean", mean);
    const std::string_view asked = params["covariance"].text;
    const bool full = asked == "\"full\"" || (asked == "\"auto\"" && mean.size() <= 32);
    out("kept", full ? Covariance::full : Covariance::diagonal, Covariance::full);
  }
  if (in.has("widths.varies")) {
    out("widths.type", std::string("NeighbourWidths"));
    rename(archive, "widths.", text("steps.", log_scale.list.size(), "."));
  }
  if (log_scale.list.empty()) return;
  if (pipeline) {
    Archive first = log_scale.to_archive();
    first.entries["python"] = part;
    prepend_to_pipeline(archive, record, first);
  } else {
    write_steps(out, log_scale);
  }
  out("python", record);
}

}  // namespace smm

// Seeded fuzzing of the model-file reader: fuzz_model_file FOLDER_OF_MODELS INPUTS [SEED]
//
// Inputs are real files with changed entries or bytes and a correct checksum. Each must be refused
// with std::invalid_argument, or give an object that can be used. No allocation while reading may
// be out of proportion to the file. A file of an old version is changed both before and after its
// migration.
#include <supportmeasure/supportmeasure.hpp>

#include <atomic>
#include <filesystem>
#include <iostream>
#include <limits>
#include <set>

#include "base/files.hpp"
#include "base/random.hpp"

namespace {

std::atomic<std::size_t> largest_allocation{0};

void note(std::size_t bytes) {
  if (bytes > largest_allocation) largest_allocation = bytes;
}

}  // namespace

// The sanitizer's allocator reports every request here.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t bytes) {
  note(bytes);
}

namespace smm {
namespace {

template <class Values, class T>
void mutate_values(Values& values, Random& random, std::initializer_list<T> special) {
  const Index n = length(values);
  const Index action = n == 0 ? 0 : random.below(8);
  if (action == 0) return values.resize(random.below(2 * n + 3), special.begin()[0]);
  if (action == 1) return values.pop_back();
  T& value = values[random.below(n)];
  if (action == 2) value = values[random.below(n)];
  if (action == 3) value = static_cast<T>(random.below(12));
  if (action > 3) value = special.begin()[random.below(length(special))];
}

void mutate_entry(Archive::Entry& entry, Random& random) {
  if (auto* reals = std::get_if<Array<double>>(&entry)) {
    mutate_values(*reals, random,
                  {0.0, -1.0, 1.0, 1e-300, 1e99, -1e99, 1e300, HUGE_VAL, std::nan("")});
  } else if (auto* integers = std::get_if<Indices>(&entry)) {
    mutate_values(*integers, random,
                  {Index{0}, Index{1}, Index{-1}, Index{1} << 20, Index{1} << 31, Index{1} << 61,
                   std::numeric_limits<Index>::max(), std::numeric_limits<Index>::min()});
  } else if (auto* floats = std::get_if<Array<float>>(&entry)) {
    mutate_values(*floats, random, {0.0F, -1.0F, 1e-38F, 3e38F, HUGE_VALF, std::nanf("")});
  } else {
    mutate_values(std::get<std::string>(entry), random,
                  {'\0', '\xff', '{', '}', '[', '"', '\\', ',', ':'});
  }
}

void mutate(Archive& archive, const Archive& other, Random& random) {
  const auto pick = [&](auto& entries) {
    return std::next(entries.begin(), random.below(length(entries)));
  };
  const auto entry = pick(archive.entries);
  const Index action = random.below(16);
  if (action == 0) {
    archive.entries.erase(entry);
  } else if (action == 1) {
    entry->second = pick(other.entries)->second;
  } else if (action == 2) {
    const auto donor = pick(other.entries);
    archive.entries[donor->first] = donor->second;
  } else {
    mutate_entry(entry->second, random);
  }
}

constexpr std::size_t kVersionByte = 8;

// Changes a byte and repairs the checksum, by the plain bitwise CRC-32.
std::string with_byte(std::string bytes, std::size_t place, char value) {
  const std::size_t body = bytes.size() - 4;
  bytes[place] = value;
  std::uint32_t crc = ~0U;
  for (std::size_t at = 0; at < body; ++at) {
    crc ^= static_cast<unsigned char>(bytes[at]);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xEDB88320U * (crc & 1));
  }
  for (int k = 0; k < 4; ++k) bytes[body + k] = static_cast<char>(~crc >> (8 * k));
  return bytes;
}

// A file's entries as they are stored, without migration.
struct Stored {
  explicit Stored(const std::string& bytes)
      : version(bytes[kVersionByte]),
        archive(Archive::from_bytes(
            with_byte(bytes, kVersionByte, Archive().to_bytes()[kVersionByte]))) {}

  char version;
  Archive archive;
};

// The bytes of a file with changes to it, or to one of its parts if it is a pipeline.
std::string mutated(Stored file, const Archive& other, Random& random) {
  auto& entries = file.archive.entries;
  const auto part = entries.find(text("step", random.below(3)));
  const auto bytes = [&] { return with_byte(file.archive.to_bytes(), kVersionByte, file.version); };
  if (part != entries.end()) {
    part->second = mutated(Stored(std::get<std::string>(part->second)), other, random);
    return bytes();
  }
  const Index changes = random.below(5);
  if (changes == 4 && entries.count("python") > 0) {
    mutate_entry(entries["python"], random);  // The migration reads it.
    return bytes();
  }
  for (Index k = 0; k < changes && !entries.empty(); ++k) mutate(file.archive, other, random);
  if (changes > 0) return bytes();
  const std::string whole = bytes();
  const Index place = random.below(length(whole) - 4);
  return with_byte(whole, place, static_cast<char>(random.below(256)));
}

Measures queries(Index n_features) {
  return points(Matrix(12, std::clamp<Index>(n_features, 1, 100), 0.25));
}

// Reads the bytes, and returns what a program would then do with the result.
std::function<void()> read(const std::string& bytes) {
  const Archive archive = Archive::from_bytes(bytes);
  if (archive.entries.count("phases") > 0) {
    return [map = FeatureMap::from_archive(archive)] { map.transform(queries(2)); };
  }
  if (archive.entries.count("mean") > 0) {
    return [prior = Shrinkage::from_archive(archive)] { prior.transform(queries(2)); };
  }
  if (archive.entries.count("min_group_size") > 0) {
    return [model = TransferModel::from_archive(archive)] {
      model.predict(queries(2), Indices(12, 0));
    };
  }
  const bool learned = archive.entries.count("steps.0.rate") > 0;
  return [model = Model::from_archive(archive), learned] {
    const Measures x = queries(model.n_features());
    model.to_archive();
    if (model.method() != Method::precomputed) {
      model.predict(x);
      if (has_intervals(model)) interval_radius(model, 0.9);
      if (model.solution().task == Task::one_class && learned) reasons(model, x);
      model.explain(x.subset({0}));
      if (learned) feature_importances(model);
    } else if (model.solution().n_training < 1000) {
      model.predictions_from(model.decision_function(Matrix(1, model.solution().n_training, 0.5)));
      model.predict(x);  // Its steps may make kernel rows.
    }
  };
}

int fuzz(const std::string& folder, Index inputs, std::uint64_t seed) {
  std::set<std::filesystem::path> paths(std::filesystem::recursive_directory_iterator(folder), {});
  std::vector<Stored> corpus;
  for (const auto& path : paths) {
    if (path.extension() != ".smm") continue;
    const Archive archive = Archive::load(path);
    corpus.emplace_back(read_file(path, [](std::string_view) {}));
    // As the library saves it again, a pipeline is a model with steps.
    const bool pipeline = archive.entries.count("step0") > 0;
    corpus.emplace_back(
        (pipeline ? Model::from_archive(archive).to_archive() : archive).to_bytes());
  }
  require(!corpus.empty(), "there is no model in ", folder);
  Random random(seed);
  Index accepted = 0;
  for (Index input = 0; input < inputs; ++input) {
    const Archive& other = corpus[random.below(length(corpus))].archive;
    const std::string bytes = mutated(corpus[random.below(length(corpus))], other, random);
    largest_allocation = 0;
    std::function<void()> use;
    try {
      use = read(bytes);
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): a refusal is right.
    }
    require(largest_allocation <= 16 * bytes.size() + 65536, "input ", input, " of ", bytes.size(),
            " bytes allocated ", largest_allocation.load());
    if (!use) continue;
    ++accepted;
    try {
      use();
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): as above.
    }
  }
  std::cout << inputs << " inputs, " << accepted << " read and used\n";
#ifdef __SANITIZE_ADDRESS__
  require(largest_allocation > 0, "the sanitizer did not report allocations");
#endif
  return accepted > 0 && accepted < inputs ? 0 : 1;
}

}  // namespace
}  // namespace smm

int main(int argc, char** argv) {
  try {
    smm::require(argc >= 3, "usage: fuzz_model_file FOLDER_OF_MODELS INPUTS [SEED]");
    return smm::fuzz(argv[1], std::stoll(argv[2]), argc > 3 ? std::stoull(argv[3]) : 0);
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}

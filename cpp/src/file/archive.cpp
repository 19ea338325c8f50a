#include <supportmeasure/archive.hpp>

#include <array>
#include <cstring>

#include "base/files.hpp"
#include "base/util.hpp"
#include "file/migration.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are little-endian");

namespace smm {
namespace {

constexpr std::string_view kMagic = "\x89SMM\r\n\x1a\n";
constexpr std::uint32_t kVersion = 2;
constexpr const char* kRemedy = "; copy it again, or save the model again";

// CRC-32 as in zlib and PNG, eight bytes at a time.
std::uint32_t checksum(std::string_view bytes) {
  static const auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> t{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& table : t) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xEDB88320U : 0);
        table[byte] = crc;
      }
    }
    return t;
  }();
  std::uint32_t crc = 0xFFFFFFFFU;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= tables[7 - k][(word >> (8 * k)) & 255];
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8) ^ tables[0][(crc ^ byte) & 255];
  return ~crc;
}

template <class T>
void put(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <class Container>
void put_array(std::string& out, const Container& values) {
  put<std::uint64_t>(out, values.size());
  out.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
}

template <class T>
T get(std::string_view& in) {
  require(in.size() >= sizeof(T), "the model file is cut off or damaged", kRemedy);
  T number{};
  in.copy(reinterpret_cast<char*>(&number), sizeof number);
  in.remove_prefix(sizeof number);
  return number;
}

template <class Container>
Container get_array(std::string_view& in) {
  constexpr std::size_t item = sizeof(typename Container::value_type);
  const auto count = get<std::uint64_t>(in);
  require(count <= in.size() / item, "the model file is cut off or damaged", kRemedy);
  Container values;
  values.resize(count);
  in.copy(reinterpret_cast<char*>(values.data()), count * item);
  in.remove_prefix(count * item);
  return values;
}

void require_magic(std::string_view bytes) {
  require(!bytes.empty(), "the model file is empty", kRemedy);
  require(bytes.substr(0, kMagic.size()) == kMagic.substr(0, bytes.size()),
          "this is not a supportmeasure model file; give one that save wrote");
}

}  // namespace

std::string Archive::to_bytes() const {
  std::size_t size = 24;
  for (const auto& [name, entry] : entries) {
    size += 17 + name.size() +
            std::visit([](const auto& values) { return values.size() * sizeof(values[0]); }, entry);
  }
  std::string out(kMagic);
  out.reserve(size);
  put(out, kVersion);
  put<std::uint64_t>(out, size);
  for (const auto& [name, entry] : entries) {
    put_array(out, name);
    put(out, static_cast<std::uint8_t>(entry.index()));
    std::visit([&](const auto& values) { put_array(out, values); }, entry);
  }
  put(out, checksum(out));
  return out;
}

Archive Archive::from_bytes(std::string_view bytes) {
  require_magic(bytes);
  std::string_view in = bytes;
  get<std::uint64_t>(in);
  const auto version = get<std::uint32_t>(in);
  require(version <= kVersion, "the model file has format version ", version,
          ", newer than this library's ", kVersion, "; upgrade supportmeasure");
  const auto size = get<std::uint64_t>(in);
  require(size <= bytes.size() && in.size() >= 4, "the model file is cut off: it has ",
          bytes.size(), " of ", size, " bytes", kRemedy);
  std::string_view tail = in.substr(in.size() - 4);
  in.remove_suffix(4);
  require(version > 0 && size == bytes.size() &&
              get<std::uint32_t>(tail) == checksum(bytes.substr(0, bytes.size() - 4)),
          "the model file is damaged: its checksum does not match", kRemedy);
  Archive archive;
  while (!in.empty()) {
    Entry& entry = archive.entries[get_array<std::string>(in)];
    const auto type = get<std::uint8_t>(in);
    require(type <= 3, "the model file is damaged: an entry has an unknown type", kRemedy);
    if (type == 0) entry = get_array<Array<double>>(in);
    if (type == 1) entry = get_array<Indices>(in);
    if (type == 2) entry = get_array<std::string>(in);
    if (type == 3) entry = get_array<Array<float>>(in);
  }
  if (version == 1) migrate_from_version_1(archive);
  return archive;
}

void Archive::save(const std::string& path) const { replace_file(path, to_bytes()); }

Archive Archive::load(const std::string& path) {
  return from_bytes(read_file(path, require_magic));
}

}  // namespace smm

// The one file format: named arrays, little-endian, versioned and checksummed.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>

#include <supportmeasure/array.hpp>

namespace smm {

/// The contents of a model file. docs/file-format.md gives the bytes and the names.
struct Archive {
  using Entry = std::variant<Array<double>, Indices, std::string, Array<float>>;
  std::map<std::string, Entry> entries;

  std::string to_bytes() const;
  /// Throws `std::invalid_argument` for bytes that are foreign, damaged, cut off or too new.
  static Archive from_bytes(std::string_view bytes);

  /// Atomic: on failure it throws `std::system_error` and leaves any old file whole.
  void save(const std::string& path) const;
  static Archive load(const std::string& path);
};

}  // namespace smm

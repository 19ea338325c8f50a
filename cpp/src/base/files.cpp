#include "base/files.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#include "base/util.hpp"

namespace smm {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void check(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

}  // namespace

// Written beside the target and renamed over it, keeping its permissions and any link to it.
void replace_file(const std::string& path, std::string_view bytes) {
  namespace fs = std::filesystem;
  const fs::path target = fs::weakly_canonical(path);
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    const auto cause = fs::is_directory(old) ? std::errc::is_a_directory : std::errc::not_supported;
    throw std::system_error(std::make_error_code(cause), path);
  }
  const fs::path draft = target.parent_path() / text(".smm-", std::random_device()(), ".tmp");
  const File file(std::fopen(draft.c_str(), "wbx"), std::fclose);
  check(file != nullptr, path);
  try {
    if (fs::exists(old)) fs::permissions(draft, old.permissions());
    check(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
              std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0,
          path);
    fs::rename(draft, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

std::string read_file(const std::string& path, void (*inspect)(std::string_view)) {
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  check(file != nullptr, path);
  std::string bytes;
  std::string chunk(1 << 16, '\0');
  do {
    bytes.append(chunk, 0, std::fread(chunk.data(), 1, chunk.size(), file.get()));
    check(std::ferror(file.get()) == 0, path);
    inspect(bytes);
  } while (std::feof(file.get()) == 0);
  return bytes;
}

}  // namespace smm

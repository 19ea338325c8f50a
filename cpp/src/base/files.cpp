#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#include "base/util.hpp"

namespace smm {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void check(bool succeeded, const std::string& path) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), path);
}

File open_file(const fs::path& file, const char* mode, const std::string& path) {
  File opened(std::fopen(file.c_str(), mode), std::fclose);
  check(opened != nullptr, path);
  return opened;
}

void write_to_disk(const File& file, std::string_view bytes, const std::string& path) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
            std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0,
        path);
}

// A rename asks only the folder, so the file's own protection is checked here. A file that nobody
// may write is safe from the superuser too.
void require_replaceable(const struct stat& old, const std::string& path) {
  const auto refuse = [&](std::errc cause) {
    throw std::system_error(std::make_error_code(cause), path);
  };
  if (S_ISDIR(old.st_mode)) refuse(std::errc::is_a_directory);
  if (!S_ISREG(old.st_mode)) refuse(std::errc::not_supported);
  if ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) refuse(std::errc::permission_denied);
  check(faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0, path);
}

// A new name survives a power cut only once its folder is on disk. Not every folder can be read,
// nor every file system sync one, and the file is in place by now, so this cannot fail.
void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

// Written beside the target and renamed over it, keeping any symbolic link to it.
void replace_file(const std::string& path, std::string_view bytes) {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists) require_replaceable(old, path);

  const fs::path draft = target.parent_path() / text(".smm-", std::random_device()(), ".tmp");
  File file = open_file(draft, "wbx", path);
  try {
    if (exists) fs::permissions(draft, static_cast<fs::perms>(old.st_mode) & fs::perms::mask);
    const bool same_owner = !exists || fchown(fileno(file.get()), old.st_uid, old.st_gid) == 0;
    write_to_disk(file, bytes, path);
    file.reset();
    if (same_owner) {
      fs::rename(draft, target);
    } else {
      // Only the superuser can give a file away. The draft has shown that there is room.
      fs::remove(draft);
      write_to_disk(open_file(target, "wb", path), bytes, path);
    }
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
  sync_folder(target.parent_path());
}

std::string read_file(const std::string& path, void (*inspect)(std::string_view)) {
  const File file = open_file(path, "rb", path);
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

// Whole files. Failures throw `std::system_error`.
#pragma once

#include <string>
#include <string_view>

namespace smm {

/// Keeps an old file's owner and permissions, and refuses a read-only one. A failure leaves the old
/// file whole, unless it is another user's, which can only be written in place.
void replace_file(const std::string& path, std::string_view bytes);

/// `inspect` sees the bytes as they grow, and can throw before a foreign file is read to its end.
std::string read_file(const std::string& path, void (*inspect)(std::string_view));

}  // namespace smm

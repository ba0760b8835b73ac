#pragma once

#include <cerrno>
#include <string>
#include <string_view>

namespace weir {

/// Throws the Error for a system call that failed on a file: a transient one if the disk is full or
/// failing, else a permanent one.
[[noreturn]] void fail_on_file(std::string_view action, const std::string& path, int code = errno);

}  // namespace weir

#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace weir::e2e {

/// Passes on the result of a system call, or throws if it reports a failure.
inline int checked(int result, const std::string& doing) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + doing);
  return result;
}

/// Owns a file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Reads to the end, or until reading would block or fails.
  std::string read_rest() const {
    std::string text;
    char buffer[16384];
    for (ssize_t count = 0; (count = read(number_, buffer, sizeof buffer)) > 0;) {
      text.append(buffer, count);
    }
    return text;
  }

 private:
  int number_ = -1;
};

}  // namespace weir::e2e

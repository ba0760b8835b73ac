#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace weir {

/// What an error means for the job: above all, whether a restart can help.
enum class ErrorKind : std::uint8_t {
  kUsage,      ///< Bad arguments, SQL or configuration; nothing was started.
  kPermanent,  ///< A restart would meet it again: a poison record, a denied ACL.
  kTransient,  ///< A restart from the last checkpoint may help: an outage, a timeout.
  kFenced,     ///< A newer run of the job has taken over; this one must not fight back.
};

/// Every failure that Weir raises on purpose. The message is shown to users as it stands, so it
/// names the place and the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }
  bool restart_can_help() const { return kind_ == ErrorKind::kTransient; }

 private:
  ErrorKind kind_;
};

template <ErrorKind Kind>
class ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message) : Error(Kind, message) {}
};

using UsageError = ErrorOf<ErrorKind::kUsage>;
using PermanentError = ErrorOf<ErrorKind::kPermanent>;
using TransientError = ErrorOf<ErrorKind::kTransient>;
using FencedError = ErrorOf<ErrorKind::kFenced>;

/// A bad or missing option. It carries the key so that whoever knows where the key was written
/// can point there.
class OptionError : public UsageError {
 public:
  OptionError(std::string key, const std::string& message)
      : UsageError(message), key_(std::move(key)) {}

  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// The exception being handled, as an Error. One that is not ours counts as permanent: nothing
/// says that a restart would help. Call it only inside a catch block.
Error current_error();

/// Runs `work`, and returns what it threw. The catch block has ended by then, which matters on a
/// fiber: one must never be suspended inside a handler.
template <typename Work>
std::optional<Error> error_from(Work&& work) {
  try {
    std::forward<Work>(work)();
    return std::nullopt;
  } catch (const std::exception&) {
    return current_error();
  }
}

}  // namespace weir

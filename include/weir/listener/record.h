#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// What a listener is given, and what it may throw.
namespace weir::listener::inline v1 {

struct Header {
  std::string_view name = {};
  std::optional<std::string_view> value = {};
};

/// Its views last until the listener returns.
struct Record {
  std::string_view topic = {};
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  /// In epoch milliseconds, or -1.
  std::int64_t timestamp = -1;
  std::optional<std::string_view> key = {};
  /// None for a tombstone.
  std::optional<std::string_view> value = {};
  std::span<const Header> headers = {};
  /// 1, and one more for each time that the record has failed on this consumer.
  int attempt = 1;

  /// The value of the last header of that name.
  std::optional<std::string_view> header(std::string_view name) const {
    std::optional<std::string_view> found;
    for (const Header& each : headers) {
      if (each.name == name) found = each.value;
    }
    return found;
  }
};

namespace detail {

class Acknowledger {
 public:
  virtual ~Acknowledger() = default;
  virtual void acknowledge_all() = 0;
  virtual void acknowledge(std::size_t last) = 0;
  virtual void nack(std::size_t index, std::chrono::milliseconds delay) = 0;
};

}  // namespace detail

/// Stands for the record or the batch of one call, in the manual ack modes. A copy may be kept for
/// any time. An index outside the batch throws std::out_of_range.
class Acknowledgment {
 public:
  explicit Acknowledgment(std::shared_ptr<detail::Acknowledger> target)
      : target_(std::move(target)) {}

  /// From any thread. It has no effect once the partition has been revoked or sought.
  void acknowledge() const { target_->acknowledge_all(); }
  /// The records of a batch up to and including this one.
  void acknowledge(std::size_t index) const { target_->acknowledge(index); }

  /// Asks for the record again once the consumer has rested for `delay`. Throws std::logic_error
  /// outside the listener's call, and for a record that has been acknowledged.
  void nack(std::chrono::milliseconds delay) const { target_->nack(0, delay); }
  /// Acknowledges the records of a batch before this one, and asks for the rest again.
  void nack(std::size_t index, std::chrono::milliseconds delay) const {
    target_->nack(index, delay);
  }

 private:
  std::shared_ptr<detail::Acknowledger> target_;
};

struct ProducerRecord {
  std::string topic = {};
  std::optional<std::string> key = {};
  /// None writes a tombstone.
  std::optional<std::string> value = {};
  /// With none, the key's hash decides, as in Java's client.
  std::optional<std::int32_t> partition = {};
  std::vector<std::pair<std::string, std::string>> headers = {};
};

/// Writes in the transaction that commits the input's offsets. Use it within the listener's call
/// only. If the listener throws, nothing that it sent in that call is written.
/// Later releases may add pure virtual functions, which a subclass of yours would have to follow.
class Sender {
 public:
  virtual ~Sender() = default;
  virtual void send(ProducerRecord record) = 0;
};

/// Gives a record up at once, without retries.
class NotRetryable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For a Deserializer: the fault is not the record's, which is tried again after the back-off.
class Retryable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Tells which record of a batch has failed, and that those before it are done. In the manual ack
/// modes, those that have no acknowledgment yet come again.
class RecordFailed : public std::runtime_error {
 public:
  RecordFailed(std::size_t index, const std::string& message, bool is_retryable = true)
      : std::runtime_error(message), index_(index), is_retryable_(is_retryable) {}

  std::size_t index() const { return index_; }
  bool is_retryable() const { return is_retryable_; }

 private:
  std::size_t index_;
  bool is_retryable_;
};

}  // namespace weir::listener::inline v1

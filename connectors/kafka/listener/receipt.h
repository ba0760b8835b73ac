#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "connectors/kafka/listener/mailbox.h"
#include "weir/listener/record.h"

namespace weir::listener {

/// What stands behind the Acknowledgment of one call. It is made on the consumer's thread.
class Receipt final : public detail::Acknowledger {
 public:
  struct Nack {
    std::size_t index = 0;
    Duration delay{0};
  };

  /// `acks` has one for each record of the call. `on_posted` runs on whichever thread acknowledges.
  Receipt(std::shared_ptr<Mailbox> mailbox, std::vector<Ack> acks, void (*on_posted)(Mailbox&));
  ~Receipt() override;

  void acknowledge_all() override { acknowledge(acks_.size() - 1); }
  void acknowledge(std::size_t last) override;
  void nack(std::size_t index, Duration delay) override;

  /// After this, it is too late for a nack.
  std::optional<Nack> end_call();
  /// How many of the first records are acknowledged by now.
  std::size_t acknowledged();

 private:
  void check_index(std::size_t index) const;
  void post_up_to(std::size_t end);

  const std::shared_ptr<Mailbox> mailbox_;
  const std::vector<Ack> acks_;
  void (*const on_posted_)(Mailbox&);

  std::mutex mutex_;
  /// Of the call, while that lasts.
  std::thread::id thread_ = std::this_thread::get_id();
  std::size_t posted_ = 0;
  std::optional<Nack> nack_;
};

}  // namespace weir::listener

#include "connectors/kafka/listener/mailbox.h"

namespace weir::listener {

void Mailbox::post(std::shared_ptr<const Orders> orders) {
  {
    const std::scoped_lock lock(mutex_);
    mail_.orders = std::move(orders);
    has_mail_ = true;
  }
  wake();
}

void Mailbox::post(std::span<const Ack> acks) {
  {
    const std::scoped_lock lock(mutex_);
    acks_.insert(acks_.end(), acks.begin(), acks.end());
  }
  wake();
}

bool Mailbox::post_seek(const kafka::TopicPartition& partition, Position position) {
  {
    const std::scoped_lock lock(mutex_);
    if (!positions_.contains(partition)) return false;
    mail_.seeks.emplace_back(partition, position);
    has_mail_ = true;
  }
  wake();
  return true;
}

void Mailbox::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

bool Mailbox::is_paused() const {
  const std::scoped_lock lock(mutex_);
  return saw_pause_;
}

kafka::Offsets Mailbox::positions() const {
  const std::scoped_lock lock(mutex_);
  return positions_;
}

Mailbox::Mail Mailbox::take_mail() {
  const std::scoped_lock lock(mutex_);
  has_mail_ = false;
  saw_pause_ = mail_.orders->is_paused;
  return {mail_.orders, std::exchange(mail_.seeks, {})};
}

std::vector<Ack> Mailbox::take_acks() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(acks_, {});
}

void Mailbox::wait(Duration longest) {
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, longest, [&] { return is_woken_; });
  is_woken_ = false;
}

void Mailbox::publish(kafka::Offsets positions) {
  const std::scoped_lock lock(mutex_);
  positions_ = std::move(positions);
  std::erase_if(mail_.seeks, [&](const auto& seek) { return !positions_.contains(seek.first); });
}

}  // namespace weir::listener

#include "connectors/kafka/listener/ledger.h"

#include <algorithm>

namespace weir::listener {

Ledger::Ticket Ledger::open(kafka::Offset offset) { return open_[offset] = ++last_ticket_; }

void Ledger::acknowledge(kafka::Offset offset, Ticket ticket, bool is_cumulative) {
  const auto found = open_.find(offset);
  if (found == open_.end() || found->second != ticket) return;
  if (is_cumulative) open_.erase(open_.begin(), found);
  finish(offset);
}

void Ledger::finish(kafka::Offset offset) {
  open_.erase(offset);
  done_before_ = std::max(done_before_, offset + 1);
}

void Ledger::restart_at(kafka::Offset offset) {
  open_.clear();
  done_before_ = offset;
}

void Ledger::rewind_to(kafka::Offset offset) {
  open_.erase(open_.lower_bound(offset), open_.end());
  done_before_ = std::min(done_before_, offset);
}

kafka::Offset Ledger::committable() const {
  return std::min(done_before_, oldest_unacknowledged().value_or(done_before_));
}

std::optional<kafka::Offset> Ledger::oldest_unacknowledged() const {
  return open_.empty() ? std::nullopt : std::optional(open_.begin()->first);
}

}  // namespace weir::listener

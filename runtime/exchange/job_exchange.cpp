#include "runtime/exchange/job_exchange.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "runtime/exchange/peer_network.h"

namespace weir {

JobExchange::JobExchange(std::shared_ptr<const Job> job, const Placement& placement,
                         PeerNetwork* network)
    : job_(std::move(job)) {
  place(placement);
  add_routes();
  link_peers(placement, network);
}

JobExchange::~JobExchange() = default;

void JobExchange::place(const Placement& placement) {
  const std::vector<Address>& addresses = placement.slot_addresses;
  process_of_.resize(job_->graph.slots_needed());
  if (!addresses.empty() && addresses.size() < process_of_.size()) {
    throw PermanentError(fmt::format("the job needs {} slots, but was given the addresses of {}",
                                     process_of_.size(), addresses.size()));
  }
  std::map<std::string, std::size_t> first_slot_at;
  for (std::size_t slot = 0; slot < std::min(process_of_.size(), addresses.size()); ++slot) {
    process_of_[slot] = first_slot_at.try_emplace(addresses[slot].to_string(), slot).first->second;
  }
  own_process_ = process_of_.at(placement.own_slot);
}

void JobExchange::add_routes() {
  const std::vector<Node>& nodes = job_->graph.nodes();
  const std::vector<Chain> chains = job_->graph.chains();
  std::vector<std::size_t> chain_of(nodes.size());
  for (std::size_t chain = 0; chain < chains.size(); ++chain) {
    for (const NodeIndex node : chains[chain]) chain_of[node] = chain;
    const Node& head = nodes[chains[chain].front()];
    auto& stations = stations_.emplace_back(head.parallelism);
    for (std::size_t subtask = 0; subtask < stations.size(); ++subtask) {
      if (is_here(subtask)) stations[subtask] = std::make_unique<Station>();
    }

    std::size_t inputs = 0;
    for (const Edge& edge : head.inputs) {
      const Route& route = routes_.emplace_back(Route{.edge = &edge,
                                                      .node = &head,
                                                      .writer_chain = chain_of[edge.node],
                                                      .reader_chain = chain,
                                                      .writers = nodes[edge.node].parallelism,
                                                      .readers = head.parallelism,
                                                      .first_input = inputs});
      inputs += route.fan_in();
      auto& ledgers = ledgers_.emplace_back();
      for (std::size_t writer = 0; writer < route.writers; ++writer) {
        ledgers.emplace_back(is_here(writer) ? route.fan_out() : 0);
      }
    }
  }
}

/// Two processes get a link if a channel joins them, which both work out alike.
void JobExchange::link_peers(const Placement& placement, PeerNetwork* network) {
  links_.resize(process_of_.size());
  for (std::size_t peer = 0; peer < links_.size(); ++peer) {
    // A process has a subtask of a node if its first slot has.
    const auto joins_us = [&](const Route& route) {
      return !route.is_forward() && ((own_process_ < route.writers && peer < route.readers) ||
                                     (peer < route.writers && own_process_ < route.readers));
    };
    if (process_of_[peer] != peer || is_here(peer) || std::ranges::none_of(routes_, joins_us)) {
      continue;
    }
    if (network == nullptr) {
      throw PermanentError("the job has slots in other processes, but this one does not listen");
    }
    links_[peer] =
        network->link({.job_id = placement.job_id,
                       .attempt = placement.attempt,
                       .from = static_cast<std::uint32_t>(own_process_),
                       .to = static_cast<std::uint32_t>(peer)},
                      placement.slot_addresses[peer],
                      {.on_frame = [this, peer](Frame frame) { on_frame(peer, std::move(frame)); },
                       .on_broken = [this](const Error& error) { on_broken(error); }});
  }
}

Ledger& JobExchange::ledger(ChannelId channel) {
  const std::size_t index = routes_[channel.route].is_forward() ? 0 : channel.reader;
  return ledgers_[channel.route][channel.writer][index];
}

void JobExchange::send(Element element) {
  const ChannelId channel = element.channel;
  const Route& route = routes_[channel.route];
  if (is_here(channel.reader)) {
    return station({route.reader_chain, channel.reader}).deliver(std::move(element));
  }
  ByteBuffer frame;
  write_frame(element, *route.edge->codec, frame);
  links_[process_of_[channel.reader]]->send(frame.view());
}

void JobExchange::refund(ChannelId channel, const Credit& credit) {
  if (!is_here(channel.writer)) {
    ByteBuffer frame;
    write_frame(Refund{channel, credit}, frame);
    return links_[process_of_[channel.writer]]->send(frame.view());
  }
  Ledger& account = ledger(channel);
  if (credit.ticks > 0) account.ticks += credit.ticks;
  if (credit.records == 0) return;
  account.records += credit.records;
  account.bytes += credit.bytes;
  if (account.is_awaited && account.is_awaited.exchange(false)) {
    station({routes_[channel.route].writer_chain, channel.writer}).wake();
  }
}

void JobExchange::on_frame(std::size_t peer, Frame frame) {
  const auto check = [&](ChannelId channel, std::size_t here, std::size_t there) {
    const Route* route = channel.route < routes_.size() ? &routes_[channel.route] : nullptr;
    if (route == nullptr || route->is_forward() || channel.writer >= route->writers ||
        channel.reader >= route->readers || !is_here(here) || process_of_[there] != peer) {
      throw PermanentError("its message is malformed: it names a channel that does not join us");
    }
  };
  if (auto* element = std::get_if<Element>(&frame)) {
    check(element->channel, element->channel.reader, element->channel.writer);
    send(std::move(*element));
  } else {
    const auto& [channel, credit] = std::get<Refund>(frame);
    check(channel, channel.writer, channel.reader);
    refund(channel, credit);
  }
}

void JobExchange::on_broken(const Error& error) {
  if (is_broken_) return;
  failure_ = error;
  is_broken_ = true;
  for (const auto& chain : stations_) {
    for (const auto& station : chain) {
      if (station) station->wake();
    }
  }
}

void JobExchange::throw_if_broken() const {
  if (is_broken_) throw Error(*failure_);
}

}  // namespace weir

#include "runtime/exchange/peer_network.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace weir {
namespace {

using namespace std::chrono_literals;

/// A message costs far more than a frame, so a busy link sends only this often.
constexpr Duration kSendInterval = 5ms;
/// A message takes no more frames once it is this large.
constexpr std::size_t kFullMessage = std::size_t{1} << 20;
static_assert(kFullMessage + kLargestFrame < kLargestMessage);

constexpr Duration kGreetingPatience = 60s;
constexpr Duration kGoodbyePatience = 10s;
constexpr Duration kShutdownPatience = 1s;

}  // namespace

struct PeerNetwork::Link {
  Link(const LinkName& link_name, Address address, PeerLink::Handlers link_handlers)
      : name(link_name),
        peer(std::move(address)),
        envelope(write_envelope({link_name})),
        handlers(std::move(link_handlers)) {}

  bool connects() const { return name.from < name.to; }

  void deliver(ByteReader& frames) {
    const std::scoped_lock lock(handler_mutex);
    while (handlers.on_frame && !frames.rest().empty()) handlers.on_frame(read_frame(frames));
  }

  void report_broken(const std::string& reason) {
    const std::scoped_lock lock(handler_mutex);
    if (!handlers.on_broken) return;
    handlers.on_broken(TransientError(fmt::format(
        "cannot exchange records with the TaskManager at {}: {}", peer.to_string(), reason)));
  }

  const LinkName name;
  const Address peer;
  const std::string envelope;

  std::mutex handler_mutex;
  PeerLink::Handlers handlers;

  std::mutex outgoing_mutex;
  /// Whole messages. The channels' credit bounds them.
  std::vector<std::string> outgoing;
  bool is_flush_due = false;
  TimePoint last_flush;

  /// Only the loop uses these. A link never has a second connection.
  std::optional<ConnectionId> connection;
  bool is_peer_deployed = false;
};

class PeerNetwork::Handle final : public PeerLink {
 public:
  Handle(PeerNetwork& network, std::shared_ptr<Link> link)
      : network_(network), link_(std::move(link)) {
    network_.loop_.post([&network, link = link_] { network.open(link); });
  }

  ~Handle() override {
    const std::scoped_lock lock(link_->handler_mutex);
    link_->handlers = {};
    network_.loop_.post([&network = network_, link = link_] { network.leave(*link); });
  }

  void send(std::string_view frame) override {
    const std::scoped_lock lock(link_->outgoing_mutex);
    std::vector<std::string>& outgoing = link_->outgoing;
    if (outgoing.empty() || outgoing.back().size() >= kFullMessage) {
      outgoing.push_back(link_->envelope);
    }
    outgoing.back() += frame;
    if (std::exchange(link_->is_flush_due, true)) return;
    network_.loop_.post_at(link_->last_flush + kSendInterval,
                           [&network = network_, link = link_] { network.flush(*link); });
  }

 private:
  PeerNetwork& network_;
  const std::shared_ptr<Link> link_;
};

PeerNetwork::PeerNetwork(const ListenAddress& address, Access access)
    : access_(std::move(access)),
      server_(address, kExchangeService, access_, [this](const std::shared_ptr<Stream>& stream) {
        loop_.post([this, stream] {
          loop_.post_after(kGreetingPatience, [this, id = adopt(stream)] {
            const auto found = connections_.find(id);
            if (found != connections_.end() && !found->second.name) close(id, std::nullopt);
          });
        });
      }) {}

PeerNetwork::~PeerNetwork() {
  std::promise<void> quiet;
  const std::future<void> is_quiet = quiet.get_future();
  loop_.post([&] {
    quiet_ = std::move(quiet);
    report_if_quiet();
  });
  is_quiet.wait_for(kShutdownPatience);
  loop_.shut_down();
}

std::unique_ptr<PeerLink> PeerNetwork::link(const LinkName& name, const Address& peer,
                                            PeerLink::Handlers handlers) {
  return std::make_unique<Handle>(*this, std::make_shared<Link>(name, peer, std::move(handlers)));
}

void PeerNetwork::open(const std::shared_ptr<Link>& link) {
  links_[link->name] = link;
  for (const auto& [id, connection] : connections_) match(id);
  if (!link->connects()) return;
  const std::optional<Error> error = error_from([&] {
    link->connection = adopt(open_stream(link->peer, kExchangeService, access_));
    Connection& connection = connections_.at(*link->connection);
    connection.name = link->name;
    connection.link = link;
    connection.stream->send(link->envelope);
  });
  if (error) link->report_broken(error->what());
}

void PeerNetwork::leave(Link& link) {
  flush(link);
  if (link.connection && connections_.contains(*link.connection)) say_goodbye(*link.connection);
  std::erase_if(links_, [&](const auto& entry) { return entry.second.get() == &link; });
}

PeerNetwork::ConnectionId PeerNetwork::adopt(std::shared_ptr<Stream> stream) {
  const ConnectionId id = ++last_connection_;
  stream->start({
      .on_message =
          [this, id](std::string message) {
            loop_.post([this, id, message = std::move(message)] { on_message(id, message); });
          },
      .on_closed =
          [this, id](const std::string& reason) {
            loop_.post([this, id, reason] { close(id, reason); });
          },
  });
  connections_[id].stream = std::move(stream);
  return id;
}

/// Pairs a peer that is waiting with its link, or sends it away if its attempt is stale.
void PeerNetwork::match(ConnectionId id) {
  Connection& connection = connections_.at(id);
  if (!connection.name || connection.link || connection.has_said_goodbye) return;
  const LinkName& name = *connection.name;
  const auto found = links_.find(name);
  if (found != links_.end() && !found->second->connects() && !found->second->connection) {
    connection.link = found->second;
    connection.link->connection = id;
    connection.link->is_peer_deployed = true;
    connection.stream->send(connection.link->envelope);
    flush(*connection.link);
  } else if (std::ranges::any_of(links_, [&](const auto& entry) {
               return entry.first.job_id == name.job_id && entry.first.attempt > name.attempt;
             })) {
    say_goodbye(id);
  }
}

void PeerNetwork::on_message(ConnectionId id, std::string_view message) {
  if (!connections_.contains(id)) return;
  if (const auto error = error_from([&] { receive(id, message); })) close(id, error->what());
}

void PeerNetwork::receive(ConnectionId id, std::string_view message) {
  Connection& connection = connections_.at(id);
  ByteReader in(message, "its message");
  const Envelope envelope = read_envelope(in);
  if (!connection.name) {
    connection.name = envelope.link.reversed();
    match(id);
  }
  if (envelope.link.reversed() != *connection.name) return;
  if (envelope.is_goodbye) return close(id, std::nullopt);
  if (!connection.link) return;
  if (!std::exchange(connection.link->is_peer_deployed, true)) flush(*connection.link);
  connection.link->deliver(in);
}

/// Closing drops what a stream has queued, so that is left to the peer.
void PeerNetwork::say_goodbye(ConnectionId id) {
  Connection& connection = connections_.at(id);
  connection.stream->send(write_envelope({.link = *connection.name, .is_goodbye = true}));
  connection.has_said_goodbye = true;
  connection.link = nullptr;
  loop_.post_after(kGoodbyePatience, [this, id] { close(id, std::nullopt); });
}

void PeerNetwork::close(ConnectionId id, const std::optional<std::string>& reason) {
  const auto closed = connections_.extract(id);
  if (closed && closed.mapped().link && reason) closed.mapped().link->report_broken(*reason);
  report_if_quiet();
}

void PeerNetwork::flush(Link& link) {
  if (!link.is_peer_deployed) return;
  std::vector<std::string> messages;
  {
    const std::scoped_lock lock(link.outgoing_mutex);
    messages.swap(link.outgoing);
    link.is_flush_due = false;
    link.last_flush = loop_.now();
  }
  const auto found = connections_.find(*link.connection);
  if (found == connections_.end()) return;
  for (std::string& message : messages) found->second.stream->send(std::move(message));
}

void PeerNetwork::report_if_quiet() {
  const auto is_leaving = [](const auto& entry) { return entry.second.has_said_goodbye; };
  if (!quiet_ || std::ranges::any_of(connections_, is_leaving)) return;
  quiet_->set_value();
  quiet_.reset();
}

}  // namespace weir

#include "connectors/kafka/sink/marker_topic.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/log.h"
#include "connectors/kafka/client/consumer.h"
#include "connectors/kafka/client/producer.h"
#include "runtime/graph/job_config.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kClaimKey = "claim";
/// After fencing no transaction should be open, so a wait this long means that one was missed.
constexpr Duration kLongestCommittedStall = 3s;

void add_record(std::string_view key, std::string_view value, MarkerLog& log) {
  const std::optional<std::int64_t> subtask = parse_integer(key);
  const bool is_marker = subtask && *subtask >= 0 && *subtask < kMaxParallelism;
  if (value.data() == nullptr) {
    if (is_marker) log.markers.erase(static_cast<std::size_t>(*subtask));
    return;
  }
  const Marker marker = decode_marker(value);
  if (!is_marker && key != kClaimKey) throw PermanentError("its key is not a subtask's number");
  if (is_marker) log.markers[static_cast<std::size_t>(*subtask)] = marker;
  if (!is_marker) log.claim_ids.insert(marker.claim_id);
  WriterId& known = log.writers_by_run[marker.writer.run_id];
  if (marker.writer.attempt >= known.attempt) known = marker.writer;
}

}  // namespace

std::string marker_topic_name(const std::string& prefix) { return prefix + "-weir-commits"; }

Attempt MarkerLog::highest_attempt() const {
  Attempt highest;
  for (const auto& [run, writer] : writers_by_run) highest = std::max(highest, writer.attempt);
  return highest;
}

void MarkerLog::check_not_overtaken(const std::string& run_id, Attempt first_attempt,
                                    const std::string& prefix) const {
  for (const auto& [run, writer] : writers_by_run) {
    // Runs that start at once in two directories can take the same number.
    const bool wins_tie = writer.first_attempt == first_attempt && run > run_id;
    if (run == run_id || (writer.attempt <= first_attempt && !wins_tie)) continue;
    throw FencedError(fmt::format(
        "this run was fenced: a newer run of job {} (attempt {}) has taken over the transactional "
        "id prefix {}",
        quote(writer.job_name), writer.attempt.value(), quote(prefix)));
  }
}

MarkerTopic::MarkerTopic(Properties properties, std::string prefix, std::stop_token cancelled,
                         Duration patience)
    : properties_(std::move(properties)),
      prefix_(std::move(prefix)),
      partition_{marker_topic_name(prefix_), 0},
      cancelled_(std::move(cancelled)),
      patience_(patience) {}

MarkerTopic::~MarkerTopic() = default;

Cluster& MarkerTopic::cluster() {
  if (!cluster_) {
    cluster_ =
        std::make_unique<Cluster>(properties_, Isolation::kUncommitted, cancelled_, patience_);
  }
  return *cluster_;
}

void MarkerTopic::create_if_missing() {
  const std::string& name = partition_.topic;
  if (cluster().find_topic(name)) {
    std::optional<OptionMap> config = cluster().topic_config(name);
    if (config && (*config)["cleanup.policy"] != "compact") {
      log::warn(fmt::format(
          "Commit markers in topic {} may expire: set its cleanup.policy to compact", quote(name)));
    }
    return;
  }
  // The segment being written is never compacted, and recovery reads all of it.
  const bool created =
      cluster().create_topic(name, {{"cleanup.policy", "compact"}, {"segment.bytes", "4194304"}}) ||
      cluster().create_topic(name, {{"cleanup.policy", "compact"}});
  if (!created) {
    throw PermanentError(fmt::format(
        "the brokers refuse to create topic {} for commit markers: create it yourself, with one "
        "partition and cleanup.policy=compact",
        quote(name)));
  }
  cluster().topic(name);
}

MarkerLog MarkerTopic::read_uncommitted() {
  if (!cluster().find_topic(partition_.topic)) return {};
  if (std::optional<MarkerLog> log = read(Isolation::kUncommitted, patience_)) return *log;
  throw TransientError(fmt::format("cannot read topic {}: no records came within {}",
                                   quote(partition_.topic), to_text(patience_)));
}

std::optional<MarkerLog> MarkerTopic::read_committed(const WriterId& writer) {
  const std::string claim_id = write_claim(writer);
  std::optional<MarkerLog> log = read(Isolation::kCommitted, kLongestCommittedStall);
  if (!log || log->claim_ids.contains(claim_id)) return log;
  throw TransientError(fmt::format(
      "cannot read the commit markers in topic {}: a broker served an outdated copy, without the "
      "record that was just written",
      quote(partition_.topic)));
}

std::optional<MarkerLog> MarkerTopic::read(Isolation isolation, Duration longest_stall) {
  Offset position = cluster().start_offsets({partition_}).at(partition_);
  // The high watermark. A committed reader's own end-of-file stops at any open transaction.
  const Offset end = cluster().end_offsets({partition_}).at(partition_);
  MarkerLog log;
  if (position >= end) return log;

  Properties properties = properties_;
  properties["fetch.wait.max.ms"] = "5";
  Consumer consumer(properties, isolation);
  consumer.assign({{partition_, position}});
  for (Deadline stall(longest_stall, cancelled_); position < end;) {
    if (stall.expired()) return std::nullopt;
    const Fetched& fetched = consumer.poll(4096, stall.slice(5ms));
    const Offset before = position;
    for (std::size_t i = 0; i < fetched.positions.size(); ++i) {
      position = fetched.positions[i].offset + 1;
      if (position > end) break;
      if (const auto error =
              error_from([&] { add_record(fetched.keys[i], fetched.values[i], log); })) {
        throw PermanentError(fmt::format("cannot use the record at {}, offset {}: {}",
                                         partition_.to_string(), position - 1, error->what()));
      }
    }
    for (const Fetched::Position& eof : fetched.ends) position = std::max(position, eof.offset);
    if (position > before) stall = Deadline(longest_stall, cancelled_);
  }
  return log;
}

void MarkerTopic::check_not_overtaken(const WriterId& writer) {
  const Offset end = cluster().end_offsets({partition_}).at(partition_);
  if (end == checked_end_) return;
  const MarkerLog log = read_uncommitted();
  log.check_not_overtaken(writer.run_id, writer.first_attempt, prefix_);
  // A subtask on a TaskManager that was given up for dead can outlive its attempt.
  if (const Attempt highest = log.highest_attempt(); highest > writer.attempt) {
    throw FencedError(fmt::format("attempt {} was fenced: the job has gone on with attempt {}",
                                  writer.attempt.value(), highest.value()));
  }
  checked_end_ = end;
}

std::string MarkerTopic::write_claim(const WriterId& writer) {
  if (!claimant_) {
    Properties properties = properties_;
    properties["enable.sparse.connections"] = "false";
    // A claim may be repeated, and an idempotent client idles for half a second at its start.
    properties["enable.idempotence"] = "false";
    claimant_ = std::make_unique<Producer>(properties);
  }
  const Deadline deadline(patience_, cancelled_);
  const Marker claim{.writer = writer, .claim_id = random_id()};
  const std::string value = encode(claim);
  claimant_->send(partition_.topic,
                  std::array{OutgoingRecord{.key = kClaimKey, .value = value, .partition = 0}},
                  deadline);
  claimant_->flush(deadline);
  return claim.claim_id;
}

}  // namespace weir::kafka

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include <librdkafka/rdkafka.h>

#include "base/blocking.h"
#include "base/error.h"
#include "connectors/kafka/client/client_watch.h"
#include "connectors/kafka/client/deleter.h"
#include "connectors/kafka/client/properties.h"
#include "connectors/kafka/client/topic_partition.h"

/// What the clients in this folder share. Only their source files include this header.
namespace weir::kafka {

using ErrorPtr = std::unique_ptr<rd_kafka_error_t, Deleter<rd_kafka_error_destroy>>;
using EventPtr = std::unique_ptr<rd_kafka_event_t, Deleter<rd_kafka_event_destroy>>;
using QueuePtr = std::unique_ptr<rd_kafka_queue_t, Deleter<rd_kafka_queue_destroy>>;
using PartitionList = std::unique_ptr<rd_kafka_topic_partition_list_t,
                                      Deleter<rd_kafka_topic_partition_list_destroy>>;

struct MetadataAnswer {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  /// Null after an error.
  std::unique_ptr<const rd_kafka_metadata_t, Deleter<rd_kafka_metadata_destroy>> metadata;
};
enum class Topics : std::uint8_t { kKnown, kAll };

/// Asks a broker, which also renews the client's own metadata.
MetadataAnswer ask_for_metadata(rd_kafka_t* client, std::variant<Topics, rd_kafka_topic_t*> topics,
                                int wait_ms);

PartitionList to_list(const Offsets& offsets);
std::span<const rd_kafka_topic_partition_t> entries_of(const rd_kafka_topic_partition_list_t& list);

/// How long to block in one call that cannot be interrupted. Throws Cancelled.
int next_wait_ms(const Deadline& deadline, Duration longest = std::chrono::seconds(1));

/// Whether trying again can ever get past `code`.
ErrorKind kind_of(rd_kafka_resp_err_t code);

/// A librdkafka client, and what it has reported in the background.
class Handle {
 public:
  /// Throws UsageError if the properties do not go together, or a key store cannot be used.
  Handle(rd_kafka_type_t type, const Properties& properties);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  rd_kafka_t* get() const { return client_; }

  /// Takes in the client's events, waiting up to `wait_ms` for the first. Throws if a connection or
  /// a login was refused, or a record was not delivered.
  void serve_events(int wait_ms = 0);
  /// From now on serve_events() also throws if the group may not be used. Only for a consumer that
  /// has a group and reads no records.
  void watch_group();
  /// The client sends its admin requests to one broker, whose name it got with its last metadata,
  /// and would stay with a dead one for minutes. This blocks briefly.
  void choose_admin_broker_anew();
  /// As of the last serve_events(): every broker has been tried, and none could be reached.
  bool all_brokers_were_down() const { return all_brokers_were_down_; }
  int end_transaction_requests() const { return end_transaction_requests_; }

  /// "cannot `doing`: `cause`", with the brokers' address and any trouble in reaching them.
  Error error(std::string_view doing, rd_kafka_resp_err_t code, std::string_view cause = "") const;
  Error error(std::string_view doing, const rd_kafka_error_t& failure) const;
  /// Why first contact has failed. If a broker hung up, this blocks to find out whether it speaks
  /// another protocol.
  Error no_contact() const;
  /// The permanent error for a missing ACL. `needed` is like "READ on topic 'orders'".
  Error denial(std::string_view doing, std::string_view needed) const;

 private:
  static void count_transaction_ends(rd_kafka_conf_t* conf, Handle& handle);
  /// For the codes of a missing ACL.
  std::optional<std::string> needed_acl(rd_kafka_resp_err_t code) const;
  void on_error(rd_kafka_event_t& event);
  void on_delivery_report(rd_kafka_event_t& event) const;

  std::string servers_;
  bool uses_tls_;
  std::string group_;
  std::string transactional_id_;
  bool all_brokers_were_down_ = false;
  std::atomic<int> end_transaction_requests_ = 0;

  ClientWatch watch_;
  rd_kafka_t* client_ = nullptr;
  QueuePtr events_;
};

}  // namespace weir::kafka

// When offsets are committed, and what becomes of records that fail.
#include <new>
#include <random>
#include <stdexcept>
#include <thread>

#include "tests/connectors/kafka/listener/fixture.h"
#include "tests/e2e/harness/values.h"

namespace weir::listener {
namespace {
/// Its deserializer fails twice for each record, and for ever for one that is empty.
struct Fickle {};
}  // namespace

template <>
struct Deserializer<Fickle> {
  static Fickle deserialize(std::string_view bytes) {
    static std::atomic<int> calls = 0;
    const int turn = bytes.empty() ? 0 : calls++ % 3;
    if (turn == 0) throw Retryable("the registry is away");
    if (turn == 1) throw std::bad_alloc();
    return {};
  }
};
}  // namespace weir::listener

namespace weir::listener::test {
namespace {

class ListenerAcks : public Listening {
 protected:
  void SetUp() override {
    create_input(1, 10);
    factory.properties["max.poll.records"] = "2";
    factory.poll_timeout = factory.ack_time = 1h;
    count_idle_events();
  }

  /// The group's offset as each record's call ends.
  Numbers offsets_in_calls(AckMode mode) {
    factory.ack_mode = mode;
    if (mode == AckMode::kManual || mode == AckMode::kManualImmediate) {
      listen([this](const Acknowledgment& ack) {
        ack.acknowledge();
        seen.add(committed().front());
      });
    } else {
      listen([this] { seen.add(committed().front()); });
    }
    return seen.await(10);
  }

  void expect_settled_at(std::int64_t offset) {
    await_committed({offset});
    await_idleness();
    EXPECT_EQ(committed(), Offsets{offset});
  }

  Container& hold_acks(AckMode mode = AckMode::kManual) {
    factory.ack_mode = mode;
    return listen([this](Order order, const Acknowledgment& ack) {
      seen.add(order.id);
      held.add(ack);
    });
  }

  void fail_the_last(AckMode mode, bool ack_on_error) {
    writer.write(input, {{.value = "garbage"}});
    factory.ack_mode = mode;
    factory.ack_on_error = ack_on_error;
    factory.error_handler.recovery = Recovery::kSkip;
    if (mode == AckMode::kManual) {
      listen([](Order, const Acknowledgment& ack) { ack.acknowledge(); });
    } else {
      listen();
    }
    wait_until("it is skipped", [&] { return metric("records_skipped_total") == 1; });
  }
};

TEST_F(ListenerAcks, RecordCommitsAfterEachCall) {
  EXPECT_THAT(offsets_in_calls(AckMode::kRecord), ElementsAre(-1, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  await_committed({10});
}

TEST_F(ListenerAcks, BatchCommitsAfterEachPoll) {
  EXPECT_THAT(offsets_in_calls(AckMode::kBatch), ElementsAre(-1, -1, 2, 2, 4, 4, 6, 6, 8, 8));
  await_committed({10});
}

TEST_F(ListenerAcks, TimeWaitsForItsTimeOrAStop) {
  factory.poll_timeout = 1ms;
  EXPECT_EQ(offsets_in_calls(AckMode::kTime), Numbers(10, -1));
  expect_settled_at(-1);
  registry.stop();
  EXPECT_EQ(committed(), Offsets{10});
}

TEST_F(ListenerAcks, TimeCommitsOnlyBetweenPolls) {
  factory.ack_mode = AckMode::kTime;
  factory.ack_time = 20ms;
  listen([this] {
    std::this_thread::sleep_for(factory.ack_time);
    seen.add(committed().front());
  });
  EXPECT_THAT(seen.await(10), ElementsAre(-1, -1, 2, 2, 4, 4, 6, 6, 8, 8));
}

TEST_F(ListenerAcks, CountCommitsBetweenPollsOnceThereAreEnough) {
  factory.ack_count = 3;
  factory.ack_time = 1ms;
  EXPECT_THAT(offsets_in_calls(AckMode::kCount), ElementsAre(-1, -1, -1, -1, 4, 4, 4, 4, 8, 8));
  expect_settled_at(8);
}

TEST_F(ListenerAcks, CountCommitsTheRestAfterAnEmptyPoll) {
  factory.ack_count = 1000;
  factory.poll_timeout = 1s;
  EXPECT_EQ(offsets_in_calls(AckMode::kCount), Numbers(10, -1));
  await_committed({10});
}

TEST_F(ListenerAcks, CountTimeCommitsByCount) {
  factory.ack_count = 3;
  EXPECT_THAT(offsets_in_calls(AckMode::kCountTime), ElementsAre(-1, -1, -1, -1, 4, 4, 4, 4, 8, 8));
  expect_settled_at(8);
}

TEST_F(ListenerAcks, CountTimeCommitsByTime) {
  factory.ack_count = 1000;
  factory.ack_time = 200ms;
  offsets_in_calls(AckMode::kCountTime);
  await_committed({10});
}

TEST_F(ListenerAcks, ManualCommitsAfterThePoll) {
  EXPECT_THAT(offsets_in_calls(AckMode::kManual), ElementsAre(-1, -1, 2, 2, 4, 4, 6, 6, 8, 8));
  await_committed({10});
}

TEST_F(ListenerAcks, ManualImmediateCommitsWithinTheCall) {
  EXPECT_EQ(offsets_in_calls(AckMode::kManualImmediate), numbers(1, 11));
}

TEST_F(ListenerAcks, AutoCommitOverridesTheMode) {
  factory.properties.insert(
      {{"enable.auto.commit", "true"}, {"auto.commit.interval.ms", "3600000"}});
  EXPECT_EQ(offsets_in_calls(AckMode::kRecord), Numbers(10, -1));
  registry.stop();
  EXPECT_EQ(committed(), Offsets{10});

  feed_orders(1);
  factory.properties["auto.commit.interval.ms"] = "100";
  listen();
  await_committed({11});
}

TEST_F(ListenerAcks, NoCommitPassesARecordThatWaits) {
  hold_acks(AckMode::kManualImmediate);
  const std::vector<Acknowledgment> acks = held.await(10);
  for (const int index : {9, 0, 1, 3}) acks[index].acknowledge();
  expect_settled_at(2);
  acks[2].acknowledge();
  expect_settled_at(4);
  for (const Acknowledgment& ack : acks) ack.acknowledge();
  await_committed({10});
}

TEST_F(ListenerAcks, ACumulativeAckStandsForEarlierRecords) {
  factory.cumulative_acks = true;
  factory.shutdown_timeout = 0ms;
  hold_acks();
  const std::vector<Acknowledgment> acks = held.await(10);
  for (const int index : {6, 2}) acks[index].acknowledge();
  expect_settled_at(7);
}

TEST_F(ListenerAcks, APartitionWaitsWhileTooManyAreUnacknowledged) {
  factory.max_unacknowledged = 3;
  factory.shutdown_timeout = 0ms;
  hold_acks();
  held.await(3);
  await_idleness();
  EXPECT_EQ(seen.all(), numbers(0, 3));
  for (std::size_t index = 0; index < 7; ++index) held.await(index + 1)[index].acknowledge();
  EXPECT_EQ(seen.await(10), numbers(0, 10));
}

TEST_F(ListenerAcks, AStopWaitsForTheAcksThatAreHeld) {
  factory.shutdown_timeout = 1h;
  factory.on_revoked = [this](Container&, const std::vector<TopicPartition>&) { events.add("r"); };
  Container& container = hold_acks();
  const std::vector<Acknowledgment> acks = held.await(10);
  const std::jthread worker([&] {
    events.await(1);
    EXPECT_EQ(container.state(), State::kStopping);
    for (const Acknowledgment& ack : acks) ack.acknowledge();
  });
  container.stop();
  EXPECT_EQ(committed(), Offsets{10});
}

TEST_F(ListenerAcks, AnAckFromBeforeASeekOrARestartIsVoid) {
  factory.shutdown_timeout = 0ms;
  Container& container = hold_acks();
  held.await(10);
  container.stop();
  container.start();
  held.await(20);
  container.seek(Position::beginning());
  const std::vector<Acknowledgment> acks = held.await(30);
  for (int index = 0; index < 21; ++index) acks[index].acknowledge();
  expect_settled_at(1);
}

TEST_F(ListenerAcks, ANackCommitsWhatCameBeforeAndDeliversAgainLater) {
  factory.ack_mode = AckMode::kManual;
  listen([this](Order order, const Acknowledgment& ack) {
    seen.add(order.id);
    held.add(ack);
    if (order.id == 3 && !is_released.exchange(true)) {
      ack.nack(1s);
      ack.acknowledge();
      return;
    }
    if (order.id == 3) events.add(fmt::format("{} {}", committed().front(), idle_events > 0));
    ack.acknowledge();
    EXPECT_THROW(ack.nack(1s), std::logic_error);
    idle_events = 0;
  });
  await_committed({10});
  EXPECT_THAT(seen.all(), ElementsAre(0, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9));
  // It has gone on polling meanwhile.
  EXPECT_THAT(events.all(), ElementsAre("3 true"));
  EXPECT_THROW(held.all()[3].nack(1s), std::logic_error);
}

TEST_F(ListenerAcks, ABatchIsAcknowledgedOrRefusedByIndex) {
  factory.ack_mode = AckMode::kManualImmediate;
  factory.properties["max.poll.records"] = "10";
  listen(Listener::batch([this](const std::vector<Order>& orders, const Acknowledgment& ack) {
    seen.add(orders.front().id);
    if (orders.front().id > 0) return ack.acknowledge();
    EXPECT_THROW(ack.acknowledge(10), std::out_of_range);
    EXPECT_THROW(ack.acknowledge(std::size_t{0} - 1), std::out_of_range);
    ack.acknowledge(1);
    EXPECT_EQ(committed(), Offsets{2});
    ack.nack(6, 0ms);
  }));
  await_committed({10});
  EXPECT_THAT(seen.all(), ElementsAre(0, 6));
}

TEST_F(ListenerAcks, RecordFailedBringsBackWhatIsNotAcknowledged) {
  factory.ack_mode = AckMode::kManualImmediate;
  factory.properties["max.poll.records"] = "10";
  listen(Listener::batch([this](const std::vector<Order>& orders, const Acknowledgment& ack) {
    seen.add(orders.front().id);
    if (orders.front().id == 0) {
      ack.acknowledge(1);
      throw RecordFailed(5, "no stock");
    }
    EXPECT_EQ(committed(), Offsets{2});
    ack.acknowledge();
  }));
  await_committed({10});
  EXPECT_THAT(seen.all(), ElementsAre(0, 2));
}

TEST_F(ListenerAcks, AckOnErrorCommitsARecordThatIsGivenUp) {
  fail_the_last(AckMode::kRecord, true);
  await_committed({11});
}

TEST_F(ListenerAcks, WithoutAckOnErrorOnlyALaterRecordDoes) {
  fail_the_last(AckMode::kRecord, false);
  expect_settled_at(10);
  feed_orders(1);
  await_committed({12});
}

TEST_F(ListenerAcks, TheManualModesIgnoreAckOnError) {
  fail_the_last(AckMode::kManual, true);
  expect_settled_at(10);
  feed_orders(1);
  await_committed({12});
}

TEST_F(ListenerAcks, ACommitThatFailsIsMadeUpFor) {
  factory.properties["bootstrap.servers"] = proxy.address();
  proxy.add({kOffsetCommit, e2e::Fault::kStall});
  listen();
  wait_until("a commit fails", [&] { return metric("commits_failed_total") > 0; });
  EXPECT_EQ(committed(), Offsets{-1});
  proxy.heal();
  await_committed({10});
  EXPECT_EQ(seen.all(), numbers(0, 10));
}

class ListenerErrors : public Listening {
 protected:
  /// It throws for one id, until the test releases it.
  Listener failing_at(std::int64_t id) {
    return [this, id](Order order) {
      if (order.id == id && !is_released) {
        events.add("failed");
        throw std::runtime_error("no stock");
      }
      seen.add(order.id);
    };
  }
};

TEST_F(ListenerErrors, ARecordIsRetriedAndThenGoesToTheDeadLetterTopic) {
  create_input(2, 3);
  admin.create_topic(letters, 2);
  writer.write(input, {{.key = "k",
                        .value = R"({"id": 99})",
                        .partition = 1,
                        .timestamp = 0x010203040506,
                        .headers = {{"trace", "t"}, {"kafka_dlt-exception-message", "old"}}}});
  feed_orders(1);
  listen([this](Order order, const Record& record) {
    if (order.id != 99) return seen.add(order.id);
    events.add(std::to_string(record.attempt));
    throw std::runtime_error("no stock");
  });
  await_committed({2, 3});
  EXPECT_THAT(seen.all(), UnorderedElementsAreArray(numbers(0, 4)));
  EXPECT_THAT(events.all(), ElementsAre("1", "2", "3"));
  EXPECT_EQ(metric("failures_total"), 3);
  EXPECT_EQ(metric("records_dead_lettered_total"), 1);

  const e2e::Records found = read_all(letters);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].partition, 1);
  EXPECT_EQ(found[0].key, "k");
  EXPECT_EQ(found[0].value, R"({"id": 99})");
  using namespace std::string_literals;
  EXPECT_EQ(found[0].headers, (e2e::Headers{{"trace", "t"},
                                            {"kafka_dlt-exception-fqcn", "std::runtime_error"},
                                            {"kafka_dlt-exception-message", "no stock"},
                                            {"kafka_dlt-original-topic", input},
                                            {"kafka_dlt-original-partition", "\0\0\0\1"s},
                                            {"kafka_dlt-original-offset", "\0\0\0\0\0\0\0\1"s},
                                            {"kafka_dlt-original-timestamp", "\0\0\1\2\3\4\5\6"s},
                                            {"kafka_dlt-original-timestamp-type", "CreateTime"},
                                            {"kafka_dlt-original-consumer-group", name}}));
}

TEST_F(ListenerErrors, WhatCannotBeReadNeverReachesTheListener) {
  create_input(1, 1);
  writer.write(input, {{.key = "1", .value = "\xff{"},
                       {.key = "x", .value = R"({"id": 5})"},
                       {.key = "1", .is_tombstone = true}});
  feed_orders(1);
  factory.error_handler.back_off = {10, 1h, 1, 1h};
  listen([this](const Key<int>& key, const Order& order) { seen.add(key.value + order.id); });
  await_committed({5});
  EXPECT_THAT(seen.all(), ElementsAre(0, 2));

  const e2e::Records found = read_all(letters);
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].value, "\xff{");
  EXPECT_EQ(found[0].header("kafka_dlt-key-exception-message"), std::nullopt);
  EXPECT_THAT(found[1].header("kafka_dlt-key-exception-message").value_or(""), HasSubstr("JSON"));
  EXPECT_TRUE(found[2].is_tombstone);
}

TEST_F(ListenerErrors, SomeExceptionsAreNotRetriedAndAnyIsSurvived) {
  create_input(1, 2);
  factory.error_handler.recovery = Recovery::kSkip;
  factory.error_handler.on_give_up = [this](const Record& record, const Failure& failure) {
    events.add(fmt::format("{} {} {}", record.offset, record.attempt, failure.type));
    if (events.all().size() == 1) throw std::runtime_error("the database is away");
  };
  listen([](Order order) {
    if (order.id == 0) throw NotRetryable("never");
    throw 7;
  });
  await_committed({2});
  EXPECT_THAT(events.all(), ElementsAre("0 1 weir::listener::v1::NotRetryable",
                                        "0 1 weir::listener::v1::NotRetryable", "1 3 int"));
  EXPECT_EQ(admin.partition_count(letters), 0);
}

TEST_F(ListenerErrors, ABackOffKeepsTheMembershipAndHoldsOnlyItsPartition) {
  create_input(2, 200);
  factory.properties.insert({{"max.poll.interval.ms", "6000"}, {"max.poll.records", "5"}});
  factory.error_handler.back_off = {2, 8s};
  factory.on_revoked = [this](Container&, const std::vector<TopicPartition>&) { events.add("r"); };
  listen(failing_at(2));
  await_committed({1, 100});
  is_released = true;
  await_committed({100, 100});
  EXPECT_THAT(events.all(), ElementsAre("failed"));
  EXPECT_THAT(seen.all(), UnorderedElementsAreArray(numbers(0, 200)));
}

TEST_F(ListenerErrors, ARecordInRetryGoesToThePartitionsNextOwner) {
  create_input(1, 5);
  factory.ack_mode = AckMode::kTime;
  factory.ack_time = 1h;
  factory.error_handler.back_off = {2, 1h, 1, 1h};
  Container& first = listen(failing_at(2));
  events.await(1);
  listen([this](Order order) { seen.add(order.id); });
  await_committed({2});
  first.stop();
  EXPECT_EQ(seen.await(5), numbers(0, 5));
}

TEST_F(ListenerErrors, ARecordWaitsUntilItsLetterIsWritten) {
  create_input(1, 3);
  factory.properties.insert_or_assign("bootstrap.servers", proxy.address());
  factory.properties["delivery.timeout.ms"] = "1000";
  const std::size_t rule = proxy.add({e2e::Api::kProduce, e2e::Fault::kLoseRequest});
  count_idle_events();
  listen(failing_at(1));
  wait_until("a letter is lost", [&] { return proxy.hits(rule) > 0; });
  idle_events = 0;
  await_idleness();
  EXPECT_EQ(committed(), Offsets{1});
  EXPECT_THAT(seen.all(), ElementsAre(0));
  proxy.heal();
  await_committed({3});
  EXPECT_EQ(events.all().size(), 3);
  EXPECT_THAT(values_of(read_all(letters)), ElementsAre(R"({"id": 1})"));
}

TEST_F(ListenerErrors, ALetterThatIsRefusedFailsTheContainer) {
  create_input(1, 2);
  admin.create_topic(letters, 1, {{"cleanup.policy", "compact"}});
  writer.write(input, {{.value = "no key"}});
  Container& container = listen();
  await_state(container, State::kFailed);
  EXPECT_THAT(container.error(),
              HasSubstr("no dead letter for topic '" + input + "', partition 0"));
  EXPECT_EQ(committed(), Offsets{2});
}

TEST_F(ListenerErrors, ADeserializerMayAskForRetries) {
  admin.create_topic(input, 1);
  writer.write(input, {{.value = ""}, {.value = "valid"}});
  factory.error_handler.on_give_up = [this](const Record& record, const Failure& failure) {
    events.add(fmt::format("{} {}", record.attempt, failure.message));
  };
  listen([this](Fickle, const Record& record) { seen.add(record.attempt); });
  await_committed({2});
  EXPECT_THAT(events.all(), ElementsAre("3 the registry is away"));
  EXPECT_THAT(seen.all(), ElementsAre(3));
  EXPECT_THAT(values_of(read_all(letters)), ElementsAre(""));
}

/// The parameter says whether there are transactions.
class ListenerLargeLetters : public ListenerErrors, public testing::WithParamInterface<bool> {
 protected:
  static constexpr std::size_t kKafkasLimit = 1'048'588;
  /// What a batch adds to one large value.
  static constexpr std::size_t kFraming = 72;

  void SetUp() override {
    admin.create_topic(input, 1);
    if (GetParam()) factory.transactional_id_prefix = name;
  }

  static std::string noise(std::size_t size) {
    std::string bytes(size, 0);
    std::ranges::generate(
        bytes, [random = std::mt19937(8)]() mutable { return static_cast<char>(random()); });
    return bytes;
  }

  /// Through a container, as the fixture's writer takes no record of this size.
  void feed_large(const std::vector<std::string>& values, const std::string& codec) {
    admin.create_topic(output, 1);
    writer.write(output, {{.value = "go"}});
    ContainerFactory feeder{.properties = factory.properties, .transactional_id_prefix = name};
    feeder.properties["compression.type"] = codec;
    registry
        .add({.id = name + "-feeder", .topics = {output}}, feeder,
             [this, values](Sender& out) {
               for (const std::string& value : values) out.send({.topic = input, .value = value});
             })
        .start();
  }

  e2e::Records await_letters(const std::vector<std::string>& values) {
    await_committed({std::ssize(values)});
    const e2e::Records found = read_all(letters);
    // A failure should not print megabytes.
    EXPECT_TRUE(std::ranges::equal(found, values, {}, &e2e::Record::value));
    return found;
  }
};

TEST_P(ListenerLargeLetters, ARecordThatCameCompressedStaysWhole) {
  const std::vector<std::string> values = {std::string(3'200'000, 'x'), "small"};
  feed_large(values, "gzip");
  factory.properties["max.request.size"] = "1048576";
  listen();
  EXPECT_EQ(await_letters(values).at(0).header("kafka_dlt-original-consumer-group"), name);
}

TEST_P(ListenerLargeLetters, TheLargestRecordHasAllHeadersInTheTopicThatIsCreated) {
  const std::vector values = {noise(kKafkasLimit - kFraming)};
  feed_large(values, "none");
  listen();
  EXPECT_EQ(await_letters(values).at(0).header("kafka_dlt-original-consumer-group"), name);
}

TEST_P(ListenerLargeLetters, OurHeadersMakeRoomInATopicWithDefaults) {
  admin.create_topic(letters, 1);
  const std::vector values = {noise(kKafkasLimit - kFraming - 120 - input.size()),
                              noise(kKafkasLimit - kFraming)};
  feed_large(values, "none");
  listen();
  const e2e::Records found = await_letters(values);
  EXPECT_EQ(found.at(0).header("kafka_dlt-original-topic"), input);
  EXPECT_THAT(found.at(1).headers, IsEmpty());
}

TEST_P(ListenerLargeLetters, OneThatCannotFitFailsTheContainerBeforeItsRecord) {
  admin.create_topic(letters, 1, {{"max.message.bytes", "2000"}});
  const std::vector values = {noise(5000)};
  writer.write(input, {{.value = values.front()}});
  Container& container = listen();
  await_state(container, State::kFailed);
  EXPECT_THAT(container.error(),
              testing::AllOf(HasSubstr(letters), HasSubstr("max.message.bytes")));
  EXPECT_EQ(committed(), Offsets{-1});
  admin.configure_topic(letters, "max.message.bytes", "9000");
  container.start();
  await_letters(values);
}

INSTANTIATE_TEST_SUITE_P(Transactions, ListenerLargeLetters, testing::Bool());

TEST_F(ListenerErrors, AContainerMayStopAtARecordAndStartThereAgain) {
  create_input(1, 4);
  factory.error_handler.recovery = Recovery::kStopContainer;
  endpoint.id = "strict";
  Container& container = registry.add(endpoint, factory, failing_at(2));
  EXPECT_EQ(registry.run(), 1);
  EXPECT_THAT(container.error(), HasSubstr("offset 2: the listener threw: no stock"));
  EXPECT_EQ(committed(), Offsets{2});
  EXPECT_EQ(metric("running"), 0);

  factory.on_failure = [this](Container& failed) {
    is_released = true;
    failed.start();
  };
  EXPECT_EQ(listen(failing_at(2)).id(), "listener-1");
  EXPECT_EQ(seen.await(4), numbers(0, 4));
}

TEST_F(ListenerErrors, ABatchNamesItsBadRecord) {
  create_input(1, 3);
  writer.write(input, {{.value = "garbage"}});
  feed_orders(3);
  listen(Listener::batch([this](const std::vector<Order>& orders, const std::vector<Record>& all) {
    EXPECT_EQ(orders.size(), all.size());
    for (std::size_t index = 0; index < orders.size(); ++index) {
      if (orders[index].id == 4) throw RecordFailed(index, "no stock");
      seen.add(orders[index].id);
    }
  }));
  await_committed({7});
  EXPECT_THAT(seen.all(), ElementsAre(0, 1, 2, 3, 5));
  EXPECT_THAT(values_of(read_all(letters)), ElementsAre("garbage", R"({"id": 4})"));
}

TEST_F(ListenerErrors, AnyOtherExceptionFailsTheWholeBatch) {
  create_input(2, 6);
  listen(Listener::batch([this](const std::vector<Order>& orders) {
    for (const Order& order : orders) seen.add(order.id);
    throw std::runtime_error("no database");
  }));
  await_committed({3, 3});
  for (int id = 0; id < 6; ++id) EXPECT_EQ(std::ranges::count(seen.all(), id), 3) << id;
  EXPECT_EQ(read_all(letters).size(), 6);
}

TEST_F(ListenerErrors, HandlersAreChosenByType) {
  admin.create_topic(input, 1);
  writer.write(input,
               {{.value = R"({"id": 1})", .headers = {{"__TypeId__", "order"}}},
                {.value = "hi", .headers = {{"__TypeId__", "order"}, {"__TypeId__", "note"}}},
                {.value = "new", .headers = {{"__TypeId__", "refund"}}},
                {.is_tombstone = true}});
  const std::vector<std::pair<std::string, Listener>> handlers = {
      {"order", [this](Order order) { events.add(fmt::format("order {}", order.id)); }},
      {"note", [this](std::string_view text) { events.add(fmt::format("note {}", text)); }}};
  listen(Listener::by_type(handlers, [this](const std::optional<std::string>& text) {
    events.add(text.value_or("null"));
  }));
  EXPECT_THAT(events.await(4), ElementsAre("order 1", "note hi", "new", "null"));

  endpoint.group = name + "-strict";
  listen(Listener::by_type(handlers));
  wait_until("all are done", [&] { return admin.group_offsets(endpoint.group, input)[0] == 4; });
  const e2e::Records found = read_all(letters);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].header("kafka_dlt-exception-message"), "no handler takes the type 'refund'");
}

class ListenerTransactions : public ListenerErrors {
 protected:
  void SetUp() override {
    create_input(2, 40);
    create_output(output, 1);
    factory.transactional_id_prefix = name;
    factory.properties.insert_or_assign("bootstrap.servers", proxy.address());
    factory.properties.insert({{"max.poll.records", "7"}, {"transaction.timeout.ms", "4000"}});
  }

  void copy(const Record& record, Sender& out) {
    out.send(
        {.topic = output, .key = std::string(*record.key), .value = std::string(*record.value)});
  }
  Container& listen_and_copy() {
    return listen([this](const Record& record, Sender& out) { copy(record, out); });
  }

  void expect_copied_once() {
    await_committed(admin.end_offsets(input));
    registry.stop();
    EXPECT_EQ(anomalies(), "");
  }
};

TEST_F(ListenerTransactions, WhatAFailedCallSentIsNotWritten) {
  listen([this](Order order, const Record& record, Sender& out) {
    copy(record, out);
    if (order.id == 9 || (order.id == 4 && record.attempt == 1)) throw std::runtime_error("no");
  });
  fed.erase(fed.begin() + 9);
  expect_copied_once();
  EXPECT_THAT(values_of(read_all(letters)), ElementsAre(R"({"id": 9})"));
}

TEST_F(ListenerTransactions, ABatchThatFailsHalfwayIsWrittenOnce) {
  listen(Listener::batch([this](const std::vector<Record>& records, Sender& out) {
    for (std::size_t index = 0; index < records.size(); ++index) {
      copy(records[index], out);
      if (records[index].key == "9") throw RecordFailed(index, "no");
    }
  }));
  fed.erase(fed.begin() + 9);
  expect_copied_once();
  EXPECT_THAT(values_of(read_all(letters)), ElementsAre(R"({"id": 9})"));
}

class ListenerLostCommits : public ListenerTransactions,
                            public testing::WithParamInterface<e2e::Fault> {};

TEST_P(ListenerLostCommits, NeitherLoseNorRepeatOutput) {
  const std::size_t rule = proxy.add({e2e::Api::kEndTxn, GetParam()});
  listen_and_copy();
  wait_until("a transaction fails", [&] { return metric("commits_failed_total") > 0; });
  EXPECT_GT(proxy.hits(rule), 0);
  proxy.heal();
  expect_copied_once();
}

INSTANTIATE_TEST_SUITE_P(Faults, ListenerLostCommits,
                         testing::Values(e2e::Fault::kLoseRequest, e2e::Fault::kLoseReply));

TEST_F(ListenerTransactions, AConsumerThatHasDroppedOutCommitsNothing) {
  factory.properties["max.poll.interval.ms"] = "6000";
  factory.ack_mode = AckMode::kRecord;
  factory.on_lost = [this](Container&, const std::vector<TopicPartition>&) { events.add("lost"); };
  listen([this](const Record& record, Sender& out) {
    copy(record, out);
    seen.add(record.offset);
    await_release();
  });
  seen.await(1);
  listen_and_copy();
  await_committed({20, 20});
  is_released = true;
  events.await(1);
  EXPECT_GT(metric("commits_failed_total"), 0);
  feed_orders(10);
  expect_copied_once();
}

TEST_F(ListenerTransactions, ASeekReplaysWhatWasCommitted) {
  Container& container = listen_and_copy();
  await_committed({20, 20});
  EXPECT_TRUE(container.seek({input, 1}, Position::offset(15)));
  wait_until("they are written again", [&] { return read_all(output).size() >= 45; });
  await_committed({20, 20});
  EXPECT_EQ(read_all(output).size(), 45);
}

}  // namespace
}  // namespace weir::listener::test

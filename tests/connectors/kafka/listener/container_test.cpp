// The life of containers: starts, stops, pauses, seeks and rebalances.
#include <random>
#include <thread>

#include "tests/connectors/kafka/listener/fixture.h"

namespace weir::listener::test {
namespace {

using ListenerContainer = Listening;

TEST_F(ListenerContainer, WaitsForTheRegistryOrForTheApplication) {
  create_input(1, 1);
  const auto add = [&](const std::string& id, bool auto_startup) -> Container& {
    return registry.add(
        {.id = id, .topics = {input}, .group = name + id, .auto_startup = auto_startup}, factory,
        [this, id] { events.add(id); });
  };
  Container& early = add("early", true);
  Container& by_itself = add("by itself", false);
  EXPECT_EQ(early.state(), State::kStopped);
  registry.startup();
  EXPECT_EQ(add("late", true).state(), State::kRunning);
  Container& by_registry = add("by registry", false);
  EXPECT_THAT(events.await(2), testing::UnorderedElementsAre("early", "late"));
  EXPECT_EQ(by_itself.state(), State::kStopped);

  by_itself.start();
  EXPECT_EQ(events.await(3).back(), "by itself");
  EXPECT_EQ(by_registry.state(), State::kStopped);
  registry.start();
  EXPECT_EQ(events.await(4).back(), "by registry");
  registry.stop();
  for (const Container* each : registry.containers()) EXPECT_EQ(each->state(), State::kStopped);
}

TEST_F(ListenerContainer, StopsInTheMiddleOfAPollAndGoesOnFromThere) {
  create_input(1, 10);
  Container& container = listen([this](Order order) {
    seen.add(order.id);
    if (order.id == 3) registry.find("listener-0")->stop();
  });
  await_state(container, State::kStopped);
  EXPECT_EQ(seen.all(), numbers(0, 4));
  EXPECT_EQ(committed(), Offsets{4});
  EXPECT_THAT(container.assigned_partitions(), IsEmpty());
  container.start();
  EXPECT_EQ(seen.await(10), numbers(0, 10));
}

TEST_F(ListenerContainer, OnFailureCannotUndoAStop) {
  create_input(1, 1);
  factory.error_handler.recovery = Recovery::kStopContainer;
  factory.on_failure = [this](Container& failed) {
    events.add("failed");
    await_release();
    failed.start();
  };
  Container& container = listen([this] {
    if (!is_released) throw NotRetryable("no");
  });
  events.await(1);
  container.request_stop();
  is_released = true;
  wait_until("the callback ends", [&] { return container.state() != State::kStopping; });
  EXPECT_EQ(container.state(), State::kFailed);
  container.start();
  await_committed({1});
}

TEST_F(ListenerContainer, AWorkerThatOnRevokedWaitsForMayRequestAStop) {
  create_input(1, 1);
  factory.on_revoked = [this](Container&, const std::vector<TopicPartition>&) {
    events.add("draining");
    await_release();
  };
  Container& container = listen();
  seen.await(1);
  container.request_stop();
  events.await(1);
  registry.request_stop();
  EXPECT_EQ(container.state(), State::kStopping);
  is_released = true;
  await_state(container, State::kStopped);
  EXPECT_EQ(committed(), Offsets{1});
}

TEST_F(ListenerContainer, PausesAfterTheRunningCall) {
  create_input(1, 50);
  factory.properties["max.poll.records"] = "5";
  count_idle_events();
  Container& container = listen([this](Order order) {
    seen.add(order.id);
    await_release();
  });
  seen.await(1);
  container.pause();
  EXPECT_EQ(container.state(), State::kPausing);
  is_released = true;
  await_state(container, State::kPaused);
  await_committed({1});
  await_idleness();
  EXPECT_THAT(seen.all(), ElementsAre(0));
  container.resume();
  EXPECT_EQ(seen.await(50), numbers(0, 50));
}

TEST_F(ListenerContainer, APartitionStaysPausedThroughARebalanceAndAResume) {
  create_input(2, 60);
  factory.properties["max.poll.records"] = "5";
  endpoint.id = "paused";
  Container& container =
      registry.add(endpoint, factory, [this](Order order) { seen.add(order.id); });
  container.pause({input, 0});
  container.start();
  await_committed({-1, 30});

  endpoint.id = "guest";
  Container& guest = registry.add(endpoint, factory, [] {});
  guest.pause();
  guest.start();
  await_assigned(guest, 1);
  guest.stop();
  container.resume();
  feed_orders(2);
  await_committed({-1, 31});
  container.resume({input, 0});
  await_committed({31, 31});
  EXPECT_THAT(seen.all(), UnorderedElementsAreArray(numbers(0, 62)));
}

TEST_F(ListenerContainer, Seeks) {
  admin.create_topic(input, 1);
  for (int id = 0; id < 10; ++id) {
    writer.write(input, {{.value = fmt::format(R"({{"id": {}}})", id),
                          .timestamp = 1'700'000'000'000 + 10 * id}});
  }
  factory.on_assigned = [](Container& container, const std::vector<TopicPartition>& assigned) {
    EXPECT_TRUE(container.seek(assigned.front(), Position::offset(8)));
  };
  Container& container = listen();
  EXPECT_THAT(seen.await(2), ElementsAre(8, 9));
  const auto replayed = [&](Position position, std::size_t count) {
    const std::size_t before = seen.all().size();
    container.seek(position);
    const Numbers all = seen.await(before + count);
    return Numbers(all.begin() + static_cast<std::ptrdiff_t>(before), all.end());
  };
  EXPECT_EQ(replayed(Position::time(1'700'000'000'065), 3), numbers(7, 10));
  EXPECT_EQ(replayed(Position::beginning(), 10), numbers(0, 10));
  admin.delete_records_below(input, 0, 4);
  EXPECT_EQ(replayed(Position::offset(-5), 6), numbers(4, 10));
  EXPECT_FALSE(container.seek({input, 1}, Position::end()));

  container.pause();
  await_state(container, State::kPaused);
  next_id = 10;
  for (const Position end :
       {Position::end(), Position::offset(1'000'000), Position::time(4'000'000'000'000)}) {
    feed_orders(2);
    container.seek(end);
    await_committed({next_id});
  }
  feed_orders(1);
  container.resume();
  EXPECT_EQ(seen.await(22).back(), 16);
}

TEST_F(ListenerContainer, ACallbackSeeksItsOwnPartitionsAlone) {
  create_input(2, 4);
  endpoint = {.partitions = {{input, 0}, {input, 1}}, .group = name, .concurrency = 2};
  factory.on_assigned = [this](Container& container, const std::vector<TopicPartition>& own) {
    if (own.front().partition == 0) return;
    seen.await(2);
    EXPECT_TRUE(container.seek(own, Position::offset(1)));
  };
  Container& container = listen();
  seen.await(3);
  feed_orders(2);
  await_committed({3, 3});
  EXPECT_THAT(seen.all(), testing::UnorderedElementsAre(0, 2, 3, 4, 5));
  EXPECT_FALSE(container.seek({{input, 7}, {input, 0}}, Position::offset(2)));
  EXPECT_EQ(seen.await(6).back(), 4);
}

TEST_F(ListenerContainer, SeeksInAPartitionWhoseBacklogIsFull) {
  create_input(1, 50);
  factory.properties["max.poll.records"] = "2";
  count_idle_events();
  Container& container = listen([this](Order order) {
    seen.add(order.id);
    if (order.id == 45 && !is_released.exchange(true)) registry.find("listener-0")->pause();
  });
  await_state(container, State::kPaused);
  await_idleness();
  container.seek(Position::offset(20));
  container.resume();
  const Numbers all = seen.await(76);
  EXPECT_EQ(Numbers(all.begin() + 46, all.end()), numbers(20, 50));
}

TEST_F(ListenerContainer, CommitsWhereItStartsAtTheLatestOffset) {
  create_input(1, 3);
  factory.properties["auto.offset.reset"] = "latest";
  factory.ack_mode = AckMode::kTime;
  factory.ack_time = 1h;
  Container& container = listen();
  await_committed({3});
  container.stop();
  feed_orders(2);
  container.start();
  EXPECT_THAT(seen.await(2), ElementsAre(3, 4));
}

TEST_F(ListenerContainer, FailsWithoutAnOffsetIfItMayNotReset) {
  create_input(1, 5);
  factory.properties["auto.offset.reset"] = "none";
  Container& container = listen();
  await_state(container, State::kFailed);
  EXPECT_THAT(container.error(), HasSubstr("has no offset for topic '" + input + "', partition 0"));

  admin.set_group_offsets(name, input, {1});
  admin.delete_records_below(input, 0, 3);
  container.start();
  await_state(container, State::kFailed);
  EXPECT_THAT(container.error(), HasSubstr("out of range"));
  EXPECT_THAT(seen.all(), IsEmpty());
}

TEST_F(ListenerContainer, StartsOverIfItsOffsetIsBeyondTheLog) {
  create_input(1, 3);
  admin.set_group_offsets(name, input, {50});
  listen();
  await_committed({3});
  EXPECT_EQ(seen.all(), numbers(0, 3));
}

TEST_F(ListenerContainer, FindsTopicsByPatternButNotItsOwnLetters) {
  factory.properties["metadata.max.age.ms"] = "200";
  endpoint = {.topic_pattern = "\\Q" + name + "\\E-.+", .group = name};
  Container& container = listen();
  create_input(1, 2);
  writer.write(input, {{.value = "garbage"}});
  await_committed({3});
  admin.create_topic(output, 1);
  writer.write(output, {{.value = R"({"id": 2})"}});
  EXPECT_EQ(seen.await(3), numbers(0, 3));
  EXPECT_THAT(container.assigned_partitions(),
              ElementsAre(TopicPartition{input, 0}, TopicPartition{output, 0}));
}

TEST_F(ListenerContainer, FindsTheLettersOfOthersByPattern) {
  admin.create_topic(letters, 1);
  admin.create_topic(letters + "-dlt", 1);
  writer.write(letters, {{.value = R"({"id": 2})"}});
  endpoint = {.topic_pattern = "\\Q" + name + "\\E-.+-dlt", .group = name};
  Container& container = listen();
  EXPECT_THAT(seen.await(1), ElementsAre(2));
  EXPECT_THAT(container.assigned_partitions(), ElementsAre(TopicPartition{letters, 0}));
}

TEST_F(ListenerContainer, WaitsForItsTopicAndFindsNewPartitions) {
  factory.properties["metadata.max.age.ms"] = "200";
  count_idle_events();
  listen();
  await_idleness();
  create_input(1, 2);
  await_committed({2});
  admin.grow_topic(input, 2);
  // The fixture's writer does not know of it.
  e2e::Writer().write(input, {{.value = R"({"id": 2})", .partition = 1}});
  EXPECT_EQ(seen.await(3), numbers(0, 3));
}

TEST_F(ListenerContainer, ReadsARecreatedTopicFromItsStart) {
  factory.properties["metadata.max.age.ms"] = "200";
  create_input(1, 5);
  listen();
  await_committed({5});
  admin.delete_topic(input);
  admin.create_topic(input, 1);
  e2e::Writer().write(input, {{.value = R"({"id": 5})"}});
  await_committed({1});
  EXPECT_EQ(seen.all(), numbers(0, 6));
}

TEST_F(ListenerContainer, ReadsExplicitPartitions) {
  create_input(3, 6);
  endpoint = {.partitions = {{input, 0}, {input, 2}}, .group = name, .concurrency = 2};
  listen();
  await_committed({2, -1, 2});
  EXPECT_THAT(seen.all(), testing::UnorderedElementsAre(0, 2, 3, 5));
}

TEST_F(ListenerContainer, ASlowListenerKeepsItsMembership) {
  create_input(1, 16);
  factory.properties["max.poll.interval.ms"] = "6000";
  listen([this](Order order) {
    std::this_thread::sleep_for(500ms);
    seen.add(order.id);
  });
  await_committed({16});
  EXPECT_EQ(seen.all(), numbers(0, 16));
}

TEST_F(ListenerContainer, RidesOutAnOutage) {
  create_input(2, 10);
  factory.properties["bootstrap.servers"] = proxy.address();
  Container& container = listen();
  await_committed({5, 5});
  wait_until("the lag is known", [&] { return metric("records_lag") == 0; });
  proxy.cut();
  feed_orders(10);
  wait_until("the lag is unknown", [&] { return !metric("records_lag"); });
  EXPECT_EQ(container.state(), State::kRunning);
  proxy.heal();
  await_committed({10, 10});
  EXPECT_THAT(seen.all(), UnorderedElementsAreArray(numbers(0, 20)));
}

TEST_F(ListenerContainer, StopsDuringAnOutageAndLosesNothing) {
  create_input(1, 10);
  factory.properties["bootstrap.servers"] = proxy.address();
  factory.properties["session.timeout.ms"] = "6000";
  Container& container = listen([this](Order order) {
    seen.add(order.id);
    await_release();
  });
  seen.await(1);
  proxy.cut();
  is_released = true;
  container.stop();
  EXPECT_EQ(container.state(), State::kStopped);
  EXPECT_GT(metric("commits_failed_total"), 0);
  EXPECT_EQ(committed(), Offsets{-1});
}

TEST_F(ListenerContainer, FailsWhenAnotherTakesItsInstanceId) {
  create_input(1, 2);
  factory.properties["group.instance.id"] = "host";
  Container& first = listen();
  await_committed({2});
  listen();
  await_state(first, State::kFailed);
  EXPECT_THAT(first.error(), HasSubstr("another consumer has the same 'group.instance.id'"));
  feed_orders(2);
  EXPECT_EQ(seen.await(4), numbers(0, 4));
}

TEST_F(ListenerContainer, FailsInAGroupWithAnotherStrategy) {
  create_input(1, 1);
  listen();
  await_committed({1});
  factory.properties["partition.assignment.strategy"] = "cooperative-sticky";
  Container& second = listen();
  await_state(second, State::kFailed);
  EXPECT_THAT(second.error(), HasSubstr("no 'partition.assignment.strategy' in common"));
}

TEST_F(ListenerContainer, FailsIfACallbackThrows) {
  create_input(1, 1);
  factory.on_assigned = [](Container&, const std::vector<TopicPartition>&) {
    throw std::runtime_error("no cache");
  };
  Container& container = listen();
  await_state(container, State::kFailed);
  EXPECT_EQ(container.error(), "on_assigned threw: no cache");
  EXPECT_THAT(seen.all(), IsEmpty());
}

TEST_F(ListenerContainer, ReportsLagWhileItsListenerIsStuck) {
  create_input(1, 5);
  listen([this] { await_release(); });
  wait_until("the lag shows", [&] { return metric("records_lag") == 5; });
  // Commit markers and aborted records are no lag, once they are passed.
  e2e::Writer transactional(name);
  transactional.write(input, {{.value = "aborted"}});
  transactional.abort();
  wait_until("the lag grows", [&] { return metric("records_lag") == 7; });
  is_released = true;
  wait_until("the lag is gone", [&] { return metric("records_lag") == 0; });
  registry.stop();
  EXPECT_EQ(metric("records_lag"), std::nullopt);
  EXPECT_EQ(metric("records_handled_total"), 5);
  EXPECT_EQ(metric("handler_duration_seconds_count"), 5);
  EXPECT_EQ(metric("commits_succeeded_total"), 1);
}

/// The parameter is a strategy, or the protocol in which the brokers assign.
class ListenerGroup : public Listening, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "consumer") {
      factory.properties["group.protocol"] = GetParam();
      factory.properties.erase("heartbeat.interval.ms");
    } else {
      factory.properties["partition.assignment.strategy"] = GetParam();
    }
  }
};

TEST_P(ListenerGroup, CommitsWhatIsAcknowledgedOnRevokeAndHandsOverTheRest) {
  create_input(2, 8);
  factory.ack_mode = AckMode::kManual;
  factory.shutdown_timeout = 0ms;
  factory.on_revoked = [this](Container&, const std::vector<TopicPartition>&) {
    for (const Acknowledgment& ack : held.all()) ack.acknowledge();
  };
  Container& first = listen([this](const Record& record, const Acknowledgment& ack) {
    if (record.offset != 2) held.add(ack);
  });
  held.await(6);
  EXPECT_EQ(committed(), (Offsets{-1, -1}));

  factory.on_revoked = nullptr;
  listen([this](const Record& record, const Acknowledgment& ack) {
    seen.add(record.offset);
    ack.acknowledge();
  });
  EXPECT_THAT(seen.await(2), ElementsAre(2, 3));
  first.stop();
  await_committed({4, 4});
}

TEST_P(ListenerGroup, AMemberWithoutPartitionsLeavesAtItsStopToo) {
  create_input(1, 0);
  // Beyond the test's patience.
  if (GetParam() != "consumer") factory.properties["session.timeout.ms"] = "240000";
  count_idle_events();
  Container& first = listen();
  await_assigned(first, 1);
  listen();
  for (int turn = 0; turn < 4; ++turn) await_idleness();
  registry.stop();
  await_assigned(listen(), 1);
}

INSTANTIATE_TEST_SUITE_P(Strategies, ListenerGroup,
                         testing::Values("range", "roundrobin", "sticky", "cooperative-sticky",
                                         "consumer"));

using ListenerTurmoil = ListenerGroup;

TEST_P(ListenerTurmoil, TransactionsCopyEachRecordOnce) {
  create_input(6, 0);
  create_output(output, 3);
  factory.transactional_id_prefix = name;
  factory.properties["max.poll.records"] = "10";
  endpoint.concurrency = 2;
  const Listener copy = [this](Order order, const Record& record, Sender& out) {
    out.send(
        {.topic = output, .key = std::string(*record.key), .value = std::string(*record.value)});
    if (order.id % 17 == 0 && record.attempt == 1) throw std::runtime_error("once");
    seen.add(order.id);
  };
  Container& steady = listen(copy);
  Container& restless = listen(copy);
  std::mt19937 random(8);
  for (int round = 0; round < 6; ++round) {
    const TopicPartition paused{input, static_cast<std::int32_t>(random() % 6)};
    steady.pause(paused);
    const std::size_t before = seen.all().size();
    feed_orders(300);
    seen.await(before + 1 + random() % 200);
    if (round % 2 == 0) {
      restless.stop();
    } else {
      restless.start();
      wait_until("it has joined", [&] { return !restless.assigned_partitions().empty(); });
    }
    steady.resume(paused);
  }
  await_committed(admin.end_offsets(input));
  registry.stop();
  EXPECT_EQ(anomalies(), "");
}

INSTANTIATE_TEST_SUITE_P(Strategies, ListenerTurmoil,
                         testing::Values("range", "cooperative-sticky"));

}  // namespace
}  // namespace weir::listener::test

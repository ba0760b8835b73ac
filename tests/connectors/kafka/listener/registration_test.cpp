// What needs no broker: settings, payloads and the ledger.
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/kafka/listener/ledger.h"
#include "connectors/kafka/listener/plan.h"
#include "weir/listener.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

template <typename Exception, typename Work>
std::string complaint(const Work& work) {
  try {
    work();
  } catch (const Exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

void ignore(const Record& /*record*/) {}
void acknowledge(const Acknowledgment& ack) { ack.acknowledge(); }

class Registration : public testing::Test {
 protected:
  void reset() {
    endpoint = {.id = "orders", .topics = {"in"}};
    factory = {.properties = {{"bootstrap.servers", "127.0.0.1:1"}}};
  }
  void SetUp() override { reset(); }

  /// Also takes back what the test has changed.
  std::string refusal(const Listener& listener = ignore) {
    const std::string text =
        complaint<std::invalid_argument>([&] { registry.add(endpoint, factory, listener); });
    reset();
    return text;
  }
  std::string refusal_of(const std::string& property, const std::string& value) {
    factory.properties[property] = value;
    return refusal();
  }
  Plan plan() { return make_plan(endpoint, factory, {}, notices); }

  Endpoint endpoint;
  ContainerFactory factory;
  Notices notices;
  Registry registry;
};

TEST_F(Registration, KeepsContainersById) {
  Container& container = registry.add(endpoint, factory, ignore);
  EXPECT_EQ(container.state(), Container::State::kStopped);
  EXPECT_EQ(registry.find("orders"), &container);
  EXPECT_EQ(registry.find("other"), nullptr);
  EXPECT_EQ(refusal(), "listener 'orders': another endpoint has that id");
  EXPECT_THAT(registry.containers(), ElementsAre(&container));
  EXPECT_FALSE(container.seek({"in", 0}, Position::end()));
  container.stop();
}

TEST_F(Registration, RefusesBadEndpoints) {
  endpoint.id = "";
  EXPECT_THAT(refusal(), HasSubstr("needs an id"));
  endpoint.topics = {};
  EXPECT_THAT(refusal(), HasSubstr("exactly one of"));
  endpoint.topic_pattern = "in.*";
  EXPECT_THAT(refusal(), HasSubstr("exactly one of"));
  endpoint = {.id = "orders", .topic_pattern = "in("};
  EXPECT_THAT(refusal(), HasSubstr("parenthesis"));
  endpoint.topics = {"^in.*"};
  EXPECT_THAT(refusal(), HasSubstr("'^in.*' is not a name that a topic can have"));
  endpoint.topics = {std::string(249, 't')};
  EXPECT_THAT(refusal(), HasSubstr("is not a name that a topic can have"));
  endpoint.group = std::string("a\0b", 3);
  EXPECT_THAT(refusal(), HasSubstr("without control characters"));
  endpoint.concurrency = 0;
  EXPECT_THAT(refusal(), HasSubstr("'concurrency' must be from 1 to 1000"));
  EXPECT_TRUE(registry.containers().empty());
}

TEST_F(Registration, RefusesBadSettings) {
  factory.properties = {};
  EXPECT_THAT(refusal(), HasSubstr("'properties.bootstrap.servers'"));
  EXPECT_THAT(refusal_of("max.pol.records", "1"), HasSubstr("'properties.max.poll.records'?"));
  EXPECT_THAT(refusal_of("group.id", "g"), HasSubstr("use the endpoint's 'group'"));
  EXPECT_THAT(refusal_of("auto.offset.reset", "first"), HasSubstr("earliest"));
  EXPECT_THAT(refusal_of("session.timeout.ms", "soon"), HasSubstr("session.timeout.ms"));
  EXPECT_THAT(refusal_of("partition.assignment.strategy", "fair"), HasSubstr("names 'fair'"));
  factory.ack_time = std::chrono::milliseconds::max();
  EXPECT_THAT(refusal(), HasSubstr("'ack_time' must be from 0 ms to a year"));
  factory.error_handler.back_off.max_attempts = 0;
  EXPECT_THAT(refusal(), HasSubstr("'max_attempts' must be at least 1"));
  factory.error_handler.dead_letter_suffix = "";
  EXPECT_THAT(refusal(), HasSubstr("'dead_letter_suffix'"));
}

TEST_F(Registration, RefusesAListenerThatDoesNotFitItsMode) {
  EXPECT_THAT(refusal(acknowledge), HasSubstr("needs the ack mode kManual"));
  factory.ack_mode = AckMode::kManual;
  EXPECT_THAT(refusal(), HasSubstr("must take an Acknowledgment"));
  factory.ack_mode = AckMode::kManual;
  factory.properties["enable.auto.commit"] = "true";
  EXPECT_THAT(refusal(acknowledge), HasSubstr("cannot be true with a manual ack mode"));
  factory.ack_mode = AckMode::kRecord;
  EXPECT_THAT(refusal(Listener::batch([](const std::vector<Record>&) {})), HasSubstr("kRecord"));
  EXPECT_THAT(refusal([](Sender&) {}), HasSubstr("needs a 'transactional_id_prefix'"));
  factory.transactional_id_prefix = "t";
  factory.ack_mode = AckMode::kManual;
  EXPECT_THAT(refusal(acknowledge), HasSubstr("transactions cannot have a manual ack mode"));
  factory.transactional_id_prefix = "t";
  endpoint = {.id = "orders", .partitions = {{"in", 0}}};
  EXPECT_THAT(refusal(), HasSubstr("only the group can fence"));
}

TEST_F(Registration, RefusesAmbiguousHandlers) {
  const auto refusal_of_types = [](const std::vector<std::pair<std::string, Listener>>& handlers) {
    return complaint<std::invalid_argument>([&] { Listener::by_type(handlers); });
  };
  EXPECT_THAT(refusal_of_types({{"order", ignore}, {"order", ignore}}),
              HasSubstr("two handlers take the type 'order'"));
  EXPECT_THAT(refusal_of_types({{"a", ignore}, {"b", acknowledge}}), HasSubstr("all handlers"));
  EXPECT_THAT(refusal_of_types({{"", ignore}}), HasSubstr("empty type"));
  EXPECT_THAT(refusal_of_types({}), HasSubstr("needs a handler"));
}

TEST_F(Registration, TranslatesStrategies) {
  const auto own = [&](const std::string& strategy) {
    notices.clear();
    factory.properties["partition.assignment.strategy"] = strategy;
    return plan().membership.at("partition.assignment.strategy");
  };
  EXPECT_EQ(own("org.apache.kafka.clients.consumer.RoundRobinAssignor, range"), "roundrobin,range");
  EXPECT_TRUE(notices.empty());
  EXPECT_EQ(own("org.apache.kafka.clients.consumer.StickyAssignor"), "cooperative-sticky");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("sticky is taken as cooperative-sticky")));
  EXPECT_EQ(own("range,cooperative-sticky"), "range");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("cooperative-sticky is left out")));
}

TEST_F(Registration, TellsWhenItShortensTheSession) {
  factory.properties["max.poll.interval.ms"] = "7000";
  EXPECT_EQ(plan().membership.at("session.timeout.ms"), "7000");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("'session.timeout.ms' is taken as 7000")));
}

TEST_F(Registration, TellsConsumersApart) {
  endpoint = {.id = "orders", .partitions = {{"in", 0}, {"in", 1}, {"in", 1}}, .concurrency = 5};
  factory.properties["group.instance.id"] = "host";
  const Plan made = plan();
  EXPECT_EQ(made.endpoint.concurrency, 2);
  EXPECT_THAT(made.partitions_of(1), ElementsAre(kafka::TopicPartition{"in", 1}));
  const kafka::Properties second = made.consumer_properties(1);
  EXPECT_EQ(second.at("group.id"), "orders");
  EXPECT_EQ(second.at("client.id"), "orders-1");
  EXPECT_EQ(second.at("group.instance.id"), "host-1");
}

TEST(ListenerBackOff, GrowsUpToItsLimit) {
  EXPECT_EQ(delay_after(1, {}), 100ms);
  EXPECT_EQ(delay_after(4, {}), 800ms);
  EXPECT_EQ(delay_after(2'000'000'000, {}), 10s);
  EXPECT_EQ(delay_after(2'000'000'000, {.initial_interval = 0ms}), 0ms);
}

TEST(ListenerLedger, CommitsExactlyUpToTheFirstRecordThatWaits) {
  std::mt19937 random(8);
  Ledger ledger;
  std::vector<std::pair<kafka::Offset, Ledger::Ticket>> issued;
  std::map<kafka::Offset, Ledger::Ticket> waiting;
  kafka::Offset next = 0;
  for (int step = 0; step < 20'000; ++step) {
    const auto choice = random() % 100;
    if (choice == 0) {
      ledger.restart_at(next = random() % 50);
      waiting.clear();
    } else if (choice < 30 || issued.empty()) {
      const bool is_again = choice < 5 && !waiting.empty();
      const kafka::Offset offset = is_again ? waiting.rbegin()->first : next++;
      issued.emplace_back(offset, waiting[offset] = ledger.open(offset));
    } else {
      const auto [offset, ticket] =
          issued[issued.size() - 1 - random() % std::min<std::size_t>(issued.size(), 8)];
      ledger.acknowledge(offset, ticket, false);
      if (waiting.contains(offset) && waiting[offset] == ticket) waiting.erase(offset);
    }
    ASSERT_EQ(ledger.committable(), waiting.empty() ? next : waiting.begin()->first) << step;
  }
}

struct Item {
  std::string name;
  std::uint8_t count = 0;
};

struct Basket {
  std::int64_t id = 0;
  bool paid = false;
  std::optional<float> weight;
  std::vector<Item> items;
  std::map<std::string, std::optional<int>> tags;
};

struct Tree {
  int value = 0;
  std::vector<Tree> children;
};

template <typename T>
std::string json_error(const std::string& text) {
  return complaint<JsonError>([&] { from_json<T>(text); });
}

TEST(ListenerJson, ReadsStructsByTheNamesOfTheirFields) {
  const auto basket = from_json<Basket>(
      R"({"tags": {"a": 1, "b": null}, "other": [123456789012345678901234567890], "id": 1,
          "items": [{"count": 255, "name": "caf\u00e9"}], "paid": true, "id": -9007199254740993})");
  EXPECT_EQ(basket.id, -9007199254740993);
  EXPECT_TRUE(basket.paid);
  EXPECT_EQ(basket.weight, std::nullopt);
  ASSERT_EQ(basket.items.size(), 1);
  EXPECT_EQ(basket.items[0].name, "café");
  EXPECT_EQ(basket.items[0].count, 255);
  EXPECT_THAT(basket.tags, ElementsAre(std::pair("a", 1), std::pair("b", std::nullopt)));
  EXPECT_EQ(from_json<double>("2"), 2);
  EXPECT_EQ(
      from_json<Tree>(R"({"value":1,"children":[{"value":2,"children":[]}]})").children[0].value,
      2);
}

TEST(ListenerJson, ChangesNoValueAndNamesThePlace) {
  EXPECT_EQ(json_error<Item>(R"({"name": "a"})"), "the document has no member 'count'");
  EXPECT_EQ(json_error<Item>("[]"), "the document is an array, not an object");
  EXPECT_EQ(json_error<Item>(R"({"name": null})"), "'$.name' is null, not a string");
  EXPECT_EQ(json_error<Basket>(R"({"items": [{"name": "a", "count": 1}, {"count": 256}]})"),
            "'$.items[1].count' is 256, not an integer from 0 to 255");
  for (const std::string id : {"7.5", "\"7\"", "true", "9223372036854775808", "1e3"}) {
    EXPECT_THAT(json_error<Basket>(R"({"id": )" + id + "}"), HasSubstr("not an integer")) << id;
  }
  EXPECT_THAT(json_error<Basket>(R"({"weight": 1e39})"), HasSubstr("not a number of at most"));
  for (const std::string text : {"", " ", "{", "1 2", "{} {}", "{\"a\": \"\xff\"}", "{'a': 1}"}) {
    EXPECT_THAT(json_error<Item>(text), HasSubstr("it is not valid JSON: ")) << text;
  }
  EXPECT_THAT(json_error<Item>(std::string(200, '[') + std::string(200, ']')), HasSubstr("deep"));
}

}  // namespace
}  // namespace weir::listener

// The parts of the exchange, driven by hand on one thread.

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "runtime/exchange/edge_writer.h"
#include "runtime/exchange/input_gate.h"
#include "runtime/graph/split_watermarks.h"
#include "runtime/task/time_share.h"
#include "state/keyed/key_groups.h"
#include "tests/runtime/exchange/support.h"
#include "tests/support/errors.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Random = std::mt19937_64;

constexpr std::size_t kNoLimit = std::size_t{1} << 30;

Column random_column(Random& random, Storage storage, std::size_t rows) {
  Column column(storage);
  const bool has_nulls = random() % 2 == 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (has_nulls && random() % 3 == 0) {
      column.append_null();
    } else if (storage == Storage::kBytes) {
      column.append_bytes(std::string(random() % 3 * 5, static_cast<char>(random())));
    } else if (storage == Storage::kBool) {
      column.append(static_cast<std::uint8_t>(random() % 2));
    } else if (storage == Storage::kInt128) {
      column.append(UInt128{random()} << 64 | random());
    } else {
      column.append(random());
    }
  }
  return column;
}

BatchPtr random_batch(Random& random) {
  const std::size_t rows = random() % 20;
  std::vector<ColumnPtr> columns(random() % 5);
  for (ColumnPtr& column : columns) {
    column = share(random_column(random, static_cast<Storage>(random() % 5), rows));
  }
  const auto kinds = std::make_shared<std::vector<RowKind>>();
  const auto origins = std::make_shared<Origins>(
      std::make_shared<std::vector<std::string>>(std::vector<std::string>{"left", "", "right"}));
  for (std::size_t row = 0; row < rows; ++row) {
    kinds->push_back(static_cast<RowKind>(random() % 4));
    origins->rows.push_back(
        {static_cast<std::uint32_t>(random() % 3), static_cast<std::int64_t>(random())});
  }
  return std::make_shared<RowBatch>(rows, std::move(columns), random() % 2 ? kinds : nullptr,
                                    random() % 2 ? origins : nullptr);
}

/// All that an operator can see of each row.
std::vector<std::string> describe(const BatchPtr& batch) {
  const RowBatch& rows = as_rows(*batch);
  std::vector<std::string> texts;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string text = std::to_string(std::to_underlying(rows.kind(row))) + rows.origin_of(row);
    for (const ColumnPtr& column : rows.columns()) {
      const std::size_t width = column->byte_size() / rows.size();
      text += "|" + std::to_string(std::to_underlying(column->storage()));
      if (column->is_null(row)) {
        text += "NULL";
      } else if (column->storage() == Storage::kBytes) {
        text += column->bytes(row);
      } else {
        text.append(column->values<char>().data() + row * width, width);
      }
    }
    texts.push_back(text);
  }
  return texts;
}

std::string encoded(const BatchPtr& batch) {
  ByteBuffer bytes;
  row_batch_codec()->encode(*batch, bytes);
  return std::string(bytes.view());
}

TEST(RowBatchCodec, RowsSurviveBeingSplitSentAndJoined) {
  const auto codec = row_batch_codec();
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    const BatchPtr batch = random_batch(random);
    std::vector<std::uint32_t> halves[2];
    const std::size_t middle = random() % (batch->size() + 1);
    for (std::uint32_t row = 0; row < batch->size(); ++row) halves[row >= middle].push_back(row);
    const std::vector parts{codec->decode(encoded(codec->take(*batch, halves[0]))),
                            codec->take(*batch, halves[1])};
    ASSERT_EQ(describe(codec->decode(encoded(batch))), describe(batch)) << round;
    ASSERT_EQ(describe(codec->concatenate(parts)), describe(batch)) << round;
  }
}

TEST(RowBatchCodec, RefusesWhatItDidNotWrite) {
  const auto codec = row_batch_codec();
  const auto refusal = [&](const std::string& bytes) {
    return message_of(ErrorKind::kPermanent, [&] { codec->decode(bytes); });
  };
  Random random(2);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = encoded(random_batch(random));
    ASSERT_EQ(refusal(bytes.substr(0, random() % bytes.size())),
              "a batch of rows is malformed: it is cut short");
    ASSERT_EQ(refusal(bytes + 'x'), "a batch of rows is malformed: bytes follow its end");
    // A changed value cannot be noticed, but then the batch must be whole.
    bytes[random() % bytes.size()] = static_cast<char>(random());
    if (refusal(bytes).starts_with("a batch of rows is malformed")) {
      ++refused;
    } else if (const BatchPtr batch = codec->decode(bytes); batch->size() < 1000) {
      ASSERT_EQ(describe(batch).size(), batch->size());
    }
  }
  EXPECT_GT(refused, 50);
}

TEST(Frames, EveryKindSurvivesAndNoPrefixIsAccepted) {
  const Element::Cut cut{{BarrierId(9), BarrierId(7), /*is_restorable=*/false}, true};
  const Element::Records records{.batch = batch_of({4, 5}), .count = 2, .bytes = 77};
  for (const Element::Content& content :
       std::vector<Element::Content>{Element::Tick{}, records, cut, Element::End{}}) {
    ByteBuffer bytes;
    write_frame({{1, 2, 3}, {-5, true}, content}, *row_batch_codec(), bytes);
    ByteReader in(bytes.view(), "it");
    const auto element = std::get<Element>(read_frame(in));
    EXPECT_TRUE(in.rest().empty());
    EXPECT_THAT(element.channel, testing::FieldsAre(1, 2, 3));
    EXPECT_EQ(element.progress, (Progress{-5, true}));
    ASSERT_EQ(element.content.index(), content.index());
    if (const auto* got = std::get_if<Element::Cut>(&element.content)) {
      EXPECT_THAT(got->barrier, testing::FieldsAre(BarrierId(9), BarrierId(7), false));
      EXPECT_TRUE(got->follows_stop);
    } else if (const auto* sent = std::get_if<Element::Records>(&element.content)) {
      EXPECT_THAT(*sent, testing::FieldsAre(nullptr, encoded(records.batch), 2, 77, 0));
    }
    for (std::size_t length = 0; length < bytes.size(); ++length) {
      ByteReader prefix(bytes.view().substr(0, length), "it");
      EXPECT_EQ(message_of(ErrorKind::kPermanent, [&] { read_frame(prefix); }),
                "it is malformed: it is cut short");
    }
  }
}

Barrier barrier(std::uint64_t id) { return {.id = BarrierId(id)}; }

TEST(BarrierAligner, HoldsInputsUntilAllHaveTheBarrierOrItIsGivenUp) {
  BarrierAligner aligner(2);
  EXPECT_FALSE(aligner.on_barrier(0, barrier(1)));
  EXPECT_TRUE(aligner.holds(0));
  EXPECT_TRUE(aligner.on_barrier(1, barrier(2))) << "superseded";
  EXPECT_FALSE(aligner.holds(0));
  EXPECT_FALSE(aligner.settle(BarrierId(1))) << "a late notice";
  EXPECT_FALSE(aligner.aligned());
  aligner.on_barrier(0, barrier(2));
  EXPECT_EQ(aligner.aligned()->id, BarrierId(2));
  EXPECT_TRUE(aligner.settle(BarrierId(2)));
  EXPECT_FALSE(aligner.settle(BarrierId(2))) << "a repeated notice";

  aligner.settle(BarrierId(3));
  aligner.on_barrier(0, barrier(3));
  EXPECT_FALSE(aligner.holds(0)) << "the notice came first";
}

TEST(ProgressMerger, AgreesWithAPlainModel) {
  Random random(3);
  for (int round = 0; round < 200; ++round) {
    std::vector<Progress> inputs(1 + random() % 7);
    ProgressMerger merger(inputs.size());
    Watermark highest = kNoWatermark;
    Watermark wanted = kNoWatermark;
    for (int step = 0; wanted != kFinalWatermark; ++step) {
      const std::size_t index = random() % inputs.size();
      Progress& input = inputs[index];
      if (input.watermark == kFinalWatermark) continue;
      if (random() % 2 == 0) input.watermark = std::max<Watermark>(input.watermark, step - index);
      input.is_idle = random() % 3 == 0;
      if (random() % 20 == 0) input.watermark = kFinalWatermark;
      if (input.watermark != kFinalWatermark) highest = std::max(highest, input.watermark);
      merger.update(index, input);

      std::set<Watermark> active;
      bool any_is_idle = false;
      for (const Progress& each : inputs) {
        if (each.watermark == kFinalWatermark) continue;
        any_is_idle |= each.is_idle;
        if (!each.is_idle) active.insert(each.watermark);
      }
      const Watermark otherwise = any_is_idle ? highest : kFinalWatermark;
      wanted = std::max(wanted, active.empty() ? otherwise : *active.begin());
      ASSERT_EQ(merger.merged(), (Progress{wanted, active.empty() && any_is_idle})) << round;
    }
  }
}

TEST(EdgeProgress, WaitsForAWriterThatIsIdleOnlyWithItsSiblings) {
  EdgeProgress edge(2);
  edge.update(0, {10, true, true});
  EXPECT_EQ(edge.update(1, {20, true, true}), (Progress{10, true}))
      << "it may still be firing windows";
  EXPECT_EQ(edge.update(1, {30}), (Progress{10, false})) << "it is about to wake too";
  EXPECT_EQ(edge.update(0, {25, true}), (Progress{30, false}));
}

/// Both ends of all the channels of one edge.
class Wiring {
 public:
  Wiring(std::size_t writer_count, Routing routing, std::size_t reader_count)
      : exchange(plan(writer_count, routing, reader_count), {}, nullptr) {
    for (std::size_t i = 0; i < writer_count; ++i) writers.emplace_back(exchange, 0, i);
    for (std::size_t i = 0; i < reader_count; ++i) gates.emplace_back(exchange, TaskId{1, i});
  }

  /// Null if there is none.
  BatchPtr next_batch(std::size_t reader, std::size_t limit = kNoLimit) {
    gates[reader].look_ahead();
    return gates[reader].has_records() ? gates[reader].take(limit).batch : nullptr;
  }

  Numbers drain(std::size_t reader) {
    Numbers all;
    while (const BatchPtr batch = next_batch(reader)) {
      for (const std::int64_t number : numbers_in(batch)) all.push_back(number);
    }
    return all;
  }

  JobExchange exchange;
  std::deque<EdgeWriter> writers;
  std::deque<InputGate> gates;

 private:
  static std::shared_ptr<Job> plan(std::size_t writers, Routing routing, std::size_t readers) {
    auto job = std::make_shared<Job>();
    job->graph.add({.name = "writer", .parallelism = writers});
    job->graph.add({.name = "reader", .inputs = {edge_from(0, routing)}, .parallelism = readers});
    return job;
  }
};

/// Writes one number, at a watermark of that number.
void write_at(EdgeWriter& writer, std::int64_t time) {
  writer.set_progress({time});
  writer.write(batch_of({time}));
}

TEST(InputGate, TakesWhatHasArrivedInOrderOfEventTime) {
  Wiring wiring(2, Routing::kRebalance, 1);
  for (const std::int64_t time : {20, 40}) write_at(wiring.writers[0], time);
  for (const std::int64_t time : {10, 30}) write_at(wiring.writers[1], time);
  EXPECT_THAT(wiring.drain(0), ElementsAre(10, 20, 30, 40));
}

TEST(InputGate, AnInputThatIsAheadWaitsForAtMostThreeRounds) {
  Wiring wiring(2, Routing::kRebalance, 1);
  write_at(wiring.writers[0], 1000);
  Numbers taken;
  for (std::int64_t time = 1; time <= 5; ++time) {
    write_at(wiring.writers[1], time);
    taken.push_back(numbers_in(wiring.next_batch(0, 1)).front());
  }
  EXPECT_THAT(taken, ElementsAre(1, 2, 3, 4, 1000));
}

TEST(Routing, EachRecordReachesTheRightReadersInOrder) {
  Random random(4);
  for (int round = 0; round < 90; ++round) {
    const auto routing = static_cast<Routing>(1 + round % 3);
    const std::size_t readers = 1 + random() % 9;
    Wiring wiring(1, routing, readers);
    std::size_t total = 0;
    for (int batch = 0; batch < 8; ++batch) {
      const std::size_t count = 1 + random() % (batch % 2 == 0 ? 5 : 300);
      wiring.writers[0].write(batch_of(count_from(total, count)));
      total += count;
    }
    std::vector<std::size_t> copies(total);
    for (std::size_t reader = 0; reader < readers; ++reader) {
      const Numbers numbers = wiring.drain(reader);
      ASSERT_TRUE(std::ranges::is_sorted(numbers));
      if (routing == Routing::kRebalance) ASSERT_LE(numbers.size() - total / readers, 1U);
      for (const std::int64_t number : numbers) {
        ++copies[number];
        const std::string_view key(reinterpret_cast<const char*>(&number), sizeof number);
        if (routing == Routing::kHash) ASSERT_EQ(owner_of(key_group_of(key), readers), reader);
      }
    }
    ASSERT_THAT(copies, testing::Each(routing == Routing::kBroadcast ? readers : 1));
  }
}

TEST(Routing, ABatchThatIsNotSplitGoesByPointer) {
  Wiring wiring(1, Routing::kBroadcast, 2);
  const BatchPtr batch = batch_of(count_from(0, 500));
  wiring.writers[0].write(batch);
  EXPECT_EQ(wiring.next_batch(0), batch);
  EXPECT_EQ(wiring.next_batch(1), batch);
}

TEST(InputGate, JoinsSmallBatchesButNotAcrossAWatermarkAndSlicesLargeOnes) {
  Wiring wiring(1, Routing::kHash, 1);
  EdgeWriter& writer = wiring.writers[0];
  writer.write(batch_of({1}));
  writer.write(batch_of({2, 3}));
  writer.set_progress({.watermark = 10});
  writer.write(batch_of({4, 5, 6}));
  EXPECT_THAT(numbers_in(wiring.next_batch(0)), ElementsAre(1, 2, 3));
  EXPECT_THAT(numbers_in(wiring.next_batch(0, 2)), ElementsAre(4, 5));
  EXPECT_EQ(wiring.gates[0].progress().watermark, 10);
  EXPECT_THAT(wiring.drain(0), ElementsAre(6));
}

TEST(InputGate, WaitsForAnIdleEdgeOnlyIfItStemsFromTheSameSources) {
  for (const bool shares_source : {true, false}) {
    auto job = std::make_shared<Job>();
    job->graph.add({.name = "source"});
    job->graph.add({.name = "other source"});
    job->graph.add({.name = "left", .inputs = {edge_from(0, Routing::kHash)}});
    job->graph.add({.name = "right", .inputs = {edge_from(shares_source ? 0 : 1, Routing::kHash)}});
    job->graph.add(
        {.name = "join", .inputs = {edge_from(2, Routing::kHash), edge_from(3, Routing::kHash)}});
    JobExchange exchange(job, {}, nullptr);
    InputGate gate(exchange, TaskId{4, 0});
    for (const std::size_t route : {2, 3}) {
      EdgeWriter writer(exchange, route, 0);
      writer.set_progress(route == 2 ? Progress{10, true, true} : Progress{30});
      writer.write(batch_of({1}));
      gate.look_ahead();
      gate.take(kNoLimit);
    }
    EXPECT_EQ(gate.progress().watermark, shares_source ? 10 : 30);
  }
}

/// Writers emit the number of their last barrier. Barriers are skipped and aborted at random.
void check_alignment(std::uint64_t seed, int& passed) {
  constexpr std::int64_t kLast = 12;
  Random random(seed);
  Wiring wiring(1 + random() % 5, Routing::kHash, 1);
  InputGate& gate = wiring.gates[0];
  std::set<std::int64_t> doomed;
  for (std::int64_t id = 1; id < kLast; ++id) {
    if (random() % 3 == 0) doomed.insert(id);
  }
  std::vector<std::int64_t> at(wiring.writers.size());
  std::map<std::int64_t, int> unread;
  std::int64_t highest_read = 0;
  std::int64_t last_passed = 0;
  std::int64_t last_aborted = 0;
  for (int step = 0; last_passed < kLast; ++step) {
    ASSERT_LT(step, 100000) << "it is stuck";
    const std::size_t writer = random() % at.size();
    const std::uint64_t choice = random() % 10;
    if (choice < 3) {
      wiring.writers[writer].write(batch_of({at[writer]}));
      ++unread[at[writer]];
    } else if (choice == 3 && at[writer] < kLast) {
      // The next checkpoint begins only once this one has passed, or is lost anyway.
      if (at[writer] > last_passed && !doomed.contains(at[writer])) continue;
      const bool is_skipped = doomed.contains(++at[writer]) && random() % 2 == 0;
      if (!is_skipped) wiring.writers[writer].write(Element::Cut{barrier(at[writer])});
    } else if (choice == 4) {
      const auto id = static_cast<std::int64_t>(random() % (std::ranges::max(at) + 1));
      if (!doomed.contains(id)) continue;
      gate.settle(BarrierId(id));
      last_aborted = std::max(last_aborted, id);
    } else if (const BatchPtr batch = wiring.next_batch(0, 1 + random() % 4)) {
      for (const std::int64_t number : numbers_in(batch)) {
        --unread[number];
        highest_read = std::max(highest_read, number);
      }
    } else if (const std::optional<Barrier> aligned = gate.aligned()) {
      const auto id = static_cast<std::int64_t>(aligned->id.value());
      ASSERT_GT(id, std::max(last_passed, last_aborted));
      ASSERT_LT(highest_read, id) << "a record overtook the barrier";
      for (std::int64_t before = 0; before < id; ++before) ASSERT_EQ(unread[before], 0);
      while (++last_passed < id) ASSERT_TRUE(doomed.contains(last_passed));
      gate.settle(aligned->id);
      ++passed;
    }
  }
  ASSERT_EQ(wiring.drain(0), Numbers(unread[kLast], kLast));
}

TEST(InputGate, EveryBarrierThatPassesCutsAllInputsCleanly) {
  int passed = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    ASSERT_NO_FATAL_FAILURE(check_alignment(seed, passed)) << "seed " << seed;
  }
  EXPECT_GT(passed, 1000);
}

TEST(Credit, StartsSmallAndWakesTheWriterWhenItComesBack) {
  Wiring wiring(1, Routing::kHash, 1);
  int wakes = 0;
  wiring.exchange.station({0, 0}).set_wake([&] { ++wakes; });
  std::size_t sent = 0;
  for (; wiring.writers[0].has_room(); ++sent) wiring.writers[0].write(batch_of({1}));
  EXPECT_EQ(sent, 17U);
  EXPECT_EQ(wakes, 0);
  EXPECT_EQ(wiring.drain(0).size(), sent);
  EXPECT_EQ(wakes, 1);
  EXPECT_TRUE(wiring.writers[0].has_room());
}

/// The bytes in flight once readers that were quick have stopped.
std::size_t bytes_in_flight(std::size_t parallelism, const BatchPtr& batch) {
  Wiring wiring(parallelism, Routing::kRebalance, parallelism);
  std::size_t bytes = 0;
  for (EdgeWriter& writer : wiring.writers) {
    // Earns credit for many narrow records.

    for (int round = 0; round < (parallelism == 1 ? 100 : 0); ++round) {
      writer.write(batch_of(count_from(0, 1000)));
      writer.has_room();
      wiring.next_batch(0);
    }
    for (; writer.has_room(); writer.write(batch)) bytes += row_batch_codec()->footprint(*batch);
  }
  return bytes;
}

TEST(Credit, BoundsBytesHoweverManyRecordsWereTakenLately) {
  EXPECT_LE(bytes_in_flight(1, batch_of(count_from(0, 100), 10000)), std::size_t{5} << 20);
}

TEST(Credit, BoundsAnEdgeOfFortyThousandChannels) {
  const BatchPtr batch = batch_of(count_from(0, 200), 1000);
  EXPECT_LE(bytes_in_flight(200, batch), (32 << 20) + 200 * row_batch_codec()->footprint(*batch));
}

TEST(Credit, AHugeBatchIsSentInParts) {
  Wiring wiring(1, Routing::kHash, 1);
  wiring.writers[0].write(batch_of({1, 2, 3, 4}, 5 << 20));
  EXPECT_THAT(numbers_in(wiring.next_batch(0)), ElementsAre(1, 2));
  EXPECT_THAT(numbers_in(wiring.next_batch(0)), ElementsAre(3, 4));
}

TEST(Credit, WatermarksDoNotQueueAndTheLatestArrives) {
  Wiring wiring(1, Routing::kHash, 1);
  EdgeWriter& writer = wiring.writers[0];
  TimePoint now = Clock::now();
  for (Watermark watermark = 1; watermark <= 1000; ++watermark) {
    writer.set_progress({.watermark = watermark});
    writer.announce(now += 1s);
  }
  EXPECT_TRUE(writer.has_room());
  wiring.gates[0].look_ahead();
  EXPECT_EQ(wiring.exchange.ledger({}).ticks, 1U);
  const TimePoint next = writer.announce(now);
  EXPECT_EQ(writer.announce(next), TimePoint::max());
  wiring.gates[0].look_ahead();
  EXPECT_EQ(wiring.gates[0].progress().watermark, 1000);
}

TEST(JobExchange, RefusesAPlacementThatCannotWork) {
  const auto job = std::make_shared<Job>();
  job->graph.add({.parallelism = 2});
  job->graph.add({.inputs = {edge_from(0, Routing::kHash)}, .parallelism = 2});
  const auto refusal = [&](const std::vector<Address>& addresses) {
    return message_of(ErrorKind::kPermanent,
                      [&] { ExchangeService().join(job, {.slot_addresses = addresses}); });
  };
  EXPECT_THAT(refusal({{.port = 1}}), HasSubstr("needs 2 slots"));
  EXPECT_THAT(refusal({{.port = 1}, {.port = 2}}), HasSubstr("does not listen"));
}

TEST(TimeShare, CountsASpellInProgressAndForgetsOldOnes) {
  const TimePoint start = Clock::now();
  TimeShare share(start);
  share.toggle(start + 1s);
  EXPECT_DOUBLE_EQ(share.read(start + 2s), 0.5);
  EXPECT_DOUBLE_EQ(share.read(start + 6s), 1);
  share.toggle(start + 7s);
  EXPECT_DOUBLE_EQ(share.read(start + 10s), 0.25);
  EXPECT_DOUBLE_EQ(share.read(start + 13s), 0);
}

class TimeLog final : public Output {
 public:
  void emit(const BatchPtr&) override {}
  void emit_to(std::string_view, const BatchPtr&) override {}
  void emit_watermark(Watermark watermark) override { text += std::to_string(watermark) + " "; }
  void mark_idle() override { text += "idle "; }

  std::string text;
};

TEST(SplitWatermarks, IdleSplitsHoldNobodyBack) {
  SplitWatermarks watermarks(nullptr);
  TimeLog out;
  const auto set_idle = [&](std::size_t split, bool is_idle) {
    watermarks.set_idle(split, is_idle);
    watermarks.publish(out);
  };
  for (const Watermark restored : {10, 20, 30}) watermarks.add_split(restored);
  set_idle(2, true);
  set_idle(0, true);
  set_idle(1, true);
  set_idle(1, true);
  // A record that moves no watermark still ends the idleness, so it must be said again.
  watermarks.observe(0, 5);
  set_idle(0, true);
  EXPECT_EQ(out.text, "10 20 30 idle idle ");
}

}  // namespace
}  // namespace weir::test

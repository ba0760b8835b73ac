// What the keyed store promises beyond giving the right answers.

#include <filesystem>
#include <string>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "state/checkpoint_store.h"
#include "tests/state/keyed/store_rig.h"
#include "tests/support/errors.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::size_t kSmallBudget = 256 << 10;
constexpr std::size_t kLargeBudget = 64 << 20;

/// Does not compress.
std::string noise(std::size_t number) {
  std::string text;
  while (text.size() < 100) text += std::to_string(checksum(text + std::to_string(number)));
  return text;
}

void fill(StoreRig& rig, std::size_t begin, std::size_t end, const StateSpec& spec) {
  for (std::size_t i = begin; i < end; ++i) {
    const std::string key = std::to_string(i);
    TextType::of(rig.store_of(StateKey(key)).value_state(spec).overwrite(StateKey(key))) = noise(i);
    if (i % 100 == 0) rig.trim_and_wait();
  }
}

std::size_t count_intact(StoreRig& rig, std::size_t end, const StateSpec& spec) {
  std::size_t intact = 0;
  for (std::size_t i = 0; i < end; ++i) {
    const std::string key = std::to_string(i);
    KeyedStore& store = rig.store_of(StateKey(key));
    if (text_at(store.value_state(spec).find(StateKey(key))) == noise(i)) ++intact;
    store.trim();
  }
  return intact;
}

std::uint64_t bytes_listed(const std::vector<SubtaskState>& states,
                           const std::set<std::string>& except = {}) {
  std::uint64_t bytes = 0;
  for (const SubtaskState& state : states) {
    for (const AttachedFile& file : state.files) {
      if (!except.contains(file.name)) bytes += file.digest.size;
    }
  }
  return bytes;
}

TEST(KeyedStore, SerialisesAHotKeyOnlyAtABarrier) {
  StoreRig rig(kSmallBudget);
  rig.restart(1);
  ValueState& state = rig.stores[0]->value_state(rig.spec("v"));
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 1000; ++i) {
      TextType::of(state.update(StateKey("hot")).object) = std::to_string(i);
      rig.trim_and_wait();
    }
    rig.checkpoint();
  }
  rig.checkpoint();
  EXPECT_EQ(rig.type->encoded, 2);
  EXPECT_EQ(rig.type->decoded, 0);
}

TEST(KeyedStore, GainsNoFileForEachCheckpointOfAQuietJob) {
  StoreRig rig(kLargeBudget);
  rig.restart(1);
  for (std::size_t i = 0; i < 60; ++i) {
    fill(rig, i, i + 1, rig.spec("v"));
    rig.checkpoint();
  }
  EXPECT_LT(rig.published[0].files.size(), 30U);
  rig.restart(1);
  EXPECT_EQ(count_intact(rig, 60, rig.spec("v")), 60U);
}

TEST(KeyedStore, HoldsTenTimesItsBudget) {
  constexpr std::size_t kKeys = 30'000;
  StoreRig rig(kSmallBudget);
  rig.restart(2);
  fill(rig, 0, kKeys, rig.spec("v"));
  EXPECT_GT(rig.stores[0]->size_in_bytes() + rig.stores[1]->size_in_bytes(), 10 * kSmallBudget);
  EXPECT_EQ(count_intact(rig, kKeys, rig.spec("v")), kKeys);
  EXPECT_GT(rig.type->decoded, kKeys - (kSmallBudget / 100)) << "too much stayed in memory";
}

TEST(KeyedStore, KeepsOneHugeListOutOfMemory) {
  constexpr std::size_t kElements = 20'000;
  StoreRig rig(kSmallBudget);
  rig.restart(1);
  ListState& list = rig.stores[0]->list_state(rig.spec("l"));
  const StateKey key("hot");
  for (std::size_t i = 0; i < kElements; ++i) {
    TextType::of(list.append(key)) = noise(i);
    if (i % 100 == 0) rig.trim_and_wait();
  }
  EXPECT_LE(rig.type->encoded, kElements);
  EXPECT_EQ(rig.type->decoded, 0);

  const auto count = [&] {
    std::size_t seen = 0;
    list.for_each(key, [&](const void* object) { return TextType::of(object) == noise(seen++); });
    return seen;
  };
  EXPECT_EQ(count(), kElements);
  EXPECT_EQ(count(), kElements);
  EXPECT_GT(rig.type->decoded, 2 * (kElements - (kSmallBudget / 100)));

  list.clear(key);
  TextType::of(list.append(key)) = noise(0);
  rig.checkpoint();
  fill(rig, 0, 5000, rig.spec("v"));
  EXPECT_EQ(count(), 1);
}

TEST(KeyedStore, StoresOnlyWhatIsNewInACheckpoint) {
  StoreRig rig(kLargeBudget);
  rig.restart(1);
  rig.checkpoint();
  EXPECT_THAT(rig.attached_files(), IsEmpty());

  fill(rig, 0, 5000, rig.spec("v"));
  rig.checkpoint();
  const std::set<std::string> first = rig.attached_files();
  const std::uint64_t full = bytes_listed(rig.published);
  rig.checkpoint();
  EXPECT_EQ(rig.attached_files(), first);

  rig.restart(1);
  fill(rig, 5000, 5010, rig.spec("v"));
  rig.checkpoint();
  EXPECT_LT(bytes_listed(rig.published, first), full / 20);
  EXPECT_EQ(count_intact(rig, 5010, rig.spec("v")), 5010);
}

TEST(KeyedStore, RemovesExpiredStateFromTheDisk) {
  constexpr std::size_t kKeysInRound = 500;
  StoreRig rig(kSmallBudget);
  rig.restart(1);
  const StateSpec spec = rig.spec("v", Duration(1000));
  fill(rig, 0, kKeysInRound, spec);
  rig.checkpoint();
  const std::uint64_t one_round = bytes_listed(rig.published);
  std::size_t keys = kKeysInRound;
  for (int round = 0; round < 40; ++round, keys += kKeysInRound) {
    rig.pass(Duration(600));
    fill(rig, keys, keys + kKeysInRound, spec);
    rig.checkpoint();
  }
  EXPECT_EQ(count_intact(rig, keys, spec), 2 * kKeysInRound);

  // Compaction goes at its own pace.
  const TimePoint limit = Clock::now() + std::chrono::minutes(2);
  while (bytes_listed(rig.published) > 8 * one_round && Clock::now() < limit) {
    std::this_thread::sleep_for(Duration(20));
    rig.checkpoint();
  }
  EXPECT_LE(bytes_listed(rig.published), 8 * one_round);
}

TEST(KeyedStore, RescalesToTwoHundredSubtasksAndBack) {
  constexpr std::size_t kKeys = 2000;
  StoreRig rig(kLargeBudget);
  rig.restart(3);
  fill(rig, 0, kKeys, rig.spec("v"));
  rig.checkpoint(/*watermark=*/77);
  for (const std::size_t parallelism : {200, 8}) {
    rig.restart(parallelism);
    EXPECT_EQ(rig.stores.back()->restored_watermark(), 77);
    EXPECT_EQ(count_intact(rig, kKeys, rig.spec("v")), kKeys);
    rig.checkpoint(/*watermark=*/77);
  }
}

TEST(KeyedStore, RefusesStateOfAnotherMeaning) {
  StoreRig rig(kSmallBudget);
  rig.restart(1);
  fill(rig, 0, 1, rig.spec("v"));
  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [&] { rig.stores[0]->map_state(rig.spec("v")); }),
      HasSubstr("'v' was declared as a value of text, and cannot be used as a map of text"));
  rig.checkpoint();
  rig.restart(2);
  StateSpec other = rig.spec("v");
  other.signature = "numbers";
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { rig.stores[1]->value_state(other); }),
              HasSubstr("'v' was saved as a value of text"));

  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [] { deal_keyed_state({{.bytes = "\x08\x02"}}, 1); }),
      HasSubstr("format version 2, and this Weir reads version 1"));
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [] { deal_keyed_state({{.bytes = "\xFF"}}, 1); }),
              HasSubstr("damaged"));
}

TEST(KeyedStore, FailsItsSubtaskWhenFilesCannotBeStored) {
  StoreRig rig(kSmallBudget);
  rig.restart(1);
  fill(rig, 0, 1, rig.spec("v"));
  std::filesystem::remove(rig.attached.path());
  File::create(rig.attached.path());
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { rig.checkpoint(); }),
              HasSubstr(rig.attached.path()));
}

TEST(KeyedStore, RemovesItsWorkingFilesAndThoseOfDeadProcesses) {
  StoreRig rig(kSmallBudget);
  const std::string dead = rig.local.path() + "/weir-state-" + random_id();
  make_directories(dead + "/store");
  make_directories(rig.local.path() + "/weir-state-notes");
  rig.restart(1);
  EXPECT_FALSE(path_exists(dead));
  fill(rig, 0, 5000, rig.spec("v"));

  // As another live process would.
  open_keyed_store({.resources = make_state_resources({.local_directory = rig.local.path()})});
  rig.checkpoint();
  EXPECT_EQ(count_intact(rig, 5000, rig.spec("v")), 5000);

  rig.stores.clear();
  EXPECT_THAT(list_directory(rig.local.path()), ElementsAre("weir-state-notes"));
  EXPECT_THAT(message_of(ErrorKind::kPermanent,
                         [] {
                           open_keyed_store({.resources = make_state_resources(
                                                 {.local_directory = "/dev/null"})});
                         }),
              HasSubstr("'io.tmp.dirs'"));
}

TEST(KeyedStore, OpensFormatVersion1) {
  const ScratchDirectory copy;
  std::filesystem::copy("tests/fixtures/keyed-state-v1", copy.path(),
                        std::filesystem::copy_options::recursive);
  const auto checkpoints = open_directory_store(copy.path(), "job", 1);
  for (const std::size_t parallelism : {2, 3}) {
    StoreRig rig(kSmallBudget);
    std::filesystem::copy(checkpoints->attachment_directory(), rig.attached.path());
    rig.published = checkpoints->load_newest()->operators.at("keyed").subtasks;
    rig.restart(parallelism);
    for (const std::string name : {"ada", "bob", "cy", "di"}) {
      const StateKey key(name, "scope");
      KeyedStore& store = rig.store_of(key);
      EXPECT_EQ(store.restored_watermark(), -5);
      EXPECT_EQ(text_at(store.value_state(rig.spec("value", Duration(1))).find(key)), name);
      EXPECT_EQ(text_at(store.map_state(rig.spec("map")).find(key, "entry")), name);
      ListState& list = store.list_state(rig.spec("list"));
      TextType::of(list.append(key)) = "3";
      std::string elements;
      list.for_each(
          key, [&](const void* object) { return !(elements += TextType::of(object)).empty(); });
      EXPECT_EQ(elements, "123");
    }
    rig.pass(Duration(1));
    const StateKey ada("ada", "scope");
    KeyedStore& store = rig.store_of(ada);
    EXPECT_EQ(store.value_state(rig.spec("value")).find(ada), nullptr);
    EXPECT_EQ(store.timers(TimeDomain::kEvent).earliest(), -4);
    const Timer timer = store.timers(TimeDomain::kProcessing).pop_due(9).value();
    EXPECT_EQ(timer.key + " " + timer.scope, "ada scope");
  }
}

}  // namespace
}  // namespace weir::test

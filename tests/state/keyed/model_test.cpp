// Random operations on stores and on plain maps, with checkpoints, crashes and rescaling between.

#include <array>
#include <map>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "tests/state/keyed/store_rig.h"

namespace weir::test {
namespace {

constexpr Duration kTtl{400};

struct Variant {
  std::string name;
  std::optional<Duration> ttl;
  bool reads_refresh = false;
};
const std::array kVariants = {Variant{"lasting"}, Variant{"expiring", kTtl},
                              Variant{"refreshed", kTtl, true}};

struct Stamped {
  std::string text;
  std::int64_t written_at = 0;
};

/// A value is the entry under "", and a list's elements are under rising numbers.
using Entries = std::map<std::string, Stamped>;
using Texts = std::vector<std::pair<std::string, std::string>>;
using TimerId = std::tuple<std::int64_t, std::string, std::string>;

struct Model {
  /// By the state's name, the key and the scope.
  std::map<std::array<std::string, 3>, Entries> states;
  std::array<std::set<TimerId>, 2> timers;
};

/// One key's part of one state, in both.
struct Target {
  KeyedStore& store;
  StateKey key;
  StateSpec spec;
  Entries& expected;
};

class Campaign {
 public:
  Campaign(unsigned seed, std::size_t budget) : random_(seed), rig_(budget) { rig_.restart(1); }

  void run(int rounds) {
    for (int round = 0; round < rounds && !testing::Test::HasFailure(); ++round) {
      operate(1500);
      const Model at_barrier = model_;
      rig_.begin_checkpoint();
      operate(below(300));
      if (below(4) == 0) {
        rig_.abort_checkpoint();
      } else {
        rig_.complete_checkpoint();
        saved_ = at_barrier;
        ASSERT_EQ(rig_.attached_files(), StoreRig::files_of(rig_.published));
      }
      // Sometimes twice in a row, as when a job crashes straight after a rescale.
      while (round > 3 && below(4) == 0) crash();
    }
    compare_all();
  }

  std::size_t decoded() const { return rig_.type->decoded; }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string some_text() { return std::to_string(random_()) + std::string(below(40), '.'); }

  /// A few are hot, so their lists and maps grow large. Some are prefixes of others.
  std::string some_key() {
    if (below(3) == 0) return std::string(below(2), '\xFF');
    return std::string(below(20) == 0 ? 130 : 0, 'k') + std::to_string(below(120));
  }
  std::string some_scope() { return below(4) == 0 ? "1" : ""; }
  std::string some_map_key() {
    return below(10) == 0 ? std::string(below(3), '\0') : std::to_string(below(600));
  }

  void crash() {
    for (const SubtaskState& state : rig_.published) {
      for (const AttachedFile& file : state.files) {
        ASSERT_EQ(digest_file(rig_.attached.path() + "/" + file.name), file.digest);
      }
    }
    rig_.restart(below(2) == 0 ? rig_.stores.size() : 1 + below(4));
    model_ = saved_;
  }

  void operate(std::size_t steps) {
    for (; steps > 0 && !testing::Test::HasFailure(); --steps) {
      const std::string key = some_key();
      const std::string scope = some_scope();
      const std::string& variant = kVariants[below(2) == 0 ? 0 : below(3)].name;
      switch (below(5)) {
        case 0:
          use_value(target("value " + variant, key, scope));
          break;
        case 1:
          use_list(target("list " + variant, key, scope));
          break;
        case 2:
          use_timers(StateKey(key, scope));
          break;
        default:
          use_map(target("map " + variant, key, scope));
      }
      if (below(20) == 0) rig_.pass(Duration(below(10)));
      if (below(30) == 0) rig_.store_of(StateKey(key)).trim();
      if (below(100) == 0) rig_.trim_and_wait();
    }
  }

  Target target(const std::string& name, const std::string& key, const std::string& scope) {
    StateSpec spec = rig_.spec(name);
    for (const Variant& variant : kVariants) {
      if (!name.ends_with(variant.name)) continue;
      spec.ttl = variant.ttl;
      spec.reads_refresh_ttl = variant.reads_refresh;
    }
    Entries& expected = model_.states[{name, key, scope}];
    if (spec.ttl) {
      std::erase_if(expected, [&](const auto& entry) {
        return entry.second.written_at + kTtl.count() <= rig_.now();
      });
    }
    return {rig_.store_of(StateKey(key)), StateKey(key, scope), spec, expected};
  }

  std::optional<std::string> read(const Target& at, const std::string& map_key) {
    const auto found = at.expected.find(map_key);
    if (found == at.expected.end()) return std::nullopt;
    if (at.spec.reads_refresh_ttl) found->second.written_at = rig_.now();
    return found->second.text;
  }

  void write(const Target& at, const std::string& map_key, void* object) {
    at.expected[map_key] = {TextType::of(object) = some_text(), rig_.now()};
  }

  void extend(const Target& at, const std::string& map_key, UpdatedObject updated) {
    EXPECT_EQ(updated.is_new, !at.expected.contains(map_key));
    Stamped& expected = at.expected[map_key];
    expected = {expected.text + "+", rig_.now()};
    EXPECT_EQ(TextType::of(updated.object) += "+", expected.text);
  }

  void use_value(const Target& at) {
    ValueState& state = at.store.value_state(at.spec);
    switch (below(4)) {
      case 0:
        return write(at, "", state.overwrite(at.key));
      case 1:
        return extend(at, "", state.update(at.key));
      case 2:
        at.expected.clear();
        return state.erase(at.key);
      default:
        EXPECT_EQ(text_at(state.find(at.key)), read(at, ""));
    }
  }

  bool should_clear(const Target& at) { return below(at.key.key().size() > 1 ? 15 : 500) == 0; }

  void use_list(const Target& at) {
    ListState& state = at.store.list_state(at.spec);
    if (should_clear(at)) {
      at.expected.clear();
      state.clear(at.key);
    } else if (below(10) == 0) {
      compare_list(at);
    } else {
      write(at, std::to_string(++positions_), state.append(at.key));
    }
  }

  void compare_list(const Target& at) {
    std::vector<std::string> expected;
    for (const auto& entry : at.expected) expected.push_back(*read(at, entry.first));
    ListState& state = at.store.list_state(at.spec);
    std::vector<std::string> seen;
    state.for_each(at.key, [&](const void* object) {
      seen.push_back(TextType::of(object));
      if (below(200) == 0) write(at, std::to_string(++positions_), state.append(at.key));
      return true;
    });
    EXPECT_EQ(seen, expected);
  }

  void use_map(const Target& at, bool may_visit = true) {
    MapState& state = at.store.map_state(at.spec);
    if (should_clear(at)) {
      at.expected.clear();
      return state.clear(at.key);
    }
    if (may_visit && below(20) == 0) return below(2) == 0 ? compare_map(at) : change_in_visit(at);
    const std::string map_key = some_map_key();
    switch (below(4)) {
      case 0:
        return write(at, map_key, state.overwrite(at.key, map_key));
      case 1:
        return extend(at, map_key, state.update(at.key, map_key));
      case 2:
        at.expected.erase(map_key);
        return state.erase(at.key, map_key);
      default:
        EXPECT_EQ(text_at(state.find(at.key, map_key)), read(at, map_key));
    }
  }

  void compare_map(const Target& at) {
    Texts expected;
    for (const auto& entry : at.expected)
      expected.emplace_back(entry.first, *read(at, entry.first));
    Texts seen;
    at.store.map_state(at.spec).for_each(at.key, [&](std::string_view map_key, const void* object) {
      seen.emplace_back(map_key, TextType::of(object));
      return true;
    });
    EXPECT_EQ(seen, expected);
  }

  /// Each step of a visit must give the next entry of the map as it is by then.
  void change_in_visit(const Target& at) {
    MapState& state = at.store.map_state(at.spec);
    auto next = at.expected.begin();
    bool goes_on = true;
    state.for_each(at.key, [&](std::string_view seen, const void* object) {
      const std::string map_key(seen);
      EXPECT_TRUE(next != at.expected.end() && next->first == map_key) << map_key;
      EXPECT_EQ(text_at(object), read(at, map_key));
      if (below(20) == 0) {
        at.expected.erase(map_key);
        state.erase(at.key, seen);
      }
      if (below(10) == 0) use_map(at, /*may_visit=*/false);
      if (below(300) == 0) compare_map(at);
      next = at.expected.upper_bound(map_key);
      return goes_on = below(300) != 0;
    });
    EXPECT_TRUE(!goes_on || next == at.expected.end());
  }

  void use_timers(const StateKey& key) {
    const std::size_t domain = below(4) / 3;
    std::set<TimerId>& expected = model_.timers[domain];
    Timers& timers = rig_.store_of(key).timers(static_cast<TimeDomain>(domain));
    const auto time = static_cast<std::int64_t>(below(60)) - 10;
    if (below(200) == 0) return fire(domain, time / 2);
    if (below(4) == 0) {
      expected.erase({time, std::string(key.key()), std::string(key.scope())});
      timers.erase(time, key);
    } else {
      expected.emplace(time, key.key(), key.scope());
      timers.set(time, key);
    }
  }

  void fire(std::size_t domain, std::int64_t limit) {
    std::set<TimerId>& expected = model_.timers[domain];
    for (const auto& store : rig_.stores) {
      Timers& timers = store->timers(static_cast<TimeDomain>(domain));
      std::int64_t previous = -1000;
      while (const std::optional<Timer> timer = timers.pop_due(limit)) {
        ASSERT_EQ(expected.erase({timer->time, timer->key, timer->scope}), 1);
        ASSERT_EQ(&rig_.store_of(StateKey(timer->key)), store.get());
        ASSERT_LE(std::exchange(previous, timer->time), timer->time);
        ASSERT_LE(timer->time, limit);
      }
    }
    EXPECT_TRUE(expected.empty() || std::get<0>(*expected.begin()) > limit);
  }

  void compare_all() {
    for (const auto& [id, entries] : model_.states) {
      const Target at = target(id[0], id[1], id[2]);
      if (id[0].starts_with("list")) {
        compare_list(at);
      } else if (id[0].starts_with("map")) {
        compare_map(at);
      } else {
        EXPECT_EQ(text_at(at.store.value_state(at.spec).find(at.key)), read(at, ""));
      }
    }
    fire(0, 1000);
    fire(1, 1000);
  }

  std::mt19937 random_;
  StoreRig rig_;
  Model model_;
  Model saved_;
  /// They all have as many digits, so they sort as text.
  std::uint64_t positions_ = 100'000'000;
};

class KeyedModel : public testing::TestWithParam<unsigned> {};

TEST_P(KeyedModel, AgreesWithPlainMaps) {
  constexpr std::array<std::size_t, 4> kBudgets = {32 << 10, 256 << 10, 1 << 20, 64 << 20};
  Campaign campaign(GetParam(), kBudgets[GetParam() % kBudgets.size()]);
  campaign.run(20);
  EXPECT_GT(campaign.decoded(), 0) << "nothing ever came from the disk";
}

INSTANTIATE_TEST_SUITE_P(Seeds, KeyedModel, testing::Range(0U, 8U));

}  // namespace
}  // namespace weir::test

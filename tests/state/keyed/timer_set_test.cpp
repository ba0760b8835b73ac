#include "state/keyed/timer_set.h"

#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

namespace weir::keyed {
namespace {

using Plain = std::tuple<std::int64_t, KeyGroup, std::string>;

Plain plain(const TimerName& name) { return {name.time, name.group, std::string(name.rest)}; }

TEST(TimerSet, AgreesWithAPlainSet) {
  std::mt19937 random(11);
  TimerSet timers;
  std::set<Plain> model;
  for (int step = 0; step < 60'000; ++step) {
    // Stretches of growth, of shrinking, and of times that only rise.
    const int stretch = step / 3000 % 3;
    const std::string rest(random() % 4 * 13, random() % 2 == 0 ? 'a' : '\xFF');
    const TimerName name{stretch == 2 ? step : static_cast<int>(random() % 200) - 100,
                         static_cast<KeyGroup>(random() % 2), rest};
    const unsigned choice = random() % 10;
    ASSERT_EQ(timers.contains(name), model.contains(plain(name)));
    if (choice < (stretch == 1 ? 2U : 7U)) {
      const auto [timer, is_new] = timers.insert(name);
      ASSERT_EQ(plain(*timer), plain(name));
      ASSERT_EQ(is_new, model.insert(plain(name)).second);
    } else if (choice < 8) {
      ASSERT_EQ(timers.take(name).has_value(), model.erase(plain(name)) == 1);
    } else if (!model.empty()) {
      ASSERT_EQ(plain(timers.take_first()), model.extract(model.begin()).value());
    }
    ASSERT_EQ(timers.empty(), model.empty());
    if (step % 1000 != 0) continue;

    const std::size_t wanted = model.size() * 3 / 4;
    std::optional<Plain> previous;
    timers.erase_from_end(
        [&](const CachedTimer& timer) {
          EXPECT_TRUE(!previous || plain(timer) < *previous);
          previous = plain(timer);
          return random() % 8 != 0 && model.erase(plain(timer)) == 1;
        },
        [&] { return model.size() > wanted; });
    std::vector<Plain> all;
    timers.for_each([&](const CachedTimer& timer) { all.push_back(plain(timer)); });
    ASSERT_EQ(all, std::vector(model.begin(), model.end()));
    for (std::size_t count = 0; count < all.size(); count += 37) {
      ASSERT_EQ(plain(*timers.after(count)), all[count]);
    }
    ASSERT_EQ(timers.after(all.size()), nullptr);
  }
}

}  // namespace
}  // namespace weir::keyed

#include <future>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/blocking.h"
#include "base/executor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/kill_point.h"
#include "base/options.h"
#include "base/text.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using test::message_of;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, PrintableEscapesWhatCouldForgeALogLine) {
  const std::string shown = printable("a\nb\x1b[2J\xff é");
  EXPECT_THAT(shown, testing::Not(testing::ContainsRegex("[\n\x1b]")));
  EXPECT_EQ(shown.find('\xff'), std::string::npos);
  EXPECT_THAT(shown, testing::EndsWith(" é"));
}

TEST(Text, PrintableOfRandomBytesIsCleanUtf8) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string shown = printable(bytes);
    for (std::string_view rest = shown; !rest.empty();) {
      const std::size_t length = utf8_character_length(rest);
      ASSERT_GT(length, 0U) << shown;
      ASSERT_GE(static_cast<unsigned char>(rest.front()), 0x20) << shown;
      rest.remove_prefix(length);
    }
  }
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> known = {"topic", "format"};
  EXPECT_EQ(did_you_mean("fromat", known), "; did you mean 'format'?");
  EXPECT_EQ(did_you_mean("gro\u0308ße", std::vector<std::string>{"größe"}),
            "; did you mean 'größe', whose accents are encoded in another way?");
  EXPECT_EQ(did_you_mean("zebra-crossing", known), "");
}

TEST(Options, ReadsFlinksDurationsAndSizes) {
  const auto duration = [](const char* text) {
    const OptionMap options{{"k", text}};
    return OptionReader(options).duration("k");
  };
  EXPECT_EQ(duration("500"), 500ms);
  EXPECT_EQ(duration("1s"), 1s);
  EXPECT_EQ(duration(" 10 MIN "), 10min);
  EXPECT_EQ(duration("1\u00A0s"), 1s);
  EXPECT_EQ(duration("PT1M"), 1min);
  EXPECT_EQ(message_of(ErrorKind::kUsage, [&] { duration("-1s"); }),
            "option 'k' must be a duration such as '500 ms', '10s' or '1 min', of at most ten "
            "years, not '-1s'");
  const OptionMap options{{"k", "64kb"}};
  EXPECT_EQ(OptionReader(options).bytes("k"), 65536);
}

TEST(Checksum, IsXxh3WholeOrInPieces) {
  EXPECT_EQ(checksum(""), 0x2d06800538d394c2U);
  const std::string bytes(5000, 'x');
  RunningChecksum running;
  running.add(bytes.substr(0, 777));
  running.add(bytes.substr(777));
  EXPECT_EQ(running.value(), checksum(bytes));
}

TEST(Files, RenameNeverReplaces) {
  const test::ScratchDirectory directory;
  const auto path = [&](const char* name) { return directory.path() + "/" + name; };
  File::create(path("a")).write("first");
  File::create(path("b")).write("second");
  EXPECT_TRUE(rename_if_absent(path("a"), path("c")));
  EXPECT_FALSE(rename_if_absent(path("b"), path("c")));
  EXPECT_EQ(read_file(path("c"), 5), "first");
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { read_file(path("c"), 4); }),
              HasSubstr("larger than the limit of 4 bytes"));
}

TEST(EventLoop, RunsTasksByDueTimeThenInOrderOfPosting) {
  std::vector<int> order;
  std::promise<void> done;
  EventLoop loop;
  loop.post([&] {
    const TimePoint now = loop.now();
    loop.post_at(now + 2ms, [&] { done.set_value(); });
    loop.post_at(now + 1ms, [&] { order.push_back(3); });
    loop.post_at(now, [&] { order.push_back(1); });
    loop.post_at(now, [&] { order.push_back(2); });
  });
  done.get_future().wait();
  EXPECT_THAT(order, ElementsAre(1, 2, 3));
}

TEST(Blocking, CancellationEndsABackOff) {
  const std::stop_source stop;
  auto sleeper =
      std::async(std::launch::async, [&] { Deadline(1h, stop.get_token()).back_off(1h); });
  stop.request_stop();
  EXPECT_THROW(sleeper.get(), Cancelled);
}

TEST(Blocking, ParallelWorkReportsTheErrorThatARestartHelpsLeast) {
  const auto work = [](std::size_t index) {
    if (index == 2) throw FencedError("fenced");
    throw TransientError("timed out");
  };
  EXPECT_EQ(message_of(ErrorKind::kFenced, [&] { run_in_parallel(4, work); }), "fenced");
}

TEST(KillPoints, KillAtTheNthPass) {
  const auto pass_twice = [] {
    arm_kill_point("sink.after-commit:2");
    pass_kill_point(KillPoint::kSinkBeforeCommit);
    pass_kill_point(KillPoint::kSinkAfterCommit);
    (void)std::fputs("survived the first", stderr);
    pass_kill_point(KillPoint::kSinkAfterCommit);
  };
  EXPECT_EXIT(pass_twice(), testing::KilledBySignal(SIGKILL), "survived the first");
  EXPECT_THAT(message_of(ErrorKind::kUsage, [] { arm_kill_point("sink.after-comit"); }),
              HasSubstr("did you mean 'sink.after-commit'?"));
}

}  // namespace
}  // namespace weir

// Checkpoints and savepoints on a real S3 server.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <unistd.h>

#include <fmt/format.h>

#include "tests/e2e/harness/http_serving.h"
#include "tests/e2e/harness/keyed_cluster.h"
#include "tests/e2e/harness/servers.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* kDirectory = "execution.checkpointing.dir";

class OnS3 : public Keyed {
 protected:
  static fs::path servers_directory() {
    return fs::temp_directory_path() / fmt::format("weir-s3-{}", getpid());
  }
  static void SetUpTestSuite() { s3.emplace(servers_directory()); }
  static void TearDownTestSuite() {
    s3.reset();
    fs::remove_all(servers_directory());
  }

  OnS3() {
    s3->network().heal();
    job.config[kDirectory] = root;
    job.config[kInterval] = "200ms";
    access = s3->settings();
  }

  Weir& run(int parallelism = 1, Words more = {}) {
    const Words flags = as_flags(access);
    more.insert(more.begin(), flags.begin(), flags.end());
    more.insert(more.end(), {"-D", "rest.port=" + std::to_string(rest.number())});
    return start({.parallelism = parallelism, .arguments = more});
  }

  Weir& run_until_output() {
    Weir& started = run(2);
    expect_flow();
    return started;
  }

  void await_cut(Weir& process) {
    process.await("a request to S3 is cut off", [] { return s3->network().cuts() > 0; });
  }

  Words files_named(const std::string& start) const {
    Words names = s3->objects_in(folder);
    std::erase_if(names, [&](const std::string& one) { return !one.starts_with(start); });
    return names;
  }

  /// More than two parts of output in one checkpoint, however it is compressed.
  void feed_large_rows_for_a_bounded_run() {
    Records rows = make_rows(60, 400'000);
    std::uint32_t state = 1;
    for (Record& row : rows) {
      for (char& c : std::span(row.value).last(400'000).first(399'000)) {
        c = static_cast<char>('a' + (((state = (state * 1664525) + 1013904223) >> 16) % 26));
      }
    }
    make_bounded();
    feed(rows);
  }

  static inline std::optional<S3Server> s3;
  const std::string root = fmt::format("{}/{}", S3Server::kBucket, name);
  const std::string folder = root + "/copy";
};

TEST_F(OnS3, StateOutlivesAKillAndARescaleAndNothingElseIsKept) {
  Weir& first = run_until_output();
  first.await_checkpoint();
  const Words tables = files_named("attached/keyed-");
  first.await_checkpoint();
  EXPECT_THAT(tables, Not(IsEmpty()));
  EXPECT_THAT(files_named("attached/keyed-"), Contains(testing::AnyOfArray(tables)))
      << "a file that has not changed is not written again";
  first.kill();

  Weir& second = run(3);
  expect_flow();
  second.await_checkpoint();
  EXPECT_EQ(second.stop(), 0);
  expect_every_row_once();
  EXPECT_THAT(second.log(), HasSubstr("in '" + folder + "'"));
  for (const char* kind : {"manifest-", "state-", "attempt-"}) {
    EXPECT_EQ(files_named(kind).size(), 1U) << kind;
  }
  EXPECT_THAT(files_named("lock"), IsEmpty());
  EXPECT_THAT(files_named("attached/redo-"), IsEmpty());
  EXPECT_THAT(files_named("attached/keyed-"), Not(Contains(testing::AnyOfArray(tables))));
}

TEST_F(OnS3, AShortOutageOrALostAnswerInACheckpointCostsNoRestart) {
  Weir& process = run_until_output();
  const std::string publication = fmt::format("PUT /weir/{}/copy/manifest-", name);
  s3->network().lose_answer_to(publication);
  await_cut(process);
  expect_flow();

  s3->network().cut_at(publication);
  process.await_log("again for up to");
  s3->network().heal();
  expect_flow();
  EXPECT_EQ(process.metric(kRestarts), 0);
  EXPECT_EQ(process.stop(), 0);
  expect_every_row_once();
}

TEST_F(OnS3, ALongOutageInTheMiddleOfACheckpointRestartsTheJobAndLosesNothing) {
  Weir& process = run_until_output();
  s3->network().cut_at("/attached/keyed-");
  const std::size_t committed = visible().size();
  feed(5 * kKeys);
  await_cut(process);
  process.await_log("restarts in");
  EXPECT_THAT(process.log(), HasSubstr("does not answer"));
  EXPECT_EQ(visible().size(), committed);
  s3->network().heal();
  expect_flow();
  EXPECT_EQ(process.stop(), 0);
  expect_every_row_once();
}

TEST_F(OnS3, LargeFilesGoInPartsAndThoseOfACrashAreRemoved) {
  feed_large_rows_for_a_bounded_run();
  s3->network().cut_at("partNumber=2");
  Weir& crashing = run();
  await_cut(crashing);
  crashing.kill();
  s3->network().heal();
  EXPECT_THAT(s3->uploads_in(folder), Contains(StartsWith("attached/redo-")));

  start({.kill_at = "checkpoint.after-publish", .arguments = as_flags(access)}).await_kill_point();
  EXPECT_THAT(s3->uploads_in(folder), IsEmpty());
  EXPECT_THAT(visible(), IsEmpty());
  // The output now comes from the file on S3.
  expect_exit(run(), 0);
  expect_every_row_once();
}

TEST_F(OnS3, SavepointsMoveBetweenS3AndTheDisk) {
  Weir& first = run_until_output();
  const std::string on_disk = result_of({"stop", "copy", "saved"});
  EXPECT_EQ(first.wait(), 0);

  job.config[kDirectory] = root + "/other";
  Weir& second = run(1, {"-s", on_disk});
  expect_flow();
  const std::string on_s3 = result_of({"stop", "copy", "s3a://weir/" + name + "//saved/"});
  EXPECT_EQ(second.wait(), 0);
  EXPECT_THAT(on_s3, StartsWith(root + "/saved/savepoint-"));
  Words inspect = as_flags(access);
  inspect.insert(inspect.begin(), {"checkpoint", "inspect", on_s3});
  Weir& inspection = weir(inspect);
  expect_exit(inspection, 0);
  EXPECT_THAT(inspection.output(), HasSubstr("every checksum matches"));

  job.config[kDirectory] = "checkpoints";
  expect_exit(run(1, {"-s", root + "/nothing"}), 2, {"there is no savepoint at"});
  Weir& third = run(3, {"-s", on_s3});
  expect_flow();
  EXPECT_EQ(third.stop(), 0);
  expect_every_row_once();
}

TEST_F(OnS3, ASecondRunIsRefusedWhileTheFirstLivesAndFencesOneThatIsFrozen) {
  Weir& first = run_until_output();
  expect_exit(start({.arguments = as_flags(access)}), 2, {"is already running"});
  first.pause();
  Weir& second = start({.arguments = as_flags(access)});
  expect_flow();
  first.resume();
  EXPECT_EQ(first.wait(), 1);
  EXPECT_THAT(first.log(), HasSubstr("fenced"));
  expect_flow();
  EXPECT_EQ(second.stop(), 0);
  expect_every_row_once();
}

TEST_F(OnS3, AJobManagerTakesItsJobsUpFromThere) {
  settings = {fmt::format("{}={}", kDirectory, root)};
  start_cluster(1, 2);
  submit(2);
  expect_flow();
  EXPECT_EQ(job_manager->stop(), 0);
  start_job_manager().await_log("is taken up");
  expect_flow();
  await_status("state", "RUNNING");
  stop_and_check();
  EXPECT_THAT(s3->objects_in(root + "/.jobs"), testing::ElementsAre("lock", "probe"));
}

TEST_F(OnS3, WrongSettingsAreNamedAndTheSecretIsNot) {
  Weir& denied = run(1, {"-D", "s3.secret-key=a-wrong-secret"});
  expect_exit(denied, 2, {"'execution.checkpointing.dir' is unusable", "403", "'s3.secret-key'"});
  EXPECT_THAT(denied.log(), Not(HasSubstr("a-wrong-secret")));

  for (const char* location :
       {"s3://", "s3://weir/a/../b", "s3://key:hidden@weir/x", "gs://weir"}) {
    Weir& refused = run(1, {"-D", fmt::format("{}={}", kDirectory, location)});
    expect_exit(refused, 2, {"must be a path, a file:// URI or s3://BUCKET/PREFIX"});
    EXPECT_THAT(refused.log(), Not(HasSubstr("hidden")));
  }
}

TEST_F(OnS3, AServerThatIgnoresConditionsIsRefused) {
  const ReservedPort port;
  const Descriptor listener = port.listen();
  const std::jthread agreeing([&] {
    while (const Descriptor client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      read_http_message(client);
      send_http_reply(client, 200, "");
    }
  });
  expect_exit(run(1, {"-D", "s3.endpoint=http://" + port.address()}), 2,
              {"ignores 'If-None-Match'"});
  shutdown(listener.get(), SHUT_RDWR);
}

}  // namespace
}  // namespace weir::e2e

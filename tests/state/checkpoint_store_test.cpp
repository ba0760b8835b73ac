#include "state/checkpoint_store.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/little_endian.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

using test::message_of;
using testing::AllOf;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class DirectoryStore : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return store->location() + "/" + name; }

  AttachedFile attach(const std::string& name) const {
    File::create(path("attached/" + name)).write("content of " + name);
    return {.name = name, .digest = digest_file(path("attached/" + name))};
  }

  static Checkpoint checkpoint(std::uint64_t number, std::uint64_t attempt,
                               std::vector<AttachedFile> files = {}) {
    return {.number = CheckpointNumber(number),
            .attempt = Attempt(attempt),
            .lineage = "line",
            .job_name = "job",
            .operators = {{"op", {.coordinator = "c", .subtasks = {{"s", std::move(files)}}}}}};
  }

  /// A second process on a file system whose locks do not reach it.
  std::unique_ptr<CheckpointStore> open_rival() const {
    remove_file(path("lock"));
    return open_directory_store(directory.path(), "job", 1);
  }

  test::ScratchDirectory directory;
  std::unique_ptr<CheckpointStore> store = open_directory_store(directory.path(), "job", 1);
};

TEST_F(DirectoryStore, RandomCheckpointsComeBackWhole) {
  std::mt19937_64 random(7);
  const auto bytes = [&] {
    std::string text(random() % 40, '\0');
    for (char& byte : text) byte = static_cast<char>(random());
    return text;
  };
  EXPECT_EQ(store->load_newest(), std::nullopt);
  for (std::uint64_t number = 0; number < 25; ++number) {
    ASSERT_EQ(store->next_number(), CheckpointNumber(number));
    Checkpoint written{.number = CheckpointNumber(number),
                       .lineage = "line",
                       .job_name = bytes(),
                       .fingerprint = random(),
                       .finished = random() % 2 == 0};
    for (std::uint64_t operators = random() % 4; operators > 0; --operators) {
      OperatorState& state = written.operators[bytes()];
      state = {.coordinator = bytes(), .is_disposable = random() % 2 == 0};
      for (std::uint64_t subtasks = random() % 13; subtasks > 0; --subtasks) {
        state.subtasks.push_back({.bytes = bytes(), .has_pending_output = random() % 2 == 0});
      }
    }
    store->publish(written);
    ASSERT_EQ(store->load_newest(), written);
  }
}

TEST_F(DirectoryStore, AStaleWriterFindsItsNumberTaken) {
  store->claim(Attempt(1));
  store->publish(checkpoint(0, 1));
  Checkpoint other = checkpoint(0, 1);
  other.operators.clear();
  EXPECT_THAT(message_of(ErrorKind::kFenced, [&] { open_rival()->publish(other); }),
              HasSubstr("manifest-0"));
  EXPECT_EQ(store->load_newest(), checkpoint(0, 1));
}

TEST_F(DirectoryStore, AStaleWriterCannotReuseANumberThatWasCleanedUp) {
  store->claim(Attempt(1));
  store->publish(checkpoint(0, 1));
  const auto rival = open_rival();
  rival->claim(Attempt(2));
  rival->publish(checkpoint(1, 2));
  rival->publish(checkpoint(2, 2));
  rival->remove_old_checkpoints();
  EXPECT_THAT(message_of(ErrorKind::kFenced, [&] { store->publish(checkpoint(1, 1)); }),
              HasSubstr("claimed attempt 2"));
  EXPECT_FALSE(path_exists(path("manifest-1")));
}

TEST_F(DirectoryStore, AnAttemptIsClaimedOnce) {
  store->claim(Attempt(3));
  EXPECT_THROW(store->claim(Attempt(3)), FencedError);
  EXPECT_THROW(store->claim(Attempt(2)), FencedError);
  EXPECT_EQ(store->highest_attempt(), Attempt(3));
}

TEST_F(DirectoryStore, CleaningKeepsWhatIsListedOrStillBeingWritten) {
  store->claim(Attempt(1));
  const AttachedFile shared = attach("shared");
  store->publish(checkpoint(0, 1, {attach("old"), shared}));
  store->publish(checkpoint(1, 1, {shared}));
  attach("unlisted");
  store->remove_old_checkpoints();
  EXPECT_THAT(list_directory(path("attached")), UnorderedElementsAre("shared", "unlisted"));
  store->claim(Attempt(2));
  store->remove_leftovers();
  EXPECT_THAT(list_directory(path("attached")), UnorderedElementsAre("shared"));
  EXPECT_THAT(list_directory(store->location()),
              UnorderedElementsAre("attached", "attempt-2", "lock", "manifest-1", "state-1-1.sst"));
}

TEST_F(DirectoryStore, DamageToAnyFileIsNamedAndNeverFallsBack) {
  store->publish(checkpoint(0, 1));
  store->publish(checkpoint(1, 1, {attach("segment")}));
  store.reset();
  store = open_directory_store(directory.path(), "job", 1);
  std::mt19937 random(3);
  for (const std::string name : {"manifest-1", "state-1-1.sst", "attached/segment"}) {
    const std::string whole = read_file(path(name), 1 << 20);
    for (int round = 0; round < 30; ++round) {
      std::string damaged = whole;
      if (round % 3 == 0) {
        damaged.resize(random() % whole.size());
      } else {
        damaged[random() % whole.size()] ^= static_cast<char>(1 << (random() % 8));
      }
      File::create(path(name)).write(damaged);
      ASSERT_THAT(message_of(ErrorKind::kPermanent, [&] { store->load_newest(); }),
                  AllOf(HasSubstr(path(name)), HasSubstr("--fresh")));
    }
    File::create(path(name)).write(whole);
  }
  EXPECT_EQ(store->load_newest()->number, CheckpointNumber(1));
}

TEST_F(DirectoryStore, AManifestOfANewerFormatIsRefusedByItsVersion) {
  store->publish(checkpoint(0, 1));
  std::string manifest = read_file(path("manifest-0"), 1 << 20);
  manifest[std::string_view("WEIRCKPT").size()] = 2;
  manifest.resize(manifest.size() - sizeof(std::uint64_t));
  append_little_endian(manifest, checksum(manifest));
  File::create(path("manifest-0")).write(manifest);
  EXPECT_THAT(message_of(ErrorKind::kPermanent, [&] { store->load_newest(); }),
              AllOf(HasSubstr(path("manifest-0")),
                    HasSubstr("format version 2 and this Weir reads up to version 1")));
}

TEST_F(DirectoryStore, OneLiveRunForEachName) {
  EXPECT_THAT(
      message_of(ErrorKind::kUsage, [&] { open_directory_store(directory.path(), "job", 1); }),
      HasSubstr("job 'job' is already running"));
  store.reset();
  EXPECT_NE(open_directory_store(directory.path(), "job", 1), nullptr);
}

TEST_F(DirectoryStore, AnyNameStaysInsideTheDirectory) {
  std::vector<std::unique_ptr<CheckpointStore>> all;
  for (const std::string& name :
       std::vector<std::string>{"..", ".", "../x", "a/b", "a%2Fb", "/", "é",
                                std::string(900, '/') + "1", std::string(900, '/') + "2"}) {
    all.push_back(open_directory_store(directory.path(), name, 1));
    EXPECT_EQ(std::filesystem::canonical(all.back()->location()).parent_path(),
              std::filesystem::canonical(directory.path()));
  }
}

}  // namespace
}  // namespace weir

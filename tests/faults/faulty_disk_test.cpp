// A fake disk that lost nothing, or what was synced, would make the campaign worthless.

#include "tests/faults/faulty_disk.h"

#include <cerrno>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/e2e/harness/process.h"
#include "tests/faults/text.h"
#include "tests/support/scratch_directory.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// `sync FILE` calls fsync on that file or directory, and `cat` writes with plain calls.
std::string run_on(const FaultyDisk& disk, const std::string& script) {
  Process shell({.arguments = {"sh", "-ec", script},
                 .environment = disk.environment(),
                 .directory = disk.durable()});
  return shell.wait() == 0 ? "" : shell.log();
}

/// What `file` may hold after the script and a power loss; "absent" if it may not exist.
std::set<std::string> fates_of_file(const std::string& script) {
  std::set<std::string> fates;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const test::ScratchDirectory scratch;
    FaultyDisk disk(fs::canonical(scratch.path()));
    EXPECT_EQ(run_on(disk, script), "");
    Dice dice(seed);
    disk.lose_power(dice);
    const fs::path file = disk.durable() / "file";
    fates.insert(fs::exists(file) ? content_of(file) : "absent");
  }
  return fates;
}

TEST(FaultyDisk, KeepsWhatIsSynced) {
  EXPECT_THAT(fates_of_file("printf ab >file; sync file ."), ElementsAre("ab"));
}

TEST(FaultyDisk, CutsAFileThatIsNotSynced) {
  EXPECT_THAT(fates_of_file("printf ab >file; sync ."), ElementsAre("", "a"));
}

TEST(FaultyDisk, MayForgetAFileWhoseDirectoryIsNotSynced) {
  EXPECT_THAT(fates_of_file("printf ab >file; sync file"), ElementsAre("ab", "absent"));
}

TEST(FaultyDisk, MayUndoADeletionOrARename) {
  const std::string durable = "printf old >file; sync file .; ";
  EXPECT_THAT(fates_of_file(durable + "rm file"), ElementsAre("absent", "old"));
  EXPECT_THAT(fates_of_file(durable + "printf new >next; sync next; mv next file"),
              ElementsAre("new", "old"));
}

TEST(FaultyDisk, FailsTheChosenCalls) {
  const test::ScratchDirectory scratch;
  FaultyDisk disk(fs::canonical(scratch.path()));
  disk.fail(EIO, 1, 1);
  EXPECT_THAT(run_on(disk, "sync .; sync ../durable"),
              AllOf(HasSubstr("../durable"), HasSubstr("Input/output error")));
  EXPECT_EQ(run_on(disk, "sync ."), "");
  disk.fail(ENOSPC);
  EXPECT_THAT(run_on(disk, "echo text | cat >file"), HasSubstr("No space left"));
  disk.repair();
  EXPECT_EQ(run_on(disk, "echo text | cat >file"), "");
  EXPECT_EQ(disk.failures(), 2);
}

}  // namespace
}  // namespace weir::e2e

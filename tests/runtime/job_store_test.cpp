#include "runtime/jobmanager/job_store.h"

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "tests/support/scratch_directory.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;

class StoredJobs : public testing::Test {
 protected:
  StoredJobs() {
    fs::copy("tests/fixtures/savepoint-1", directory.path(), fs::copy_options::recursive);
  }

  JobStore open(const std::string& key = "job-key") const {
    return {directory.path(), directory.path() + "/" + key};
  }

  test::ScratchDirectory directory;
};

TEST_F(StoredJobs, Version1Opens) {
  const JobStore::Entry entry = open().load().at(0);
  EXPECT_EQ(entry.job.package.text, read_file(directory.path() + "/visits.sql", 10'000));
  EXPECT_EQ(entry.job.package.variables.at("KAFKA"), "127.0.0.1:19092");
  EXPECT_EQ(entry.job.package.overrides.at("parallelism.default"), "2");
  EXPECT_TRUE(entry.job.fresh);
  EXPECT_TRUE(entry.has_started);
}

TEST_F(StoredJobs, AnotherKeyOrAChangedByteOpensNothingAndDeletesNothing) {
  EXPECT_THAT(open("new-key").load(), IsEmpty());
  EXPECT_EQ(fs::status(directory.path() + "/new-key").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  const std::string file = directory.path() + "/.jobs/" + open().load().at(0).id + ".job";
  const char byte = read_file(file, 10'000).at(100);
  std::fstream(file, std::ios::in | std::ios::out).seekp(100).put(static_cast<char>(byte ^ 1));
  EXPECT_THAT(open().load(), IsEmpty());
  EXPECT_TRUE(fs::exists(file));
}

}  // namespace
}  // namespace weir

// What released versions stored is restored by the program itself, onto a real broker.

#include <filesystem>

#include "tests/e2e/harness/fixture.h"
#include "tests/faults/text.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

/// A fixture names its cluster and its topics. The proxy lends the broker that cluster's id; the
/// topics are new ones of those names, which 'scan.data-loss.policy' has to accept.
class Restoring : public EndToEnd {
 protected:
  void TearDown() override {
    EndToEnd::TearDown();
    for (const std::string& topic : topics_) admin.delete_topic(topic);
  }

  void pose_as(const std::string& cluster_id, const Words& topics) {
    proxy.rewrite_replies(admin.cluster_id(), cluster_id);
    for (const std::string& topic : topics) {
      admin.create_topic(topic, 1,
                         {{"cleanup.policy", topic.ends_with("-commits") ? "compact" : "delete"}});
      topics_.push_back(topic);
    }
  }

  Weir& run_fixture(const fs::path& file, const Words& more) {
    std::string sql = content_of(file);
    const std::string start = "'scan.startup.mode'";
    write_file(file.filename(), sql.insert(sql.find(start), "'scan.data-loss.policy'='skip', "));
    Words words = {"run", file.filename(), "--var", "KAFKA=" + proxy.address(),
                   "-D",  "rest.port=0",   "-D",    "metrics.port=0"};
    words.insert(words.end(), more.begin(), more.end());
    return weir(words);
  }

  Words values_in(const std::string& topic) {
    Words values;
    for (const Record& record : read_all(topic)) values.push_back(record.value);
    std::ranges::sort(values);
    return values;
  }

  const fs::path fixtures = fs::absolute("tests/fixtures");

 private:
  Words topics_;
};

TEST_F(Restoring, ACheckpointAndItsMarkersOfVersion1CommitTheirPendingOutputOnce) {
  pose_as("WI5G8stTQsvaH_l0SxUycw", {"orders", "paid", "fixture-weir-commits"});
  const std::string marker = content_of(fixtures / "format-1/marker");
  writer.write("fixture-weir-commits", {{"0", marker}, {"1", marker}});
  fs::copy(fixtures / "format-1", directory / ".weir", fs::copy_options::recursive);
  for (int runs = 0; runs < 2; ++runs) {
    EXPECT_EQ(run_fixture(fixtures / "format-1/fixture.sql", {}).wait(), 0);
    EXPECT_THAT(values_in("paid"), ElementsAre(R"({"id":1,"note":"a"})", R"({"id":2,"note":null})",
                                               R"({"id":3,"note":"é"})"));
  }
}

TEST_F(Restoring, ASavepointOfVersion1BringsItsStateBackAtAnotherParallelism) {
  pose_as("WDOn1muKcyP2UA5VJyTlZA", {"visits", "first-visits", "visits-weir-commits"});
  writer.write("visits", {{.value = R"({"id":1,"page":"seen"})"},
                          {.value = R"({"id":2,"page":"seen"})"},
                          {.value = R"({"id":3,"page":"new"})"}});
  Weir& run = run_fixture(fixtures / "savepoint-1/visits.sql",
                          {"-p", "3", "-s", fixtures / "savepoint-1/savepoint"});
  Reader reader("first-visits", 1, Isolation::kCommitted);
  run.await("the new id is committed", [&] { return !reader.records().empty(); });
  EXPECT_EQ(run.stop(), 0);
  EXPECT_THAT(values_in("first-visits"), ElementsAre(R"({"id":3,"page":"new"})"));
}

}  // namespace
}  // namespace weir::e2e

// The web page, in a real browser.

#include <filesystem>

#include "tests/e2e/harness/browser.h"
#include "tests/e2e/harness/keyed_cluster.h"

namespace weir::e2e {
namespace {

class Page : public Keyed {
 protected:
  void SetUp() override {
    if (!Browser::is_installed()) GTEST_SKIP() << "chromium and chromedriver are not on PATH";
  }

  std::string url() const { return "http://" + rest.address() + "/"; }
};

TEST_F(Page, ShowsAJobWhoseNameHoldsHtmlAndItsButtonsWork) {
  const std::string job_name = R"(<img src=x onerror="window.injected=1"></h1><b>&amp;)";
  job.config["pipeline.name"] = job_name;
  start_cluster(2, 2);
  const std::string id = submit(2);
  expect_flow();
  Browser browser(directory);
  browser.open(url());
  browser.await_text("#jobs", "RUNNING");
  EXPECT_EQ(browser.text_of("#jobs a"), job_name);
  browser.keep_screenshot("jobs");

  browser.click("#jobs a");
  browser.await_text("#checkpoints", "COMPLETED");
  EXPECT_EQ(browser.text_of("#name"), job_name);
  EXPECT_THAT(browser.text_of("#graph"),
              AllOf(HasSubstr("source:orders"), HasSubstr("hash"), HasSubstr("back-pressure")));
  browser.await_text("#partitions", input + "-3");
  browser.await_text("#lag .legend", input + "-3");
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('#lag .series').length"), "4");

  task_managers.front()->kill();
  browser.await_text("#failures", "was lost");
  browser.await_text("#state", "RUNNING");
  expect_flow();

  browser.click("#savepoint");
  EXPECT_THAT(browser.text_of("#question"), HasSubstr(job_name));
  browser.type("#directory", "<i>saved");
  browser.keep_screenshot("question");
  browser.click("#confirm");
  browser.await_text("#outcome", "<i>saved/savepoint-");
  EXPECT_FALSE(std::filesystem::is_empty(directory / "<i>saved"));
  browser.keep_screenshot("job");

  browser.click("#stop");
  browser.click("#ask [value=no]");
  expect_flow();
  browser.click("#stop");
  browser.click("#confirm");
  browser.await_text("#outcome", "The job has stopped");
  browser.await_text("#state", "FINISHED");
  EXPECT_EQ(status_field("state", id), "FINISHED");
  expect_every_row_once();

  EXPECT_EQ(browser.evaluate("window.injected"), "undefined");
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main img, main i').length"), "0");
  EXPECT_EQ(browser.evaluate("performance.getEntriesByType('resource')"
                             ".filter(({name}) => !name.startsWith(location.origin)).length"),
            "0");
  EXPECT_EQ(browser.console_errors(), "");

  job_manager->kill();
  browser.await_text("#trouble", "does not answer");
}

TEST_F(Page, AsksForTheTokenThatTheProbesDoNotNeed) {
  access = {"security.token=open-sesame"};
  start_job_manager();
  EXPECT_EQ(http("GET", "/readyz").status, 200);
  EXPECT_EQ(http("GET", "/weir/jobs").status, 401);
  EXPECT_EQ(http("GET", "/weir/page/../jobs").status, 401);
  Browser browser(directory);
  browser.open(url());
  browser.await_text("#login", "security.token");
  browser.type("#token", "wrong é");
  browser.click("#login button");
  browser.await_text("#trouble", "That token is wrong");
  browser.type("#token", "open-sesame");
  browser.click("#login button");
  browser.await_text("#jobs", "There is none");
  browser.open(url() + "#/jobs/nobody");
  browser.await_text("#trouble", "there is no job 'nobody'");
}

}  // namespace
}  // namespace weir::e2e

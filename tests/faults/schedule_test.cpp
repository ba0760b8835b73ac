#include "tests/faults/schedule.h"

#include <set>
#include <stdexcept>

#include <gtest/gtest.h>

namespace weir::e2e {
namespace {

std::string text_of(const std::vector<Step>& steps) {
  std::string text;
  for (const Step& step : steps) {
    text += step.text() + " " + std::to_string(step.seed + step.faults.back().seed) + "\n";
  }
  return text;
}

TEST(Schedule, DependsOnItsSeedAlone) {
  EXPECT_EQ(text_of(plan_faults(7, 100)), text_of(plan_faults(7, 100)));
  EXPECT_NE(text_of(plan_faults(7, 100)), text_of(plan_faults(8, 100)));
}

TEST(Schedule, HasEveryKindAndOnlyCompanyThatFits) {
  std::set<const FaultKind*> kinds;
  std::size_t count = 0;
  for (const Step& step : plan_faults(1, 2000)) {
    count += step.faults.size();
    kinds.insert(step.faults.front().kind);
    for (std::size_t index = 1; index < step.faults.size(); ++index) {
      EXPECT_NE(step.faults.front().kind->company, Company::kAlone);
      EXPECT_EQ(step.faults[index].kind->company, Company::kJoins);
    }
  }
  EXPECT_EQ(count, 2000U);
  EXPECT_EQ(kinds.size(), all_fault_kinds().size());
}

TEST(Schedule, LetsNamedKindsLeadInTurn) {
  const std::vector<Step> steps = plan_faults(1, 3, {"stop-kafka", "late-commit"});
  ASSERT_EQ(steps.size(), 3U);
  EXPECT_EQ(steps[0].text() + steps[1].text() + steps[2].text(), "stop-kafkalate-commitstop-kafka");
  EXPECT_THROW(plan_faults(1, 1, {"stop-kafak"}), std::invalid_argument);
}

}  // namespace
}  // namespace weir::e2e

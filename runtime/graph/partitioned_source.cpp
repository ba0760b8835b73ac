#include "runtime/graph/partitioned_source.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"

namespace weir {

std::string number_list(std::span<const std::int64_t> numbers) {
  constexpr std::size_t kShortestRun = 5;
  std::string text;
  while (!numbers.empty()) {
    std::size_t run = 1;
    while (run < numbers.size() && numbers[run] == numbers[run - 1] + 1) ++run;
    if (run < kShortestRun) run = 1;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", numbers.front());
    if (run > 1) text += fmt::format("-{}", numbers[run - 1]);
    numbers = numbers.subspan(run);
  }
  return text;
}

std::vector<std::string> share_warnings(std::span<const std::size_t> partitions_by_subtask) {
  const std::size_t subtasks = partitions_by_subtask.size();
  std::size_t total = 0;
  std::vector<std::int64_t> idle;
  for (std::size_t subtask = 0; subtask < subtasks; ++subtask) {
    total += partitions_by_subtask[subtask];
    if (partitions_by_subtask[subtask] == 0) idle.push_back(static_cast<std::int64_t>(subtask));
  }
  if (total == 0) return {"has no partition to read yet, so every subtask is idle"};

  std::vector<std::string> warnings;
  if (!idle.empty()) {
    warnings.push_back(fmt::format("has {} for {}, and {} {} {} idle", count_of(total, "partition"),
                                   count_of(subtasks, "subtask"),
                                   idle.size() == 1 ? "subtask" : "subtasks", number_list(idle),
                                   idle.size() == 1 ? "is" : "are"));
  }
  const auto most = std::ranges::max_element(partitions_by_subtask);
  const auto least = std::ranges::min_element(partitions_by_subtask);
  // One more than the others cannot be helped, and matters only where it doubles the work.
  const bool could_be_evener = *most - *least > 1 && *most * 10 > *least * 11;
  if (could_be_evener || *most == 2 * *least) {
    warnings.push_back(fmt::format(
        "is skewed: subtask {} reads {}, and subtask {} reads {}. {}",
        most - partitions_by_subtask.begin(), count_of(*most, "partition"),
        least - partitions_by_subtask.begin(), *least,
        could_be_evener ? "The 'roundrobin' and 'sticky' strategies start with even shares"
                        : fmt::format("A parallelism that divides {} evens that out", total)));
  }
  return warnings;
}

}  // namespace weir

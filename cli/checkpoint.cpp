#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "connectors/kafka/source/source_state.h"
#include "state/savepoint.h"

namespace weir::cli {
namespace {

std::string offsets_in(const OperatorState& state) {
  std::map<kafka::TopicPartition, kafka::Split> splits;
  for (const SubtaskState& subtask : state.subtasks) {
    for (const kafka::Split& split : kafka::decode_splits(subtask.bytes))
      splits[split.partition] = split;
  }
  std::string text;
  for (const auto& [where, split] : splits) {
    text += fmt::format("  {}: next offset {}", where.to_string(), split.next_offset);
    if (split.stop_offset) text += fmt::format(", stops before {}", *split.stop_offset);
    if (split.watermark != kNoWatermark) text += ", watermark " + time_text(split.watermark);
    text += '\n';
  }
  return text;
}

std::string describe(const std::string& uid, const OperatorState& state) {
  std::string text =
      fmt::format("\n{}\n  {}, {} of state\n", printable(uid),
                  count_of(state.subtasks.size(), "subtask"), size_text(size_of(state)));
  if (!state.signature.empty()) text += fmt::format("  holds {}\n", printable(state.signature));
  if (uid.starts_with("source:")) error_from([&] { text += offsets_in(state); });
  if (!state.has_pending_output()) return text;
  OperatorState pending;
  std::ranges::copy_if(state.subtasks, std::back_inserter(pending.subtasks),
                       &SubtaskState::has_pending_output);
  return text + fmt::format("  uncommitted output: {} of {}\n", size_text(size_of(pending)),
                            count_of(pending.subtasks.size(), "subtask"));
}

}  // namespace

int inspect_checkpoint(const ConfigArguments& arguments, const std::string& path) {
  adopt(read_settings(arguments), /*shows_notices=*/false);
  const Checkpoint checkpoint = load_checkpoint(parse_absolute_location(path)).checkpoint;
  std::string text = fmt::format(
      "{} {} of job {}, attempt {}\nTaken: {} UTC\nSize: {}, and every checksum "
      "matches\nUncommitted output: {}\n",
      checkpoint.is_savepoint ? "Savepoint of checkpoint" : "Checkpoint", checkpoint.number.value(),
      quote(checkpoint.job_name), checkpoint.attempt.value(), time_text(checkpoint.created_at),
      size_text(size_of(checkpoint)),
      checkpoint.has_pending_output() ? "some when it was taken; resuming commits what is left"
                                      : "none");
  if (checkpoint.finished) text += "The job had finished\n";
  for (const auto& [uid, state] : checkpoint.operators) text += describe(uid, state);
  print(text);
  return kExitOk;
}

}  // namespace weir::cli

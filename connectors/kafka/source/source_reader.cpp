#include "connectors/kafka/source/source_reader.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "connectors/kafka/source/metric_names.h"
#include "runtime/table/format_waits.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLastCommitPatience = 5s;

/// A source that commits nothing needs no access to its group.
Properties reading_properties(const SourceConfig& config) {
  Properties properties = config.properties;
  if (config.commit_mode == CommitMode::kNever) properties.erase("group.id");
  return properties;
}

void note_last_read(Split& split, const Fetched& fetched, std::size_t record) {
  const Offset offset = fetched.positions[record].offset;
  const std::optional<std::int32_t> epoch = fetched.leader_epoch(record);
  const bool is_past_bound = split.stop_offset && offset >= *split.stop_offset;
  split.last_read =
      epoch && !is_past_bound ? std::optional(RecordId{offset, *epoch}) : std::nullopt;
}

}  // namespace

SourceReader::SourceReader(const SourceConfig& config, const OperatorContext& context,
                           std::shared_ptr<TopicWatcher> watcher)
    : config_(config),
      context_(context),
      offsets_lost_(context.metrics.counter(metric::kOffsetsLost)),
      identity_(decode_source_identity(context.coordinator_state)),
      finder_(identity_, context.subtask, context.parallelism),
      finder_for_gauges_(finder_),
      splits_(decode_splits(context.restored.bytes)),
      watermarks_(config.make_watermarks ? config.make_watermarks() : nullptr),
      emitter_(config, context, watermarks_),
      next_commit_(Clock::now() + config.commit_interval),
      watcher_(std::move(watcher)),
      gauges_(config, context.metrics, splits_),
      consumer_(reading_properties(config), config.isolation, context.wake,
                config.alignment ? Consumer::Pausing::kOn : Consumer::Pausing::kOff),
      committer_(consumer_, gauges_, context.metrics),
      pacer_(config, splits_, watermarks_, consumer_, gauges_),
      subscription_(watcher_->subscribe([this](const TopicView& view) { on_view(view); })) {
  if (config.future_skew) consumer_.gather_partitions();
  start_reading(0);
}

/// Takes on the splits from `first_split` on.
void SourceReader::start_reading(std::size_t first_split) {
  emitter_.name_splits(splits_);
  Offsets starts;
  std::map<TopicPartition, std::int32_t> epochs;
  std::map<TopicPartition, std::uint32_t> indexes;
  for (std::size_t index = first_split; index < splits_.size(); ++index) {
    const Split& split = splits_[index];
    watermarks_.add_split(split.watermark);
    pacer_.add_split();
    if (split.has_ended()) {
      watermarks_.end_split(index);
      continue;
    }
    indexes[split.partition] = static_cast<std::uint32_t>(index);
    // Not next_offset, since the commit markers before that may be of a later epoch.
    starts[split.partition] = split.last_read ? split.last_read->offset + 1 : split.next_offset;
    if (split.last_read) epochs[split.partition] = split.last_read->leader_epoch;
  }
  for (const auto& [partition, index] : indexes) split_of_.push_back(index);
  splits_being_read_ += starts.size();
  if (!starts.empty()) consumer_.assign(starts, epochs);
}

Source::Status SourceReader::poll(Output& out) {
  watermarks_.publish(out);  // A restored watermark comes before the first row.
  const std::optional<Stall> stalled = std::exchange(stall_, std::nullopt);
  const Fetched& fetched =
      stalled ? *stalled->fetched
              : consumer_.poll(std::min(config_.records_per_batch, out.batch_limit()));
  emit_records(fetched, stalled ? stalled->next : 0, out);
  // The positions stay before the records that wait, so checkpoints go on meanwhile.
  if (stall_) return Status::kWaiting;
  for (const Fetched::Position& end : fetched.ends) advance(end.partition, end.offset);
  for (const Fetched::Gap& gap : fetched.gaps) gaps_.try_emplace(gap.partition, gap, Clock::now());
  follow_topics();
  watermarks_.publish(out);
  const bool has_resumed = pacer_.align();

  committer_.poll();
  if (config_.commit_mode == CommitMode::kPeriodic && Clock::now() >= next_commit_) {
    next_commit_ = Clock::now() + config_.commit_interval;
    committer_.commit(positions());
  }
  if (config_.bound && splits_being_read_ == 0) return Status::kEnded;
  return fetched.empty() && !has_resumed ? Status::kWaiting : Status::kMore;
}

std::optional<std::int64_t> SourceReader::next_work_at() const {
  // There is no work but to be polled again.
  return stall_.transform([](const Stall& stall) { return stall.retry_at; });
}

void SourceReader::emit_records(const Fetched& fetched, std::size_t first, Output& out) {
  // Run by run, since a run is of one partition: it has one bound, and one new position.
  const std::span<const Fetched::Position> all = fetched.positions;
  for (std::size_t begin = first, end = first; begin < all.size(); begin = end) {
    const PartitionIndex partition = all[begin].partition;
    while (end < all.size() && all[end].partition == partition) ++end;
    const std::uint32_t split = split_of_[partition];
    const std::optional<Offset> stop = splits_[split].stop_offset;
    std::size_t count = end - begin;
    while (stop && count > 0 && all[begin + count - 1].offset >= *stop) --count;
    const bool is_last =
        (stop && all[end - 1].offset + 1 >= *stop) ||
        std::ranges::contains(fetched.ends, partition, &Fetched::Position::partition);
    const RecordRun run{splits_[split].partition, fetched, begin, count};
    std::size_t taken = 0;
    try {
      if (count > 0) taken = emitter_.emit(split, run, is_last, out);
    } catch (const FormatNotReady&) {
      stall_ = {&fetched, begin, epoch_millis_now() + kFormatRetryPause.count()};
      return;
    }
    // The position stays before what is put back, so a checkpoint needs nothing of it.
    const std::size_t done = taken == count ? end : begin + taken;
    if (done < end) consumer_.put_back(done, end);
    if (done == begin) continue;
    note_last_read(splits_[split], fetched, done - 1);
    advance(partition, all[done - 1].offset + 1);
    gauges_.set_times(split, all[done - 1].offset, fetched.timestamp(done - 1),
                      watermarks_.of_split(split));
    pacer_.on_records(split);
  }
}

void SourceReader::advance(PartitionIndex partition, Offset next_offset) {
  const std::size_t index = split_of_[partition];
  Split& split = splits_[index];
  if (split.has_ended() || next_offset <= split.next_offset) return;
  split.next_offset = std::min(next_offset, split.stop_offset.value_or(next_offset));
  gauges_.set_position(index, split.next_offset);
  if (!split.has_ended()) return;
  consumer_.release(split.partition);
  watermarks_.end_split(index);
  --splits_being_read_;
}

void SourceReader::on_view(const TopicView& view) {
  if (config_.discovers_partitions) {
    for (const Split& split : finder_for_gauges_.take_new(view)) gauges_.expect(split);
  }
  gauges_.follow(view);
  context_.wake();
}

void SourceReader::follow_topics() {
  std::shared_ptr<const TopicView> view = watcher_->view();
  if (view == last_view_) return;
  last_view_ = view;
  check_for_deletion(*view);
  if (!view->is_answered) return;
  if (config_.discovers_partitions) discover_partitions(*view);
  if (config_.idle_timeout || config_.alignment) pacer_.follow(*view);
  std::erase_if(gaps_, [&](const auto& entry) {
    const auto& [partition, gap] = entry;
    if (view->asked_at < gap.noticed_at) return false;
    resolve_gap(gap, view->ranges.at(splits_[split_of_[partition]].partition));
    return true;
  });
}

void SourceReader::check_for_deletion(const TopicView& view) const {
  const TopicInfo* topic = finder_.find_deleted(view);
  if (topic == nullptr) return;
  const std::string loss =
      fmt::format("topic {} was deleted while the job was reading it", quote(topic->name));
  // Recovery looks again, and applies 'scan.data-loss.policy'. But it knows of a topic that this
  // attempt has found only if a checkpoint came in between.
  if (config_.skip_lost_records ||
      std::ranges::contains(identity_.topics, topic->id, &TopicInfo::id)) {
    throw TransientError(loss);
  }
  throw PermanentError(loss +
                       ", so whatever the job had not committed of it is lost. To go on in such a "
                       "case, set 'scan.data-loss.policy' to 'skip'");
}

void SourceReader::discover_partitions(const TopicView& view) {
  const std::size_t known = splits_.size();
  for (const Split& split : finder_.take_new(view)) {
    log::info("Found and reading " + split.partition.to_string());
    splits_.push_back(split);
    gauges_.add_split(split);
  }
  if (splits_.size() > known) start_reading(known);
}

void SourceReader::resolve_gap(const Gap& gap, const LogRange& range) {
  const std::size_t index = split_of_[gap.partition];
  Split& split = splits_[index];
  if (split.has_ended()) return;
  if (gap.is_unknown) {
    throw TransientError(
        fmt::format("cannot read {}: a broker does not know it", split.partition.to_string()));
  }
  const Offset wanted = split.next_offset;
  const Offset available = std::clamp(std::min(wanted, gap.cut_back_to.value_or(wanted)),
                                      range.start, range.high_watermark);
  if (available != wanted) {
    const std::string loss =
        wanted < available
            ? fmt::format("offsets {} to {} of {} were deleted before the job read them", wanted,
                          available - 1, split.partition.to_string())
            : fmt::format("the log of {} was cut back to offset {}, but the job is at offset {}",
                          split.partition.to_string(), available, wanted);
    if (!config_.skip_lost_records) {
      throw PermanentError(fmt::format(
          "{}. To go on from offset {}, set 'scan.data-loss.policy' to 'skip'", loss, available));
    }
    log::warn(fmt::format("Going on from offset {}: {}", available, loss));
    offsets_lost_.add(std::abs(available - wanted));
    split.last_read.reset();
    split.next_offset = std::min(wanted, available);
    gauges_.set_position(index, split.next_offset);
    advance(gap.partition, available);
    if (split.has_ended()) return;
  }
  consumer_.release(split.partition);
  consumer_.assign({{split.partition, split.next_offset}});
}

Offsets SourceReader::positions() const {
  Offsets offsets;
  for (const Split& split : splits_) offsets[split.partition] = split.next_offset;
  return offsets;
}

void SourceReader::snapshot(const Barrier& barrier, SnapshotDone done) {
  for (std::size_t index = 0; index < splits_.size(); ++index) {
    splits_[index].watermark = watermarks_.of_split(index);
  }
  // One checkpoint runs at a time, so no earlier barrier can complete any more.
  at_barrier_ = {barrier.id, positions()};
  committer_.poll();
  done({.bytes = encode(splits_)});
}

void SourceReader::on_checkpoint_complete(BarrierId barrier) {
  // Without checkpointing, only the end of the job sends a barrier.
  if (config_.commit_mode != CommitMode::kNever && barrier == at_barrier_.first) {
    committer_.commit(at_barrier_.second);
  }
}

void SourceReader::close() {
  committer_.finish(Deadline(kLastCommitPatience, context_.cancelled));
  emitter_.close();
}

}  // namespace weir::kafka

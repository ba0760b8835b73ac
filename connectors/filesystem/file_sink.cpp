#include "connectors/filesystem/file_sink.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "connectors/filesystem/staging.h"
#include "runtime/data/items.h"
#include "runtime/graph/coordinator.h"
#include "runtime/metrics/names.h"
#include "runtime/table/changelog_format.h"
#include "runtime/table/io_thread.h"

namespace weir::files {
namespace {

std::vector<ColumnPtr> pick(const RowBatch& rows, const std::vector<std::size_t>& indexes) {
  std::vector<ColumnPtr> columns;
  columns.reserve(indexes.size());
  for (const std::size_t index : indexes) columns.push_back(rows.columns()[index]);
  return columns;
}

class FileSink final : public Operator {
 public:
  FileSink(const SinkPlan& plan, const OperatorContext& context)
      : plan_(plan),
        encoder_(plan.make_encoder()),
        records_out_(context.metrics.counter(metric::kRecordsOut)),
        unfinished_(SinkState::decode(context.restored.bytes).unfinished_partitions),
        stager_(Stage::decode(context.coordinator_state), context.attempt, context.subtask,
                plan.full_size),
        io_(context) {}

  void process(const BatchPtr& batch, Output& /*out*/) override {
    for (auto& [directory, text] : lines_by_directory(as_rows(*batch))) {
      if (plan_.success && !unfinished_.contains(directory)) {
        const SuccessRule& rule = *plan_.success;
        unfinished_[directory] =
            (rule.start_of ? rule.start_of(directory) : epoch_millis_now() - 1) +
            rule.delay.count();
      }
      const std::size_t size = text.size();
      io_.post(size,
               [this, directory, text = std::move(text)] { stager_.append(directory, text); });
    }
    has_written_ = true;
    records_out_.add(batch->size());
  }

  void on_watermark(Watermark watermark, Output& out) override {
    watermark_ = watermark;
    out.emit_watermark(watermark);
  }
  void finish(Output& /*out*/) override { has_finished_ = true; }
  bool ready() const override { return io_.has_room(); }

  void snapshot(const Barrier& barrier, SnapshotDone done) override {
    std::vector<std::string> success_files = take_due_success_files();
    io_.post(0, [this, id = barrier.id, success_files = std::move(success_files),
                 unfinished = unfinished_, has_written = std::exchange(has_written_, false),
                 done = std::move(done)] {
      const SinkState state{stager_.seal(id, success_files), unfinished};
      done({.bytes = state.encode(),
            .has_pending_output = !state.pending.empty(),
            .covers_output = has_written});
    });
  }

  void on_checkpoint_complete(BarrierId barrier) override {
    io_.post(0, [this, barrier] { stager_.commit(barrier); });
  }

  void close() override { io_.drain(); }

 private:
  std::map<std::string, std::string> lines_by_directory(const RowBatch& rows) {
    const Column records = encode_rows(*encoder_, pick(rows, plan_.record_columns), rows);
    const std::vector<ColumnPtr> keys = pick(rows, plan_.key_columns);
    std::map<std::string, std::string> lines;
    // Spelling a directory costs far more than finding it again by the bytes of its values.
    std::map<std::string, std::string*, std::less<>> lines_by_values;
    ByteBuffer values;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (records.is_null(row)) {
        throw RowError(row, "the format makes a null message of it, which a file cannot hold");
      }
      if (!plan_.may_span_lines &&
          (records.bytes(row).contains('\n') || records.bytes(row).ends_with('\r'))) {
        throw RowError(row,
                       "its message holds a line break, so it would be read back as other rows");
      }
      values.clear();
      for (const ColumnPtr& key : keys) append_item(item_at(*key, row), values);
      auto found = lines_by_values.find(values.view());
      if (found == lines_by_values.end()) {
        std::string& text = lines[plan_.partitioning.directory_of(keys, row)];
        found = lines_by_values.emplace(values.view(), &text).first;
      }
      found->second->append(records.bytes(row)).push_back('\n');
    }
    return lines;
  }

  std::vector<std::string> take_due_success_files() {
    std::vector<std::string> names;
    if (!plan_.success) return names;
    const std::int64_t now = plan_.success->start_of ? watermark_ : epoch_millis_now();
    std::erase_if(unfinished_, [&](const auto& partition) {
      const bool is_due = has_finished_ || now > partition.second;
      if (is_due) names.push_back(partition.first + plan_.success->file_name);
      return is_due;
    });
    return names;
  }

  const SinkPlan& plan_;
  const std::unique_ptr<Encoder> encoder_;
  Counter& records_out_;
  DueTimes unfinished_;
  Watermark watermark_ = kNoWatermark;
  /// Since the last snapshot.
  bool has_written_ = false;
  bool has_finished_ = false;
  /// Only the IoThread calls it.
  Stager stager_;
  IoThread io_;
};

/// Commits the saved files, and returns the partitions that still await their success files.
DueTimes commit_saved(const SavedState& saved) {
  const Stage stage = Stage::decode(saved.state.coordinator);
  DueTimes unfinished;
  for (const SubtaskState& subtask : saved.state.subtasks) {
    SinkState state = SinkState::decode(subtask.bytes);
    if (!saved.is_savepoint) recover(stage, state.pending);
    unfinished.merge(state.unfinished_partitions);
  }
  return unfinished;
}

class FileSinkCoordinator final : public Coordinator {
 public:
  FileSinkCoordinator(const SinkPlan& plan, CoordinatorContext context)
      : root_(absolute_path(plan.path)),
        has_success_files_(plan.success.has_value()),
        context_(std::move(context)) {}

  Attempt survey() override {
    if (!context_.saved || !context_.saved->state.has_pending_output()) return {};
    const std::string root = Stage::decode(context_.saved->state.coordinator).root;
    if (path_exists(root)) return {};
    // Its volume may just not be mounted yet, and going on would give those files up.
    throw UsageError(fmt::format(
        "the checkpoint in {} has files to commit in {}, which does not exist. Put it back; or, to "
        "go on without those rows, create it",
        quote_path(context_.run.checkpoint_location), quote_path(root)));
  }

  bool settle(const std::string& uid, const SavedState& discarded, Attempt attempt) override {
    if (!uid.starts_with(kSinkUidPrefix)) return false;
    commit_saved(discarded);
    remove_leftovers(Stage::decode(discarded.state.coordinator), attempt);
    return true;
  }

  OperatorState prepare(Attempt attempt, const std::string& lineage) override {
    // An id starts with a mark of its job, since another job may start from the same checkpoint.
    const std::string mark =
        fmt::format("{:08x}", static_cast<std::uint32_t>(checksum(context_.run.job_name)));
    Stage stage{.root = root_, .id = mark + random_id().substr(0, mark.size())};
    SinkState first;
    if (context_.saved) {
      const Stage before = Stage::decode(context_.saved->state.coordinator);
      DueTimes unfinished = commit_saved(*context_.saved);
      if (has_success_files_ && before.root == root_)
        first.unfinished_partitions = std::move(unfinished);
      // The job that a savepoint was taken from may still be writing under its id.
      if (context_.saved->lineage == lineage && before.id.starts_with(mark)) {
        remove_leftovers(before, attempt);
        stage.id = before.id;
      }
    }
    make_directories(root_);
    OperatorState state{.coordinator = stage.encode()};
    state.subtasks.resize(context_.parallelism, {.bytes = first.encode()});
    return state;
  }

 private:
  const std::string root_;
  const bool has_success_files_;
  const CoordinatorContext context_;
};

class FileSinkFactory final : public OperatorFactory {
 public:
  explicit FileSinkFactory(SinkPlan plan) : plan_(std::move(plan)) {}

  std::unique_ptr<Operator> create(const OperatorContext& context) const override {
    return std::make_unique<FileSink>(plan_, context);
  }
  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return std::make_shared<FileSinkCoordinator>(plan_, context);
  }

 private:
  const SinkPlan plan_;
};

}  // namespace

std::shared_ptr<const OperatorFactory> make_sink(SinkPlan plan) {
  return std::make_shared<FileSinkFactory>(std::move(plan));
}

}  // namespace weir::files

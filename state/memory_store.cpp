#include <utility>

#include "base/error.h"
#include "base/location.h"
#include "state/checkpoint_store.h"

namespace weir {
namespace {

class MemoryStore final : public CheckpointStore {
 public:
  explicit MemoryStore(std::string attachments) : attachments_(std::move(attachments)) {}
  ~MemoryStore() override {
    error_from([&] { files().remove_directory(attachments_); });
  }

  std::string location() const override { return "memory"; }
  std::string location_of(CheckpointNumber /*number*/) const override { return ""; }
  std::string attachment_directory() const override { return attachments_; }

  CheckpointNumber next_number() override {
    return newest_ ? newest_->number.next() : CheckpointNumber();
  }
  std::optional<Checkpoint> load_newest() override { return newest_; }

  Attempt highest_attempt() override { return attempt_; }
  void claim(Attempt attempt) override { attempt_ = attempt; }
  void publish(const Checkpoint& checkpoint) override {
    if (newest_) old_files_.merge(attached_files(*newest_));
    newest_ = checkpoint;
  }

  void remove_old_checkpoints() override {
    const auto needed = attached_files(newest_.value_or(Checkpoint()));
    for (const auto& [name, digest] : std::exchange(old_files_, {})) {
      if (!needed.contains(name)) files().remove(attachments_ + "/" + name);
    }
  }
  void remove_leftovers() override { remove_old_checkpoints(); }

 private:
  storage::FileSystem& files() const { return storage::file_system_of(attachments_); }

  const std::string attachments_;
  std::map<std::string, FileDigest> old_files_;
  std::optional<Checkpoint> newest_;
  Attempt attempt_;
};

}  // namespace

std::unique_ptr<CheckpointStore> open_memory_store(const std::string& scratch) {
  return std::make_unique<MemoryStore>(absolute_location(scratch) + "/.weir-scratch-" +
                                       random_id());
}

}  // namespace weir

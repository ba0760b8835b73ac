#include "state/checkpoint_store.h"

namespace weir {
namespace {

class MemoryStore final : public CheckpointStore {
 public:
  std::string location() const override { return "memory"; }
  std::string attachment_directory() const override { return ""; }

  CheckpointNumber next_number() override {
    return newest_ ? newest_->number.next() : CheckpointNumber();
  }
  std::optional<Checkpoint> load_newest() override { return newest_; }

  Attempt highest_attempt() override { return attempt_; }
  void claim(Attempt attempt) override { attempt_ = attempt; }
  void publish(const Checkpoint& checkpoint) override { newest_ = checkpoint; }

  void remove_old_checkpoints() override {}
  void remove_leftovers() override {}

 private:
  std::optional<Checkpoint> newest_;
  Attempt attempt_;
};

}  // namespace

std::unique_ptr<CheckpointStore> open_memory_store() { return std::make_unique<MemoryStore>(); }

}  // namespace weir

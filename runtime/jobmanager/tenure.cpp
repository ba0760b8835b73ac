#include "runtime/jobmanager/tenure.h"

#include <utility>

#include "base/error.h"

namespace weir {
namespace {

class FencedStore final : public CheckpointStore {
 public:
  FencedStore(std::unique_ptr<CheckpointStore> store, const Tenure& tenure)
      : store_(std::move(store)), tenure_(tenure) {}

  std::string location() const override { return store_->location(); }
  std::string location_of(CheckpointNumber number) const override {
    return store_->location_of(number);
  }
  std::string attachment_directory() const override { return store_->attachment_directory(); }
  CheckpointNumber next_number() override { return store_->next_number(); }
  std::optional<Checkpoint> load_newest() override { return store_->load_newest(); }
  Attempt highest_attempt() override { return store_->highest_attempt(); }

  void claim(Attempt attempt) override {
    tenure_.confirm();
    const std::optional<Error> error = error_from([&] { store_->claim(attempt); });
    has_claimed_ |= !error;
    if (!error) return;
    // The last claim of a deposed leader may have come first.
    if (error->kind() == ErrorKind::kFenced && !has_claimed_) throw TransientError(error->what());
    throw Error(*error);
  }

  void publish(const Checkpoint& checkpoint) override {
    tenure_.confirm();
    store_->publish(checkpoint);
  }

  void remove_old_checkpoints() override { store_->remove_old_checkpoints(); }
  void remove_leftovers() override { store_->remove_leftovers(); }

 private:
  const std::unique_ptr<CheckpointStore> store_;
  const Tenure& tenure_;
  bool has_claimed_ = false;
};

}  // namespace

std::unique_ptr<CheckpointStore> fence(std::unique_ptr<CheckpointStore> store,
                                       const Tenure& tenure) {
  return std::make_unique<FencedStore>(std::move(store), tenure);
}

}  // namespace weir

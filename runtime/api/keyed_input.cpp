#include "runtime/api/keyed_input.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "runtime/api/user_code.h"

namespace weir::api {
namespace {

constexpr std::string_view kInStateCodec = "in the codec of its state: ";

class SlotType final : public StateType {
 public:
  explicit SlotType(const abi::Type& type) : type_(type) {}

  std::size_t size() const override { return type_.slot_size(); }
  void construct(void* place) const override { type_.construct(place); }
  void destroy(void* object) const noexcept override { type_.destroy(object); }

  std::size_t heap_bytes(const void* object) const override {
    return call_user_code(kInStateCodec, [&] { return type_.heap_bytes(object); });
  }
  void encode(const void* object, ByteBuffer& out) const override {
    scratch_.clear();
    call_user_code(kInStateCodec, [&] { type_.encode(object, scratch_); });
    out.append(scratch_);
  }
  void decode(std::string_view bytes, void* object) const override {
    call_user_code(kInStateCodec, [&] { type_.decode(bytes, object); });
  }

 private:
  const abi::Type& type_;
  /// Each subtask has its own SlotType.
  mutable std::string scratch_;
};

}  // namespace

std::string describe_key(const NodeSpec& spec) {
  return "key " + spec.inputs.front().keys->key_type().signature();
}

std::shared_ptr<const StateType> make_state_type(const abi::Type& type) {
  return std::make_shared<SlotType>(type);
}

KeyedInput::KeyedInput(const std::vector<Edge>& edges, const OperatorContext& context)
    : edges_(edges), owned_(key_groups_of(context.subtask, context.parallelism)) {}

std::span<const StateKey> KeyedInput::keys_of(std::size_t port, const Batch& batch) {
  std::ranges::find(edges_, port, &Edge::port)->keys->encode(batch, encoded_);
  keys_.clear();
  for (std::size_t record = 0; record < batch.size(); ++record) {
    const KeyGroup group = keys_.emplace_back(encoded_[record]).group();
    if (group < owned_.begin || group >= owned_.end) [[unlikely]] {
      throw PermanentError(
          "its key selector gave one record two different keys. It may depend only on what the "
          "record's codec keeps");
    }
  }
  return keys_;
}

}  // namespace weir::api

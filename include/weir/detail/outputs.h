#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "weir/detail/abi.h"
#include "weir/detail/records.h"

namespace weir::inline v1::detail {

/// Gathers what one subtask's function emits into batches.
class Outputs {
 public:
  /// For a function whose batches must only leave at flush().
  void hold_batches() { largest_batch_ = static_cast<std::size_t>(-1); }

  template <typename T>
  void add(T value) {
    add_to(main_, std::move(value));
  }

  template <typename T>
  void add_to_side(const std::string& name, T value) {
    for (Pending& side : sides_) {
      if (side.name != name) continue;
      if (side.records && side.records->value_type() != typeid(T)) {
        throw std::logic_error("two output tags named '" + name + "' differ in type");
      }
      return add_to(side, std::move(value));
    }
    add_to(sides_.emplace_back(Pending{name, nullptr, 0}), std::move(value));
  }

  /// In the main output.
  std::size_t gathered() const { return main_.records ? main_.records->timestamps.size() : 0; }

  /// Takes back what the main output has gathered after its first `count` records.
  template <typename T>
  void keep_first(std::size_t count) {
    if (!main_.records) return;
    auto& records = static_cast<RecordsOf<T>&>(*main_.records);
    while (records.values.size() > count) records.values.pop_back();
    records.timestamps.resize(count);
  }

  void flush() {
    emit(main_);
    for (Pending& side : sides_) emit(side);
  }

  abi::Host* host = nullptr;
  /// What the next records get.
  std::int64_t timestamp = abi::kNoTimestamp;

 private:
  struct Pending {
    std::string name;
    std::unique_ptr<abi::Records> records;
    std::size_t last_size = 0;
  };

  template <typename T>
  void add_to(Pending& pending, T value) {
    if (!pending.records) {
      auto fresh = std::make_unique<RecordsOf<T>>();
      fresh->values.reserve(pending.last_size);
      fresh->timestamps.reserve(pending.last_size);
      pending.records = std::move(fresh);
    }
    auto& records = static_cast<RecordsOf<T>&>(*pending.records);
    records.values.push_back(std::move(value));
    records.timestamps.push_back(timestamp);
    if (records.timestamps.size() >= largest_batch_) emit(pending);
  }

  void emit(Pending& pending) const {
    if (!pending.records || pending.records->timestamps.empty()) return;
    pending.last_size = pending.records->timestamps.size();
    host->emit(pending.name, std::move(pending.records));
  }

  std::size_t largest_batch_ = 1024;
  Pending main_;
  std::vector<Pending> sides_;
};

}  // namespace weir::inline v1::detail

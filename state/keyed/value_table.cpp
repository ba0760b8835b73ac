// Value state: an entry's payload is the object itself.

#include <string>

#include "state/keyed/tables.h"

namespace weir::keyed {
namespace {

class ValueTable final : public Table, public ValueState {
 public:
  ValueTable(StoreCore& core, const StateSpec& spec, bool is_new)
      : Table(state_id_of(spec.name), spec.type->size(), spec.ttl, is_new),
        core_(core),
        type_(spec.type),
        reads_refresh_(spec.ttl && spec.reads_refresh_ttl) {}

  const void* find(const StateKey& key) override {
    Entry* entry = core_.cache.find(*this, key);
    if (entry == nullptr) {
      if (is_all_cached()) return nullptr;
      entry = &load(key);
    }
    if (!has_value(*entry)) return nullptr;
    if (reads_refresh_) core_.cache.change(*entry, core_.now);
    return entry->payload();
  }

  UpdatedObject update(const StateKey& key) override {
    Entry* const entry = core_.cache.find(*this, key);
    return change(entry != nullptr ? *entry : load(key));
  }

  void* overwrite(const StateKey& key) override {
    Entry* const entry = core_.cache.find(*this, key);
    return change(entry != nullptr ? *entry : insert_unread(key)).object;
  }

  void erase(const StateKey& key) override {
    Entry* const cached = core_.cache.find(*this, key);
    if (cached != nullptr ? !cached->has_payload : is_all_cached()) return;
    Entry& entry = cached != nullptr ? *cached : insert_unread(key);
    if (entry.has_payload) destroy_payload(entry);
    core_.cache.change(entry, core_.now);
  }

  void prefetch(const StateKey& key) const override { core_.cache.prefetch(*this, key); }

  std::size_t measure(Entry& entry) override { return type_->heap_bytes(entry.payload()); }
  bool is_empty(Entry& entry) const override { return !entry.has_payload; }
  bool has_erasures(Entry& entry) const override { return entry.may_be_stored; }

  void write_back(Entry& entry, Changes& changes) override {
    const auto write_key = [&](ByteBuffer& out) { append_prefix(out, entry); };
    if (!entry.has_payload) return changes.erase(write_key);
    changes.put(write_key, [&](ByteBuffer& out) {
      append_written_at(out, entry.written_at);
      type_->encode(entry.payload(), out);
    });
    entry.may_be_stored = true;
  }

  void destroy_payload(Entry& entry) noexcept override {
    type_->destroy(entry.payload());
    entry.has_payload = false;
  }

 private:
  bool has_value(const Entry& entry) const {
    return entry.has_payload && !is_expired(entry.written_at, core_.now);
  }

  void construct_payload(Entry& entry) {
    type_->construct(entry.payload());
    entry.has_payload = true;
  }

  Entry& insert_unread(const StateKey& key) {
    Entry& entry = core_.cache.insert(*this, key);
    entry.written_at = core_.now;
    entry.may_be_stored = !is_all_cached();
    return entry;
  }

  Entry& load(const StateKey& key) {
    Entry& entry = insert_unread(key);
    if (is_all_cached()) return entry;
    row_key_.clear();
    append_prefix(row_key_, entry);
    entry.may_be_stored = core_.database.get(row_key_.view(), row_value_);
    if (!entry.may_be_stored) return entry;
    const StoredValue stored = parse_stored_value(row_value_);
    if (is_expired(stored.written_at, core_.now)) return entry;
    entry.written_at = stored.written_at;
    construct_payload(entry);
    type_->decode(stored.object, entry.payload());
    return entry;
  }

  UpdatedObject change(Entry& entry) {
    const bool is_new = !has_value(entry);
    if (is_new) {
      if (entry.has_payload) destroy_payload(entry);
      construct_payload(entry);
    }
    core_.cache.change(entry, core_.now);
    return {.object = entry.payload(), .is_new = is_new};
  }

  StoreCore& core_;
  const std::shared_ptr<const StateType> type_;
  const bool reads_refresh_;
  /// Kept for their capacity.
  ByteBuffer row_key_;
  std::string row_value_;
};

}  // namespace

std::unique_ptr<Table> make_value_table(StoreCore& core, const StateSpec& spec, bool is_new) {
  return std::make_unique<ValueTable>(core, spec, is_new);
}

}  // namespace weir::keyed

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

/// All that passes between a job and libweir.so. Jobs do not use it directly, and libweir.so
/// includes no other public header.
///
/// A job that was built against any release must load in all later ones. So nothing here is ever
/// changed, moved or removed, and no class that a job derives from or builds gains data. A release
/// that adds something raises kVersion, and adds only this:
/// - a virtual function at the end of a class that has no subclass here. If jobs implement the
///   class, libweir.so must look at JobPart::version before it calls the function;
/// - a class, a kind of node, an option of a node, or a field at the end of KafkaRecord.
namespace weir::abi {

inline constexpr std::uint32_t kVersion = 3;

/// How a binary was built. A job holds one as an ELF note, which is read before any of it runs.
struct Build {
  static constexpr std::uint32_t kLibstdcxx = 1;
  static constexpr std::uint32_t kLibcxx = 2;

  static constexpr std::uint32_t kOldStrings = 1;
  static constexpr std::uint32_t kDebugContainers = 2;
  static constexpr std::uint32_t kAddressSanitizer = 4;
  static constexpr std::uint32_t kThreadSanitizer = 8;

  std::uint32_t version = kVersion;
  std::uint32_t standard_library = 0;
  std::uint32_t flags = 0;
};

#ifdef __has_feature
#define WEIR_HAS_FEATURE(feature) __has_feature(feature)
#else
#define WEIR_HAS_FEATURE(feature) 0
#endif

consteval Build this_build() {
  Build build;
#ifdef __GLIBCXX__
  build.standard_library = Build::kLibstdcxx;
  if (_GLIBCXX_USE_CXX11_ABI == 0) build.flags |= Build::kOldStrings;
#elif defined(_LIBCPP_VERSION)
  build.standard_library = Build::kLibcxx;
#endif
#ifdef _GLIBCXX_DEBUG
  build.flags |= Build::kDebugContainers;
#endif
#if defined(__SANITIZE_ADDRESS__) || WEIR_HAS_FEATURE(address_sanitizer)
  build.flags |= Build::kAddressSanitizer;
#endif
#if defined(__SANITIZE_THREAD__) || WEIR_HAS_FEATURE(thread_sanitizer)
  build.flags |= Build::kThreadSanitizer;
#endif
  return build;
}

#undef WEIR_HAS_FEATURE

struct BuildNote {
  std::uint32_t name_size = 5;
  std::uint32_t build_size = sizeof(Build);
  std::uint32_t type = 1;
  char name[8] = "Weir";
  Build build;
};

inline constexpr std::int64_t kNoTimestamp = std::numeric_limits<std::int64_t>::min();

/// The one exception of a job's after which Weir restarts it.
class TransientError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The base of what a job implements.
struct JobPart {
  virtual ~JobPart() = default;

  std::uint32_t version = kVersion;
};

/// A batch of values of one type. Its functions handle the values, and their callers the
/// timestamps.
class Records : public JobPart {
 public:
  virtual const std::type_info& value_type() const = 0;
  /// Appends the chosen values of `from`, which has the same type.
  virtual void append(const Records& from, std::span<const std::uint32_t> chosen) = 0;
  /// Roughly the memory that the values hold.
  virtual std::size_t footprint() const = 0;
  virtual void encode(std::string& out) const = 0;
  virtual void decode(std::string_view bytes, std::size_t count) = 0;

  /// One for each value.
  std::vector<std::int64_t> timestamps;
};

/// A C++ type with its codec. It is never destroyed, and is shared between threads. State keeps a
/// value in a slot, which starts empty.
class Type : public JobPart {
 public:
  virtual const std::type_info& id() const = 0;
  virtual std::string signature() const = 0;
  virtual std::unique_ptr<Records> make_records() const = 0;

  virtual std::size_t slot_size() const = 0;
  virtual void construct(void* slot) const = 0;
  virtual void destroy(void* slot) const noexcept = 0;
  virtual std::size_t heap_bytes(const void* slot) const = 0;
  virtual void encode(const void* slot, std::string& out) const = 0;
  virtual void decode(std::string_view bytes, void* slot) const = 0;
};

/// Shared between threads.
class KeySelector : public JobPart {
 public:
  virtual const Type& key_type() const = 0;
  /// Appends each record's key to `bytes`, and where it ends to `ends`.
  virtual void encode(const Records& records, std::string& bytes,
                      std::vector<std::size_t>& ends) const = 0;
};

/// Shared between threads.
class TimestampAssigner : public JobPart {
 public:
  /// Replaces the timestamps.
  virtual void assign(Records& records) const = 0;
};

enum class StateKind : std::uint32_t { kValue, kList, kMap, kAggregating };
enum class TimeDomain : std::uint32_t { kEventTime, kProcessingTime };

/// The state and timers of the key that an operator is working on. A pointer to a slot lasts until
/// the next call. Only a map has a `map_key`.
class KeyedState {
 public:
  using Id = std::uint32_t;
  using Visitor = std::function<bool(std::string_view map_key, const void* slot)>;

  virtual Id declare(StateKind kind, std::string_view name, const Type& type,
                     const Type* map_key_type, std::optional<std::int64_t> ttl_millis,
                     bool reads_refresh_ttl) = 0;

  virtual std::string_view key() = 0;
  /// Null if there is none.
  virtual const void* find(Id state, std::string_view map_key) = 0;
  /// A slot to change in place.
  virtual void* update(Id state, std::string_view map_key) = 0;
  /// A slot to fill anew: for a list, a new last one.
  virtual void* overwrite(Id state, std::string_view map_key) = 0;
  virtual void erase(Id state, std::string_view map_key) = 0;
  virtual void clear(Id state) = 0;
  virtual void for_each(Id state, const Visitor& visit) = 0;

  virtual void set_timer(TimeDomain domain, std::int64_t time) = 0;
  virtual void erase_timer(TimeDomain domain, std::int64_t time) = 0;

 protected:
  ~KeyedState() = default;
};

/// The subtask that a function runs in.
class Host {
 public:
  virtual std::size_t subtask() const = 0;
  virtual std::size_t parallelism() const = 0;
  virtual std::uint64_t attempt() const = 0;
  virtual bool is_cancelled() const = 0;
  virtual std::int64_t watermark() const = 0;
  virtual std::int64_t processing_time() const = 0;
  /// `side_output` is empty for the main output.
  virtual void emit(std::string_view side_output, std::unique_ptr<Records> records) = 0;

 protected:
  ~Host() = default;
};

/// A node's code. The graph holds one that never runs, and each subtask a clone.
class Function : public JobPart {
 public:
  virtual std::unique_ptr<Function> clone() const = 0;
  /// `host` lasts until close().
  virtual void open(Host& host) = 0;
  virtual void close() = 0;
  /// Emits all that it has gathered.
  virtual void flush() = 0;
};

class Processor : public Function {
 public:
  /// For a keyed node: before open(), and on a clone that only serves to plan the job.
  virtual void declare_state(KeyedState& state) = 0;
  virtual void process(std::size_t port, const Records& records, std::size_t begin,
                       std::size_t end) = 0;
  virtual void on_timer(TimeDomain domain, std::int64_t time) = 0;
};

/// A window holds one slot with an accumulator, or a list with a slot for each record.
class WindowFunction : public Function {
 public:
  virtual const Type& slot_type() const = 0;
  virtual void add(const Records& records, std::size_t index, void* slot) = 0;
  virtual void merge(const void* from_slot, void* into_slot) = 0;
  /// Gets each slot of the window that fires next.
  virtual void gather(const void* slot) = 0;
  virtual void fire(std::string_view key, std::int64_t start, std::int64_t end) = 0;
};

enum class ReadStatus : std::uint32_t { kMoreAvailable, kNothingAvailable, kEndOfSplit };

/// A subtask's splits are numbered in the order in which they were added.
class SourceFunction : public Function {
 public:
  /// Works without open().
  virtual std::vector<std::string> create_splits() = 0;
  virtual void add_split(std::string_view bytes) = 0;
  virtual std::string save_split(std::size_t split) const = 0;
  virtual ReadStatus read(std::size_t split) = 0;
  /// The records that flush() would emit.
  virtual std::size_t gathered() const = 0;
};

class SinkFunction : public Function {
 public:
  virtual void write(const Records& records) = 0;
  /// At a barrier. Returns what to commit once its checkpoint is complete.
  virtual std::optional<std::string> prepare() = 0;
  /// These two work without open().
  virtual void commit(std::string_view committable) = 0;
  virtual void abort(std::uint64_t next_attempt) = 0;
};

struct KafkaHeader {
  std::string_view name;
  std::optional<std::string_view> value;
};

struct KafkaRecord {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  /// In epoch milliseconds, or kNoTimestamp.
  std::int64_t timestamp = kNoTimestamp;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  /// Since version 2, and only for a node with the option "reads headers".
  std::span<const KafkaHeader> headers = {};
};

class KafkaDeserializer : public Function {
 public:
  /// Returns how many values it has gathered from `record`. If it throws, it has gathered none.
  virtual std::size_t deserialize(const KafkaRecord& record) = 0;
};

class KafkaWriter {
 public:
  virtual void write(std::optional<std::string_view> key, std::optional<std::string_view> value,
                     std::optional<std::int32_t> partition) = 0;
  /// Since version 2. An empty `topic` is the sink's only one.
  virtual void write_with_metadata(std::optional<std::string_view> key,
                                   std::optional<std::string_view> value,
                                   std::optional<std::int32_t> partition,
                                   std::optional<std::int64_t> timestamp,
                                   std::span<const KafkaHeader> headers,
                                   std::string_view topic) = 0;

 protected:
  ~KafkaWriter() = default;
};

class KafkaSerializer : public Function {
 public:
  /// Writes one record for each value, to a topic with that many `partitions`.
  virtual void serialize(const Records& records, std::int32_t partitions, KafkaWriter& out) = 0;
};

/// Since version 3. For a sink whose records a format makes.
class KafkaPartitioner : public Function {
 public:
  /// `key` and `value` are what the format has made of the value at `index`.
  virtual std::int32_t partition(const Records& records, std::size_t index,
                                 std::optional<std::string_view> key,
                                 std::optional<std::string_view> value,
                                 std::int32_t partitions) = 0;
};

using NodeId = std::uint32_t;

/// kForward stands for kRebalance between nodes that differ in parallelism.
enum class Routing : std::uint32_t { kForward, kHash, kRebalance, kBroadcast };

/// Takes down a job as its entry describes it.
class Graph {
 public:
  /// See runtime/api/planner.cpp for the kinds and their options. `function` may be null.
  virtual NodeId add_node(std::string_view kind, std::shared_ptr<const Function> function) = 0;
  virtual void set_option(NodeId node, std::string_view key, std::string_view value) = 0;
  virtual void set_timestamp_assigner(NodeId node,
                                      std::shared_ptr<const TimestampAssigner> assigner) = 0;
  /// `keys` is for kHash.
  virtual void add_input(NodeId node, std::size_t port, NodeId from, std::string_view side_output,
                         const Type& type, Routing routing,
                         std::shared_ptr<const KeySelector> keys) = 0;

  virtual void configure(std::string_view key, std::string_view value) = 0;
  virtual std::vector<std::string> arguments() = 0;
  /// The value of the argument `--name`.
  virtual std::optional<std::string> parameter(std::string_view name) = 0;

  /// Since version 3. For a source whose values a format makes.
  virtual void set_output_type(NodeId node, const Type& type) = 0;

 protected:
  ~Graph() = default;
};

/// What a job exports as `weir_job_v1`.
using Entry = void (*)(Graph& graph);

/// Runs a graph on the caller's thread; see weir/testing.h.
class Harness {
 public:
  virtual ~Harness() = default;

  virtual Graph& graph() = 0;
  virtual void send(NodeId input, std::unique_ptr<Records> records) = 0;
  virtual void send_watermark(NodeId input, std::int64_t watermark) = 0;
  virtual void set_processing_time(std::int64_t time) = 0;
  virtual void end_input() = 0;
  virtual std::shared_ptr<const void> snapshot() = 0;
  virtual void complete_checkpoint() = 0;
  virtual void restore(const std::shared_ptr<const void>& snapshot) = 0;
};

/// The caller owns the result. Throws if libweir.so was built differently.
extern "C" [[gnu::visibility("default")]] Harness* weir_create_harness(const Build* caller);

}  // namespace weir::abi

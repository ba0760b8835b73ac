#include "runtime/exchange/input_gate.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>
#include <utility>

namespace weir {
namespace {

/// Batches below both sizes are worth copying, to spare every operator a call for each.
constexpr std::size_t kSmallBatch = 128;
constexpr std::size_t kSmallBatchBytes = std::size_t{32} << 10;
constexpr std::size_t kLargestJoinedBatch = 1024;

/// So an input that is ahead gets at least a quarter of the turns of one that is behind.
constexpr std::size_t kMostRoundsDeferred = 3;

Watermark watermark_of(const Element& element) { return element.progress.watermark; }

bool is_small(const Element::Records& records) {
  return records.count < kSmallBatch && records.bytes < kSmallBatchBytes && records.taken == 0;
}

/// It keeps the wake-ups of all the readers of a wide edge to some thousands a second.
Clock::duration pause_for(std::size_t inputs) {
  using namespace std::chrono_literals;
  if (inputs < 8) return {};
  return std::min<Clock::duration>(250us * static_cast<std::int64_t>(inputs), 50ms);
}

std::size_t count_inputs(const JobExchange& exchange, TaskId task) {
  std::size_t inputs = 0;
  for (const Route& route : exchange.routes()) {
    if (route.reader_chain == task.chain) inputs += route.fan_in();
  }
  return inputs;
}

/// For each chain up to `last`, the chains of the sources that it stems from.
std::vector<std::set<std::size_t>> sources_by_chain(const JobExchange& exchange, std::size_t last) {
  std::vector<std::set<std::size_t>> sources(last + 1);
  // Routes come in the order of their readers, and a writer comes before its reader.
  for (const Route& route : exchange.routes()) {
    if (route.reader_chain > last) break;
    std::set<std::size_t>& above = sources[route.writer_chain];
    if (above.empty()) above = {route.writer_chain};
    sources[route.reader_chain].insert(above.begin(), above.end());
  }
  return sources;
}

}  // namespace

InputGate::InputGate(JobExchange& exchange, TaskId task)
    : exchange_(exchange),
      station_(exchange.station(task)),
      open_inputs_(count_inputs(exchange, task)),
      aligner_(open_inputs_),
      merger_(1),
      pause_(pause_for(open_inputs_)),
      can_join_(exchange.routes().size()) {
  const std::vector<std::set<std::size_t>> sources = sources_by_chain(exchange, task.chain);
  std::map<std::set<std::size_t>, std::size_t> family_of;
  std::vector<std::size_t> writers;
  for (std::size_t index = 0; index < exchange.routes().size(); ++index) {
    const Route& route = exchange.routes()[index];
    if (route.reader_chain != task.chain) continue;
    const std::size_t family =
        family_of.try_emplace(sources[route.writer_chain], family_of.size()).first->second;
    writers.resize(family_of.size());
    edges_[index] = {family, writers[family]};
    writers[family] += route.fan_in();
    has_inputs_of_siblings_ &= !route.is_forward();
  }
  for (const std::size_t count : writers) families_.emplace_back(count);
  merger_ = ProgressMerger(families_.size());
}

Progress InputGate::progress() const {
  Progress merged = merger_.merged();
  merged.is_idle_with_siblings = merged.is_idle && has_inputs_of_siblings_;
  return merged;
}

const Route& InputGate::route_of(const Element& element) const {
  return exchange_.routes()[element.channel.route];
}

std::size_t InputGate::input_of(const Element& element) const {
  const Route& route = route_of(element);
  return route.first_input + (route.is_forward() ? 0 : element.channel.writer);
}

void InputGate::look_ahead() {
  while (!aligned() && (!queue_.empty() || collect())) {
    Element& next = queue_.front();
    const std::size_t input = input_of(next);
    if (aligner_.holds(input)) {
      held_.push_back(std::move(next));
      queue_.pop_front();
      continue;
    }
    const auto [family, first_writer] = edges_.at(next.channel.route);
    const std::size_t writer = first_writer + input - route_of(next).first_input;
    merger_.update(family, families_[family].update(writer, next.progress));
    if (std::holds_alternative<Element::Records>(next.content)) return;

    bool has_freed = false;
    if (const auto* cut = std::get_if<Element::Cut>(&next.content)) {
      has_seen_stop_ |= cut->follows_stop;
      has_freed = aligner_.on_barrier(input, cut->barrier);
    } else if (std::holds_alternative<Element::End>(next.content)) {
      --open_inputs_;
    } else {
      exchange_.refund(next.channel, {.ticks = 1});
    }
    queue_.pop_front();
    if (has_freed) free_held();
  }
}

bool InputGate::collect() {
  if (paused_until_ && Clock::now() >= *paused_until_) paused_until_.reset();
  if (paused_until_ || !station_.collect(queue_)) {
    queue_.swap(deferred_);
    return !queue_.empty();
  }
  if (pause_ > Clock::duration::zero()) paused_until_ = Clock::now() + pause_;
  queue_.insert(queue_.begin(), std::move_iterator(deferred_.begin()),
                std::move_iterator(deferred_.end()));
  deferred_.clear();
  // A channel's watermark never falls, so this keeps the order within each.
  if (!std::ranges::is_sorted(queue_, {}, watermark_of)) {
    std::ranges::stable_sort(queue_, {}, watermark_of);
  }
  if (rounds_deferred_ < kMostRoundsDeferred) defer_those_ahead();
  rounds_deferred_ = deferred_.empty() ? 0 : rounds_deferred_ + 1;
  return true;
}

/// Writers that work off a backlog drift apart in event time, and all that lies between them waits
/// in state. Those that are ahead get their credit back later, but never while the task is idle.
void InputGate::defer_those_ahead() {
  const Element* laggard = nullptr;
  for (const Element& element : queue_) {
    if (std::holds_alternative<Element::Cut>(element.content)) return;
    if (!std::holds_alternative<Element::Records>(element.content)) continue;
    if (laggard == nullptr || input_of(element) == input_of(*laggard)) laggard = &element;
  }
  if (laggard == nullptr || watermark_of(*laggard) == kNoWatermark) return;
  const auto ahead = std::ranges::upper_bound(queue_, watermark_of(*laggard), {}, watermark_of);
  deferred_.assign(std::move_iterator(ahead), std::move_iterator(queue_.end()));
  queue_.erase(ahead, queue_.end());
}

TimePoint InputGate::next_look() const {
  return paused_until_ && queue_.empty() && !aligned() ? *paused_until_ : TimePoint::max();
}

void InputGate::settle(BarrierId barrier) {
  if (aligner_.settle(barrier)) free_held();
}

void InputGate::free_held() {
  queue_.insert(queue_.begin(), std::move_iterator(held_.begin()), std::move_iterator(held_.end()));
  held_.clear();
}

InputGate::Input InputGate::take(std::size_t limit) {
  const std::size_t route = queue_.front().channel.route;
  const Element::Records& records = next_records();
  const bool wants_company = is_small(records) && records.count < limit;
  BatchPtr batch = take_from_next(std::min(records.count - records.taken, limit));
  if (wants_company) batch = join_small_ones(std::move(batch), route, limit);
  return {.port = exchange_.routes()[route].edge->port, .batch = std::move(batch)};
}

/// A batch that is too large is sliced, so that credit flows back at the pace of the work.
BatchPtr InputGate::take_from_next(std::size_t count) {
  const ChannelId channel = queue_.front().channel;
  const BatchCodec& codec = *route_of(queue_.front()).edge->codec;
  Element::Records& records = next_records();
  if (!records.batch) {
    records.batch = codec.decode(std::exchange(records.encoded, {}));
    if (records.batch->size() != records.count) {
      throw PermanentError("a batch from another process has lost or gained records");
    }
  }

  BatchPtr batch = records.batch;
  if (count < records.count) {
    std::vector<std::uint32_t> slice(count);
    std::ranges::iota(slice, static_cast<std::uint32_t>(records.taken));
    batch = codec.take(*batch, slice);
  }
  records.taken += count;
  const bool is_used_up = records.taken == records.count;
  exchange_.refund(channel, {.records = count, .bytes = is_used_up ? records.bytes : 0});
  if (is_used_up) queue_.pop_front();
  return batch;
}

BatchPtr InputGate::join_small_ones(BatchPtr first, std::size_t route, std::size_t limit) {
  const BatchCodec& codec = *exchange_.routes()[route].edge->codec;
  if (!can_join_[route]) can_join_[route] = codec.concatenate({&first, 1}) != nullptr;
  if (!*can_join_[route]) return first;

  const Progress before = progress();
  std::size_t room = std::min(limit, kLargestJoinedBatch) - first->size();
  const auto finds_another = [&] {
    look_ahead();
    return has_records() && progress() == before && queue_.front().channel.route == route &&
           is_small(next_records()) && next_records().count <= room;
  };
  if (!finds_another()) return first;
  std::vector<BatchPtr> parts{std::move(first)};
  do {
    room -= next_records().count;
    parts.push_back(take_from_next(next_records().count));
  } while (finds_another());
  return codec.concatenate(parts);
}

}  // namespace weir

#include "connectors/formats/registry/client.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/formats/registry/requests.h"
#include "runtime/table/format_waits.h"

namespace weir::registry {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstPause = 100ms;
constexpr Duration kLongestPause = 2s;
/// A replica of the registry may not have a new schema yet, so "no such id" must last this long.
constexpr Duration kReplicaLag = 1s;
/// A question that nobody has repeated for this long is dropped, and so is an answer other than a
/// schema or an id.
constexpr Duration kMemory = 10s;
constexpr std::size_t kMostAnswers = 2'000;

struct Answer {
  std::shared_ptr<const StoredSchema> schema;
  std::optional<SchemaId> id;

  bool is_empty() const { return !schema && !id; }
};

using Request = std::function<Answer(const Endpoint&)>;

struct Question {
  /// Continues "cannot ...".
  std::string purpose;
  Request request;
  TimePoint asked_at = Clock::now();
  /// Until it is settled, the time of the next try.
  TimePoint due_at = asked_at;
  std::optional<TimePoint> settled_at;
  std::optional<TimePoint> empty_since;
  Answer answer;
  std::optional<Error> failure;

  bool is_stale(TimePoint now) const {
    return answer.is_empty() && now > settled_at.value_or(asked_at) + kMemory;
  }
};

}  // namespace

class Client::State {
 public:
  explicit State(Settings settings) : settings_(std::move(settings)) {}

  /// Equal keys ask the same.
  std::optional<Answer> ask(const std::string& key, const std::function<Question()>& make) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = Clock::now();
    std::shared_ptr<Question>& question = questions_[key];
    if (!question || (question->settled_at && question->is_stale(now))) {
      question = std::make_shared<Question>(make());
      has_news_ = true;
      news_.notify_one();
      if (!thread_.joinable()) {
        thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
      }
    }
    question->asked_at = now;
    if (!question->settled_at) return std::nullopt;
    if (!question->failure) return question->answer;
    // The job's next attempt asks anew.
    const std::optional<Error> failure = question->failure;
    questions_.erase(key);
    throw Error(*failure);
  }

 private:
  void serve(const std::stop_token& stop) {
    std::optional<Connection> connection;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      has_news_ = false;
      const std::shared_ptr<Question> question = next_question();
      if (!question) {
        // The next connection reads the key stores again, which may have been renewed.
        connection.reset();
        outage_.reset();
        news_.wait(lock, stop, [&] { return has_news_; });
      } else if (question->due_at > Clock::now()) {
        news_.wait_until(lock, stop, question->due_at, [&] { return has_news_; });
      } else {
        lock.unlock();
        Answer answer;
        const std::optional<Error> error = error_from([&] {
          if (!connection) connection.emplace(settings_, stop);
          answer = question->request({*connection, settings_, url()});
        });
        lock.lock();
        if (stop.stop_requested()) return;
        error ? take_failure(*question, *error) : take_answer(*question, std::move(answer));
      }
    }
  }

  std::shared_ptr<Question> next_question() {
    const TimePoint now = Clock::now();
    const bool is_full = questions_.size() > kMostAnswers;
    std::erase_if(questions_, [&](const auto& entry) {
      const Question& question = *entry.second;
      return question.is_stale(now) || (is_full && now > question.asked_at + kMemory);
    });
    std::shared_ptr<Question> next;
    for (const auto& [key, question] : questions_) {
      if (!question->settled_at && (!next || question->due_at < next->due_at)) next = question;
    }
    return next;
  }

  void take_answer(Question& question, Answer answer) {
    const TimePoint now = Clock::now();
    if (outage_ && outage_->is_reported) {
      log::info(fmt::format("The schema registry at {} answers again", printable(url())));
    }
    outage_.reset();
    if (answer.is_empty() && !question.empty_since) {
      question.empty_since = now;
      question.due_at = now + kReplicaLag;
      return;
    }
    question.answer = std::move(answer);
    question.settled_at = now;
  }

  void take_failure(Question& question, const Error& error) {
    const TimePoint now = Clock::now();
    const std::string message = fmt::format("cannot {} the schema registry at {}: {}",
                                            question.purpose, printable(url()), error.what());
    const auto give_up = [&](const std::string& remark) {
      question.failure.emplace(error.kind(), message + remark);
      question.settled_at = now;
    };
    if (!error.restart_can_help()) return give_up("");

    if (!outage_) outage_.emplace(now);
    ++url_;
    // One that has just started may answer before it has all its schemas.
    question.empty_since.reset();
    const bool has_tried_all = ++outage_->failures >= settings_.urls.size();
    if (has_tried_all && now >= outage_->since + settings_.patience) {
      return give_up(fmt::format(". It was tried for {} ('{}retry.timeout')",
                                 to_text(settings_.patience), settings_.option_prefix));
    }
    if (!has_tried_all) return;
    if (!std::exchange(outage_->is_reported, true)) {
      log::warn(fmt::format("Waiting for up to {}: {}", to_text(settings_.patience), message));
    }
    // All questions wait, so that many of them do not add up to a flood.
    for (const auto& [key, each] : questions_) {
      each->due_at = std::max(each->due_at, now + outage_->pause);
    }
    // The others get their turn first.
    question.due_at += 1ms;
    outage_->pause = std::min(outage_->pause * 2, kLongestPause);
  }

  const std::string& url() const { return settings_.urls[url_ % settings_.urls.size()]; }

  struct Outage {
    explicit Outage(TimePoint now) : since(now) {}

    TimePoint since;
    std::size_t failures = 0;
    Duration pause = kFirstPause;
    bool is_reported = false;
  };

  const Settings settings_;
  /// Only the thread uses these two.
  std::size_t url_ = 0;
  std::optional<Outage> outage_;

  std::mutex mutex_;
  std::condition_variable_any news_;
  bool has_news_ = false;
  std::map<std::string, std::shared_ptr<Question>> questions_;
  std::jthread thread_;
};

Client::Client(Settings settings) : state_(std::make_unique<State>(std::move(settings))) {}

Client::~Client() = default;

std::optional<std::shared_ptr<const StoredSchema>> Client::schema_of(SchemaId id) {
  const std::optional<Answer> answer = state_->ask(std::to_string(id), [&] {
    return Question{.purpose = fmt::format("fetch schema {} from", id),
                    .request = [id](const Endpoint& endpoint) -> Answer {
                      std::optional<StoredSchema> schema = fetch_schema(endpoint, id);
                      if (!schema) return {};
                      return {.schema = std::make_shared<StoredSchema>(std::move(*schema))};
                    }};
  });
  return answer.transform([](const Answer& found) { return found.schema; });
}

SchemaId Client::id_of(const OwnSchema& schema) {
  const std::optional<Answer> answer = state_->ask(schema.subject + '\n' + schema.text, [&] {
    return Question{.purpose = fmt::format("get an id for the schema of subject {} from",
                                           quote(schema.subject)),
                    .request = [schema](const Endpoint& endpoint) {
                      return Answer{.id = find_id(endpoint, schema)};
                    }};
  });
  if (!answer) throw FormatNotReady();
  return *answer->id;
}

}  // namespace weir::registry

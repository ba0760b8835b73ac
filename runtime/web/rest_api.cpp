#include "runtime/web/rest_api.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/web/json.h"
#include "runtime/web/views.h"

namespace weir {
namespace {

using http::Request;
using http::Response;

constexpr std::size_t kLargestJsonBody = std::size_t{64} << 10;
constexpr std::size_t kDeepestJson = 8;
constexpr std::size_t kMostRemembered = 1000;
constexpr int kAccepted = 202;

std::vector<std::string> segments_of(const std::string& path) {
  std::vector<std::string> segments = split_list(path, '/');
  if (!segments.empty() && segments.front() == "v1") segments.erase(segments.begin());
  for (std::string& segment : segments) segment = http::unescape(segment);
  return segments;
}

/// A "*" stands for any one segment.
bool matches(const std::vector<std::string>& path, std::string_view pattern) {
  return std::ranges::equal(path, split_list(pattern, '/'),
                            [](const std::string& segment, const std::string& wanted) {
                              return wanted == "*" || segment == wanted;
                            });
}

/// A request's JSON object. Every failure is a UsageError.
class Body {
 public:
  Body(const std::string& text, const std::vector<std::string>& known) : json_(Json::object()) {
    if (trim(text).empty()) return;
    const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
      if (std::cmp_less_equal(depth, kDeepestJson)) return true;
      throw UsageError(
          fmt::format("the request's body is nested deeper than the limit of {}", kDeepestJson));
    };
    json_ = Json::parse(text, limit_depth, false);
    if (!json_.is_object()) throw UsageError("the request's body must be a JSON object");
    for (const auto& [name, value] : json_.items()) {
      if (!std::ranges::contains(known, name))
        throw UsageError("unknown field " + quote(name) + did_you_mean(name, known));
    }
  }

  std::string text(const std::string& name) const {
    return field(name, &Json::is_string, "a string", "").get<std::string>();
  }
  bool flag(const std::string& name) const {
    return field(name, &Json::is_boolean, "true or false", false).get<bool>();
  }
  std::size_t parallelism() const {
    const auto number =
        field("parallelism", &Json::is_number_unsigned, "a positive whole number", 0)
            .get<std::size_t>();
    if (number >= 1 && std::cmp_less_equal(number, kMaxParallelism)) return number;
    throw UsageError(fmt::format("field 'parallelism' must be from 1 to {}", kMaxParallelism));
  }

 private:
  Json field(const std::string& name, bool (Json::*is_valid)() const noexcept,
             std::string_view expected, Json absent) const {
    const auto found = json_.find(name);
    if (found == json_.end() || found->is_null()) return absent;
    if (!((*found).*is_valid)())
      throw UsageError(fmt::format("field {} must be {}", quote(name), expected));
    return *found;
  }

  Json json_;
};

}  // namespace

std::size_t RestApi::largest_body_of(const Request& head) {
  return matches(segments_of(head.path), "weir/jobs") ? kLargestSubmission : kLargestJsonBody;
}

Response RestApi::answer(const Request& request) {
  const Path path = segments_of(request.path);
  if (const auto response = request.only_reads() ? get(path) : change(path, request))
    return *response;
  throw NotFoundError(
      fmt::format("there is no {} {}", printable(request.method), quote(request.path)));
}

std::optional<Response> RestApi::get(const Path& path) {
  const auto ok = [](std::string body) { return Response{.body = std::move(body)}; };
  const auto job = [&](std::size_t segment) {
    JobStatus status = job_manager_.status(path[segment]);
    if (status.result) expect_listener(status.id, false);
    return status;
  };
  if (matches(path, "overview"))
    return ok(view::overview(job_manager_.jobs(), job_manager_.task_managers()));
  if (matches(path, "taskmanagers")) return ok(view::task_managers(job_manager_.task_managers()));
  if (matches(path, "jobs")) return ok(view::job_ids(job_manager_.jobs()));
  if (matches(path, "jobs/overview")) return ok(view::job_overviews(job_manager_.jobs()));
  if (matches(path, "jobs/*")) return ok(view::job_details(job(1)));
  if (matches(path, "jobs/*/status")) return ok(view::job_state(job(1)));
  if (matches(path, "jobs/*/checkpoints")) return ok(view::checkpoints(job(1)));
  if (matches(path, "jobs/*/exceptions")) return ok(view::exceptions(job(1)));
  if (matches(path, "jobs/*/savepoints/*")) return outcome_of(path[1], path[3]);
  if (matches(path, "weir/jobs")) return ok(view::statuses(job_manager_.jobs()));
  if (matches(path, "weir/jobs/*")) return ok(view::status(job(2)));
  if (matches(path, "weir/jobs/*/rescale/*")) return outcome_of(path[2], path[4]);
  return std::nullopt;
}

std::optional<Response> RestApi::change(const Path& path, const Request& request) {
  if (request.method == "PATCH" && matches(path, "jobs/*")) {
    if (const auto mode = request.query.find("mode");
        mode != request.query.end() && mode->second != "cancel") {
      throw UsageError("'mode' must be 'cancel', not " + quote(mode->second));
    }
    const JobStatus job = job_manager_.status(path[1]);
    if (job.result && job.state != JobState::kCanceled) {
      throw PermanentError(fmt::format("job {} has already ended", quote(job.name)));
    }
    expect_listener(job.id, true);
    job_manager_.cancel(job.id);
    return Response{kAccepted, "{}"};
  }
  if (request.method != "POST") return std::nullopt;
  if (matches(path, "jobs/*/savepoints")) {
    const Body body(request.body, {"target-directory", "cancel-job", "triggerId", "formatType"});
    const std::string directory = body.text("target-directory");
    return begin(path[1], body.text("triggerId"), [&] {
      return body.flag("cancel-job") ? job_manager_.begin_stop(path[1], directory, false)
                                     : job_manager_.begin_savepoint(path[1], directory);
    });
  }
  if (matches(path, "jobs/*/stop")) {
    const Body body(request.body, {"targetDirectory", "drain", "triggerId", "formatType"});
    return begin(path[1], body.text("triggerId"), [&] {
      return job_manager_.begin_stop(path[1], body.text("targetDirectory"), body.flag("drain"));
    });
  }
  if (matches(path, "weir/jobs/*/rescale")) {
    const Body body(request.body, {"parallelism"});
    return begin(path[2], "",
                 [&] { return job_manager_.begin_rescale(path[2], body.parallelism()); });
  }
  if (matches(path, "weir/jobs")) {
    return Response{kAccepted,
                    view::field("id", job_manager_.submit(decode_submitted_job(request.body)))};
  }
  return std::nullopt;
}

/// A request that repeats a trigger id starts nothing new.
Response RestApi::begin(const std::string& job, const std::string& trigger,
                        const std::function<std::string()>& start) {
  const std::string key = job_manager_.status(job).id + "/" + trigger;
  const std::scoped_lock lock(mutex_);
  if (triggers_.contains(key)) return {kAccepted, view::field("request-id", trigger)};
  const std::string operation = start();
  if (unheard_.size() == kMostRemembered) unheard_.clear();
  unheard_.insert(operation);
  if (trigger.empty()) return {kAccepted, view::field("request-id", operation)};
  if (trigger_order_.size() == kMostRemembered) {
    triggers_.erase(trigger_order_.front());
    trigger_order_.pop_front();
  }
  triggers_[trigger_order_.emplace_back(key)] = operation;
  return {kAccepted, view::field("request-id", trigger)};
}

Response RestApi::outcome_of(const std::string& job, const std::string& trigger) {
  const std::string key = job_manager_.status(job).id + "/" + trigger;
  std::string id = trigger;
  if (const std::scoped_lock lock(mutex_); triggers_.contains(key)) id = triggers_.at(key);
  const OperationStatus operation = job_manager_.operation(id);
  if (operation.is_done) expect_listener(id, false);
  return {.body = view::operation(operation)};
}

void RestApi::expect_listener(const std::string& key, bool is_expected) {
  const std::scoped_lock lock(mutex_);
  if (unheard_.size() == kMostRemembered) unheard_.clear();
  if (is_expected) {
    unheard_.insert(key);
  } else {
    unheard_.erase(key);
  }
  heard_.notify_all();
}

void RestApi::linger(Duration patience) {
  std::unique_lock lock(mutex_);
  heard_.wait_for(lock, patience, [this] { return unheard_.empty(); });
}

}  // namespace weir

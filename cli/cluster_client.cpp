#include "cli/cluster_client.h"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/settings.h"
#include "runtime/election/election.h"
#include "runtime/web/json.h"

namespace weir::cli {
namespace {

constexpr Duration kPollPause{50};
constexpr Duration kStartPatience{3000};
/// Beyond the old leader's lease.
constexpr Duration kElectionPatience{15'000};

/// A standby's answer.
class NoLeader : public TransientError {
 public:
  using TransientError::TransientError;
};

template <typename T>
void read(const Json& object, const char* name, std::optional<T>& value) {
  if (!object.at(name).is_null()) value = object.at(name).get<T>();
}

void add_shares(const Json& subtask, std::vector<ShareReport>& shares) {
  shares.push_back({.subtask = subtask.at("subtask")});
  for (const Json& partition : subtask.at("partitions")) {
    const std::string topic = partition.at("topic");
    if (!shares.back().topic.empty() && shares.back().topic != topic) {
      shares.push_back({.subtask = subtask.at("subtask")});
    }
    ShareReport& share = shares.back();
    share.topic = topic;
    share.partitions.push_back(partition.at("partition"));
    std::optional<std::uint64_t> lag;
    std::optional<double> seconds;
    read(partition, "lag", lag);
    read(partition, "lag_seconds", seconds);
    share.lag = share.lag && lag ? std::optional(*share.lag + *lag) : std::nullopt;
    share.lag_seconds =
        share.lag_seconds && seconds ? std::max(share.lag_seconds, seconds) : std::nullopt;
  }
}

OperatorReport to_operator(const Json& json) {
  OperatorReport one{.name = json.at("name"),
                     .is_source = json.at("role") == "source",
                     .is_sink = json.at("role") == "sink"};
  read(json, "records_in", one.in);
  read(json, "records_out", one.out);
  read(json, "records_filtered", one.filtered);
  read(json, "records_late", one.late);
  read(json, "records_rejected", one.rejected);
  read(json, "records_in_per_second", one.in_per_second);
  read(json, "records_out_per_second", one.out_per_second);
  read(json, "busy", one.busy);
  read(json, "back_pressured", one.back_pressured);
  read(json, "watermark", one.watermark);
  read(json, "state_bytes", one.state_size);
  read(json, "lag", one.lag);
  read(json, "records_remaining", one.remaining);
  if (const Json assignment = json.value("assignment", Json()); !assignment.is_null()) {
    one.assignment_strategy = assignment.at("strategy");
    for (const Json& subtask : assignment.at("subtasks")) add_shares(subtask, one.shares);
    assignment.at("warnings").get_to(one.warnings);
  }
  return one;
}

JobReport to_report(const Json& json) {
  JobReport job{.json = to_text(json),
                .id = json.at("id"),
                .name = json.at("name"),
                .state = json.at("state"),
                .detail = json.at("detail"),
                .parallelism = json.at("parallelism"),
                .restarts = json.at("restarts"),
                .has_run = json.at("has_run"),
                .has_ended = !json.at("end_time").is_null(),
                .started_at = json.at("start_time"),
                .now = json.at("now")};
  for (const Json& one : json.at("operators")) job.operators.push_back(to_operator(one));
  read(json, "checkpoint_interval_ms", job.checkpoint_interval);
  if (const Json& last = json.at("last_checkpoint"); !last.is_null()) {
    job.last_checkpoint = {.number = last.at("id"),
                           .time = last.at("time"),
                           .took = last.at("duration_ms"),
                           .size = last.at("bytes")};
  }
  if (const Json& last = json.at("last_failure"); !last.is_null()) {
    job.last_failure = {.time = last.at("time"),
                        .message = last.at("message"),
                        .is_usage = last.at("kind") == "UsageError"};
  }
  return job;
}

/// Calls `use` with the parsed answer, and blames the server if its shape is not as expected.
template <typename Use>
auto interpret(const std::string& answer, const Address& server, Use use) {
  try {
    return use(Json::parse(answer));
  } catch (const Json::exception&) {
    throw UsageError(fmt::format("{} does not answer as a Weir JobManager does: {}",
                                 server.to_string(), quote(answer, 80)));
  }
}

std::string path_of(std::string_view root, const std::string& job) {
  if (job.empty()) throw UsageError("JOB must be a job's id or its name, and is empty");
  return fmt::format("{}/{}", root, http::escape(job));
}

}  // namespace

ClusterClient::ClusterClient(const ProcessConfig& config,
                             const std::optional<std::string>& addresses)
    : election_(config.election), access_(config.access) {
  for (const std::string& text : split_list(addresses.value_or(""), ',')) {
    const std::optional<Address> given = Address::parse_url(text);
    if (!given) throw UsageError("-m takes HOST:PORT, not " + quote(text));
    given_.push_back({given->host, given->port == 0 ? config.rest.port : given->port});
  }
  if (addresses && given_.empty()) throw UsageError("-m takes HOST:PORT, not " + quote(*addresses));
  if (!addresses && !election_) given_.push_back({config.rest_host, config.rest.port});
}

ClusterClient::ClusterClient(const ClusterArguments& arguments)
    : ClusterClient(process_config_of(adopt(read_settings(arguments), /*shows_notices=*/false)),
                    arguments.job_manager) {}

std::vector<Address> ClusterClient::candidates() const {
  std::vector<Address> all = given_;
  std::ranges::stable_partition(
      all, [&](const Address& one) { return one.to_string() == address_.to_string(); });
  if (!election_) return all;
  const std::optional<Error> error =
      error_from([&] { all.insert(all.begin(), Election(*election_).leader().rest); });
  if (error && (all.empty() || !error->restart_can_help())) throw Error(*error);
  return all;
}

std::string ClusterClient::request(const std::string& method, const std::string& path,
                                   const std::string& body) const {
  const http::Request wanted{
      .method = method,
      .path = path,
      .headers = {{"content-type",
                   path == "/weir/jobs" ? "application/x-protobuf" : "application/json"}},
      .body = body};
  if (!wanted.only_reads()) return send(wanted);
  const TimePoint limit =
      Clock::now() + kElectionPatience + election_.value_or(ElectionConfig()).lease;
  while (true) {
    std::vector<Address> all;
    std::optional<Error> error = error_from([&] { all = candidates(); });
    bool may_be_electing = election_ || given_.size() > 1;
    for (const Address& candidate : all) {
      address_ = candidate;
      try {
        return send(wanted);
      } catch (const NoLeader& refusal) {
        may_be_electing = true;
        error = refusal;
      } catch (const TransientError& silence) {
        error = silence;
      }
    }
    if (!may_be_electing || !error->restart_can_help() || Clock::now() >= limit)
      throw Error(*error);
    std::this_thread::sleep_for(kPollPause * 5);
  }
}

std::string ClusterClient::send(const http::Request& request) const {
  http::Response response;
  const std::optional<Error> error =
      error_from([&] { response = http::send(address_, access_, request); });
  if (error && !error->restart_can_help()) throw Error(*error);
  if (error) {
    throw TransientError(fmt::format(
        "no JobManager answers at {}: {}. Give its REST address with -m{}", address_.to_string(),
        error->what(), access_.tls ? ", and check 'security.tls.*'" : ""));
  }
  if (response.status < 300) return response.body;
  const std::string reason = interpret(response.body, address_, [](const Json& json) {
    return json.at("errors").at(0).get<std::string>();
  });
  if (response.status == 503 && request.only_reads()) throw NoLeader(reason);
  const bool is_usage = response.status < 500 && response.status != 409;
  throw Error(is_usage ? ErrorKind::kUsage : ErrorKind::kPermanent, reason);
}

std::string ClusterClient::submit(const SubmittedJob& job) const {
  // A script may have started the JobManager a moment ago. And a refusal is better heard now than
  // as a broken connection in the middle of a large upload.
  const TimePoint limit = Clock::now() + kStartPatience;
  while (const std::optional<Error> error = error_from([&] { request("GET", "/overview"); })) {
    if (!error->restart_can_help() || Clock::now() >= limit) throw Error(*error);
    std::this_thread::sleep_for(kPollPause);
  }
  return interpret(request("POST", "/weir/jobs", encode(job)), address_,
                   [](const Json& json) { return json.at("id").get<std::string>(); });
}

std::vector<JobReport> ClusterClient::jobs() const {
  return interpret(request("GET", "/weir/jobs"), address_, [](const Json& json) {
    std::vector<JobReport> all;
    for (const Json& job : json) all.push_back(to_report(job));
    return all;
  });
}

JobReport ClusterClient::status(const std::string& job) const {
  return interpret(request("GET", path_of("/weir/jobs", job)), address_, to_report);
}

JobReport ClusterClient::cancel(const std::string& job) const {
  const std::string id = status(job).id;
  request("PATCH", path_of("/jobs", id) + "?mode=cancel");
  while (true) {
    if (JobReport report = status(id); report.has_ended) return report;
    std::this_thread::sleep_for(kPollPause);
  }
}

std::string ClusterClient::operate(const std::string& start, const std::string& outcomes,
                                   const std::string& body) const {
  const std::string id = interpret(request("POST", start, body), address_, [](const Json& json) {
    return json.at("request-id").get<std::string>();
  });
  const auto outcome_in = [](const Json& json) -> std::optional<std::string> {
    if (json.at("status").at("id") != "COMPLETED") return std::nullopt;
    const Json& operation = json.at("operation");
    if (!operation.contains("failure-cause")) return operation.value("location", "");
    throw PermanentError(operation.at("failure-cause").at("stack-trace").get<std::string>());
  };
  while (true) {
    if (const auto outcome = interpret(request("GET", path_of(outcomes, id)), address_, outcome_in))
      return *outcome;
    std::this_thread::sleep_for(kPollPause);
  }
}

std::string ClusterClient::savepoint(const std::string& job, const std::string& directory) const {
  const std::string savepoints = path_of("/jobs", status(job).id) + "/savepoints";
  return operate(savepoints, savepoints, to_text(Json{{"target-directory", directory}}));
}

std::string ClusterClient::stop(const std::string& job, const std::string& directory,
                                bool drain) const {
  const std::string root = path_of("/jobs", status(job).id);
  return operate(root + "/stop", root + "/savepoints",
                 to_text(Json{{"targetDirectory", directory}, {"drain", drain}}));
}

void ClusterClient::rescale(const std::string& job, std::size_t parallelism) const {
  const std::string rescales = path_of("/weir/jobs", status(job).id) + "/rescale";
  operate(rescales, rescales, to_text(Json{{"parallelism", parallelism}}));
}

}  // namespace weir::cli

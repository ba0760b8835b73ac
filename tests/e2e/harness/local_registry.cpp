#include "tests/e2e/harness/local_registry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include <nlohmann/json.hpp>

#include "tests/e2e/harness/http_serving.h"

namespace weir::e2e {
namespace {

using Json = nlohmann::json;
using Reply = std::pair<int, std::string>;

Reply missing(int code, const char* message) {
  return {404, Json{{"error_code", code}, {"message", message}}.dump()};
}

/// Decoded, and without the query.
std::vector<std::string> segments_of(const std::string& target) {
  std::vector<std::string> segments;
  for (std::size_t i = 0; i < target.size() && target[i] != '?'; ++i) {
    if (target[i] == '/') {
      segments.emplace_back();
    } else if (target[i] == '%') {
      segments.back() += static_cast<char>(std::stoi(target.substr(i + 1, 2), nullptr, 16));
      i += 2;
    } else {
      segments.back() += target[i];
    }
  }
  return segments;
}

}  // namespace

class LocalRegistry::State {
 public:
  ~State() { shutdown(listener_.get(), SHUT_RDWR); }

  int add(const std::string& subject, const Json& schema) {
    const int id = id_of(schema);
    if (id > static_cast<int>(schemas.size())) schemas.push_back(schema);
    if (!std::ranges::contains(subjects[subject], id)) subjects[subject].push_back(id);
    return id;
  }

  const ReservedPort port;
  std::mutex mutex;
  /// By id, from 1.
  std::vector<Json> schemas;
  std::map<std::string, std::vector<int>> subjects;
  std::string authorization;
  Reply fault;
  int faults_left = 0;
  int faults = 0;
  std::vector<std::string> requests;

 private:
  /// The next free one, for a new schema.
  int id_of(const Json& schema) const {
    const auto found = std::ranges::find_if(
        schemas, [&](const Json& each) { return each.at("schema") == schema.at("schema"); });
    return static_cast<int>(found - schemas.begin()) + 1;
  }

  Reply entry(const std::string& subject, std::size_t version) {
    if (!subjects.contains(subject)) return missing(40401, "Subject not found");
    if (version < 1 || version > subjects[subject].size())
      return missing(40403, "Schema not found");
    const int id = subjects[subject][version - 1];
    Json found = schemas[id - 1];
    found.update({{"id", id}, {"version", version}, {"subject", subject}});
    return {200, found.dump()};
  }

  Reply answer(bool is_post, const std::vector<std::string>& path, const std::string& body) {
    if (path.size() == 3 && path[0] == "schemas" && path[1] == "ids") {
      const std::size_t index = std::stoll(path[2]) - 1;
      if (index >= schemas.size()) return missing(40403, "Schema not found");
      return {200, schemas[index].dump()};
    }
    const bool has_subject = path.size() >= 2 && path[0] == "subjects";
    if (has_subject && !is_post && path.size() == 4) return entry(path[1], std::stoul(path[3]));
    if (!has_subject || !is_post) return missing(404, "HTTP 404 Not Found");
    const Json schema = Json::parse(body);
    if (path.size() == 3) return {200, Json{{"id", add(path[1], schema)}}.dump()};
    if (!subjects.contains(path[1])) return missing(40401, "Subject not found");
    const std::vector<int>& ids = subjects[path[1]];
    return entry(path[1], std::ranges::find(ids, id_of(schema)) - ids.begin() + 1);
  }

  void serve() {
    std::vector<Descriptor> silent;
    while (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      const std::string request = read_http_message(socket);
      std::string method;
      std::string target;
      std::istringstream(request) >> method >> target;
      if (!request.contains("\r\n\r\n") || !target.starts_with('/')) continue;
      const std::scoped_lock lock(mutex);
      requests.push_back(method + " " + target);
      Reply reply = fault;
      if (faults_left != 0) {
        --faults_left;
        ++faults;
      } else if (!authorization.empty() &&
                 !request.contains("Authorization: " + authorization + "\r\n")) {
        reply = {401, Json{{"error_code", 401}, {"message", "Refused: " + request}}.dump()};
      } else {
        reply = answer(method == "POST", segments_of(target),
                       request.substr(request.find("\r\n\r\n") + 4));
      }
      if (reply.first > 0) send_http_reply(socket, reply.first, reply.second);
      if (reply.first == kSilence) silent.push_back(std::move(socket));
    }
  }

  const Descriptor listener_ = port.listen();
  std::jthread thread_{[this] { serve(); }};
};

LocalRegistry::LocalRegistry() : state_(std::make_unique<State>()) {}

LocalRegistry::~LocalRegistry() = default;

std::string LocalRegistry::url() const { return "http://" + state_->port.address(); }

int LocalRegistry::add(const std::string& subject, const std::string& schema,
                       const std::string& type, const std::vector<Reference>& references) {
  Json entry{{"schema", schema}};
  if (type != "AVRO") entry["schemaType"] = type;
  for (const Reference& each : references) {
    entry["references"].push_back(
        {{"name", each.name}, {"subject", each.subject}, {"version", each.version}});
  }
  const std::scoped_lock lock(state_->mutex);
  return state_->add(subject, entry);
}

std::vector<std::string> LocalRegistry::versions(const std::string& subject) const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<std::string> texts;
  if (!state_->subjects.contains(subject)) return texts;
  for (const int id : state_->subjects[subject]) {
    texts.push_back(state_->schemas[id - 1].at("schema").get<std::string>());
  }
  return texts;
}

void LocalRegistry::demand(const std::string& authorization) {
  const std::scoped_lock lock(state_->mutex);
  state_->authorization = authorization;
}

void LocalRegistry::fail_with(int status, const std::string& body, int times) {
  const std::scoped_lock lock(state_->mutex);
  state_->fault = {status, body};
  state_->faults_left = times;
}

std::vector<std::string> LocalRegistry::requests() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->requests;
}

int LocalRegistry::faults() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->faults;
}

}  // namespace weir::e2e

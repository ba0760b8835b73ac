#include "runtime/election/etcd.h"

#include <algorithm>

#include <fmt/format.h>
#include <openssl/evp.h>

#include "base/error.h"
#include "base/text.h"
#include "runtime/web/http.h"
#include "runtime/web/json.h"

namespace weir {
namespace {

constexpr Duration kLongestPatience{2000};

std::string to_base64(const std::string& bytes) {
  std::string text((((bytes.size() + 2) / 3) * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  // OpenSSL counts the padding.
  bytes.resize(std::max<std::ptrdiff_t>(0, size - std::ranges::count(text, '=')));
  return bytes;
}

/// The gateway writes a number of 64 bits as a string, and leaves out one that is 0.
std::int64_t number_in(const Json& object, const char* name) {
  return parse_integer(object.value(name, "0")).value_or(0);
}

Json operation_for(const Etcd::Change& change) {
  if (!change.value) return {{"request_delete_range", {{"key", to_base64(change.key)}}}};
  return {{"request_put",
           {{"key", to_base64(change.key)},
            {"value", to_base64(*change.value)},
            {"lease", std::to_string(change.lease)}}}};
}

std::string naming(Etcd::Lease lease) { return to_text(Json{{"ID", std::to_string(lease)}}); }

}  // namespace

Etcd::Etcd(const ElectionConfig& config)
    : members_(config.endpoints),
      access_{.tls = config.tls},
      patience_(std::min(kLongestPatience, Duration(config.lease) / 4)) {
  access_.check_files();
}

template <typename Read>
auto Etcd::call(const std::string& path, const std::string& body, Read read) const {
  std::string trouble;
  const std::size_t first = member_;
  for (std::size_t tried = 0; tried < members_.size(); ++tried) {
    const std::size_t member = (first + tried) % members_.size();
    http::Response response;
    try {
      response = http::send(members_[member], access_,
                            {.method = "POST", .path = "/v3/" + path, .body = body}, patience_);
      if (response.status == 200) {
        auto result = read(Json::parse(response.body));
        member_ = member;
        return result;
      }
    } catch (const TransientError& error) {
      response.body = error.what();
    } catch (const Json::exception&) {
      response.body.insert(0, "it says ");
    }
    trouble += fmt::format("{}{}: {}", tried > 0 ? "; " : "", members_[member].to_string(),
                           printable(trim(response.body).substr(0, 200)));
  }
  throw TransientError("etcd does not answer at " + trouble);
}

std::vector<Etcd::Entry> Etcd::list(const std::string& prefix) const {
  std::string end = prefix;
  ++end.back();
  const Json request{{"key", to_base64(prefix)}, {"range_end", to_base64(end)}};
  return call("kv/range", to_text(request), [](const Json& answer) {
    (void)answer.at("header");
    std::vector<Entry> entries;
    for (const Json& entry : answer.value("kvs", Json::array())) {
      entries.push_back({from_base64(entry.at("key")), from_base64(entry.value("value", "")),
                         number_in(entry, "create_revision")});
    }
    std::ranges::sort(entries, {}, &Entry::created);
    return entries;
  });
}

std::optional<Etcd::Revision> Etcd::change_if(const Condition& condition,
                                              const std::optional<Change>& change) const {
  Json request;
  request["compare"].push_back({{"key", to_base64(condition.key)},
                                {"target", "CREATE"},
                                {"result", "EQUAL"},
                                {"create_revision", std::to_string(condition.created)}});
  // etcd would answer a transaction without any operation from one member's memory.
  request["success"].push_back(change
                                   ? operation_for(*change)
                                   : Json{{"request_range", {{"key", to_base64(condition.key)}}}});
  return call("kv/txn", to_text(request), [](const Json& answer) {
    const Revision revision = number_in(answer.at("header"), "revision");
    return answer.value("succeeded", false) ? std::optional(revision) : std::nullopt;
  });
}

Etcd::Lease Etcd::grant(std::chrono::seconds duration) const {
  return call("lease/grant", to_text(Json{{"TTL", duration.count()}}), [](const Json& answer) {
    return parse_integer(answer.at("ID").get<std::string>()).value_or(0);
  });
}

bool Etcd::renew(Lease lease) const {
  return call("lease/keepalive", naming(lease),
              [](const Json& answer) { return number_in(answer.at("result"), "TTL") > 0; });
}

void Etcd::revoke(Lease lease) const {
  call("lease/revoke", naming(lease), [](const Json&) { return true; });
}

}  // namespace weir

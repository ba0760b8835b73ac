// The only file that knows cpp-httplib.

#include "runtime/web/http.h"

#include <cctype>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <httplib.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::http {
namespace {

constexpr std::size_t kThreads = 2;
constexpr std::size_t kMostThreads = 64;
constexpr std::size_t kMostQueued = 1024;
constexpr int kPatienceSeconds = 5;
/// Planning a large job may take a while.
constexpr int kAnswerPatienceSeconds = 60;

Request head_of(const httplib::Request& from) {
  Request request{.method = from.method, .path = from.target.substr(0, from.target.find('?'))};
  request.query.insert(from.params.begin(), from.params.end());
  for (const auto& [name, value] : from.headers) {
    // A header that is repeated must not pass for either of its values.
    const auto [entry, is_new] = request.headers.emplace(to_lower(name), value);
    if (!is_new) entry->second += ", " + value;
  }
  return request;
}

void fill(httplib::Response& to, const Response& response) {
  to.status = response.status;
  if (response.status == httplib::Unauthorized_401) to.set_header("WWW-Authenticate", "Bearer");
  to.set_header("X-Content-Type-Options", "nosniff");
  // The page loads nothing from elsewhere, and no other may frame its buttons.
  to.set_header("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
  to.set_header("Cache-Control", "no-store");
  to.set_content(response.body, response.content_type);
}

std::unique_ptr<httplib::Server> make_server(const Access& access) {
  if (!access.tls) return std::make_unique<httplib::Server>();
  access.check_files();
  return std::make_unique<httplib::SSLServer>(
      access.tls->certificate.c_str(), access.tls->key.c_str(), access.tls->authority.c_str());
}

void serve(Service& service, const httplib::Request& from, httplib::Response& to,
           const httplib::ContentReader* reader) {
  Request request = head_of(from);
  const std::variant<std::size_t, Response> admission = service.admit(request);
  if (const auto* refusal = std::get_if<Response>(&admission)) return fill(to, *refusal);

  const std::size_t limit = std::get<std::size_t>(admission);
  const bool has_body = from.has_header("Content-Length") || from.has_header("Transfer-Encoding");
  bool is_too_large = from.get_header_value_u64("Content-Length") > limit;
  const auto take = [&](const char* bytes, std::size_t size) {
    is_too_large = request.body.size() + size > limit;
    if (!is_too_large) request.body.append(bytes, size);
    return !is_too_large;
  };
  const bool is_read = !is_too_large && !from.is_multipart_form_data() &&
                       (reader == nullptr || !has_body || (*reader)(take));
  if (is_too_large) {
    return fill(to, service.refusal(413, "the request's body is larger than the limit of " +
                                             count_of(limit, "byte")));
  }
  fill(to, is_read ? service.answer(request)
                   : service.refusal(400, "the request's body cannot be read"));
}

}  // namespace

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

struct Server::State {
  std::unique_ptr<httplib::Server> server;
  int port = -1;
  std::jthread thread;
};

Server::Server(const ListenAddress& address, const Access& access, Service& service)
    : state_(std::make_unique<State>(make_server(access))) {
  httplib::Server& server = *state_->server;
  server.new_task_queue = [] {
    return new httplib::ThreadPool(kThreads, kMostThreads, kMostQueued);
  };
  // The default would let a second process share the port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  // One request for each connection, so that an unread body is never taken for the next request.
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(kPatienceSeconds);
  server.set_read_timeout(kPatienceSeconds, 0)
      .set_tcp_nodelay(true)
      .set_payload_max_length(SIZE_MAX);

  using Handled = httplib::Server::HandlerResponse;
  server.set_pre_routing_handler([&service](const httplib::Request& from, httplib::Response& to) {
    const bool is_plain =
        from.path.size() < 4096 && !from.path.contains('\n') && !from.path.contains('\r');
    if (is_plain && (from.method == "POST" || from.method == "PATCH")) return Handled::Unhandled;
    serve(service, from, to, nullptr);
    return Handled::Handled;
  });
  const auto with_body = [&service](const httplib::Request& from, httplib::Response& to,
                                    const httplib::ContentReader& reader) {
    serve(service, from, to, &reader);
  };
  server.Post(".*", with_body).Patch(".*", with_body);
  server.set_error_handler([&service](const httplib::Request&, httplib::Response& to) {
    if (!to.body.empty()) return Handled::Unhandled;
    fill(to, service.refusal(to.status, httplib::status_message(to.status)));
    return Handled::Handled;
  });

  if (address.port != 0 && server.bind_to_port(address.host, address.port)) {
    state_->port = address.port;
  } else if (address.port == 0 || address.is_default_port) {
    server.stop();  // Clears the mark that a failure leaves.
    state_->port = server.bind_to_any_port(address.host);
  }
  if (state_->port < 0) {
    throw UsageError(fmt::format(
        "cannot listen on {}: the port is in use, or the address is not this machine's. Change {}",
        Address{address.host, address.port}.to_string(), quote(address.port_key)));
  }
  state_->thread = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

Server::~Server() { state_->server->stop(); }

std::uint16_t Server::port() const { return static_cast<std::uint16_t>(state_->port); }

Response send(const Address& server, const Access& access, const Request& request,
              std::optional<Duration> patience) {
  std::unique_ptr<httplib::ClientImpl> client;
  if (access.tls) {
    access.check_files();
    client = std::make_unique<httplib::SSLClient>(server.host, server.port, access.tls->certificate,
                                                  access.tls->key);
    client->set_ca_cert_path(access.tls->authority);
  } else {
    client = std::make_unique<httplib::ClientImpl>(server.host, server.port);
  }
  client->set_connection_timeout(kPatienceSeconds);
  client->set_read_timeout(request.body.empty() ? 2 * kPatienceSeconds : kAnswerPatienceSeconds);
  if (patience) {
    client->set_connection_timeout(*patience);
    client->set_read_timeout(*patience);
    client->set_write_timeout(*patience);
  }
  client->set_path_encode(false);
  client->set_tcp_nodelay(true);

  httplib::Request out;
  out.method = request.method;
  out.path = request.path;
  for (const auto& [name, value] : request.query) {
    out.path +=
        fmt::format("{}{}={}", out.path.contains('?') ? '&' : '?', escape(name), escape(value));
  }
  out.body = request.body;
  out.headers.insert(request.headers.begin(), request.headers.end());
  if (!access.token.empty()) out.set_header("Authorization", access.authorization());
  const httplib::Result result = client->send(out);
  if (!result) throw TransientError(to_lower(httplib::to_string(result.error())));
  return {result->status, result->body};
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    escaped += std::isalnum(c) != 0 || c == '-' || c == '_' ? std::string(1, static_cast<char>(c))
                                                            : fmt::format("%{:02X}", c);
  }
  return escaped;
}

std::string unescape(const std::string& segment) { return httplib::decode_path_component(segment); }

}  // namespace weir::http

#include "runtime/web/front_door.h"

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/web/page.h"
#include "runtime/web/rest_api.h"
#include "runtime/web/views.h"

namespace weir {

using http::Request;
using http::Response;

std::variant<std::size_t, Response> FrontDoor::admit(const Request& head) {
  if (Health::is_probe(head)) return std::size_t{0};
  // A web page can aim requests at loopback, and by rebinding a name also read the answers.
  const std::string host = head.header("host");
  const std::optional<Address> address = Address::parse(host);
  if (access_.is_open() && !host.empty() && !(address && is_loopback(address->host))) {
    return refusal(
        403,
        "without a token or TLS, the Host header must name a loopback address, not " + quote(host));
  }
  const std::string origin = head.header("origin");
  // Either scheme, since a proxy in front may end TLS.
  if (head.headers.contains("origin") && origin != "http://" + host &&
      origin != "https://" + host) {
    return refusal(403, "requests from the web page " + quote(origin) + " are not accepted");
  }
  if (!page_file_for(head) && !access_.accepts(head.header("authorization"))) {
    return refusal(401,
                   "the token is missing or wrong: set 'security.token', or send 'Authorization: "
                   "Bearer <token>'");
  }
  return RestApi::largest_body_of(head);
}

Response FrontDoor::refusal(int status, const std::string& reason) {
  return {status, view::error(reason)};
}

Response FrontDoor::answer(const Request& request) {
  if (Health::is_probe(request)) return health_.answer(request);
  if (std::optional<Response> file = page_file_for(request)) return std::move(*file);
  try {
    return api_(request);
  } catch (const NotFoundError& error) {
    return refusal(404, error.what());
  } catch (const Error& error) {
    return refusal(error.kind() == ErrorKind::kUsage ? 400
                   : error.restart_can_help()        ? 503
                                                     : 409,
                   error.what());
  } catch (const std::exception& error) {
    return refusal(500, error.what());
  }
}

Response forward_to_leader(const std::optional<Address>& leader, const Access& access,
                           Request request) {
  // The last leader's address may be a standby's by now.
  constexpr const char* kMark = "x-weir-forwarded";
  // Less than a client's own, so that it hears of a frozen leader and asks again.
  constexpr Duration kPatienceToRead{5000};
  if (!leader || request.headers.contains(kMark)) {
    throw TransientError("this JobManager stands by, and no leader is known");
  }
  request.headers = {{kMark, "1"}, {"content-type", request.header("content-type")}};
  const auto patience = request.only_reads() ? std::optional(kPatienceToRead) : std::nullopt;
  Response response;
  if (const auto error =
          error_from([&] { response = http::send(*leader, access, request, patience); })) {
    throw TransientError(fmt::format("the leading JobManager at {} does not answer: {}",
                                     leader->to_string(), error->what()));
  }
  return response;
}

}  // namespace weir

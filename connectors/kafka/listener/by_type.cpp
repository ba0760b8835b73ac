#include <map>
#include <stdexcept>

#include "base/text.h"
#include "weir/listener/function.h"

namespace weir::listener {
namespace {

using Handlers = std::map<std::string, detail::Function, std::less<>>;

/// No record has this type, so the fallback can stand under it.
constexpr std::string_view kAnyOther;

detail::Function dispatcher(Handlers handlers) {
  if (handlers.empty()) throw std::invalid_argument("by_type() needs a handler");
  detail::Function all{.takes_acknowledgment = handlers.begin()->second.takes_acknowledgment};
  for (const auto& [type, handler] : handlers) {
    if (handler.takes_batches) throw std::invalid_argument("by_type() takes no batch listener");
    if (handler.takes_acknowledgment != all.takes_acknowledgment) {
      throw std::invalid_argument(
          "either all handlers of by_type() take an Acknowledgment, or none");
    }
    all.takes_sender |= handler.takes_sender;
  }
  all.call = [handlers = std::move(handlers)](const detail::Call& call) {
    const std::optional<std::string_view> type = call.records.front().header("__TypeId__");
    auto found = handlers.find(type.value_or(kAnyOther));
    if (found == handlers.end()) found = handlers.find(kAnyOther);
    if (found != handlers.end()) return found->second.call(call);
    throw detail::Unreadable{
        .cause = std::make_exception_ptr(std::invalid_argument(
            type ? "no handler takes the type " + quote(*type) : "it has no __TypeId__ header"))};
  };
  return all;
}

void add(Handlers& handlers, const std::string& type, const detail::Function& handler) {
  if (type == kAnyOther) throw std::invalid_argument("by_type() has a handler for an empty type");
  if (handlers.emplace(type, handler).second) return;
  throw std::invalid_argument("by_type() is ambiguous: two handlers take the type " + quote(type));
}

}  // namespace

Listener Listener::by_type(const std::vector<std::pair<std::string, Listener>>& handlers) {
  Handlers all;
  for (const auto& [type, handler] : handlers) add(all, type, handler.function_);
  return Listener(dispatcher(std::move(all)));
}

Listener Listener::by_type(const std::vector<std::pair<std::string, Listener>>& handlers,
                           const Listener& fallback) {
  Handlers all = {{std::string(kAnyOther), fallback.function_}};
  for (const auto& [type, handler] : handlers) add(all, type, handler.function_);
  return Listener(dispatcher(std::move(all)));
}

}  // namespace weir::listener

#include "weir/listener/json.h"

#include <cmath>

#include <fmt/format.h>
#include <simdjson.h>

#include "base/text.h"

namespace weir::listener {
namespace {

using simdjson::dom::element_type;

/// Reading recurses once for each level, on a thread's stack.
constexpr std::size_t kDeepest = 128;

class Value final : public detail::Json {
 public:
  /// Its place in its parent is `name` in an object, and `index` in an array.
  explicit Value(simdjson::dom::element element, const Value* parent = nullptr,
                 std::string_view name = {}, std::size_t index = 0)
      : element_(element), parent_(parent), name_(name), index_(index) {}

  bool is_null() const override { return element_.is_null(); }
  bool boolean() const override { return as<bool>("true or false"); }
  std::string_view text() const override { return as<std::string_view>("a string"); }

  std::int64_t integer(std::int64_t least, std::int64_t most) const override {
    std::int64_t number = 0;
    if (element_.get(number) != simdjson::SUCCESS || number < least || number > most) {
      expected(fmt::format("an integer from {} to {}", least, most));
    }
    return number;
  }

  std::uint64_t natural(std::uint64_t most) const override {
    std::uint64_t number = 0;
    if (element_.get(number) != simdjson::SUCCESS || number > most) {
      expected(fmt::format("an integer from 0 to {}", most));
    }
    return number;
  }

  double real(double most) const override {
    const auto number = as<double>("a number");
    if (std::abs(number) > most) expected(fmt::format("a number of at most {:g} in size", most));
    return number;
  }

  void items(const std::function<void(const Json&)>& use) const override {
    std::size_t index = 0;
    for (const auto item : as<simdjson::dom::array>("an array")) {
      use(Value(item, this, {}, index++));
    }
  }

  void members(const std::function<void(std::string_view, const Json&)>& use) const override {
    for (const auto [name, member] : as<simdjson::dom::object>("an object")) {
      use(name, Value(member, this, name));
    }
  }

  [[noreturn]] void lacks(std::string_view member) const override {
    throw JsonError(fmt::format("{} has no member {}", place(), quote(member)));
  }

 private:
  template <typename T>
  T as(std::string_view wanted) const {
    T value{};
    if (element_.get(value) != simdjson::SUCCESS) expected(wanted);
    return value;
  }

  std::string path() const {
    if (parent_ == nullptr) return "$";
    return parent_->element_.is_array() ? fmt::format("{}[{}]", parent_->path(), index_)
                                        : fmt::format("{}.{}", parent_->path(), name_);
  }

  std::string place() const { return parent_ == nullptr ? "the document" : quote(path()); }

  /// A string's text stays out of the message, which goes to the log.
  std::string found() const {
    switch (element_.type()) {
      case element_type::ARRAY:
        return "an array";
      case element_type::OBJECT:
        return "an object";
      case element_type::STRING:
        return "a string";
      case element_type::BIGINT:
        return "an integer of over 64 bits";
      default:
        return simdjson::minify(element_);
    }
  }

  [[noreturn]] void expected(std::string_view wanted) const {
    throw JsonError(fmt::format("{} is {}, not {}", place(), found(), wanted));
  }

  simdjson::dom::element element_;
  const Value* parent_;
  std::string_view name_;
  std::size_t index_;
};

}  // namespace

void v1::detail::parse_json(std::string_view text, const std::function<void(const Json&)>& use) {
  thread_local simdjson::dom::parser parser;
  // Otherwise a huge integer spoils the document even in a member that nobody reads.
  parser.number_as_string(true);
  simdjson::error_code code = simdjson::SUCCESS;
  if (parser.max_depth() != kDeepest) code = parser.allocate(text.size(), kDeepest);
  simdjson::dom::element root;
  if (code == simdjson::SUCCESS) {
    code = text.empty() ? simdjson::EMPTY : parser.parse(text.data(), text.size()).get(root);
  }
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code != simdjson::SUCCESS) {
    const std::string_view message = simdjson::error_message(code);
    // It starts with the code's name.
    throw JsonError(
        fmt::format("it is not valid JSON: {}", trim(message.substr(message.find(':') + 1))));
  }
  use(Value(root));
}

}  // namespace weir::listener

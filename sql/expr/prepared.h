#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sql/expr/expression.h"

namespace weir::sql {

/// What a kernel makes of a text argument before it can use it, such as a compiled pattern. For a
/// constant that happens once, at planning, where a fault is found early; otherwise whenever the
/// text differs from the previous row's. Capture it in a mutable per_row() lambda.
template <typename T, auto... Extra>
class Prepared {
 public:
  /// T(text, Extra...) throws ValueError for bad text.
  explicit Prepared(const Expr& argument) {
    if (argument.is_literal() && !argument.is_null_literal()) {
      (*this)(argument.value<std::string_view>());
    }
  }

  const T& operator()(std::string_view text) {
    if (!value_ || text != text_) {
      value_ = std::make_shared<const T>(text, Extra...);
      text_ = text;
    }
    return *value_;
  }

 private:
  std::string text_;
  std::shared_ptr<const T> value_;
};

}  // namespace weir::sql

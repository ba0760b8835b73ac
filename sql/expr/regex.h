#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

namespace weir::sql {

/// A regular expression in Java's syntax. Threads may share it. Failures are ValueErrors.
class Regex {
 public:
  struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    /// The group that was asked for, if it exists and took part.
    std::optional<std::string_view> group;
  };

  explicit Regex(std::string_view pattern);

  /// The first match at or after byte `from`. Fails if the search takes too many steps.
  std::optional<Match> find(std::string_view text, std::size_t from = 0,
                            std::size_t group = 0) const;
  /// The match after `previous`, which moves on by a character if that was empty.
  std::optional<Match> find_next(std::string_view text, const Match& previous,
                                 std::size_t group = 0) const;
  std::size_t group_count() const;

 private:
  struct Code;
  std::shared_ptr<const Code> code_;
};

}  // namespace weir::sql

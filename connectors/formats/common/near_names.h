#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/types.h"

// For formats that match fields to columns by name, where a misspelt column would only be NULL.

namespace weir {

/// A name without what tells `userId`, `user_id` and `User ID` apart: letter case, and the marks
/// between words.
class FoldedName {
 public:
  explicit FoldedName(std::string_view name);

  /// Whether the two are equal or, unless they are short, one typing mistake apart. A digit is
  /// never a mistake: `line1` is not near `line2`.
  bool is_near(const FoldedName& other) const;

  bool operator==(const FoldedName&) const = default;

 private:
  std::u32string letters_;
};

/// Warns of each declared field that the data lacks while it has a field with a near name. Tell it
/// about either kind of field, in any order, and call warn() now and then.
class NearNameWatch {
 public:
  /// `parent` is the path of the ROW that has the fields, or empty for a table's columns.
  explicit NearNameWatch(std::span<const Field> declared, std::string parent = "");

  /// False once no warning can follow, so that nothing more need be told.
  bool is_watching() const { return watched_ > 0; }

  void saw_declared(std::size_t field);
  /// Only the first few thousand distinct names are looked at.
  void saw_unknown(std::string_view name);

  /// Logs at most one warning for each field, however often it is called.
  void warn();

 private:
  struct Declared {
    std::string name;
    FoldedName folded;
    bool is_watched = true;
    /// Empty until the data has one.
    std::string near_name;
  };

  std::string parent_;
  std::vector<Declared> declared_;
  std::size_t watched_;
  std::set<std::string, std::less<>> unknown_;
  bool has_news_ = false;
};

}  // namespace weir

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::storage {

/// The requests to S3, of objects named by their locations. Calls block, are safe from any thread,
/// and throw as in file_system.h.
class S3Client {
 public:
  enum class Temper : std::uint8_t {
    /// Repeats a request that may yet succeed, for a quarter of a minute.
    kPatient,
    /// Tries once, for two seconds.
    kHasty,
  };

  struct Piece {
    std::string bytes;
    /// Of the whole object.
    std::uint64_t total = 0;
  };

  struct Listing {
    std::vector<std::string> objects;
    std::vector<std::string> directories;
  };

  /// Of an object that is sent in parts.
  struct Upload {
    std::string location;
    std::string id;
    /// Of the parts that have been sent.
    std::vector<std::string> tags;
  };

  /// It lasts as long as the process.
  static const S3Client& instance(Temper temper);

  /// None if there is no such object.
  std::optional<Piece> get(const std::string& location, std::uint64_t from,
                           std::uint64_t count) const;
  std::optional<std::int64_t> modified_at(const std::string& location) const;
  void put(const std::string& location, std::string_view content) const;
  /// False if the object exists, even if this call's own lost request made it.
  bool put_if_absent(const std::string& location, std::string_view content) const;
  void remove(const std::string& location) const;
  /// By their names within `directory`.
  Listing list(const std::string& directory) const;

  Upload begin_upload(const std::string& location) const;
  void add_part(Upload& upload, std::string_view content) const;
  void complete(const Upload& upload) const;
  void abort(const Upload& upload) const;
  /// Those that were neither completed nor aborted, at any depth.
  std::vector<Upload> uploads_in(const std::string& directory) const;

 private:
  struct Connection;

  explicit S3Client(Temper temper);

  const std::shared_ptr<const Connection> connection_;
};

}  // namespace weir::storage

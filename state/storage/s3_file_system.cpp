#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "state/storage/file_systems.h"
#include "state/storage/s3_client.h"
#include "state/storage/s3_lock.h"

namespace weir::storage {
namespace {

constexpr std::size_t kPartBytes = std::size_t{8} << 20;
/// An object may have only 10,000 parts, so they double in size after each run of this many.
constexpr std::size_t kPartsOfOneSize = 1000;

const S3Client& s3() { return S3Client::instance(S3Client::Temper::kPatient); }
/// For destructors, whose leftovers the next recovery removes.
const S3Client& hasty_s3() { return S3Client::instance(S3Client::Temper::kHasty); }

[[noreturn]] void fail_missing(const std::string& location) {
  throw PermanentError(fmt::format("cannot read {}: it does not exist", quote_path(location)));
}

/// Puts off the removal of an object until this process has finished reading it.
class OpenObjects {
 public:
  void open(const std::string& location) {
    const std::scoped_lock lock(mutex_);
    ++uses_[location].readers;
  }

  /// Returns whether the object is to be removed now.
  bool close(const std::string& location) {
    const std::scoped_lock lock(mutex_);
    return --uses_.at(location).readers == 0 && uses_.extract(location).mapped().is_removed;
  }

  /// The same.
  bool remove(const std::string& location) {
    const std::scoped_lock lock(mutex_);
    const auto use = uses_.find(location);
    if (use != uses_.end()) use->second.is_removed = true;
    return use == uses_.end();
  }

 private:
  struct Use {
    std::size_t readers = 0;
    bool is_removed = false;
  };

  std::mutex mutex_;
  std::map<std::string, Use> uses_;
};

class S3Reader final : public Reader {
 public:
  S3Reader(std::string location, OpenObjects& open_objects)
      : location_(std::move(location)), open_objects_(open_objects) {
    open_objects_.open(location_);
  }
  S3Reader(const S3Reader&) = delete;
  S3Reader& operator=(const S3Reader&) = delete;
  ~S3Reader() override {
    if (open_objects_.close(location_)) error_from([&] { hasty_s3().remove(location_); });
  }

  const std::string& location() const override { return location_; }

  std::string read(std::size_t count) override {
    std::string bytes;
    while (bytes.size() < count && (taken_ < piece_.size() || fetch())) {
      const std::size_t more = std::min(count - bytes.size(), piece_.size() - taken_);
      bytes.append(piece_, taken_, more);
      taken_ += more;
    }
    return bytes;
  }

 private:
  bool fetch() {
    // A savepoint keeps the readers of all its files.
    std::string().swap(piece_);
    taken_ = 0;
    if (fetched_ == size_) return false;
    std::optional<S3Client::Piece> piece = s3().get(location_, fetched_, kPartBytes);
    if (!piece) fail_missing(location_);
    piece_ = std::move(piece->bytes);
    size_ = piece->total;
    fetched_ += piece_.size();
    return !piece_.empty();
  }

  const std::string location_;
  OpenObjects& open_objects_;
  std::optional<std::uint64_t> size_;
  std::uint64_t fetched_ = 0;
  std::string piece_;
  std::size_t taken_ = 0;
};

class S3Writer final : public Writer {
 public:
  explicit S3Writer(std::string location) : location_(std::move(location)) {}
  S3Writer(const S3Writer&) = delete;
  S3Writer& operator=(const S3Writer&) = delete;
  ~S3Writer() override {
    if (upload_) error_from([&] { hasty_s3().abort(*upload_); });
  }

  void write(std::string_view bytes) override {
    const std::size_t parts = upload_ ? upload_->tags.size() : 0;
    if (unsent_.size() >= kPartBytes << (parts / kPartsOfOneSize)) send_part();
    unsent_ += bytes;
  }

  void finish() override {
    if (!upload_) return s3().put(location_, unsent_);
    if (!unsent_.empty()) send_part();
    s3().complete(*upload_);
    upload_.reset();
  }

 private:
  void send_part() {
    if (!upload_) upload_ = s3().begin_upload(location_);
    s3().add_part(*upload_, unsent_);
    unsent_.clear();
  }

  const std::string location_;
  std::string unsent_;
  std::optional<S3Client::Upload> upload_;
};

class S3FileSystem final : public FileSystem {
 public:
  std::unique_ptr<Reader> open(const std::string& location) override {
    return std::make_unique<S3Reader>(location, open_objects_);
  }

  std::unique_ptr<Writer> create(const std::string& location) override {
    return std::make_unique<S3Writer>(location);
  }

  bool put(const std::string& location, std::string_view content, PutOptions options) override {
    if (options.may_replace) {
      s3().put(location, content);
      return true;
    }
    if (s3().put_if_absent(location, content)) return true;
    // What is there may be from an earlier try, whose answer was lost.
    const std::optional<S3Client::Piece> there = s3().get(location, 0, content.size() + 1);
    return there && there->bytes == content;
  }

  void remove(const std::string& location) override {
    if (open_objects_.remove(location)) s3().remove(location);
  }

  bool exists(const std::string& location) override {
    return s3().modified_at(location).has_value();
  }

  std::int64_t modified_at(const std::string& location) override {
    const std::optional<std::int64_t> time = s3().modified_at(location);
    if (!time) fail_missing(location);
    return *time;
  }

  std::unique_ptr<Lock> lock(const std::string& location, Taking taking) override {
    return lock_on_s3(location, taking);
  }

  bool is_directory(const std::string& location) override {
    const S3Client::Listing listing = s3().list(location);
    return !listing.objects.empty() || !listing.directories.empty();
  }

  std::vector<std::string> list(const std::string& directory) override {
    return s3().list(directory).objects;
  }

  void make_directories(const std::string& /*directory*/) override {}
  void sync_directory(const std::string& /*directory*/) override {}

  void check_writable(const std::string& directory) override {
    const std::string probe = directory + "/.weir-probe-" + random_id();
    hasty_s3().put(probe, "");
    hasty_s3().remove(probe);
  }

  void remove_directory(const std::string& directory) override {
    const S3Client::Listing listing = s3().list(directory);
    for (const std::string& name : listing.objects) remove(directory + "/" + name);
    for (const std::string& name : listing.directories) remove_directory(directory + "/" + name);
  }

  /// The parts only cost money, so a policy that hides them stops no job.
  std::function<void()> find_unfinished(const std::string& directory) override {
    std::vector<S3Client::Upload> uploads;
    if (const auto error = error_from([&] { uploads = s3().uploads_in(directory); })) {
      log::warn(error->what());
    }
    return [uploads] {
      for (const S3Client::Upload& upload : uploads) {
        if (const auto error = error_from([&] { s3().abort(upload); })) log::warn(error->what());
      }
    };
  }

 private:
  OpenObjects open_objects_;
};

}  // namespace

FileSystem& s3_file_system() {
  static S3FileSystem instance;
  return instance;
}

}  // namespace weir::storage

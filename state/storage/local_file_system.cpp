#include <cstdio>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

#include "base/ids.h"
#include "state/storage/file_systems.h"

namespace weir::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnpublishedPrefix = "unpublished-";

class LocalFile final : public Reader, public Writer, public Lock {
 public:
  explicit LocalFile(File file) : file_(std::move(file)) {}

  const std::string& location() const override { return file_.path(); }
  std::string read(std::size_t count) override { return file_.read(count); }

  void write(std::string_view bytes) override { file_.write(bytes); }
  void set_direct(bool direct) override { file_.set_direct(direct); }
  void finish() override { file_.sync(); }

 private:
  File file_;
};

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<Reader> open(const std::string& path) override {
    return std::make_unique<LocalFile>(File::open_for_reading(path));
  }

  std::unique_ptr<Writer> create(const std::string& path) override {
    return std::make_unique<LocalFile>(File::create(path));
  }

  bool put(const std::string& path, std::string_view content, PutOptions options) override {
    const fs::path directory = fs::path(absolute_path(path)).parent_path();
    const std::string unpublished = directory / (std::string(kUnpublishedPrefix) + random_id());
    File file = File::create(unpublished);
    if (options.is_private && ::chmod(unpublished.c_str(), S_IRUSR | S_IWUSR) != 0) {
      fail_on_file("protect", path);
    }
    file.write(content);
    file.sync();
    if (options.may_replace) {
      if (std::rename(unpublished.c_str(), path.c_str()) != 0) fail_on_file("replace", path);
    } else if (!rename_if_absent(unpublished, path)) {
      remove_file(unpublished);
      return false;
    }
    weir::sync_directory(directory);
    return true;
  }

  void remove(const std::string& path) override { remove_file(path); }

  bool exists(const std::string& path) override { return path_exists(path); }

  std::int64_t modified_at(const std::string& path) override {
    std::error_code error;
    const fs::file_time_type time = fs::last_write_time(path, error);
    if (error) fail_on_file("read", path, error.value());
    return time.time_since_epoch().count();
  }

  std::unique_ptr<Lock> lock(const std::string& path, Taking taking) override {
    // The holder keeps a file that nobody can find.
    if (taking == Taking::kByForce) remove_file(path);
    File file = File::create(path);
    return file.try_lock() ? std::make_unique<LocalFile>(std::move(file)) : nullptr;
  }

  bool is_directory(const std::string& path) override {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
  }

  std::vector<std::string> list(const std::string& directory) override {
    return list_directory(directory);
  }

  void make_directories(const std::string& directory) override {
    weir::make_directories(directory);
  }

  void sync_directory(const std::string& directory) override { weir::sync_directory(directory); }

  void check_writable(const std::string& directory) override {
    make_directories(directory);
    if (::access(directory.c_str(), W_OK) != 0) fail_on_file("write to", directory);
  }

  void remove_directory(const std::string& directory) override {
    std::error_code error;
    fs::remove_all(directory, error);
    if (error) fail_on_file("delete", directory, error.value());
  }

  std::function<void()> find_unfinished(const std::string& directory) override {
    return [directory, names = list(directory)] {
      for (const std::string& name : names) {
        if (name.starts_with(kUnpublishedPrefix)) remove_file(directory + "/" + name);
      }
    };
  }
};

}  // namespace

FileSystem& local_file_system() {
  static LocalFileSystem instance;
  return instance;
}

}  // namespace weir::storage

#include "state/storage/s3_lock.h"

#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/blocking.h"
#include "base/executor.h"
#include "base/ids.h"
#include "state/storage/s3_client.h"

namespace weir::storage {
namespace {

using namespace std::chrono_literals;
using Temper = S3Client::Temper;

constexpr Duration kLookInterval = 1s;
constexpr Duration kTimeToAnswer = 3 * kLookInterval;
constexpr std::size_t kLongestName = 64;

std::optional<std::string> name_in(const std::string& location, Temper temper) {
  return S3Client::instance(temper)
      .get(location, 0, kLongestName)
      .transform([](const S3Client::Piece& piece) { return piece.bytes; });
}

class S3Lock final : public Lock {
 public:
  S3Lock(std::string location, std::string name)
      : location_(std::move(location)), name_(std::move(name)) {
    loop_.post_after(kLookInterval, [this] { defend(); });
  }

  ~S3Lock() override {
    loop_.shut_down();
    if (!is_reachable_) return;
    // If this fails, the next run only has to wait.
    error_from([&] {
      if (is_own()) S3Client::instance(Temper::kHasty).remove(location_);
    });
  }

 private:
  bool is_own() const { return name_in(location_, Temper::kHasty) == name_; }

  void defend() {
    is_reachable_ = !error_from([&] {
      if (!is_own()) S3Client::instance(Temper::kHasty).put(location_, name_);
    });
    loop_.post_after(kLookInterval, [this] { defend(); });
  }

  const std::string location_;
  const std::string name_;
  bool is_reachable_ = true;
  EventLoop loop_;
};

bool is_defended(const std::string& location, const std::string& name) {
  for (const Deadline deadline(kTimeToAnswer, {}); !deadline.expired();) {
    deadline.back_off(250ms);
    if (name_in(location, Temper::kPatient).value_or(name) != name) return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<Lock> lock_on_s3(const std::string& location, Taking taking) {
  const S3Client& s3 = S3Client::instance(Temper::kPatient);
  const std::string name = random_id();
  if (!s3.put_if_absent(location, name)) {
    s3.put(location, name);
    if (taking == Taking::kIfFree && is_defended(location, name)) return nullptr;
  } else if (s3.put_if_absent(location, name)) {
    s3.remove(location);
    throw PermanentError(
        fmt::format("the server of {} ignores 'If-None-Match', without which a stale run could "
                    "overwrite a checkpoint",
                    quote_path(location)));
  }
  return std::make_unique<S3Lock>(location, name);
}

}  // namespace weir::storage

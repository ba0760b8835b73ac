// The only file that knows the AWS SDK.

#include "state/storage/s3_client.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <utility>

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentials.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>
#include <fmt/format.h>

#include "base/blocking.h"
#include "base/file.h"
#include "base/host_certificates.h"
#include "base/location.h"
#include "base/log.h"
#include "base/text.h"
#include "state/storage/s3_config.h"

namespace weir::storage {
namespace {

using namespace std::chrono_literals;
namespace model = Aws::S3::Model;
using Aws::S3::S3Error;
using Aws::S3::S3Errors;
using Status = Aws::Http::HttpResponseCode;

/// With one more request that hangs, it stays below the time that a cancelled task is given.
constexpr Duration kPatience = 15s;
constexpr Duration kLongestStall = 10s;
constexpr Duration kLongestHastyRequest = 2s;

S3Config& process_config() {
  static S3Config config;
  return config;
}

Aws::S3::S3Client connect(S3Client::Temper temper) {
  static std::once_flag once;
  // It is never shut down, as other threads may use it until the process ends.
  std::call_once(once, [] { Aws::InitAPI({}); });

  const S3Config& config = process_config();
  // Otherwise it would ask the instance's metadata service for the region, and wait if none
  // answers.
  Aws::S3::S3ClientConfiguration settings(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  settings.disableIMDS = false;
  if (!config.region.empty()) settings.region = config.region;
  if (!config.endpoint.empty()) settings.endpointOverride = config.endpoint;
  settings.useVirtualAddressing = !config.is_path_style;
  const char* const bundle = std::getenv("AWS_CA_BUNDLE");
  settings.caFile = bundle != nullptr ? bundle : host_certificate_bundle().value_or("");
  settings.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  settings.connectTimeoutMs = kLongestHastyRequest.count();
  settings.requestTimeoutMs = kLongestStall.count();
  if (temper == S3Client::Temper::kHasty) {
    settings.httpRequestTimeoutMs = kLongestHastyRequest.count();
  }
  settings.disableExpectHeader = true;
  // Many servers know only Content-MD5, which is sent instead.
  settings.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                             Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  if (config.access_key.empty()) return {settings};
  return {Aws::Auth::AWSCredentials(config.access_key, config.secret_key), nullptr, settings};
}

std::string bucket_of(const std::string& location) {
  return location.substr(kS3Scheme.size(), location.find('/', kS3Scheme.size()) - kS3Scheme.size());
}

std::string key_of(const std::string& location) {
  const std::size_t slash = location.find('/', kS3Scheme.size());
  return slash == std::string::npos ? "" : location.substr(slash + 1);
}

template <typename Request>
Request request_for(const std::string& location) {
  Request request;
  request.SetBucket(bucket_of(location));
  request.SetKey(key_of(location));
  return request;
}

template <typename Request>
Request request_under(const std::string& directory) {
  Request request;
  request.SetBucket(bucket_of(directory));
  request.SetPrefix(key_of(directory + "/"));
  return request;
}

template <typename Request>
Request with_body(Request request, std::string_view content) {
  const auto body = std::make_shared<std::stringstream>(std::string(content));
  request.SetContentMD5(
      Aws::Utils::HashingUtils::Base64Encode(Aws::Utils::HashingUtils::CalculateMD5(*body)));
  request.SetContentLength(std::ssize(content));
  request.SetContentType("application/octet-stream");
  request.SetBody(body);
  return request;
}

bool may_pass(const S3Error& error) {
  const Status status = error.GetResponseCode();
  // A conflict is two conditional writes at once.
  return status != Status::NOT_IMPLEMENTED &&
         (error.ShouldRetry() || status >= Status::INTERNAL_SERVER_ERROR ||
          status == Status::CONFLICT || error.GetExceptionName() == "ExpiredToken");
}

bool is_absent(const S3Error& error) {
  return error.GetResponseCode() == Status::NOT_FOUND &&
         error.GetErrorType() != S3Errors::NO_SUCH_BUCKET;
}

std::string explain(const S3Error& error) {
  const Status status = error.GetResponseCode();
  const std::string& endpoint = process_config().endpoint;
  if (status == Status::REQUEST_NOT_MADE) {
    return fmt::format("S3{} does not answer: {}", endpoint.empty() ? "" : " at " + quote(endpoint),
                       printable(error.GetMessage()));
  }
  std::string text = printable(fmt::format("S3 answers {} {}: {}", std::to_underlying(status),
                                           error.GetExceptionName(), error.GetMessage()));
  if (text.ends_with('.')) text.pop_back();
  if (status == Status::FORBIDDEN) {
    text += ". Check 's3.access-key' and 's3.secret-key', or the role, and the bucket's policy";
  } else if (status == Status::MOVED_PERMANENTLY) {
    text += ". Check 's3.region'";
  }
  return text;
}

[[noreturn]] void fail(std::string_view action, const std::string& location, const S3Error& error) {
  const bool is_transient = may_pass(error) || error.GetErrorType() == S3Errors::NO_SUCH_UPLOAD;
  throw Error(is_transient ? ErrorKind::kTransient : ErrorKind::kPermanent,
              fmt::format("cannot {} {}: {}", action, quote_path(location), explain(error)));
}

template <typename Outcome>
auto result_of(Outcome outcome, std::string_view action, const std::string& location) {
  if (!outcome.IsSuccess()) fail(action, location, outcome.GetError());
  return outcome.GetResultWithOwnership();
}

}  // namespace

void configure_s3(S3Config config) { process_config() = std::move(config); }

struct S3Client::Connection {
  explicit Connection(Temper chosen) : temper(chosen), client(connect(chosen)) {}

  /// Returns the first outcome that another try would not change, or the last.
  template <typename Send>
  auto persist(const std::string& location, const Send& send) const {
    const Deadline deadline(kPatience, {});
    for (Duration pause = 50ms;; pause = std::min<Duration>(2 * pause, 1s)) {
      auto outcome = send(client);
      if (outcome.IsSuccess() || !may_pass(outcome.GetError()) || temper == Temper::kHasty ||
          deadline.expired()) {
        return outcome;
      }
      // Once, and not for the odd failure that S3 has every day.
      if (pause == 200ms) {
        log::warn(fmt::format("Trying {} again for up to {}: {}", quote_path(location),
                              to_text(kPatience), explain(outcome.GetError())));
      }
      deadline.back_off(pause);
    }
  }

  const Temper temper;
  const Aws::S3::S3Client client;
};

S3Client::S3Client(Temper temper) : connection_(std::make_shared<const Connection>(temper)) {}

const S3Client& S3Client::instance(Temper temper) {
  // Never destroyed, for the same reason as the SDK.
  static const auto* const patient = new S3Client(Temper::kPatient);
  static const auto* const hasty = new S3Client(Temper::kHasty);
  return temper == Temper::kPatient ? *patient : *hasty;
}

std::optional<S3Client::Piece> S3Client::get(const std::string& location, std::uint64_t from,
                                             std::uint64_t count) const {
  auto request = request_for<model::GetObjectRequest>(location);
  request.SetRange(fmt::format("bytes={}-{}", from, from + count - 1));
  auto outcome = connection_->persist(location, [&](auto& s3) { return s3.GetObject(request); });
  if (!outcome.IsSuccess()) {
    if (is_absent(outcome.GetError())) return std::nullopt;
    if (outcome.GetError().GetResponseCode() == Status::REQUESTED_RANGE_NOT_SATISFIABLE) {
      return Piece{.total = from};
    }
  }
  const model::GetObjectResult result = result_of(std::move(outcome), "read", location);
  std::ostringstream body;
  body << result.GetBody().rdbuf();
  Piece piece{.bytes = std::move(body).str()};
  const std::string& range = result.GetContentRange();
  piece.total = parse_integer(range.substr(range.find('/') + 1)).value_or(std::ssize(piece.bytes));
  return piece;
}

std::optional<std::int64_t> S3Client::modified_at(const std::string& location) const {
  const auto request = request_for<model::HeadObjectRequest>(location);
  auto outcome = connection_->persist(location, [&](auto& s3) { return s3.HeadObject(request); });
  if (!outcome.IsSuccess() && is_absent(outcome.GetError())) return std::nullopt;
  return result_of(std::move(outcome), "look for", location).GetLastModified().Millis();
}

void S3Client::put(const std::string& location, std::string_view content) const {
  const auto request = request_for<model::PutObjectRequest>(location);
  const auto send = [&](auto& s3) { return s3.PutObject(with_body(request, content)); };
  result_of(connection_->persist(location, send), "write", location);
}

bool S3Client::put_if_absent(const std::string& location, std::string_view content) const {
  const auto request = request_for<model::PutObjectRequest>(location).WithIfNoneMatch("*");
  const auto outcome = connection_->persist(
      location, [&](auto& s3) { return s3.PutObject(with_body(request, content)); });
  if (outcome.IsSuccess()) return true;
  if (outcome.GetError().GetResponseCode() == Status::PRECONDITION_FAILED) return false;
  fail("write", location, outcome.GetError());
}

void S3Client::remove(const std::string& location) const {
  const auto request = request_for<model::DeleteObjectRequest>(location);
  const auto outcome =
      connection_->persist(location, [&](auto& s3) { return s3.DeleteObject(request); });
  if (!outcome.IsSuccess() && !is_absent(outcome.GetError())) {
    fail("delete", location, outcome.GetError());
  }
}

S3Client::Listing S3Client::list(const std::string& directory) const {
  auto request = request_under<model::ListObjectsV2Request>(directory).WithDelimiter("/");
  const std::size_t prefix = request.GetPrefix().size();
  const auto send = [&](auto& s3) { return s3.ListObjectsV2(request); };
  Listing listing;
  while (true) {
    const auto page = result_of(connection_->persist(directory, send), "list", directory);
    for (const model::Object& object : page.GetContents()) {
      // Some tools mark a directory with an object of that name.
      if (object.GetKey().size() > prefix)
        listing.objects.push_back(object.GetKey().substr(prefix));
    }
    for (const model::CommonPrefix& common : page.GetCommonPrefixes()) {
      listing.directories.push_back(common.GetPrefix().substr(prefix));
      listing.directories.back().pop_back();
    }
    if (!page.GetIsTruncated()) return listing;
    request.SetContinuationToken(page.GetNextContinuationToken());
  }
}

S3Client::Upload S3Client::begin_upload(const std::string& location) const {
  const auto request = request_for<model::CreateMultipartUploadRequest>(location);
  const auto send = [&](auto& s3) { return s3.CreateMultipartUpload(request); };
  return {location,
          result_of(connection_->persist(location, send), "write", location).GetUploadId()};
}

void S3Client::add_part(Upload& upload, std::string_view content) const {
  const auto request = request_for<model::UploadPartRequest>(upload.location)
                           .WithUploadId(upload.id)
                           .WithPartNumber(static_cast<int>(upload.tags.size() + 1));
  const auto send = [&](auto& s3) { return s3.UploadPart(with_body(request, content)); };
  upload.tags.push_back(
      result_of(connection_->persist(upload.location, send), "write", upload.location).GetETag());
}

void S3Client::complete(const Upload& upload) const {
  model::CompletedMultipartUpload parts;
  for (int number = 0; const std::string& tag : upload.tags) {
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(tag));
  }
  const auto request = request_for<model::CompleteMultipartUploadRequest>(upload.location)
                           .WithUploadId(upload.id)
                           .WithMultipartUpload(parts);
  const auto send = [&](auto& s3) { return s3.CompleteMultipartUpload(request); };
  result_of(connection_->persist(upload.location, send), "write", upload.location);
}

void S3Client::abort(const Upload& upload) const {
  const auto request =
      request_for<model::AbortMultipartUploadRequest>(upload.location).WithUploadId(upload.id);
  const auto outcome = connection_->persist(
      upload.location, [&](auto& s3) { return s3.AbortMultipartUpload(request); });
  if (!outcome.IsSuccess() && !is_absent(outcome.GetError())) {
    fail("abort the upload of", upload.location, outcome.GetError());
  }
}

std::vector<S3Client::Upload> S3Client::uploads_in(const std::string& directory) const {
  auto request = request_under<model::ListMultipartUploadsRequest>(directory);
  const auto send = [&](auto& s3) { return s3.ListMultipartUploads(request); };
  std::vector<Upload> uploads;
  while (true) {
    const auto page =
        result_of(connection_->persist(directory, send), "list the uploads in", directory);
    for (const model::MultipartUpload& upload : page.GetUploads()) {
      uploads.push_back({fmt::format("{}{}/{}", kS3Scheme, request.GetBucket(), upload.GetKey()),
                         upload.GetUploadId()});
    }
    if (!page.GetIsTruncated()) return uploads;
    request.SetKeyMarker(page.GetNextKeyMarker());
    request.SetUploadIdMarker(page.GetNextUploadIdMarker());
  }
}

}  // namespace weir::storage

#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tests/e2e/harness/process.h"
#include "tests/e2e/harness/relay.h"

/// Real servers as child processes, each on ports and in a directory of its own. Their constructors
/// return once they serve.
namespace weir::e2e {

class EtcdServer {
 public:
  /// With `certificates`, a folder with a self-signed node.pem and node.key, it demands mutual TLS.
  explicit EtcdServer(std::filesystem::path directory, std::filesystem::path certificates = {});

  std::string address() const { return client_port_.address(); }
  /// As KEY=VALUE: those of a cluster that elects its leader here, with a lease of 3 seconds.
  std::vector<std::string> settings() const;
  Process& process() { return *process_; }
  /// Returns what etcdctl prints.
  std::string control(std::vector<std::string> arguments) const;

 private:
  const std::filesystem::path directory_;
  const std::filesystem::path certificates_;
  const ReservedPort client_port_;
  const ReservedPort peer_port_;
  std::unique_ptr<Process> process_;
};

/// SeaweedFS, with one bucket.
class S3Server {
 public:
  static constexpr const char* kBucket = "s3://weir";
  static constexpr const char* kSecret = "not-a-real-secret";

  explicit S3Server(const std::filesystem::path& directory);
  S3Server(const S3Server&) = delete;
  S3Server& operator=(const S3Server&) = delete;
  ~S3Server();

  /// As KEY=VALUE: those that reach it by way of network().
  std::vector<std::string> settings() const;
  Relay& network() { return relay_; }

  /// The keys under a location, at any depth, without that location and its slash.
  std::vector<std::string> objects_in(const std::string& location) const;
  /// The same for uploads in parts that have not ended.
  std::vector<std::string> uploads_in(const std::string& location) const;

 private:
  std::vector<std::string> keys_in(const std::string& location, const std::string& query) const;

  const ReservedPort port_;
  const ReservedPort relayed_port_;
  const std::array<ReservedPort, 7> inner_ports_;
  Relay relay_{relayed_port_, port_};
  std::unique_ptr<Process> process_;
};

/// Each setting after a "-D".
std::vector<std::string> as_flags(const std::vector<std::string>& settings);

}  // namespace weir::e2e

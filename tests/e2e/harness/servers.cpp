#include "tests/e2e/harness/servers.h"

#include <fstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "tests/e2e/harness/broker_process.h"

namespace weir::e2e {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

EtcdServer::EtcdServer(fs::path directory, fs::path certificates)
    : directory_(std::move(directory)), certificates_(std::move(certificates)) {
  fs::create_directories(directory_);
  const std::string clients = (certificates_.empty() ? "http://" : "https://") + address();
  const std::string peers = "http://" + peer_port_.address();
  Words arguments = {"etcd",
                     "--data-dir=etcd",
                     "--listen-client-urls=" + clients,
                     "--advertise-client-urls=" + clients,
                     "--listen-peer-urls=" + peers,
                     "--initial-advertise-peer-urls=" + peers,
                     "--initial-cluster=default=" + peers};
  if (!certificates_.empty()) {
    arguments.insert(arguments.end(),
                     {"--client-cert-auth", "--cert-file", certificates_ / "node.pem", "--key-file",
                      certificates_ / "node.key", "--trusted-ca-file", certificates_ / "node.pem"});
  }
  process_ = std::make_unique<Process>(Command{.arguments = arguments, .directory = directory_});
  process_->await_log("client requests on");
}

Words EtcdServer::settings() const {
  Words settings = {"high-availability.type=etcd", "high-availability.etcd.endpoints=" + address(),
                    "high-availability.etcd.lease-duration=3s"};
  if (certificates_.empty()) return settings;
  for (const auto& [key, file] :
       {std::pair("certificate", "node.pem"), {"key", "node.key"}, {"ca", "node.pem"}}) {
    settings.push_back(
        fmt::format("high-availability.etcd.tls.{}={}", key, (certificates_ / file).string()));
  }
  return settings;
}

std::string EtcdServer::control(Words arguments) const {
  arguments.insert(arguments.begin(), {"etcdctl", "--endpoints=" + address()});
  return output_of(arguments, directory_);
}

S3Server::S3Server(const fs::path& directory) {
  fs::create_directories(directory);
  // Anyone may list, so that the tests need not sign.
  std::ofstream(directory / "identities.json") << fmt::format(
      R"({{"identities": [{{"name": "anonymous", "actions": ["Read", "List"]}},
           {{"name": "weir", "actions": ["Read", "List", "Write"],
             "credentials": [{{"accessKey": "weir", "secretKey": "{}"}}]}}]}})",
      kSecret);
  Words arguments = {"weed",
                     "server",
                     "-dir=.",
                     "-ip=127.0.0.1",
                     "-ip.bind=127.0.0.1",
                     "-master.telemetry=false",
                     "-master.raftHashicorp",
                     "-master.electionTimeout=1s",
                     "-master.volumeSizeLimitMB=1024",
                     "-volume.max=32",
                     "-filer.localSocket=filer.sock",
                     "-s3",
                     "-s3.config=identities.json",
                     "-s3.localSocket=s3.sock",
                     "-s3.port.iceberg=0",
                     fmt::format("-s3.port={}", port_.number())};
  for (std::size_t index = 0;
       const char* flag : {"filer.port", "filer.port.grpc", "master.port", "master.port.grpc",
                           "volume.port", "volume.port.grpc", "s3.port.grpc"}) {
    arguments.push_back(fmt::format("-{}={}", flag, inner_ports_.at(index++).number()));
  }
  process_ = std::make_unique<Process>(Command{.arguments = arguments, .directory = directory});
  process_->await("SeaweedFS has a volume server", [&] {
    return http_get(inner_ports_[2].number(), "/dir/status").contains("Url");
  });
  // A file that is written through the filer makes the bucket.
  process_->await("SeaweedFS has a bucket", [&] {
    return http_exchange(inner_ports_[0].number(),
                         "PUT /buckets/weir/first HTTP/1.0\r\nContent-Length: 1\r\n\r\nx")
               .status == 201;
  });
  // It listens some seconds before it can store anything.
  process_->await("SeaweedFS stores an object", [&] {
    return Process({.arguments = {"curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "2",
                                  "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                                  "--aws-sigv4", "aws:amz:us-east-1:s3", "--user",
                                  fmt::format("weir:{}", kSecret), "--request", "PUT", "--data",
                                  "x", "http://" + port_.address() + "/weir/second"},
                    .directory = directory})
               .wait() == 0;
  });
}

S3Server::~S3Server() {
  process_.reset();
  // No flag moves these.
  for (const auto& [part, index] :
       {std::pair("filer", 1), {"master", 3}, {"volume", 5}, {"s3", 6}}) {
    std::error_code ignored;
    fs::remove(fmt::format("/tmp/seaweedfs-{}-grpc-{}.sock", part, inner_ports_.at(index).number()),
               ignored);
  }
}

Words S3Server::settings() const {
  return {"s3.endpoint=http://" + relayed_port_.address(), "s3.path.style.access=true",
          "s3.access-key=weir", fmt::format("s3.secret-key={}", kSecret)};
}

Words S3Server::objects_in(const std::string& location) const {
  return keys_in(location, "list-type=2");
}

Words S3Server::uploads_in(const std::string& location) const {
  return keys_in(location, "uploads");
}

Words S3Server::keys_in(const std::string& location, const std::string& query) const {
  const std::string prefix = location.substr(std::string_view(kBucket).size() + 1) + "/";
  const std::string page =
      http_get(port_.number(), fmt::format("/weir?{}&prefix={}", query, prefix));
  if (!page.contains("<IsTruncated>false")) throw std::runtime_error("cannot list: " + page);
  const std::string label = "<Key>" + prefix;
  Words keys;
  for (std::size_t at = page.find(label); at != std::string::npos; at = page.find(label, at)) {
    at += label.size();
    keys.push_back(page.substr(at, page.find('<', at) - at));
  }
  return keys;
}

Words as_flags(const Words& settings) {
  Words flags;
  for (const std::string& setting : settings) flags.insert(flags.end(), {"-D", setting});
  return flags;
}

}  // namespace weir::e2e

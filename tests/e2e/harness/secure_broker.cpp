#include "tests/e2e/harness/secure_broker.h"

#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include "tests/e2e/harness/broker_process.h"
#include "tests/e2e/harness/kafka.h"
#include "tests/e2e/harness/wait.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

template <typename T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*destroy)(T*)) {
  if (object == nullptr) throw std::runtime_error("the test cannot manage ACLs");
  return {object, destroy};
}

/// It serves as a filter too.
auto to_binding(const Acl& acl) {
  static const std::map<std::string, rd_kafka_ResourceType_t> kResources = {
      {"Topic", RD_KAFKA_RESOURCE_TOPIC},
      {"Group", RD_KAFKA_RESOURCE_GROUP},
      {"TransactionalId", RD_KAFKA_RESOURCE_TRANSACTIONAL_ID}};
  static const std::map<std::string, rd_kafka_AclOperation_t> kOperations = {
      {"READ", RD_KAFKA_ACL_OPERATION_READ},
      {"WRITE", RD_KAFKA_ACL_OPERATION_WRITE},
      {"CREATE", RD_KAFKA_ACL_OPERATION_CREATE},
      {"DESCRIBE", RD_KAFKA_ACL_OPERATION_DESCRIBE}};
  return own(rd_kafka_AclBinding_new(
                 kResources.at(acl.resource), acl.name.substr(0, acl.name.find('*')).c_str(),
                 acl.name.ends_with('*') ? RD_KAFKA_RESOURCE_PATTERN_PREFIXED
                                         : RD_KAFKA_RESOURCE_PATTERN_LITERAL,
                 fmt::format("User:{}", SecureBroker::kUser).c_str(), "*",
                 kOperations.at(acl.operation), RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0),
             rd_kafka_AclBinding_destroy);
}

void set_acls(const std::vector<Acl>& acls, bool are_wanted) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  rd_kafka_conf_set(conf, "bootstrap.servers", broker_address().c_str(), nullptr, 0);
  rd_kafka_conf_set(conf, "enable.sparse.connections", "false", nullptr, 0);
  const auto client = own(rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0), rd_kafka_destroy);
  const auto queue = own(rd_kafka_queue_new(client.get()), rd_kafka_queue_destroy);
  const auto answer = [&] {
    return own(rd_kafka_queue_poll(queue.get(), -1), rd_kafka_event_destroy);
  };
  for (const Acl& acl : acls) {
    const auto binding = to_binding(acl);
    rd_kafka_AclBinding_t* pointer = binding.get();
    (are_wanted ? rd_kafka_CreateAcls : rd_kafka_DeleteAcls)(client.get(), &pointer, 1, nullptr,
                                                             queue.get());
    answer();
    wait_until("the broker knows of the change to the ACLs of " + acl.name, [&] {
      rd_kafka_DescribeAcls(client.get(), pointer, nullptr, queue.get());
      const auto described = answer();
      if (rd_kafka_event_error(described.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
      std::size_t count = 0;
      rd_kafka_DescribeAcls_result_acls(described.get(), &count);
      return (count > 0) == are_wanted;
    });
  }
}

}  // namespace

SecureBroker::SecureBroker()
    : directory_(fs::temp_directory_path() / fmt::format("weir-secure-broker-{}", plain.number())) {
  fs::remove_all(directory_);
  fs::create_directory(directory_);
  output_of({fs::absolute("tests/e2e/harness/make_certificates.sh"), kPassword}, directory_);
  configure();
  const std::string user = fmt::format("=[name={},password={}]", kUser, kPassword);
  output_of(java({"kafka.tools.StorageTool", "format", "--cluster-id", "WeirSecuredTestCluster",
                  "--config", "server.properties", "--add-scram", "SCRAM-SHA-256" + user,
                  "--add-scram", "SCRAM-SHA-512" + user}),
            directory_);
  start();
  setenv("WEIR_TEST_KAFKA", plain.address().c_str(), 1);
}

SecureBroker::~SecureBroker() {
  process_.reset();
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
}

void SecureBroker::configure() const {
  std::ofstream out = begin_broker_properties(directory_, 0, 1);
  out << "controller.quorum.voters=0@" << controller_.address() << "\n";
  const std::string listeners = fmt::format(
      "PLAINTEXT://{},CONTROLLER://{},TLS://{},MISNAMED://{},MUTUAL://{},SASLTLS://{},"
      "SASLPLAIN://{},RELAYED://",
      plain.address(), controller_.address(), tls.address(), misnamed.address(),
      mutual_tls.address(), sasl_tls.address(), sasl_plain.address());
  out << "listeners=" << listeners << relayed.address() << "\n"
      << "advertised.listeners=" << listeners << relay.address() << R"(
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MISNAMED:SSL,\
  MUTUAL:SSL,SASLTLS:SASL_SSL,SASLPLAIN:SASL_PLAINTEXT,RELAYED:SASL_SSL
num.network.threads=1
# After a kill, the new process waits this long to take the place of the old one.
broker.session.timeout.ms=6000

authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS

ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=root.crt
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
listener.name.misnamed.ssl.keystore.location=misnamed.pem
listener.name.mutual.ssl.client.auth=required

sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
listener.name.saslplain.sasl.enabled.mechanisms=SCRAM-SHA-256
)";
  const auto add_login = [&](std::string_view where, const std::string& module) {
    out << fmt::format("listener.name.{}.sasl.jaas.config=org.apache.kafka.common.security.{};\n",
                       where, module);
  };
  add_login("saslplain.scram-sha-256", "scram.ScramLoginModule required");
  for (const std::string listener : {"sasltls", "relayed"}) {
    add_login(listener + ".scram-sha-512", "scram.ScramLoginModule required");
    add_login(listener + ".plain",
              fmt::format(R"(plain.PlainLoginModule required user_{}="{}")", kUser, kPassword));
    add_login(listener + ".oauthbearer",
              R"(oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="-")");
  }
}

void SecureBroker::start() {
  process_.emplace(broker_command(directory_));
  await_broker(*process_);
}

void SecureBroker::restart() {
  process_->kill();
  start();
}

void SecureBroker::allow(const std::vector<Acl>& acls) { set_acls(acls, true); }
void SecureBroker::revoke(const Acl& acl) { set_acls({acl}, false); }

}  // namespace weir::e2e

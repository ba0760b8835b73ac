// Jobs on a secured broker. All these tests run in one process, since they share that broker.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <sstream>
#include <tuple>

#include <fmt/format.h>

#include "tests/e2e/harness/fixture.h"
#include "tests/e2e/harness/relay.h"
#include "tests/e2e/harness/secure_broker.h"
#include "tests/e2e/harness/token_endpoint.h"

namespace weir::e2e {
namespace {

namespace fs = std::filesystem;

const std::string kPassword = SecureBroker::kPassword;
const std::string kPackage = "org.apache.flink.kafka.shaded.org.apache.kafka.common.security.";

/// Even this must not show a secret.
const Settings kDebugLog = {{"debug", "broker,conf,security"}};

std::unique_ptr<SecureBroker> broker;

class SharedBroker : public testing::Environment {
  void SetUp() override {
    // The token endpoint is on loopback, whatever proxy the machine has.
    setenv("no_proxy", "*", 1);
    broker = std::make_unique<SecureBroker>();
  }
  void TearDown() override { broker.reset(); }
};

[[maybe_unused]] const auto* const kSharedBroker =
    testing::AddGlobalTestEnvironment(new SharedBroker);

std::string content_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

/// The rows of the manual's table, with its placeholders.
std::vector<Acl> acls_of_the_manual() {
  std::string page = content_of("docs/kafka-security.md");
  std::erase_if(page, [](char c) { return c == '`' || c == '|'; });
  std::istringstream lines(page.substr(page.find(" Resource  Name  Operation ")));
  std::vector<Acl> acls;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    Acl acl;
    std::istringstream(line) >> acl.resource >> acl.name >> acl.operation;
    if (acl.name.starts_with('<')) acls.push_back(acl);
  }
  return acls;
}

/// As an error starts to name the resource.
std::string in_words(const Acl& acl) {
  const Settings words = {
      {"Topic", "topic"}, {"Group", "group"}, {"TransactionalId", "transactional id"}};
  return fmt::format("{} '{}", words.at(acl.resource), acl.name.substr(0, acl.name.find('*')));
}

Settings operator+(Settings base, const Settings& changes) {
  for (const auto& [key, value] : changes) base[key] = value;
  return base;
}

Settings over_tls(const ReservedPort& port) {
  return {{"bootstrap.servers", port.address()},
          {"security.protocol", "SSL"},
          {"ssl.truststore.type", "PEM"},
          {"ssl.truststore.location", broker->file("root.crt")}};
}

Settings with_password(const std::string& mechanism, const std::string& password = kPassword) {
  return over_tls(broker->sasl_tls) +
         Settings{{"security.protocol", "SASL_SSL"},
                  {"sasl.mechanism", mechanism},
                  {"sasl.jaas.config",
                   fmt::format(
                       "{}{} required\n  username=\"job\"\n  password=\"{}\";", kPackage,
                       mechanism == "PLAIN" ? "plain.PlainLoginModule" : "scram.ScramLoginModule",
                       password)}};
}

Settings with_key_store(const std::string& path) {
  return over_tls(broker->mutual_tls) +
         Settings{{"ssl.keystore.location", path}, {"ssl.keystore.password", kPassword}};
}

class Secured : public EndToEnd {
 protected:
  Secured() { create_topics({.input_partitions = 2, .output_partitions = 1}); }

  /// Every secret of these tests has "hunter2" in it, or is a key or a token.
  void TearDown() override {
    std::string everything = transcript_without_commands() + answers;
    if (fs::exists(checkpoints())) {
      for (const auto& entry : fs::recursive_directory_iterator(checkpoints())) {
        if (entry.is_regular_file()) everything += content_of(entry.path());
      }
    }
    for (const std::string& secret :
         {std::string("hunter2"), std::string("PRIVATE KEY"), std::string("eyJhbGciOi"),
          content_of(broker->file("client-encrypted.key")).substr(200, 20)}) {
      EXPECT_FALSE(everything.contains(secret)) << secret;
    }
    EndToEnd::TearDown();
  }

  std::string transcript_without_commands() {
    std::string text;
    std::istringstream lines(transcript());
    for (std::string line; std::getline(lines, line);) text += line.starts_with("--- ") ? "" : line;
    return text;
  }

  /// In place of the settings of an earlier call.
  void connect(const Settings& source, const Settings& sink) {
    for (const auto& [key, value] : earlier_) {
      for (Settings* table : {&job.source, &job.sink}) table->erase("properties." + key);
    }
    for (const auto& [key, value] : source) job.source["properties." + key] = value;
    for (const auto& [key, value] : sink) job.sink["properties." + key] = value;
    earlier_ = source + sink;
  }
  void connect(const Settings& both) { connect(both, both); }

  Acl for_this_job(Acl acl) const {
    const Settings names = {
        {"<input>", input}, {"<output>", output}, {"<group>", name}, {"<prefix>", name}};
    const std::size_t length = acl.name.find('>') + 1;
    acl.name.replace(0, length, names.at(acl.name.substr(0, length)));
    return acl;
  }

  std::vector<Acl> needed_acls() const {
    std::vector<Acl> acls = acls_of_the_manual();
    for (Acl& acl : acls) acl = for_this_job(acl);
    return acls;
  }

  /// Resumes the job and lets it commit new rows, until each of these has served its source or its
  /// sink.
  void expect_to_work(const std::vector<Settings>& all) {
    SecureBroker::allow(needed_acls());
    for (std::size_t first = 0; first < all.size(); first += 2) {
      connect(all[first], all[std::min(first + 1, all.size() - 1)]);
      Weir& run = start_and_commit_rows();
      keep_answers_of(run);
      EXPECT_EQ(run.metric(kRestarts), 0);
      EXPECT_EQ(run.stop(), 0);
    }
    EXPECT_EQ(anomalies(), "");
  }

  void expect_refusal(const Settings& settings, int status, const Words& phrases) {
    connect(settings);
    Weir& run = start();
    expect_exit(run, status);
    // Not merely in a warning on the way.
    const std::string log = run.log();
    const std::string error =
        log.substr(log.rfind(status == 1 ? "Job 'copy' failed" : "cannot use"));
    for (const std::string& phrase : phrases) EXPECT_THAT(error, HasSubstr(phrase));
  }

  /// For TearDown() to search.
  void keep_answers_of(Weir& run) {
    const std::string announcement = fmt::format("The REST API is at http://{}:", kLoopback);
    const std::string log = run.log();
    const auto port = static_cast<std::uint16_t>(
        std::stoi(log.substr(log.find(announcement) + announcement.size())));
    for (const char* path :
         {"/jobs/copy", "/jobs/copy/exceptions", "/jobs/copy/checkpoints", "/weir/jobs/copy"}) {
      const std::string answer = http_get(port, path);
      EXPECT_THAT(answer, AllOf(HasSubstr("{"), Not(HasSubstr("\"errors\"")))) << path;
      answers += answer;
    }
    answers += http_get(run.metrics_port(), "/metrics");
    Weir& explain = weir({"explain", "job.sql"});
    EXPECT_EQ(explain.wait(), 0);
    answers += explain.output();
  }

  void keytool(Words arguments) {
    arguments.insert(arguments.begin(), {"keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt"});
    ASSERT_EQ(spawn({.arguments = arguments}).wait(), 0);
  }

  std::string answers;

 private:
  Settings earlier_;
};

using Tls = Secured;

TEST_F(Tls, TrustStoresOfEveryKindWork) {
  keytool({"-importcert", "-file", broker->file("root.crt"), "-keystore", "trust.jks", "-storepass",
           kPassword});
  const Settings bare = {{"bootstrap.servers", broker->tls.address()},
                         {"security.protocol", "ssl"}};
  expect_to_work({
      // keytool writes PKCS#12, whatever the file is called.
      bare + Settings{{"ssl.truststore.location", "trust.jks"},
                      {"ssl.truststore.type", "JKS"},
                      {"ssl.truststore.password", kPassword}},
      bare + Settings{{"ssl.truststore.certificates",
                       on_one_line(content_of(broker->file("stranger.crt")) +
                                   content_of(broker->file("root.crt")))}},
      bare + Settings{{"ssl.truststore.location", broker->file("issuer.crt")}},
      bare + Settings{{"ssl.ca.location", broker->file("root.crt")}},
      over_tls(broker->misnamed) + Settings{{"ssl.endpoint.identification.algorithm", ""}},
      bare + Settings{{"enable.ssl.certificate.verification", "false"}},
  });
}

TEST_F(Tls, WithoutATrustStoreTheHostsCertificatesCount) {
  connect({{"bootstrap.servers", broker->tls.address()}, {"security.protocol", "SSL"}});
  make_bounded();
  feed(kKeys);
  write_file("job.sql", job.sql());
  const auto run_with = [&](const std::string& file) -> Weir& {
    return weir({"run", "job.sql", "-D", "metrics.port=0", "-D", "rest.port=0"},
                {"SSL_CERT_DIR=", "SSL_CERT_FILE=" + file});
  };
  expect_exit(run_with(""), 1, {"is not trusted"});
  expect_exit(run_with(broker->file("root.crt")), 0);
  EXPECT_EQ(anomalies(), "");
}

TEST_F(Tls, KeyStoresOfEveryKindWork) {
  const Settings bare = over_tls(broker->mutual_tls);
  expect_to_work({
      with_key_store(broker->file("client.p12")) + kDebugLog,
      with_key_store(broker->file("client-rc2.p12")),
      bare + Settings{{"ssl.keystore.type", "PEM"},
                      {"ssl.keystore.location", broker->file("client.pem")},
                      {"ssl.key.password", kPassword}},
      bare + Settings{{"ssl.keystore.key",
                       on_one_line(content_of(broker->file("client-encrypted.key")))},
                      {"ssl.keystore.certificate.chain", content_of(broker->file("client.chain"))},
                      {"ssl.key.password", kPassword}},
      bare + Settings{{"ssl.key.location", broker->file("client.key")},
                      {"ssl.certificate.location", broker->file("client.chain")}},
  });
}

TEST_F(Tls, AJksFileGetsTheCommandThatConvertsIt) {
  keytool({"-importkeystore", "-srckeystore", broker->file("client.p12"), "-srcstorepass",
           kPassword, "-destkeystore", "my keys.jks", "-deststoretype", "JKS", "-deststorepass",
           kPassword});
  connect(with_key_store("my keys.jks"));
  Weir& run = start();
  expect_exit(run, 2, {"'properties.ssl.keystore.location'", "is a JKS file"});
  const std::string log = run.log();
  const std::string command = log.substr(log.rfind("keytool -importkeystore"));
  // It asks for the new password twice, then for the old one.
  ASSERT_EQ(spawn({.arguments = {"bash", "-c", command},
                   .input = fmt::format("{0}\n{0}\n{0}\n", kPassword)})
                .wait(),
            0);
  expect_to_work({with_key_store("my keys.p12")});
}

TEST_F(Tls, AStoreThatCannotBeUsedIsNamedButPlanningNeedsNone) {
  expect_refusal(with_key_store("gone.p12"), 2, {"ssl.keystore.location", "gone.p12"});
  expect_exit(weir({"explain", "job.sql"}), 0);
  expect_refusal(with_key_store("job.sql"), 2, {"is neither PEM nor PKCS#12"});
  expect_refusal(with_key_store(broker->file("client.p12")) +
                     Settings{{"ssl.keystore.password", "hunter2-wrong"}},
                 2, {"client.p12' has another password"});
  expect_refusal(with_key_store(broker->file("client.pem")), 2,
                 {"'properties.ssl.key.password' is missing or wrong"});
  expect_refusal(with_key_store(broker->file("client.key")), 2,
                 {"no certificate for its private key"});
  expect_refusal(with_key_store(broker->file("client.crt")), 2, {"one private key, but holds 0"});
  expect_refusal(
      over_tls(broker->tls) + Settings{{"ssl.truststore.location", broker->file("client.p12")}}, 2,
      {"ssl.truststore.location", "needs a password"});
}

TEST_F(Tls, ARefusedConnectionStopsTheJobWithItsCause) {
  expect_refusal(
      over_tls(broker->tls) + Settings{{"ssl.truststore.location", broker->file("stranger.crt")}},
      1, {"the TLS certificate of broker '" + broker->tls.address() + "' is not trusted"});
  expect_refusal(over_tls(broker->misnamed), 1, {"is for another host name"});
  // Trusting an intermediate authority must not end the checks early.
  expect_refusal(over_tls(broker->misnamed) +
                     Settings{{"ssl.truststore.location", broker->file("issuer.crt")}},
                 1, {"is for another host name"});
  expect_refusal(over_tls(broker->mutual_tls), 1, {"requires a client certificate"});
  expect_refusal(with_key_store(broker->file("stranger.pem")), 1,
                 {"requires a client certificate"});
  expect_refusal({{"bootstrap.servers", broker->tls.address()}}, 1, {"speaks TLS on that port"});
  expect_refusal(over_tls(broker->plain), 1, {"speaks no TLS on that port"});
  expect_refusal(over_tls(broker->sasl_tls), 1, {"if it expects a login"});
}

using Passwords = Secured;

TEST_F(Passwords, EveryMechanismWorks) {
  expect_to_work({
      with_password("PLAIN") + kDebugLog,
      with_password("SCRAM-SHA-512") + kDebugLog,
      {{"bootstrap.servers", "SASL_PLAINTEXT://" + broker->sasl_plain.address()},
       {"security.protocol", "SASL_PLAINTEXT"},
       {"sasl.mechanisms", "SCRAM-SHA-256"},
       {"sasl.username", "job"},
       {"sasl.password", kPassword}},
  });
}

TEST_F(Passwords, ARefusedLoginStopsTheJobWithItsCause) {
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-512"}) {
    expect_refusal(with_password(mechanism, "hunter2-wrong"), 1,
                   {"cannot log in", "refused the user name or password"});
  }
  expect_refusal(with_password("SCRAM-SHA-256"), 1, {"does not offer", "SCRAM-SHA-512"});
  expect_refusal(with_password("PLAIN") + Settings{{"bootstrap.servers", broker->tls.address()}}, 1,
                 {"takes no SASL login on that port"});
  connect(with_password("PLAIN", "hunter2\"hunter2"));
  expect_exit(start(), 2, {"is not valid JAAS"});
}

TEST_F(Passwords, EveryJavaPropertyAtItsDefaultGoesWithTheOthers) {
  Settings settings;
  std::istringstream lines(content_of("tests/connectors/kafka/java_properties.tsv"));
  for (std::string line; std::getline(lines, line);) {
    const std::string value = line.substr(line.rfind('\t') + 1);
    if (!line.starts_with('#') && value != "(none)")
      settings[line.substr(0, line.find('\t'))] = value;
  }
  expect_to_work({settings + with_password("SCRAM-SHA-512"),
                  // Pairs that librdkafka would refuse.
                  settings + with_password("PLAIN") +
                      Settings{{"fetch.max.bytes", "65536"},
                               {"reconnect.backoff.ms", "2000"},
                               {"request.timeout.ms", "120000"}}});
}

class OAuth : public Secured {
 protected:
  Settings with_token(const Settings& more) const {
    return over_tls(broker->sasl_tls) +
           Settings{{"security.protocol", "SASL_SSL"},
                    {"sasl.mechanism", "OAUTHBEARER"},
                    {"sasl.oauthbearer.token.endpoint.url", endpoint.url()}} +
           more;
  }

  Settings by_properties(const std::string& secret = TokenEndpoint::kSecret) const {
    return with_token({{"sasl.oauthbearer.client.credentials.client.id", TokenEndpoint::kClientId},
                       {"sasl.oauthbearer.client.credentials.client.secret", secret}});
  }

  TokenEndpoint endpoint{SecureBroker::kUser};
};

TEST_F(OAuth, ClientCredentialsWorkUnderJavasOldAndNewNames) {
  expect_to_work({
      by_properties() + kDebugLog,
      with_token({{"sasl.login.callback.handler.class",
                   kPackage + "oauthbearer.secured.OAuthBearerLoginCallbackHandler"},
                  {"sasl.jaas.config",
                   fmt::format(R"({}oauthbearer.OAuthBearerLoginModule required clientId="{}"
                                  clientSecret="{}" scope="kafka api://a&b" extension_pool="x,y";)",
                               kPackage, TokenEndpoint::kClientId, TokenEndpoint::kSecret)}}),
  });
  const Words requests = endpoint.requests();
  EXPECT_THAT(requests, testing::Contains("grant_type=client_credentials"));
  EXPECT_THAT(requests,
              testing::Contains("grant_type=client_credentials&scope=kafka+api%3A%2F%2Fa%26b"));
}

TEST_F(OAuth, TokensAreRenewed) {
  // The client looks once a second whether 80% of a token's life is over.
  constexpr int kLifetime = 10;
  SecureBroker::allow(needed_acls());
  connect(by_properties());
  endpoint.lifetime_seconds = kLifetime;
  Weir& run = start_and_commit_rows();
  endpoint.lifetime_seconds = 3600;
  const std::size_t short_lived = endpoint.requests().size();
  // The broker ends a session with its token.
  const auto all_expired = std::chrono::steady_clock::now() + std::chrono::seconds(kLifetime);
  run.await("the first tokens have expired",
            [&] { return std::chrono::steady_clock::now() > all_expired; });
  EXPECT_GT(endpoint.requests().size(), short_lived);
  feed(kKeys);
  await_output(run);
  EXPECT_EQ(run.metric(kRestarts), 0);
  expect_exactly_once(run);
}

TEST_F(OAuth, ARefusalStopsTheJobWithItsCause) {
  expect_refusal(by_properties("hunter2-wrong") + kDebugLog, 1,
                 {"the token endpoint rejected the request", "401, invalid_client"});
  endpoint.wrong_answer = R"({"access_token":"hunter2-opaque"})";
  expect_refusal(by_properties(), 1, {"the token endpoint gave no usable token"});
  // Its "alg" is "HS256", which this broker does not take.
  endpoint.wrong_answer =
      R"({"access_token":"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJqb2IiLCJleHAiOjk5OTk5OTk5OTl9.AAAA"})";
  expect_refusal(by_properties(), 1, {"refused the token"});
}

TEST_F(OAuth, AnEndpointThatIsDownIsAnOutage) {
  SecureBroker::allow(needed_acls());
  connect(by_properties());
  endpoint.is_down = true;
  Weir& run = start();
  run.await_log("the request to the token endpoint failed");
  EXPECT_TRUE(run.is_alive());
}

using Acls = Secured;

TEST_F(Acls, ThoseOfTheManualAreEnoughThroughAKillAndARescale) {
  ASSERT_EQ(acls_of_the_manual().size(), 7U);
  SecureBroker::allow(needed_acls());
  connect(with_password("SCRAM-SHA-512"));
  job.source["scan.startup.mode"] = "group-offsets";
  job.source["properties.auto.offset.reset"] = "earliest";
  crash_with_pending_output(2, make_rows(10 * kKeys));
  Weir& run = start_and_commit_rows({.parallelism = 1});
  EXPECT_THAT(run.log(), HasSubstr("Replayed and committed"));
  run.await("the group has the offsets",
            [&] { return admin.group_offsets(name, input) == admin.end_offsets(input); });
  EXPECT_EQ(run.metric(kRestarts), 0);
  expect_exactly_once(run);
}

TEST_F(Acls, DeadLettersNeedWhatTheManualAdds) {
  const std::string unreadable = name + "-unreadable";
  const std::string refused = name + "-refused";
  const std::string own_markers = name + "-dlt-orders-weir-commits";
  for (const std::string& topic : {unreadable, refused}) admin.create_topic(topic, 1);
  job.source.insert({{"scan.errors.policy", "dead-letter"}, {"scan.errors.topic", unreadable}});
  job.sink.insert({{"sink.errors.policy", "dead-letter"},
                   {"sink.errors.topic", refused},
                   {"properties.max.request.size", "2000"}});
  SecureBroker::allow(needed_acls());
  SecureBroker::allow({{"Topic", unreadable, "WRITE"},
                       {"Topic", refused, "WRITE"},
                       {"Topic", own_markers, "WRITE"},
                       {"Topic", own_markers, "READ"},
                       {"Topic", own_markers, "CREATE"}});
  connect(with_password("PLAIN"));
  writer.write(input, {{.key = "bad", .value = "{", .partition = 0}});
  writer.write(input, make_rows(1, 3000));
  expect_exactly_once(start_and_commit_rows());
  EXPECT_EQ(read_all(unreadable).size(), 1U);
  EXPECT_EQ(read_all(refused).size(), 1U);
}

TEST_F(Acls, APatternMatchesOnlyTheTopicsThatTheyShow) {
  admin.create_topic(input + "-hidden", 1);
  writer.write(input + "-hidden", {{.key = "hidden", .value = "{", .partition = 0}});
  job.source.erase("topic");
  job.source["topic-pattern"] = input + ".*";
  SecureBroker::allow(needed_acls());
  connect(with_password("PLAIN"));
  expect_exactly_once(start_and_commit_rows());

  SecureBroker::allow({{"Topic", input + "-hidden", "DESCRIBE"}});
  expect_refusal(with_password("PLAIN"), 1, {"READ on topic '" + input + "-hidden'"});
}

TEST_F(Acls, OnlyAJobThatUsesItsGroupNeedsIt) {
  std::vector<Acl> acls = needed_acls();
  std::erase_if(acls, [](const Acl& acl) { return acl.resource == "Group"; });
  SecureBroker::allow(acls);
  job.source["properties.commit.offsets.on.checkpoint"] = "false";
  job.source["scan.startup.mode"] = "group-offsets";
  expect_refusal(with_password("PLAIN"), 1, {"READ on group '" + name + "'"});
  job.source["scan.startup.mode"] = "earliest-offset";
  expect_exactly_once(start_and_commit_rows());
}

TEST_F(Acls, OneThatIsRevokedStopsARunningJob) {
  SecureBroker::allow(needed_acls());
  connect(with_password("PLAIN"));
  for (const Acl& acl : {Acl{"Topic", output, "WRITE"}, Acl{"Topic", input, "READ"},
                         Acl{"TransactionalId", name + "-*", "WRITE"}}) {
    Weir& run = start_and_commit_rows();
    SecureBroker::revoke(acl);
    feed(kKeys);
    expect_exit(run, 1, {"not authorized", acl.operation + " on " + in_words(acl)});
    SecureBroker::allow({acl});
  }
  expect_exactly_once(start_and_commit_rows());
}

/// A row of the manual's table, and whether DESCRIBE is allowed in its place.
using MissingAcl = With<Secured, std::tuple<int, bool>>;

TEST_P(MissingAcl, StopsTheJobAndIsNamed) {
  const auto [row, may_describe] = GetParam();
  std::vector<Acl> acls = needed_acls();
  const Acl missing = acls.at(row);
  acls.erase(acls.begin() + row);
  if (may_describe) acls.push_back({missing.resource, missing.name, "DESCRIBE"});
  SecureBroker::allow(acls);
  // Nothing but the commit of an offset has to wait for a row.
  if (missing.resource == "Group") feed(kKeys);
  expect_refusal(with_password("PLAIN"), 1,
                 {"not authorized", missing.operation, " on " + in_words(missing)});
}

// The markers' three ACLs each imply DESCRIBE for the others.
INSTANTIATE_TEST_SUITE_P(Wholly, MissingAcl,
                         testing::Combine(testing::Range(0, 7), testing::Values(false)));
INSTANTIATE_TEST_SUITE_P(ButForDescribe, MissingAcl,
                         testing::Combine(testing::Range(0, 4), testing::Values(true)));

using Outages = Secured;

TEST_F(Outages, AConnectionThatBreaksAtAnyStepOfTheLoginIsTriedAgain) {
  // TLS, API versions, the mechanism, two rounds of SCRAM, and the first real request.
  constexpr int kSteps = 7;
  Relay relay(broker->relay, broker->relayed);
  SecureBroker::allow(needed_acls());
  connect(with_password("SCRAM-SHA-512") + Settings{{"bootstrap.servers", broker->relay.address()},
                                                    {"reconnect.backoff.max.ms", "100"}});
  Weir& run = start_and_commit_rows();
  for (int step = 0; step < kSteps; ++step) {
    relay.cut_after(step);
    feed(kKeys);
    run.await("connections have broken", [&] { return relay.cuts() >= 10; });
  }
  relay.heal();
  expect_exactly_once(run);
}

TEST_F(Outages, AJobOutlivesARestartOfTheBroker) {
  SecureBroker::allow(needed_acls());
  connect(with_password("SCRAM-SHA-512"));
  Weir& run = start_and_commit_rows();
  feed(kKeys);
  broker->restart();
  feed(kKeys);
  run.await("the job has read every row", [&] { return run.metric(kPosition) == fed.size(); });
  run.await_checkpoint();
  EXPECT_EQ(run.stop(), 0);
  // The live reader does not ride out the restart.
  EXPECT_EQ(find_anomalies(fed, read_all(output)).report(), "");
}

}  // namespace
}  // namespace weir::e2e

// From the properties of Kafka's Java client to librdkafka's.

#include "connectors/kafka/client/properties.h"

#include <algorithm>
#include <fstream>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "connectors/kafka/client/jaas.h"
#include "connectors/kafka/client/key_stores.h"
#include "connectors/kafka/client/property_tables.h"
#include "connectors/kafka/client/refusals.h"
#include "tests/support/errors.h"

namespace weir::kafka {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kPackage = "org.apache.kafka.common.security.";
const std::string kPlain = kPackage + "plain.PlainLoginModule required ";
const std::string kOAuth = kPackage + "oauthbearer.OAuthBearerLoginModule required ";

struct Translation {
  Properties properties;
  std::string notices;
};

Translation translate(const OptionMap& given) {
  OptionMap options = {{"properties.bootstrap.servers", "127.0.0.1:1"}};
  for (const auto& [name, value] : given) options["properties." + name] = value;
  Notices notices;
  Translation result{client_properties(options, "properties.", notices)};
  if (!given.contains("bootstrap.servers")) result.properties.erase("bootstrap.servers");
  for (const std::string& notice : notices) result.notices += notice + "\n";
  return result;
}

std::string refusal(const OptionMap& given) {
  return test::message_of(ErrorKind::kUsage, [&] { translate(given); });
}

OptionMap over_sasl(OptionMap options) {
  options.emplace("security.protocol", "SASL_SSL");
  return options;
}

TEST(JavaProperties, EachIsTranslatedOrInterpretedOrGetsANotice) {
  std::ifstream file("tests/connectors/kafka/java_properties.tsv");
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    const std::string name = line.substr(0, line.find('\t'));
    const std::string fallback = line.substr(line.rfind('\t') + 1);
    const std::string sample = name == "sasl.jaas.config" ? kPlain + ";" : "1";
    const Translation result = translate({{name, fallback == "(none)" ? sample : fallback}});
    EXPECT_TRUE(!result.properties.empty() ||
                result.notices.contains(quote("properties." + name)) ||
                std::ranges::contains(kInterpreted, name) || fallback.empty())
        << name;
    ++count;
  }
  EXPECT_GT(count, 120);
}

TEST(JavaProperties, KeepTheirUnitsAndMeanings) {
  struct Case {
    OptionMap java;
    Properties own;
    std::string notice;
  };
  const std::vector<Case> cases = {
      {{{"max.request.size", "5000"}}, {{"message.max.bytes", "5000"}}},
      {{{"max.request.size", "2147483647"}},
       {{"message.max.bytes", "1000000000"}},
       "is taken as 1000000000"},
      {{{"buffer.memory", "8589934592"}}, {{"queue.buffering.max.kbytes", "8388608"}}},
      {{{"batch.size", "0"}}, {{"batch.size", "1"}}},
      {{{"batch.size", "500"}}, {{"batch.size", "500"}}},
      {{{"batch.size", "16384"}}, {{"batch.size", "1000000"}}, "is taken as 1000000"},
      {{{"batch.size", "2000000"}}, {{"batch.size", "2000000"}}},
      {{{"linger.ms", "0.5"}}, {{"linger.ms", "0.5"}}},
      {{{"fetch.max.wait.ms", " 20 "}}, {{"fetch.wait.max.ms", "20"}}},
      {{{"delivery.timeout.ms", "9000"}}, {{"message.timeout.ms", "9000"}}},
      {{{"request.timeout.ms", "600000"}},
       {{"request.timeout.ms", "600000"}, {"socket.timeout.ms", "300000"}}},
      {{{"metadata.max.age.ms", "1000"}}, {{"topic.metadata.refresh.interval.ms", "1000"}}},
      {{{"connections.max.idle.ms", "-1"}}, {{"connections.max.idle.ms", "0"}}},
      {{{"retry.backoff.ms", "0"}}, {{"retry.backoff.ms", "1"}}, "is taken as 1"},
      {{{"client.dns.lookup", "default"}}, {{"client.dns.lookup", "use_all_dns_ips"}}},
      {{{"compression.type", "zstd"},
        {"compression.zstd.level", "7"},
        {"compression.gzip.level", "1"}},
       {{"compression.type", "zstd"}, {"compression.level", "7"}},
       "'properties.compression.gzip.level' has no effect"},
      {{{"compression.type", "lz4"}, {"compression.lz4.level", "9"}},
       {{"compression.type", "lz4"}, {"compression.level", "-1"}}},
      {{{"ssl.endpoint.identification.algorithm", ""}},
       {{"ssl.endpoint.identification.algorithm", "none"}}},
      {{{"ssl.cipher.suites", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_AES_128_GCM_SHA256"}},
       {{"ssl.cipher.suites", "ECDHE-RSA-AES128-GCM-SHA256"}},
       "limits only TLS 1.2"},
      {{{"ssl.cipher.suites", "HIGH:!aNULL"}}, {{"ssl.cipher.suites", "HIGH:!aNULL"}}},
      {{{"bootstrap.servers", "SSL://a.invalid:1,\n  b.invalid:2"}},
       {{"bootstrap.servers", "a.invalid:1,b.invalid:2"}}},
      {{{"client.id", "a"}, {"client.id.prefix", "b"}},
       {{"client.id", "b"}},
       "'properties.client.id' has no effect: 'properties.client.id.prefix' sets the same"},
      {{{"flink.poll-timeout", "1"}}, {}, "Flink's old Kafka connector"},
      {{{"register.consumer.metrics", "false"}}, {}, "its own metrics"},
      {{{"ssl.truststore.location", "a"}}, {}, "is not SSL or SASL_SSL"},
      {{{"max.in.flight", "3"}, {"queued.min.messages", "7"}},
       {{"max.in.flight.requests.per.connection", "3"}, {"queued.min.messages", "7"}}},
  };
  for (const auto& [java, own, notice] : cases) {
    const Translation result = translate(java);
    EXPECT_EQ(result.properties, own);
    EXPECT_THAT(result.notices, HasSubstr(notice));
    EXPECT_EQ(result.notices.empty(), notice.empty()) << result.notices;
  }
}

TEST(JavaProperties, BadOnesAreRefusedWithTheirCauseAndWithoutTheirSecret) {
  const std::string endpoint = "sasl.oauthbearer.token.endpoint.url";
  const auto jaas = [](const std::string& text) { return over_sasl({{"sasl.jaas.config", text}}); };
  const std::vector<std::pair<OptionMap, std::string>> cases = {
      {{{"sasl.jass.config", "hunter2"}}, "did you mean 'properties.sasl.jaas.config'?"},
      {{{"ssl.truststore.locaton", "a"}}, "did you mean 'properties.ssl.truststore.location'?"},
      {{{"ssl.ca.pme", "a"}}, "did you mean 'properties.ssl.ca.pem'?"},
      {{{"max.block.m", "1"}}, "did you mean 'properties.max.block.ms'?"},
      {{{"buffer.memory", "32m"}}, "'properties.buffer.memory' must be"},
      {{{"max.request.size", "-5"}}, "'properties.max.request.size' is not valid"},
      {{{"topic.request.required.acks", "0"}}, "cannot be set"},
      {{{"security.protocol", "SSL"}, {"ssl.keystore.type", "PKCS11"}}, "must be one of 'PKCS12'"},
      {over_sasl({}), "Kerberos (GSSAPI) by default"},
      {over_sasl({{"sasl.mechanism", "PLAIN"}}), "'properties.sasl.jaas.config' is required"},
      {over_sasl({{"sasl.mechanism", "AWS_MSK_IAM"}}), "Amazon MSK's IAM login"},
      {over_sasl({{"sasl.login.class", "a.Login"}}), "the Java class 'a.Login'"},
      {jaas("software.amazon.msk.auth.iam.IAMLoginModule required;"), "Amazon MSK's IAM login"},
      {jaas("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;"), "Kerberos"},
      {jaas("hunter2 required;"), "an unknown login module"},
      {jaas(kPackage + "scram.ScramLoginModule required;"), "'SCRAM-SHA-256' or 'SCRAM-SHA-512'"},
      {jaas(kPlain + "username=a password=hunter2 tokenauth=true;"), "a delegation token"},
      {jaas(kPlain + "username=a pasword=hunter2;"), "gives no password"},
      {jaas(kPlain + "password=hunter2"), "expected ';' or the name of an option at its end"},
      {jaas(R"(a required b="c"hunter2";)"),
       "expected '=' after the name of an option at character 24"},
      {jaas("a required b=\"hunter2\n\";"), "expected a closing quote at character 22"},
      {jaas("a hunter2;"), "expected 'required' after the login module at character 3"},
      {jaas(R"(a required b="hunter2\0";)"), "without a NUL"},
      {jaas(kPlain + "; hunter2"), "expected nothing after the ';'"},
      {jaas(kOAuth + "clientSecret=hunter2;"), endpoint + "' is required"},
      {over_sasl({{"sasl.mechanism", "OAUTHBEARER"}, {endpoint, "file:/hunter2"}}),
       "with https://"},
      {over_sasl({{"sasl.jaas.config", kOAuth + "clientId=a;"}, {endpoint, "http://127.0.0.1:1"}}),
       "client.secret' is required, or else clientSecret"},
  };
  for (const auto& [options, cause] : cases) {
    EXPECT_THAT(refusal(options), testing::AllOf(HasSubstr(cause), Not(HasSubstr("hunter2"))));
  }
  EXPECT_TRUE(is_secret_key("properties.sasl.jass.config"));
}

TEST(JavaProperties, AnOAuthLoginTakesTheRestFromItsJaasOptions) {
  const Properties expected = {{"https.truststore.location", "idp.p12"},
                               {"sasl.mechanism", "OAUTHBEARER"},
                               {"sasl.oauthbearer.client.id", "new"},
                               {"sasl.oauthbearer.client.secret", "a%3Ab+c"},
                               {"sasl.oauthbearer.extensions", R"(a=1\,2,b=3)"},
                               {"sasl.oauthbearer.method", "oidc"},
                               {"sasl.oauthbearer.token.endpoint.url", "https://127.0.0.1:1"},
                               {"security.protocol", "SASL_SSL"}};
  EXPECT_EQ(translate(over_sasl({{"sasl.jaas.config",
                                  kOAuth + R"(clientId=old clientSecret="a:b c" extension_a="1,2"
                                              extension_b="3" ssl.truststore.location="idp.p12";)"},
                                 {"sasl.oauthbearer.client.credentials.client.id", "new"},
                                 {"sasl.oauthbearer.header.urlencode", "true"},
                                 {"sasl.oauthbearer.token.endpoint.url", "https://127.0.0.1:1"}}))
                .properties,
            expected);
}

TEST(Jaas, TakesJavasQuotesEscapesAndComments) {
  const JaasEntry entry = parse_jaas(R"(// The login.
      a.B$C Required /* of the job; */ bare = x-1_y
      single='it"s; //' escapes="\"\\\t\101\351\q" empty="";)");
  EXPECT_EQ(entry.login_module, "a.B$C");
  EXPECT_EQ(
      entry.options,
      (OptionMap{
          {"bare", "x-1_y"}, {"single", "it\"s; //"}, {"escapes", "\"\\\tAéq"}, {"empty", ""}}));
}

TEST(Jaas, AnyValueComesBackAndAnyDamageIsAnErrorWithoutIt) {
  constexpr std::string_view kAlphabet = "\"'\\;=/* \n07n\xC3";
  std::mt19937 random(5);
  const auto any_character = [&] { return kAlphabet[random() % kAlphabet.size()]; };
  for (int round = 0; round < 5000; ++round) {
    std::string value;
    std::string text = "a required b=\"";
    for (std::size_t length = random() % 8; length > 0; --length) {
      const char c = any_character();
      value += fmt::format("{}ZZ", c);
      text += fmt::format("{}{}ZZ", c == '"' || c == '\\' || c == '\n' ? "\\" : "",
                          c == '\n' ? 'n' : c);
    }
    text += "\";";
    ASSERT_EQ(parse_jaas(text).options.at("b"), value) << text;

    text[random() % text.size()] = any_character();
    text.resize(text.size() - random() % 4);
    if (const auto error = error_from([&] { parse_jaas(text); })) {
      ASSERT_EQ(error->kind(), ErrorKind::kUsage) << text;
      ASSERT_THAT(error->what(), Not(HasSubstr("Z"))) << text;
    }
  }
}

TEST(KeyStores, WithoutATrustStoreTheClientLooksForTheHostsCertificates) {
  unsetenv("SSL_CERT_FILE");
  unsetenv("SSL_CERT_DIR");
  EXPECT_EQ(open_key_stores({{"security.protocol", "sasl_ssl"}}).at("ssl.ca.location"), "probe");
}

TEST(TokenRequests, OnlyAnAnswerThatWillNotChangeIsARefusal) {
  const auto failure = [](std::string_view end) {
    return token_failure(
        fmt::format(R"(Failed to retrieve OIDC token from "http://a:hunter2@b": {})", end));
  };
  for (const char* end : {"hunter2 (400)", "hunter2 (404)", "SSL certificate problem (-1)"}) {
    EXPECT_TRUE(failure(end).is_refusal) << end;
    EXPECT_THAT(failure(end).cause, Not(HasSubstr("hunter2")));
  }
  for (const char* end :
       {"hunter2 (429)", "hunter2 (503)", "Could not connect (-1)", "hunter2 (4"}) {
    EXPECT_FALSE(failure(end).is_refusal) << end;
    EXPECT_THAT(failure(end).cause, Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace weir::kafka

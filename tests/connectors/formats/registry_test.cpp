// The schema registry's client, against a local server that can fail.

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/formats/registry/client.h"
#include "runtime/table/format_waits.h"
#include "tests/e2e/harness/local_registry.h"
#include "tests/e2e/harness/loopback.h"
#include "tests/e2e/harness/process.h"
#include "tests/e2e/harness/wait.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir::registry {
namespace {

using e2e::LocalRegistry;
using test::message_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr auto kSchema = R"("long")";

Settings settings_of(const OptionMap& options) {
  OptionMap all;
  for (const auto& [key, value] : options) all["f." + key] = value;
  return read_settings(OptionReader(all, "f."));
}

std::shared_ptr<const StoredSchema> await_schema(Client& client, SchemaId id) {
  std::optional<std::shared_ptr<const StoredSchema>> schema;
  e2e::wait_until("the registry answers",
                  [&] { return (schema = client.schema_of(id)).has_value(); });
  return *schema;
}

std::string text_of_first(const OptionMap& options) {
  Client client(settings_of(options));
  const auto schema = await_schema(client, 1);
  return schema ? schema->text : "(unknown)";
}

std::string failure_of(ErrorKind kind, const OptionMap& options) {
  return message_of(kind, [&] { text_of_first(options); });
}

SchemaId await_id(const OptionMap& options, const OwnSchema& schema) {
  Client client(settings_of(options));
  return when_format_is_ready({}, [&] { return client.id_of(schema); });
}

class Registry : public testing::Test {
 protected:
  Registry() { server.add("first", kSchema); }

  LocalRegistry server;
  const std::string url = server.url();
};

TEST_F(Registry, ASchemaIsFetchedOnceWithWhatItRefersTo) {
  server.add("a/b", "middle", "AVRO", {{"n", "first", 1}});
  const int id = server.add("top", "top", "JSON", {{"m", "a/b", 1}, {"n", "first", 1}});
  Client client(settings_of({{"schema-registry.url", url + "/"}}));
  const auto schema = await_schema(client, id);
  EXPECT_EQ(schema->type, "JSON");
  EXPECT_EQ(schema->text, "top");
  EXPECT_THAT(schema->references, ElementsAre(kSchema, "middle"));
  EXPECT_EQ(client.schema_of(id), schema);
  EXPECT_EQ(server.requests().size(), 3);
}

TEST_F(Registry, AnIdIsUnknownOnlyIfTheRegistrySaysSoTwice) {
  server.fail_with(404, R"({"error_code":40403})", 1);
  Client client(settings_of({{"url", url}}));
  EXPECT_NE(await_schema(client, 1), nullptr);
  EXPECT_EQ(server.faults(), 1);
  EXPECT_EQ(await_schema(client, 2), nullptr);
}

TEST_F(Registry, AnOutageOfAnyKindIsWaitedOutAndThenTransient) {
  for (const auto& [status, body] : {std::pair{LocalRegistry::kHangUp, ""},
                                     {500, R"({"error_code":50001,"message":"store"})"},
                                     {503, ""},
                                     {429, ""},
                                     {404, "<h1>No backend</h1>"},
                                     {200, "<h1>Maintenance</h1>"},
                                     {200, "[]"}}) {
    SCOPED_TRACE(std::to_string(status) + body);
    const int before = server.faults();
    server.fail_with(status, body, 2);
    EXPECT_EQ(text_of_first({{"url", url}}), kSchema);
    EXPECT_EQ(server.faults(), before + 2);
    server.fail_with(status, body);
    EXPECT_THAT(failure_of(ErrorKind::kTransient, {{"url", url}, {"retry.timeout", "50 ms"}}),
                AllOf(HasSubstr("cannot fetch schema 1 from the schema registry at " + url),
                      HasSubstr("'f.retry.timeout'")));
  }
}

TEST_F(Registry, AFailureIsNotRemembered) {
  Client client(settings_of({{"url", url}, {"retry.timeout", "0"}}));
  server.fail_with(503, "", 1);
  EXPECT_THROW(await_schema(client, 1), Error);
  EXPECT_NE(await_schema(client, 1), nullptr);
}

TEST_F(Registry, TheNextUrlIsTriedWhenOneIsDown) {
  const e2e::ReservedPort closed;
  EXPECT_EQ(
      text_of_first({{"url", "http://" + closed.address() + ", " + url}, {"retry.timeout", "0"}}),
      kSchema);
}

TEST_F(Registry, AWrongPathIsNotAnUnknownId) {
  EXPECT_THAT(failure_of(ErrorKind::kPermanent, {{"url", url + "/api"}}),
              HasSubstr("check 'f.url'"));
}

TEST_F(Registry, ASilentServerHoldsUpNoCaller) {
  server.fail_with(LocalRegistry::kSilence);
  Client client(settings_of({{"url", url}}));
  e2e::wait_until("the request is in",
                  [&] { return !client.schema_of(1) && server.faults() == 1; });
  std::stop_source cancelled;
  cancelled.request_stop();
  EXPECT_THROW(when_format_is_ready(cancelled.get_token(),
                                    [&] { return client.id_of({"s", "AVRO", kSchema}); }),
               Cancelled);
}

TEST_F(Registry, LoginsAreSentAndNeverShown) {
  server.demand("Basic YW5uOmh1bnRlcjJAOg==");
  EXPECT_EQ(text_of_first({{"url", url},
                           {"basic-auth.credentials-source", "USER_INFO"},
                           {"basic-auth.user-info", "ann:hunter2@:"}}),
            kSchema);
  EXPECT_EQ(text_of_first({{"url", "http://ann:hunter2%40:@" + url.substr(7)}}), kSchema);
  EXPECT_THAT(
      failure_of(ErrorKind::kPermanent, {{"url", "http://ann:hunter2@" + url.substr(7)}}),
      AllOf(HasSubstr("401"), HasSubstr("'f.basic-auth.user-info'"), Not(HasSubstr("hunter2"))));
  server.demand("Bearer hunter2");
  EXPECT_EQ(text_of_first({{"url", url}, {"properties.bearer.auth.token", "hunter2"}}), kSchema);
  EXPECT_THAT(failure_of(ErrorKind::kPermanent, {{"url", url}, {"bearer-auth.token", "hunter23"}}),
              AllOf(HasSubstr("401"), Not(HasSubstr("hunter2"))));
}

TEST_F(Registry, ASinkRegistersItsSchemaAfterItsImports) {
  EXPECT_EQ(await_id({{"url", url}}, {.subject = "a b/c",
                                      .type = "PROTOBUF",
                                      .text = "outer",
                                      .imports = {{.subject = "i.proto",
                                                   .type = "PROTOBUF",
                                                   .text = "inner",
                                                   .name = "i.proto"}}}),
            3);
  EXPECT_THAT(server.versions("a b/c"), ElementsAre("outer"));
  Client client(settings_of({{"url", url}}));
  EXPECT_THAT(await_schema(client, 3)->references, ElementsAre("inner"));
}

TEST_F(Registry, ASinkThatMayNotRegisterLooksItsSchemaUp) {
  const OptionMap options{{"url", url}, {"auto.register.schemas", "false"}};
  EXPECT_EQ(await_id(options, {"first", "AVRO", kSchema}), 1);
  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [&] { await_id(options, {"first", "AVRO", "\"int\""}); }),
      HasSubstr("subject 'first' does not have it"));
  EXPECT_EQ(server.versions("first").size(), 1);
}

TEST_F(Registry, ARefusedSchemaFailsWithTheRegistrysReason) {
  server.fail_with(409, R"({"error_code":409,"message":"READER_FIELD_MISSING_DEFAULT_VALUE"})");
  EXPECT_THAT(
      message_of(ErrorKind::kPermanent, [&] { await_id({{"url", url}}, {"s", "AVRO", kSchema}); }),
      AllOf(HasSubstr("subject 's'"), HasSubstr("READER_FIELD_MISSING_DEFAULT_VALUE")));
}

TEST_F(Registry, BadOptionsAreRefusedByName) {
  const auto refusal = [&](OptionMap options) {
    options.try_emplace("url", url);
    return message_of(ErrorKind::kUsage, [&] { settings_of(options); });
  };
  EXPECT_THAT(refusal({{"url", "ann:hunter2@localhost:8081"}}),
              AllOf(HasSubstr("'f.url' must start with http"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusal({{"url", "http://"}}), HasSubstr("must be a host"));
  EXPECT_THAT(refusal({{"schema-registry.url", url + "1"}}), HasSubstr("contradicts 'f.url'"));
  EXPECT_THAT(refusal({{"basic-auth.user-info", "ann"}}), HasSubstr("name:password"));
  EXPECT_THAT(refusal({{"basic-auth.credentials-source", "SASL_INHERIT"}}),
              HasSubstr("USER_INFO or URL"));
  EXPECT_THAT(refusal({{"bearer-auth.token", "a\r\nHost: b"}}), HasSubstr("white space"));
  EXPECT_THAT(refusal({{"bearer-auth.token", "a"}, {"basic-auth.user-info", "a:b"}}),
              HasSubstr("together"));
}

TEST_F(Registry, TlsChecksBothSides) {
  const test::ScratchDirectory scratch;
  const std::string in = scratch.path() + "/";
  ASSERT_EQ(e2e::Process(
                {.arguments = {std::filesystem::absolute("tests/e2e/harness/make_certificates.sh"),
                               "hunter2"},
                 .directory = in})
                .wait(),
            0);
  std::filesystem::create_directories(in + "schemas/ids");
  std::ofstream(in + "schemas/ids/1") << R"({"schema":"secure"})";
  const auto serve = [&](const std::string& name, auto use) {
    const e2e::ReservedPort port;
    e2e::Process tls(
        {.arguments = {"openssl", "s_server", "-WWW", "-accept", port.address(), "-cert",
                       name + ".crt", "-key", name + ".key", "-cert_chain", "issuer.crt", "-CAfile",
                       "root.crt", "-Verify", "3", "-verify_return_error"},
         .directory = in});
    tls.await("it listens", [&] { return static_cast<bool>(e2e::connect_to(port.number())); });
    use(OptionMap{{"url", "https://" + port.address()},
                  {"ssl.truststore.location", in + "root.crt"},
                  {"ssl.keystore.location", in + "client.p12"},
                  {"ssl.keystore.password", "hunter2"}});
  };
  serve("broker", [&](const OptionMap& good) {
    const auto refusal = [&](const std::string& key, const std::string& value) {
      OptionMap options = good;
      value.empty() ? (void)options.erase(key) : (void)(options[key] = value);
      return failure_of(ErrorKind::kPermanent, options);
    };
    EXPECT_EQ(text_of_first(good), "secure");
    EXPECT_THAT(refusal("ssl.truststore.location", ""),
                HasSubstr("its certificate is not accepted"));
    EXPECT_THAT(refusal("ssl.keystore.location", ""), HasSubstr("wants a client's certificate"));
    EXPECT_THAT(refusal("ssl.keystore.password", "hunter3"),
                HasSubstr("'f.ssl.keystore.location'"));
  });
  serve("misnamed", [&](const OptionMap& options) {
    EXPECT_THAT(failure_of(ErrorKind::kPermanent, options),
                HasSubstr("its certificate is not accepted"));
  });
}

}  // namespace
}  // namespace weir::registry

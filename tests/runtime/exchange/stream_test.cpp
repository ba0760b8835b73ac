// Streams over real gRPC on loopback.

#include "runtime/net/stream.h"

#include <atomic>
#include <mutex>

#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "tests/runtime/exchange/support.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_directory.h"

namespace weir::test {
namespace {

using testing::HasSubstr;

/// One end of a stream, and all that it has heard.
class End {
 public:
  explicit End(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {
    stream_->start({.on_message =
                        [this](std::string message) {
                          const std::scoped_lock lock(mutex_);
                          messages_.push_back(std::move(message));
                        },
                    .on_closed =
                        [this](const std::string& reason) {
                          reason_ = reason;
                          is_closed_ = true;
                        }});
  }

  Stream& stream() { return *stream_; }

  std::vector<std::string> await_messages(std::size_t count) {
    wait_until("the messages arrive", [&] {
      const std::scoped_lock lock(mutex_);
      return messages_.size() >= count || is_closed_;
    });
    const std::scoped_lock lock(mutex_);
    return messages_;
  }

  std::string await_closing() {
    wait_until("the stream closes", [&] { return is_closed_.load(); });
    return reason_;
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
  std::string reason_;
  std::atomic<bool> is_closed_ = false;
  std::unique_ptr<Stream> stream_;
};

/// A key and a certificate for 127.0.0.1, which `issuer` signs. Without one it is an authority.
class Identity {
 public:
  Identity(const std::string& path, const Identity* issuer) : path_(path) {
    X509* certificate = certificate_.get();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key_.get());
    const std::string name = path.substr(path.rfind('/') + 1);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_EXTENSION* extension =
        issuer ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1")
               : X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE");
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    const Identity& signer = issuer ? *issuer : *this;
    X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate_.get()));
    X509_sign(certificate, signer.key_.get(), EVP_sha256());

    using File = std::unique_ptr<BIO, decltype(&BIO_free)>;
    PEM_write_bio_X509(File(BIO_new_file((path + ".crt").c_str(), "w"), BIO_free).get(),
                       certificate);
    PEM_write_bio_PrivateKey(File(BIO_new_file((path + ".key").c_str(), "w"), BIO_free).get(),
                             key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }

  Access trusting(const Identity& authority) const {
    return {.tls = Access::Tls{path_ + ".crt", path_ + ".key", authority.path_ + ".crt"}};
  }

 private:
  std::string path_;
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  std::unique_ptr<X509, decltype(&X509_free)> certificate_{X509_new(), X509_free};
};

class Streams : public testing::Test {
 protected:
  void listen(const Access& access = {}) {
    server.emplace(ListenAddress(), "Test", access, [this](std::unique_ptr<Stream> stream) {
      const std::scoped_lock lock(mutex);
      accepted.push_back(std::make_unique<End>(std::move(stream)));
      ++accepted_count;
    });
  }

  std::unique_ptr<End> connect(const Access& access = {}, std::string_view service = "Test") {
    auto end = std::make_unique<End>(open_stream({.port = server->port()}, service, access));
    end->stream().send("hello");
    return end;
  }

  std::unique_ptr<End> accept() {
    wait_until("a stream is accepted", [&] { return accepted_count > 0; });
    const std::scoped_lock lock(mutex);
    std::unique_ptr<End> end = std::move(accepted.back());
    accepted.pop_back();
    --accepted_count;
    EXPECT_THAT(end->await_messages(1), testing::Contains("hello"));
    return end;
  }

  std::mutex mutex;
  std::vector<std::unique_ptr<End>> accepted;
  std::atomic<int> accepted_count = 0;
  std::optional<StreamServer> server;
};

TEST_F(Streams, MessagesOfAnySizeArriveInOrderBothWays) {
  listen();
  const auto client = connect();
  const auto served = accept();
  std::vector<std::string> messages{"", std::string(std::size_t{6} << 20, 'x')};
  for (int i = 0; i < 200; ++i) messages.push_back(std::to_string(i));
  for (const std::string& message : messages) {
    client->stream().send(message);
    served->stream().send(message);
  }
  EXPECT_TRUE(client->await_messages(messages.size()) == messages);
  messages.insert(messages.begin(), "hello");
  EXPECT_TRUE(served->await_messages(messages.size()) == messages);
}

TEST_F(Streams, BothEndsHearOfAClosingWhoeverClosesAndHowever) {
  listen();
  for (int round = 0; round < 40; ++round) {
    std::unique_ptr<End> closer = connect();
    std::unique_ptr<End> other = accept();
    if (round % 2 == 0) closer.swap(other);
    for (int i = 0; i < round; ++i) (i % 2 ? closer : other)->stream().send(std::string(9999, 'x'));
    if (round % 4 < 2) {
      closer->stream().close();
      EXPECT_EQ(closer->await_closing(), "the connection was closed");
    }
    closer.reset();
    EXPECT_EQ(other->await_closing(), "the connection was closed");
    other->stream().send("into the void");
  }
}

TEST_F(Streams, AServerThatGoesClosesItsStreamsAndAnotherCannotTakeItsPort) {
  listen();
  const ListenAddress same{.port = server->port(), .is_default_port = false, .port_key = "a.port"};
  EXPECT_THAT(message_of(ErrorKind::kUsage, [&] { StreamServer(same, "Test", {}, nullptr); }),
              HasSubstr("Change 'a.port'"));
  EXPECT_NE(StreamServer({.port = same.port}, "Test", {}, nullptr).port(), same.port);

  const auto client = connect();
  const auto served = accept();
  server.reset();
  EXPECT_NE(client->await_closing(), "");
  EXPECT_NE(served->await_closing(), "");
}

TEST_F(Streams, ATokenIsDemanded) {
  listen({.token = "secret"});
  EXPECT_THAT(connect()->await_closing(), HasSubstr("'security.token' is missing or wrong"));
  EXPECT_THAT(connect({.token = "secreT"})->await_closing(), HasSubstr("missing or wrong"));
  EXPECT_EQ(connect({.token = "secret"}, "Other")->await_closing(),
            "another service has this port");
  EXPECT_EQ(accepted_count, 0);
  const auto client = connect({.token = "secret"});
  accept();
}

TEST_F(Streams, MutualTlsAdmitsOnlyThoseWhomTheAuthorityKnows) {
  const ScratchDirectory directory;
  const Identity authority(directory.path() + "/authority", nullptr);
  const Identity member(directory.path() + "/member", &authority);
  const Identity other_authority(directory.path() + "/other", nullptr);
  const Identity stranger(directory.path() + "/stranger", &other_authority);
  listen(member.trusting(authority));
  EXPECT_NE(connect()->await_closing(), "");
  EXPECT_NE(connect(stranger.trusting(authority))->await_closing(), "");
  EXPECT_NE(connect(member.trusting(other_authority))->await_closing(), "");
  EXPECT_EQ(accepted_count, 0);
  const auto client = connect(member.trusting(authority));
  accept();
}

}  // namespace
}  // namespace weir::test

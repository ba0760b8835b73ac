#pragma once

#include <memory>
#include <string>
#include <vector>

namespace weir::e2e {

/// The part of Confluent's schema registry that Weir calls, with faults on demand. It compares
/// schemas by their text, and checks no compatibility. Any thread may call it.
class LocalRegistry {
 public:
  /// As a status: closes the connection without a reply, or keeps it open and silent.
  static constexpr int kHangUp = -1;
  static constexpr int kSilence = -2;

  struct Reference {
    std::string name;
    std::string subject;
    int version = 1;
  };

  LocalRegistry();
  ~LocalRegistry();

  std::string url() const;

  /// Returns its id. The first is 1.
  int add(const std::string& subject, const std::string& schema, const std::string& type = "AVRO",
          const std::vector<Reference>& references = {});
  /// The texts of the subject's versions.
  std::vector<std::string> versions(const std::string& subject) const;

  /// Refuses requests unless their Authorization header has this value.
  void demand(const std::string& authorization);
  /// Answers the next `times` requests in this way, or all until heal().
  void fail_with(int status, const std::string& body = "", int times = -1);
  void heal() { fail_with(0, "", 0); }

  /// The method and the path of each request so far, as in "GET /schemas/ids/1".
  std::vector<std::string> requests() const;
  /// How many of them met a fault.
  int faults() const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::e2e

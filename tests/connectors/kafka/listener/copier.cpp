// listener-copier BOOTSTRAP GROUP INPUT OUTPUT [VALUE]
// Copies a topic in transactions. At the first record that has VALUE, it freezes itself.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include <weir/listener.h>

int main(int argc, char** argv) {
  using namespace weir::listener;
  const std::vector<std::string> words(argv, argv + argc);
  std::atomic<bool> may_freeze = words.size() > 5;
  const ContainerFactory factory{.properties = {{"bootstrap.servers", words.at(1)},
                                                {"session.timeout.ms", "6000"},
                                                {"heartbeat.interval.ms", "500"},
                                                {"transaction.timeout.ms", "10000"},
                                                {"max.poll.records", "20"}},
                                 .transactional_id_prefix = words.at(2)};
  Registry registry;
  registry.add({.id = words.at(2), .topics = {words.at(3)}}, factory,
               [&](const std::string& value, const Key<std::string>& key, Sender& out) {
                 out.send({.topic = words.at(4), .key = key.value, .value = value});
                 if (may_freeze && value == words.at(5) && may_freeze.exchange(false)) {
                   (void)std::fputs("freezing\n", stderr);
                   (void)std::raise(SIGSTOP);
                 }
               });
  return registry.run();
}

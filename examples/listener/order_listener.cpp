#include <cstdint>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

#include <weir/listener.h>

namespace wl = weir::listener;

namespace {
struct Order {
  std::int64_t id = 0;
};
}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags;
  for (int i = 1; i + 1 < argc; i += 2) flags[argv[i]] = argv[i + 1];
  if (argc != 7 || flags["--bootstrap"].empty() || flags["--topic"].empty() ||
      flags["--group"].empty()) {
    throw std::invalid_argument("usage: order-listener --bootstrap B --topic T --group G");
  }

  const wl::ContainerFactory factory{
      .properties = {{"bootstrap.servers", flags["--bootstrap"]}, {"session.timeout.ms", "10000"}}};
  wl::Registry registry;
  registry.add({.id = "orders", .topics = {flags["--topic"]}, .group = flags["--group"]}, factory,
               [](const Order& order) {
                 std::cout << "handled " << order.id << '\n' << std::flush;
                 if (!std::cout) throw std::runtime_error("cannot write to standard output");
               });
  return registry.run();
} catch (const std::invalid_argument& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

#include "tests/e2e/harness/browser.h"

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <unistd.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/e2e/harness/http_serving.h"

namespace weir::e2e {
namespace {

using nlohmann::json;

/// Empty if it is not on PATH.
std::string path_of_program(const std::string& name) {
  Process shell({.arguments = {"sh", "-c", "command -v " + name}, .directory = "."});
  shell.wait();
  return shell.output().substr(0, shell.output().find('\n'));
}

}  // namespace

bool Browser::is_installed() {
  return !path_of_program("chromium").empty() && !path_of_program("chromedriver").empty();
}

Browser::Browser(const std::filesystem::path& directory)
    : driver_({.arguments = {"chromedriver", fmt::format("--port={}", port_.number())},
               .environment = {"HOME=" + directory.string()},
               .directory = directory}) {
  // Over a pipe, Chromium ends with its driver.
  json flags = {"--headless",
                "--remote-debugging-pipe",
                "--window-size=1280,980",
                "--user-data-dir=" + (directory / "browser").string(),
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--no-proxy-server",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-dev-shm-usage",
                "--disable-gpu",
                "--disable-quic",
                "--disable-sync"};
  if (geteuid() == 0) flags.push_back("--no-sandbox");
  json request;
  json& wanted = request["capabilities"]["alwaysMatch"];
  wanted["goog:chromeOptions"] = {{"binary", path_of_program("chromium")}, {"args", flags}};
  wanted["goog:loggingPrefs"]["browser"] = "WARNING";
  driver_.await("chromedriver listens",
                [&] { return static_cast<bool>(connect_to(port_.number())); });
  session_ +=
      "/" + json::parse(call("POST", "", request.dump())).at("sessionId").get<std::string>();
}

Browser::~Browser() {
  try {
    call("DELETE", "");
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
  }
}

std::string Browser::call(const std::string& method, const std::string& path,
                          const std::string& body) {
  const Descriptor socket = connect_to(port_.number());
  send_all(socket, fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n\r\n{}",
                               method, session_, path, port_.address(), body.size(), body));
  const std::string answer = read_http_message(socket);
  if (!answer.starts_with("HTTP/1.1 200")) throw std::runtime_error(path + " failed: " + answer);
  return json::parse(answer.substr(answer.find("\r\n\r\n"))).at("value").dump();
}

std::string Browser::path_of(const std::string& selector) {
  const json request{{"using", "css selector"}, {"value", selector}};
  return "/element/" +
         json::parse(call("POST", "/element", request.dump())).front().get<std::string>();
}

void Browser::open(const std::string& url) { call("POST", "/url", json{{"url", url}}.dump()); }

std::string Browser::evaluate(const std::string& expression) {
  const json request{{"script", "return String(" + expression + ")"}, {"args", json::array()}};
  return json::parse(call("POST", "/execute/sync", request.dump()));
}

std::string Browser::text_of(const std::string& selector) {
  return evaluate(fmt::format(
      "[...document.querySelectorAll({})].find((one) => one.checkVisibility())?.textContent ?? ''",
      json(selector).dump()));
}

void Browser::await_text(const std::string& selector, const std::string& part) {
  driver_.await(fmt::format("{} shows '{}'", selector, part),
                [&] { return text_of(selector).contains(part); });
}

void Browser::click(const std::string& selector) {
  call("POST", path_of(selector) + "/click", "{}");
}

void Browser::type(const std::string& selector, const std::string& text) {
  call("POST", path_of(selector) + "/clear", "{}");
  call("POST", path_of(selector) + "/value", json{{"text", text}}.dump());
}

std::string Browser::console_errors() {
  std::string lines;
  for (const json& entry : json::parse(call("POST", "/se/log", R"({"type":"browser"})"))) {
    lines += entry.at("message").get<std::string>() + "\n";
  }
  return lines;
}

void Browser::keep_screenshot(const std::string& name) {
  const char* const folder = std::getenv("WEIR_SCREENSHOTS");
  if (folder == nullptr) return;
  Process decoder({.arguments = {"base64", "--decode"},
                   .directory = folder,
                   .input = json::parse(call("GET", "/screenshot"))});
  decoder.wait();
  std::ofstream(std::filesystem::path(folder) / (name + ".png"), std::ios::binary)
      << decoder.output();
}

}  // namespace weir::e2e

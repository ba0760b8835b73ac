#pragma once

#include <filesystem>
#include <string>

#include "tests/e2e/harness/loopback.h"
#include "tests/e2e/harness/process.h"

namespace weir::e2e {

/// Headless Chromium, driven through WebDriver. It can reach nothing but loopback. Elements are
/// named by CSS selectors.
class Browser {
 public:
  /// Whether `chromium` and `chromedriver` are on PATH.
  static bool is_installed();

  /// It keeps its profile in `directory`.
  explicit Browser(const std::filesystem::path& directory);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void open(const std::string& url);
  /// The value of a JavaScript expression, as JavaScript's String() gives it.
  std::string evaluate(const std::string& expression);
  /// Of the first such element that is shown; empty if there is none.
  std::string text_of(const std::string& selector);
  void await_text(const std::string& selector, const std::string& part);
  void click(const std::string& selector);
  void type(const std::string& selector, const std::string& text);
  /// The errors that the page has logged since the last call, one to a line.
  std::string console_errors();
  /// Into the folder that WEIR_SCREENSHOTS names, if that is set.
  void keep_screenshot(const std::string& name);

 private:
  /// Returns the answer's value, as JSON.
  std::string call(const std::string& method, const std::string& path,
                   const std::string& body = "");
  std::string path_of(const std::string& selector);

  const ReservedPort port_;
  Process driver_;
  std::string session_ = "/session";
};

}  // namespace weir::e2e

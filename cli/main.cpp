#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/verbs.h"

namespace weir::cli {
namespace {

constexpr std::string_view kFooter =
    "Exit status: 0 done or stopped; 1 the job failed; 2 bad usage, SQL or configuration.";

/// Flink users will try these, and should not be left to wonder about their spelling.
constexpr auto kClusterVerbs =
    std::to_array<std::string_view>({"list", "status", "cancel", "savepoint", "stop", "rescale",
                                     "jobmanager", "taskmanager", "checkpoint", "transactions"});
constexpr auto kClusterFlags =
    std::to_array<std::string_view>({"-m", "--jobmanager", "-d", "--detached", "-s",
                                     "--fromSavepoint", "-n", "--allowNonRestoredState"});

void add_job_options(CLI::App& verb, JobArguments& arguments) {
  verb.add_option("JOB", arguments.file, "A Flink SQL file")->required()->type_name("");
  verb.add_option("-p,--parallelism", arguments.parallelism, "Subtasks for each operator")
      ->type_name("N");
  verb.add_option("-D", arguments.settings, "Configuration, over SET; repeatable")
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false);
  verb.add_option("--var", arguments.variables, "${NAME}, over the environment; repeatable")
      ->option_text("NAME=VALUE")
      ->allow_extra_args(false);
  verb.add_option("--config", arguments.config_file, "A config.yaml (default: in $WEIR_CONF_DIR)")
      ->type_name("FILE");
}

/// Says more than the parser can about a mistake in the verb or about a flag that is yet to come.
void check_for_known_mistakes(const std::vector<std::string>& words) {
  if (words.empty() || words.front().starts_with('-')) return;
  const std::vector<std::string> verbs = {"run", "explain"};
  const std::string& verb = words.front();
  if (std::ranges::contains(kClusterVerbs, verb)) {
    throw UsageError(fmt::format("'weir {}' is not supported yet", verb));
  }
  if (!std::ranges::contains(verbs, verb)) {
    throw UsageError("unknown command " + quote(verb) + did_you_mean(verb, verbs));
  }
  for (const std::string& word : words) {
    if (std::ranges::contains(kClusterFlags, word)) {
      throw UsageError(word +
                       " is not supported yet: a job runs in this process, and resumes by name");
    }
  }
}

int dispatch(int argc, char** argv) {
  CLI::App app("Weir runs Flink SQL jobs between Kafka topics, exactly once.", "weir");
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);
  app.footer(std::string(kFooter));

  JobArguments arguments;
  bool fresh = false;
  CLI::App* run_verb =
      app.add_subcommand("run", "Run a job, or resume it from its newest checkpoint");
  add_job_options(*run_verb, arguments);
  run_verb->add_flag("--fresh", fresh, "Start over instead of resuming");
  add_job_options(*app.add_subcommand("explain", "Print a job's plan, without contacting Kafka"),
                  arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (argc <= 1) {
      fmt::print(stderr, "{}", app.help());
      return kExitUsage;
    }
    check_for_known_mistakes({argv + 1, argv + argc});
    throw UsageError(printable(error.what()) + "; see 'weir --help'");
  }
  return run_verb->parsed() ? run(arguments, fresh) : explain(arguments);
}

}  // namespace
}  // namespace weir::cli

int weir_main(int argc, char** argv) {
  try {
    return weir::cli::dispatch(argc, argv);
  } catch (const std::exception&) {
    const weir::Error error = weir::current_error();
    (void)std::fprintf(stderr, "error: %s\n", error.what());
    return error.kind() == weir::ErrorKind::kUsage ? weir::cli::kExitUsage : weir::cli::kExitFailed;
  }
}

#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/log_context.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/verbs.h"
#include "runtime/proto/release.h"

namespace weir::cli {
namespace {

constexpr std::string_view kFooter =
    "Exit status: 0 done or stopped; 1 the job failed; 2 bad usage, SQL or configuration.";

void add_config_options(CLI::App& verb, ConfigArguments& arguments) {
  verb.add_option("-D", arguments.settings, "Configuration; repeatable")
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false);
  verb.add_option("--config", arguments.config_file, "A config.yaml (default: in $WEIR_CONF_DIR)")
      ->type_name("FILE");
}

void add_job_options(CLI::App& verb, JobArguments& arguments) {
  verb.add_option("JOB", arguments.file,
                  "A Flink SQL file, or a C++ job's .so, whose own arguments follow --")
      ->required()
      ->type_name("");
  verb.add_option("-p,--parallelism", arguments.parallelism, "Subtasks for each operator")
      ->type_name("N");
  verb.add_option("--var", arguments.variables, "${NAME}, over the environment; repeatable")
      ->option_text("NAME=VALUE")
      ->allow_extra_args(false);
  add_config_options(verb, arguments);
}

CLI::Option* add_address_option(CLI::App& verb, std::optional<std::string>& address,
                                const std::string& help) {
  return verb.add_option("-m,--jobmanager", address, help)->type_name("HOST:PORT");
}

/// The verbs, and the values that they are given. Each verb sets `status_` when it has run.
class CommandLine {
 public:
  CommandLine()
      : app_("Weir runs Flink SQL and C++ jobs between Kafka topics, exactly once.", "weir") {
    app_.set_version_flag("--version", fmt::format("weir {}", kRelease));
    app_.require_subcommand(1);
    app_.footer(std::string(kFooter));
    add_job_verbs();
    add_cluster_verbs();
    add_other_verbs();
  }

  int execute(std::vector<std::string> words) {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end() && dashes != words.begin() && takes_job_file(words.front())) {
      job_.job_arguments.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      if (words.empty()) {
        fmt::print(stderr, "{}", app_.help());
        return kExitUsage;
      }
      check_verb(words.front());
      throw UsageError(fmt::format("{}; see 'weir {}--help'", printable(error.what()),
                                   words.front().starts_with('-') ? "" : words.front() + " "));
    }
    return status_;
  }

 private:
  static bool takes_job_file(const std::string& verb) {
    return verb == "run" || verb == "explain" || verb == "transactions";
  }

  void check_verb(const std::string& word) {
    std::vector<std::string> verbs;
    for (const CLI::App* verb : app_.get_subcommands({})) verbs.push_back(verb->get_name());
    if (word.starts_with('-') || std::ranges::contains(verbs, word)) return;
    throw UsageError("unknown command " + quote(word) + did_you_mean(word, verbs));
  }

  template <typename Action>
  CLI::App& add_verb(CLI::App& parent, const std::string& name, const std::string& help,
                     Action action) {
    return *parent.add_subcommand(name, help)->callback([this, action] { status_ = action(); });
  }

  template <typename Action>
  CLI::App& add_cluster_verb(const std::string& name, const std::string& help, Action action) {
    CLI::App& verb = add_verb(app_, name, help, action);
    if (name != "list")
      verb.add_option("JOB", cluster_.job, "A job's id or name")->required()->type_name("");
    add_address_option(
        verb, cluster_.job_manager,
        "The REST address of a cluster or an embedded run (default: 127.0.0.1:8081)");
    add_config_options(verb, cluster_);
    return verb;
  }

  void add_job_verbs() {
    CLI::App& run =
        add_verb(app_, "run", "Run a job, or resume it from its newest checkpoint",
                 [this] { return job_.job_manager ? run_on_cluster(job_) : run_embedded(job_); });
    add_job_options(run, job_);
    run.add_option("-s,--fromSavepoint", job_.savepoint, "Start from a savepoint")
        ->type_name("PATH");
    run.add_flag("-n,--allowNonRestoredState", job_.discards_state,
                 "Discard saved state that the job no longer has");
    run.add_flag("--fresh", job_.fresh, "Start over instead of resuming");
    CLI::Option* address =
        add_address_option(run, job_.job_manager, "Run on this cluster instead of in this process");
    run.add_flag("-d,--detached", job_.is_detached, "Return once the job runs, and print its id")
        ->needs(address);

    CLI::App& plan = add_verb(app_, "explain", "Print a job's plan, without contacting Kafka",
                              [this] { return explain(job_); });
    add_job_options(plan, job_);
    plan.add_option("-s,--fromSavepoint", job_.savepoint,
                    "Also say which of its state is kept, new or lost")
        ->type_name("PATH");
  }

  void add_cluster_verbs() {
    CLI::App& all = add_cluster_verb("list", "List the jobs",
                                     [this] { return list(cluster_, as_json_, only_live_); });
    all.add_flag("--json", as_json_, "Print an array of objects");
    all.add_flag("-r,--running", only_live_, "Leave out those that have ended");
    all.add_flag("-a,--all")->group("");
    add_cluster_verb("status", "Show what a job does, and what holds it up", [this] {
      return status(cluster_, as_json_);
    }).add_flag("--json", as_json_, "Print one object");
    add_cluster_verb("cancel", "End a job at once; it can resume from its newest checkpoint",
                     [this] { return cancel(cluster_); });

    const std::string where =
        "Where to put the savepoint (default: 'execution.checkpointing.savepoint-dir')";
    add_cluster_verb("savepoint", "Write a savepoint, and print its path",
                     [this] { return savepoint(cluster_, path_); })
        .add_option("DIR", path_, where)
        ->type_name("");
    CLI::App& end =
        add_cluster_verb("stop", "Commit, write a savepoint, print its path, and end the job",
                         [this] { return stop(cluster_, path_, drain_); });
    end.add_option("DIR,-p,--savepointPath", path_, where)->type_name("");
    end.add_flag("-d,--drain", drain_, "First end event time, which fires every window");

    add_cluster_verb("rescale", "Change a job's parallelism",
                     [this] { return rescale(cluster_, parallelism_); })
        .add_option("-p,--parallelism", parallelism_, "Subtasks for each operator")
        ->required()
        ->type_name("N");
  }

  void add_other_verbs() {
    add_config_options(add_verb(app_, "jobmanager", "Run a cluster's JobManager",
                                [this] { return jobmanager(cluster_); }),
                       cluster_);
    add_config_options(
        add_verb(app_, "taskmanager", "Run a TaskManager, which offers slots to a JobManager",
                 [this] { return taskmanager(cluster_); }),
        cluster_);

    CLI::App& checkpoint =
        *app_.add_subcommand("checkpoint", "Look into checkpoints")->require_subcommand(1);
    CLI::App& inspect =
        add_verb(checkpoint, "inspect",
                 "Verify one, and show its offsets, state sizes and uncommitted output",
                 [this] { return inspect_checkpoint(cluster_, path_); });
    inspect.add_option("PATH", path_, "A savepoint, a job's checkpoint folder, or a manifest")
        ->required()
        ->type_name("");
    add_config_options(inspect, cluster_);

    CLI::App& transactions =
        *app_.add_subcommand("transactions", "Clean up after a job")->require_subcommand(1);
    add_job_options(
        add_verb(transactions, "abort", "Free the readers of a job that will never run again",
                 [this] { return abort_transactions(job_); }),
        job_);
  }

  CLI::App app_;
  RunArguments job_;
  ClusterArguments cluster_;
  std::string path_;
  std::string parallelism_;
  bool as_json_ = false;
  bool only_live_ = false;
  bool drain_ = false;
  int status_ = kExitUsage;
};

}  // namespace
}  // namespace weir::cli

int weir_main(int argc, char** argv) {
  try {
    return weir::cli::CommandLine().execute({argv + std::min(argc, 1), argv + argc});
  } catch (const std::exception&) {
    const weir::Error error = weir::current_error();
    if (weir::log::format() == weir::log::Format::kJson) {
      weir::log::error(error.what());
    } else {
      (void)std::fprintf(stderr, "error: %s\n", error.what());
    }
    return error.kind() == weir::ErrorKind::kUsage ? weir::cli::kExitUsage : weir::cli::kExitFailed;
  }
}

#include "runtime/checkpoint/savepoint_writer.h"

#include "base/log.h"
#include "state/savepoint.h"

namespace weir {

void SavepointWriter::request(BarrierId barrier, std::string path, Done done) {
  requests_.push_back({barrier, std::move(path), std::move(done)});
}

void SavepointWriter::write(const Checkpoint& checkpoint, const std::string& path, Done done) {
  Request request{.path = path, .done = std::move(done)};
  stage(request, checkpoint);
  publish(request);
}

void SavepointWriter::on_checkpoint_published(BarrierId barrier, const Checkpoint& checkpoint) {
  for (auto request = requests_.begin(); request != requests_.end();) {
    // A sink answers a barrier only after it has committed what the one before completed.
    const bool is_committed = request->staged || !checkpoint.has_pending_output();
    if (!request->staged && barrier >= request->barrier) stage(*request, checkpoint);
    if (request->staged && is_committed) {
      publish(*request);
      request = requests_.erase(request);
    } else {
      ++request;
    }
  }
}

void SavepointWriter::give_up(const std::string& reason) {
  for (const Request& request : std::exchange(requests_, {})) {
    if (request.staged) blocking_.post([path = request.path] { discard_savepoint(path); });
    request.done(TransientError(reason));
  }
}

void SavepointWriter::stage(Request& request, const Checkpoint& checkpoint) {
  request.staged = std::make_shared<Staged>(checkpoint);
  blocking_.post([staged = request.staged, from = attachment_directory_, path = request.path] {
    staged->error = error_from([&] { stage_savepoint(staged->checkpoint, from, path); });
  });
}

void SavepointWriter::publish(const Request& request) {
  const auto report = lifetime_.guard([this, request](const std::optional<Error>& error) {
    if (!error) {
      const Checkpoint& saved = request.staged->checkpoint;
      metrics_.note_savepoint({.number = saved.number.value(),
                               .triggered_at = saved.created_at,
                               .took = Duration(epoch_millis_now() - saved.created_at),
                               .size = size_of(saved),
                               .path = request.path,
                               .is_savepoint = true});
      log::info("Wrote the savepoint " + quote_path(request.path));
    }
    request.done(error);
  });
  blocking_.post([&main = main_, staged = request.staged, path = request.path, report] {
    std::optional<Error> error = staged->error;
    if (!error) error = error_from([&] { publish_savepoint(staged->checkpoint, path); });
    if (error) discard_savepoint(path);
    main.post([report, error] { report(error); });
  });
}

}  // namespace weir

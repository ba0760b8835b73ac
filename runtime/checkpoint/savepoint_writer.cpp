#include "runtime/checkpoint/savepoint_writer.h"

#include "base/log.h"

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
    request.done(TransientError(reason));
  }
}

void SavepointWriter::stage(Request& request, const Checkpoint& checkpoint) {
  request.staged = std::make_shared<Staged>(CheckpointRecord{.number = checkpoint.number.value(),
                                                             .triggered_at = checkpoint.created_at,
                                                             .size = size_of(checkpoint),
                                                             .path = request.path,
                                                             .is_savepoint = true});
  blocking_.post([staged = request.staged, checkpoint, from = attachment_directory_] {
    staged->error = error_from([&] { staged->pinned.emplace(checkpoint, from); });
  });
}

void SavepointWriter::publish(const Request& request) {
  const auto report = lifetime_.guard([this, record = request.staged->record,
                                       done = request.done](const std::optional<Error>& error) {
    if (!error) {
      CheckpointRecord written = record;
      written.took = Duration(epoch_millis_now() - record.triggered_at);
      metrics_.note_savepoint(written);
      log::info("Wrote the savepoint " + quote_path(record.path));
    }
    done(error);
  });
  const auto copy = [&main = main_, staged = request.staged, report] {
    std::optional<Error> error = staged->error;
    if (!error) error = error_from([&] { staged->pinned->write_savepoint(staged->record.path); });
    main.post([report, error] { report(error); });
  };
  blocking_.post([&copying = copying_, copy] { copying.post(copy); });
}

}  // namespace weir

#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

/// Working files on the local disk. Every call blocks, and failures are thrown as in base/file.h.
namespace weir::keyed {

/// A new directory that only this user can enter. It is removed with its content.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(std::string path);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A process's directory under `parent`, locked for as long as it is in use. Making one removes
/// those that dead processes of this user have left there.
class ProcessDirectory {
 public:
  explicit ProcessDirectory(const std::string& parent);
  ProcessDirectory(const ProcessDirectory&) = delete;
  ProcessDirectory& operator=(const ProcessDirectory&) = delete;
  ~ProcessDirectory();

  const std::string& path() const { return lock_.path(); }

 private:
  File lock_;
};

/// Copies the first `size` bytes, without syncing them.
void copy_file(const std::string& from, const std::string& to, std::uint64_t size);

/// For a whole file that never changes: a hard link, or a copy where there can be none.
void link_or_copy_file(const std::string& from, const std::string& to, std::uint64_t size);

/// Makes `link` stand for `target`, on whatever file system that is.
void make_symbolic_link(const std::string& target, const std::string& link);

}  // namespace weir::keyed

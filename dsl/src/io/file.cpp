#include "dsl/src/io/file.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/error.hpp>

namespace weft::ir {
namespace {

using FileStatus = struct stat;

[[noreturn]] void throw_system_error(int cause = errno) {
  throw FileError(std::generic_category().message(cause));
}

[[noreturn]] void throw_irregular(const FileStatus& status) {
  if (S_ISDIR(status.st_mode)) throw_system_error(EISDIR);
  throw FileError("it is a pipe or a device, not a regular file");
}

const char* c_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw_system_error(EINVAL);
  return path.c_str();
}

/// Renaming over a link would replace the link, and not the file that it names. That file need not
/// exist, so `canonical` would not do.
std::string behind_links(const std::string& link) {
  constexpr int most_links = 40;
  std::filesystem::path path = c_path(link);
  for (int links = 0; links != most_links; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / target;
  }
  throw_system_error(ELOOP);
}

} // namespace

// Opening a pipe would otherwise wait for its writer.
InputFile::InputFile(const std::string& path)
    : file_(open(c_path(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  FileStatus status{};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) throw_system_error();
  if (!S_ISREG(status.st_mode)) throw_irregular(status);
  unread_bytes_ = status.st_size;
}

void InputFile::read(void* into, std::size_t bytes) {
  for (std::size_t done = 0; done != bytes;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(file_.get(), static_cast<char*>(into) + done, bytes - done));
    if (count < 0) throw_system_error();
    if (count == 0) throw FileError("it was truncated while it was being read");
    done += count;
    unread_bytes_ -= count;
  }
}

void InputFile::skip(std::int64_t bytes) {
  if (lseek(file_.get(), bytes, SEEK_CUR) < 0) throw_system_error();
  unread_bytes_ -= bytes;
}

OutputFile::OutputFile(const std::string& path, std::size_t offset)
    : file_(open(c_path(path), O_WRONLY | O_CLOEXEC | O_NOFOLLOW)) {
  if (!file_.is_open() || lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0)
    throw_system_error();
}

ReplacementFile::ReplacementFile(const std::string& path, std::size_t bytes)
    : target_(behind_links(path)) {
  if (exceeds_file_size_limit(bytes)) throw_system_error(EFBIG);
  FileStatus old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw_irregular(old);
  if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();

  static std::atomic<std::uint64_t> draft_count = 0;
  const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  do {
    draft_ = std::filesystem::path(target_).replace_filename(
        ".weft-draft-" + std::to_string(getpid()) + '-' + std::to_string(draft_count++));
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  } while (!file_.is_open() && errno == EEXIST);
  if (!file_.is_open()) throw_system_error();
  if (!exists) return;
  // Only root may give a file away, and some file systems have no modes. Neither stops a save.
  [[maybe_unused]] const bool has_old_group =
      fchown(file_.get(), old.st_uid, old.st_gid) == 0 || fchown(file_.get(), -1, old.st_gid) == 0;
  fchmod(file_.get(), mode);
}

ReplacementFile::~ReplacementFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(const void* from, std::size_t bytes) const {
  for (std::size_t done = 0; done != bytes;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::write(file_.get(), static_cast<const char*>(from) + done, bytes - done));
    if (count < 0) throw_system_error();
    done += count;
  }
}

/// A full disk may show only here.
void OutputFile::close() {
  if (fsync(file_.get()) != 0 || ::close(file_.release()) != 0) throw_system_error();
}

void ReplacementFile::commit() {
  close(); // A crash must not leave the name on an empty file.
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) throw_system_error();
  draft_.clear();
}

} // namespace weft::ir

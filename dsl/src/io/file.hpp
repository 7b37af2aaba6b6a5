// Regular files. Each failure is a `FileError` that gives the cause, and leaves the name to the
// caller.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "dsl/src/io/descriptor.hpp"

namespace weft::ir {

class InputFile {
public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] std::int64_t unread_bytes() const { return unread_bytes_; }
  void read(void* into, std::size_t bytes);
  void skip(std::int64_t bytes);

private:
  Descriptor file_;
  std::int64_t unread_bytes_ = 0;
};

class OutputFile {
public:
  OutputFile() = default;
  /// A file that is there already, to be written from `offset` on.
  OutputFile(const std::string& path, std::size_t offset);

  void write(const void* from, std::size_t bytes) const;
  /// Waits until all is on the disk.
  void close();

protected:
  Descriptor file_;
};

/// A draft beside the file at `path`, which `commit` puts in its place. Without that, it is
/// removed.
class ReplacementFile : public OutputFile {
public:
  ReplacementFile(const std::string& path, std::size_t bytes);
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  ~ReplacementFile();

  [[nodiscard]] const std::string& draft_name() const { return draft_; }
  void commit();

private:
  std::string target_;
  std::string draft_;
};

} // namespace weft::ir

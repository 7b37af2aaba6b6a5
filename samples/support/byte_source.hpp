#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace support {

/// A file's bytes, piece by piece, so that input of any length fits in memory. A regular file is
/// mapped; anything else is read. Failures are `std::system_error`s that name the file.
class ByteSource {
public:
  using Bytes = std::span<const std::uint8_t>;

  /// "-" is standard input.
  explicit ByteSource(const std::string& path);

  /// The next piece, valid until the next call; empty at the end.
  Bytes next();

private:
  void try_to_map();
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  std::shared_ptr<std::FILE> file_;
  std::shared_ptr<void> mapping_;
  Bytes unread_;
  std::vector<std::uint8_t> buffer_;
};

} // namespace support

#include "support/byte_source.hpp"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <system_error>

#include <sys/mman.h>
#include <sys/stat.h>

namespace support {
namespace {

constexpr std::size_t mapped_piece = std::size_t{1} << 30;
constexpr std::size_t read_piece = std::size_t{1} << 24;

} // namespace

ByteSource::ByteSource(const std::string& path) {
  if (path == "-") {
    name_ = "standard input";
    file_.reset(stdin, [](std::FILE* /*left open*/) {});
  } else {
    name_ = '"' + path + '"';
    std::FILE* file = std::fopen(path.c_str(), "rb");
    if (file == nullptr) fail("open");
    file_.reset(file, std::fclose);
  }
  try_to_map();
}

ByteSource::Bytes ByteSource::next() {
  if (mapping_) {
    const Bytes piece = unread_.first(std::min(unread_.size(), mapped_piece));
    unread_ = unread_.subspan(piece.size());
    return piece;
  }
  if (std::feof(file_.get()) != 0) return {};
  buffer_.resize(read_piece);
  const std::size_t count = std::fread(buffer_.data(), 1, buffer_.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail("read");
  return {buffer_.data(), count};
}

// Files in /proc claim to be empty, those in /sys refuse to be mapped, and standard input may be
// partly consumed. Reading is right for all of them.
void ByteSource::try_to_map() {
  const int descriptor = fileno(file_.get());
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail("read");
  if (!S_ISREG(status.st_mode) || status.st_size == 0 || std::ftell(file_.get()) != 0) return;

  const auto size = static_cast<std::size_t>(status.st_size);
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return;
  mapping_.reset(data, [size](void* mapped) { munmap(mapped, size); });
  unread_ = {static_cast<const std::uint8_t*>(data), size};
}

void ByteSource::fail(const char* action) const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          std::string("cannot ") + action + ' ' + name_);
}

} // namespace support

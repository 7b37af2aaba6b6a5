#include "support/idx.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <vector>

#include <zlib.h>

namespace support {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// zlib passes on a file that is not compressed as it is.
class GzipFile {
public:
  explicit GzipFile(const std::string& path)
      : name_('"' + path + '"'), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) fail("open");
  }

  /// Fewer only at the end. The buffer grows piece by piece, since a header may claim any size.
  Bytes read(std::size_t count) {
    Bytes bytes;
    while (bytes.size() != count && gzeof(file_.get()) == 0) {
      const std::size_t start = bytes.size();
      const std::size_t piece = std::min(count - start, std::size_t{1} << 24);
      bytes.resize(start + piece);
      bytes.resize(start + gzfread(&bytes[start], 1, piece, file_.get()));
      check_status();
    }
    return bytes;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw std::runtime_error(name_ + ' ' + reason);
  }

private:
  void check_status() const {
    int status = Z_OK;
    const char* message = gzerror(file_.get(), &status);
    if (status == Z_ERRNO) fail("read");
    if (status == Z_BUF_ERROR) refuse("is truncated");
    if (status == Z_DATA_ERROR) refuse("is a damaged gzip file");
    if (status != Z_OK) throw std::runtime_error(message);
  }

  [[noreturn]] void fail(const char* action) const {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(),
                            std::string("cannot ") + action + ' ' + name_);
  }

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

/// The file holds `items`, which are made of `units`.
template <int R>
weft::Array<std::uint8_t, R> read_idx(const std::string& path, const std::string& items,
                                      const std::string& units) {
  constexpr std::uint8_t unsigned_bytes = 8;
  GzipFile file(path);
  const Bytes magic = file.read(4);
  if (magic.size() != 4 || magic[0] != 0 || magic[1] != 0) file.refuse("is not an IDX file");
  if (magic[2] != unsigned_bytes) file.refuse("does not hold unsigned bytes");
  if (magic[3] != R)
    file.refuse("does not hold " + items + ": its rank is " + std::to_string(magic[3]) + ", not " +
                std::to_string(R));

  std::array<std::int64_t, R> extents{};
  std::int64_t size = 1;
  for (std::int64_t& extent : extents) {
    const Bytes big_endian = file.read(4);
    if (big_endian.size() != 4) file.refuse("is truncated");
    for (const std::uint8_t byte : big_endian) extent = 256 * extent + byte;
    if (__builtin_mul_overflow(size, extent, &size)) file.refuse("claims an impossible size");
  }
  if (size == 0) file.refuse("holds no " + units);

  const Bytes bytes = file.read(static_cast<std::size_t>(size));
  if (std::ssize(bytes) != size)
    file.refuse("is truncated: it has " + std::to_string(bytes.size()) + " of " +
                std::to_string(size) + ' ' + units);
  // Reading to the end also makes zlib test the checksum.
  if (!file.read(1).empty()) file.refuse("is longer than its header says");
  return {extents, bytes};
}

} // namespace

weft::Array<std::uint8_t, 3> read_idx_images(const std::string& path) {
  return read_idx<3>(path, "images", "pixels");
}

weft::Vector<std::uint8_t> read_idx_labels(const std::string& path) {
  return read_idx<1>(path, "labels", "labels");
}

} // namespace support

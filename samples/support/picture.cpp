#include "support/picture.hpp"

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <boost/crc.hpp>
#include <stb_image.h>
#include <stb_image_write.h>

#include "support/byte_source.hpp"
#include "support/orientation.hpp"

namespace support {
namespace {

using Extents = std::array<std::int64_t, 3>;

// stb counts bytes in an int, and doubles its buffers as they grow.
constexpr std::int64_t most_bytes = std::int64_t{1} << 29;

// After its signature, a PNG is chunks: a length, a type, data, and a checksum of the last two.
constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view jpeg_signature = "\xff\xd8\xff";

std::string big_endian(std::uint32_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string checksum_of(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return big_endian(crc.checksum());
}

[[noreturn]] void cannot(const char* action, const std::string& path, const std::string& reason) {
  throw std::runtime_error(std::string("cannot ") + action + " \"" + path + "\": " + reason);
}

std::size_t from_big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

// It also tests the checksums. stb ignores them, and would decode a damaged file to wrong pixels.
std::string_view exif_of_intact_png(const std::string& path, std::string_view file) {
  std::string_view exif;
  for (file.remove_prefix(png_signature.size()); file.size() >= 12;) {
    const std::size_t length = from_big_endian(file.substr(0, 4));
    if (length > file.size() - 12) break;
    if (checksum_of(file.substr(4, 4 + length)) != file.substr(8 + length, 4)) break;
    if (file.substr(4, 4) == "eXIf") exif = file.substr(8, length);
    if (file.substr(4, 4) == "IEND") return exif;
    file.remove_prefix(12 + length);
  }
  cannot("read", path, "it is truncated or damaged");
}

// Up to its pixels, a JPEG is segments: 0xff, a type, a length that counts itself, and data. The
// pixels end with a marker. Later versions of stb do not ask for it, and make up missing pixels.
std::string_view exif_of_whole_jpeg(const std::string& path, std::string_view file) {
  constexpr std::string_view label("Exif\0\0", 6);
  std::string_view exif;
  for (file.remove_prefix(2); file.size() >= 4 && file[0] == '\xff' && file[1] != '\xda';) {
    const bool is_padding = file[1] == '\xff';
    const std::string_view segment =
        file.substr(0, is_padding ? 1 : 2 + from_big_endian(file.substr(2, 2)));
    if (exif.empty() && segment.starts_with("\xff\xe1") && segment.find(label) == 4)
      exif = segment.substr(4 + label.size());
    file.remove_prefix(segment.size());
  }
  if (file.find("\xff\xd9") == std::string_view::npos)
    cannot("read", path, "it is truncated or damaged");
  return exif;
}

template <class Sample>
weft::Array<Sample, 3> upright(const Sample* stored, Extents extents, Orientation orientation) {
  auto [height, width, channels] = extents;
  if (orientation.transposes) std::swap(height, width);
  std::vector<Sample> shown;
  shown.reserve(height * width * channels);
  for (std::int64_t y = 0; y != height; ++y) {
    for (std::int64_t x = 0; x != width; ++x) {
      const std::int64_t row = orientation.flips_rows ? height - 1 - y : y;
      const std::int64_t column = orientation.flips_columns ? width - 1 - x : x;
      const std::int64_t pixel =
          orientation.transposes ? column * height + row : row * width + column;
      shown.insert(shown.end(), stored + pixel * channels, stored + (pixel + 1) * channels);
    }
  }
  return weft::Array<Sample, 3>({height, width, channels}, shown);
}

template <class Sample>
Picture decode(const std::string& path, std::span<const std::uint8_t> file, Orientation orientation,
               Sample* (*load)(const stbi_uc*, int, int*, int*, int*, int)) {
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<Sample, void (*)(void*)> samples(
      load(file.data(), static_cast<int>(file.size()), &width, &height, &channels, 0),
      stbi_image_free);
  // stbi_failure_reason() may be left over from trying another format.
  if (!samples) cannot("read", path, "it is truncated, damaged, too large or of a rare kind");
  return upright(samples.get(), {height, width, channels}, orientation);
}

void check_writable(const std::string& path, Extents extents, int sample_bytes) {
  const auto [height, width, channels] = extents;
  if (channels < 1 || channels > 4)
    cannot("write", path, "a PNG has 1 to 4 channels, not " + std::to_string(channels));
  if (height == 0 || width == 0) cannot("write", path, "the picture is empty");
  if (height * (width * channels * sample_bytes + 1) > most_bytes)
    cannot("write", path, "the picture is over 512 MiB");
}

enum class Filter { Best = -1, RowAbove = 2 };

std::string encode(const std::string& path, const std::uint8_t* bytes, Extents extents,
                   Filter filter) {
  const auto [height, width, channels] = extents;
  std::string png;
  const auto append = [](void* to, void* data, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(data), size);
  };
  stbi_write_force_png_filter = static_cast<int>(filter);
  if (stbi_write_png_to_func(append, &png, width, height, channels, bytes, 0) == 0)
    cannot("write", path, "out of memory");
  return png;
}

// stb's own writer does not notice a full disk.
void save(const std::string& path, const std::string& bytes) {
  const auto fail = [&](int cause) {
    cannot("write", path, std::generic_category().message(cause));
  };
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) fail(errno);
  const int cause = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() ? 0 : errno;
  if (std::fclose(file) != 0) fail(errno);
  if (cause != 0) fail(cause);
}

void write_bytes(const std::string& path, const std::uint8_t* bytes, Extents extents) {
  check_writable(path, extents, 1);
  save(path, encode(path, bytes, extents, Filter::Best));
}

} // namespace

Picture read_picture(const std::string& path) {
  std::vector<std::uint8_t> file;
  ByteSource source(path);
  for (auto piece = source.next(); !piece.empty(); piece = source.next()) {
    if (std::ssize(file) + std::ssize(piece) > most_bytes)
      cannot("read", path, "it is over 512 MiB");
    file.insert(file.end(), piece.begin(), piece.end());
  }

  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  const bool is_png = text.starts_with(png_signature);
  if (!is_png && !text.starts_with(jpeg_signature))
    cannot("read", path, "it is not a PNG or JPEG file");
  const Orientation orientation =
      orientation_in(is_png ? exif_of_intact_png(path, text) : exif_of_whole_jpeg(path, text));

  if (is_png && stbi_is_16_bit_from_memory(file.data(), static_cast<int>(file.size())) != 0)
    return decode(path, file, orientation, stbi_load_16_from_memory);
  return decode(path, file, orientation, stbi_load_from_memory);
}

void write_png(const std::string& path, const weft::Array<std::uint8_t, 2>& grey) {
  write_bytes(path, grey.span().data(), {grey.extent(0), grey.extent(1), 1});
}

void write_png(const std::string& path, const weft::Array<std::uint8_t, 3>& pixels) {
  write_bytes(path, pixels.span().data(), pixels.shape());
}

// stb writes only 8 bits. So it is given the rows as grey bytes, with a filter that does not depend
// on the size of a pixel, and its header is then corrected.
void write_png(const std::string& path, const weft::Array<std::uint16_t, 3>& pixels) {
  check_writable(path, pixels.shape(), 2);
  const auto [height, width, channels] = pixels.shape();
  std::vector<std::uint8_t> bytes;
  bytes.reserve(2 * pixels.size());
  for (const std::uint16_t sample : pixels.span()) {
    bytes.push_back(sample >> 8);
    bytes.push_back(sample & 0xff);
  }
  std::string png = encode(path, bytes.data(), {height, 2 * width * channels, 1}, Filter::RowAbove);

  constexpr char depth = 16;
  constexpr std::array<char, 4> colour_types{0, 4, 2, 6};
  std::string header = "IHDR" + big_endian(width) + big_endian(height);
  header += {depth, colour_types[channels - 1], /*compression*/ 0, /*filter*/ 0, /*interlace*/ 0};
  header += checksum_of(header);
  save(path, png.replace(png_signature.size() + 4, header.size(), header));
}

} // namespace support

// IDX, the file format of MNIST and Fashion-MNIST.
#pragma once

#include <cstdint>
#include <string>

#include <weft/array.hpp>

namespace support {

/// Images by rows by columns, from a file that may be gzipped. No extent is zero. Failures are
/// exceptions that name the file.
weft::Array<std::uint8_t, 3> read_idx_images(const std::string& path);
/// The same for a file with one byte for each image.
weft::Vector<std::uint8_t> read_idx_labels(const std::string& path);

} // namespace support

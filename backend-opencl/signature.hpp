// How a kernel's words (jit/codegen/abi.hpp) become the parameters of OpenCL C.
//
// An address is a buffer and an offset, and the last parameter is the local memory. A device may
// have room for as few as 128 parameters. If they do not fit, the numbers and offsets go in a
// table. If even the buffers do not, a launch copies them all into one, and back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::opencl {

enum class Passing : std::uint8_t { Directly, InTable, Packed };

struct Signature {
  enum Use : char { Unused = '-', Number = 'n', Address = 'a' };

  std::string name;
  std::string uses; ///< One for each word.

  [[nodiscard]] Passing passing(std::size_t parameter_bytes) const {
    const std::size_t addresses = std::ranges::count(uses, Address);
    const std::size_t room = parameter_bytes / 8 - 1;
    if (2 * addresses + std::ranges::count(uses, Number) <= room) return Passing::Directly;
    return addresses < room ? Passing::InTable : Passing::Packed;
  }

  /// As an entry of a `jit::Binary`.
  [[nodiscard]] std::string text() const { return name + ':' + uses; }
  static Signature from_text(const std::string& text) {
    const std::size_t colon = text.find(':');
    return {text.substr(0, colon), text.substr(colon + 1)};
  }
};

} // namespace weft::opencl

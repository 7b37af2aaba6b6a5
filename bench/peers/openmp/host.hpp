// Where the OpenMP peers run. They are what a careful programmer gets from loops and pragmas, with
// no intrinsics, and their targets are set against that. The targets are for two cores with AVX2.
#pragma once

#include <cstddef>
#include <cstring>

#include "huge_pages.hpp"
#include "kit.hpp"

namespace peer {

struct Host {
  /// On huge pages, as Weft's arrays are. All bits are set, so an unwritten element shows.
  static Memory allocate(std::size_t bytes) {
    Memory memory = allocate_huge_pages(bytes);
    std::memset(memory.get(), 0xff, bytes);
    return memory;
  }

  /// Both sides read the very same pages.
  static Memory from_host(const void* data, std::size_t /*bytes*/) {
    return {Memory(), const_cast<void*>(data)};
  }
  static Memory to_host(const void* data, std::size_t bytes) { return from_host(data, bytes); }
  static void wait() {}
};

using Job = BasicJob<Host>;

} // namespace peer

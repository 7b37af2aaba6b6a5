// Where the OpenMP peers run. They are what a careful programmer gets from loops and pragmas, with
// no intrinsics, and their targets are set against that. The targets are for two cores with AVX2.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

#include <sys/mman.h>

#include "kit.hpp"

namespace peer {

struct Host {
  /// On huge pages, as Weft's arrays are. All bits are set, so an unwritten element shows.
  static Memory allocate(std::size_t bytes) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t rounded = (bytes / huge_page + 1) * huge_page;
    void* data = std::aligned_alloc(huge_page, rounded);
    if (data == nullptr) throw std::bad_alloc();
    madvise(data, rounded, MADV_HUGEPAGE);
    std::memset(data, 0xff, bytes);
    return {data, std::free};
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

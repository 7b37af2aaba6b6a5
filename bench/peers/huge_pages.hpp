#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

#include <sys/mman.h>

namespace peer {

inline std::shared_ptr<void> allocate_huge_pages(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t rounded = (bytes / huge_page + 1) * huge_page;
  void* data = std::aligned_alloc(huge_page, rounded);
  if (data == nullptr) throw std::bad_alloc();
  madvise(data, rounded, MADV_HUGEPAGE);
  return {data, [](void* allocated) { std::free(allocated); }};
}

} // namespace peer

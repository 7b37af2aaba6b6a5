#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

#include <weft/detail/export.hpp>

namespace weft::detail {

WEFT_API void* allocate_list(std::size_t bytes);
WEFT_API void free_list(void* memory, std::size_t bytes) noexcept;

/// Reuses the memory of the short lists that tracing makes and drops.
template <class T>
struct ListAllocator {
  using value_type = T;

  ListAllocator() = default;
  template <class U>
  ListAllocator(const ListAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_list(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { free_list(memory, count * sizeof(T)); }
  bool operator==(const ListAllocator&) const = default;
};

/// A `std::vector` whose common operations are compiled once, in the library. Nearly every
/// template here makes, copies and destroys some, and inlining that dominates a user's build.
template <class T>
class WEFT_API List : public std::vector<T, ListAllocator<T>> {
public:
  using std::vector<T, ListAllocator<T>>::vector;

  List() noexcept;
  List(std::initializer_list<T> items);
  List(const List& other);
  List(List&& other) noexcept;
  List& operator=(const List& other);
  List& operator=(List&& other) noexcept;
  ~List();

  void push_back(T item);
};

} // namespace weft::detail

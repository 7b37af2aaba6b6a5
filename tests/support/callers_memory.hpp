#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <weft/weft.hpp>

#include "tests/support/check.hpp"

namespace weft::test {

/// Stands for an application's own buffer, where a back end computes. It starts as 0, 1, 2, ….
template <class T>
class CallersMemory {
public:
  CallersMemory(const Backend& backend, std::int64_t size)
      : backend_(backend), owner_(run(backend, iota<T>(shape(size)))),
        whole_(view_of(backend, owner_)) {}

  [[nodiscard]] T* at(std::int64_t position) const {
    return const_cast<T*>(whole_.data) + position;
  }

  template <int R>
  [[nodiscard]] MemoryView<T, R> placed(MemoryView<T, R> view) const {
    view.device = whole_.device;
    return view;
  }

  [[nodiscard]] MemoryView<T, 1> part(std::int64_t first, std::int64_t size) const {
    return placed(row_major({size}, at(first)));
  }

  [[nodiscard]] std::vector<T> elements() const { return run(backend_, use(whole_)).to_vector(); }

private:
  Backend backend_;
  Vector<T> owner_;
  MemoryView<const T, 1> whole_;
};

/// Whether its kernels can reach `CallersMemory`.
inline bool writes_directly(const Backend& backend) {
  return is_compiled(backend) && !is_opencl(backend);
}

/// The most memory that `action` takes from a back end at once.
inline std::int64_t bytes_taken(const Backend& backend, const std::function<void()>& action) {
  backend.release_memory();
  const std::int64_t before = backend.stats().bytes_in_use;
  action();
  return backend.stats().peak_bytes_in_use - before;
}

} // namespace weft::test

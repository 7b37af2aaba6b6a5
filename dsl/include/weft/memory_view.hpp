// The caller's own memory, in any layout, on the host or on a CUDA device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <weft/acc.hpp>
#include <weft/backend.hpp>
#include <weft/detail/region.hpp>

namespace weft {

/// Element (i, j, …) is `data[i * strides[0] + j * strides[1] + …]`. It owns nothing, and `T` is
/// `const` unless it may be written.
template <class T, int R>
struct MemoryView {
  static_assert(detail::Number<std::remove_const_t<T>>,
                "weft: only memory that holds primitive elements can be viewed");
  static_assert(0 <= R && R <= detail::max_rank, "weft: an array's rank is 0 to 8");

  T* data = nullptr;
  std::array<std::int64_t, R> extents{};
  std::array<std::int64_t, R> strides{};
  std::optional<int> device{}; ///< The CUDA device's ordinal, unless the memory is the host's.
  bool is_managed = false;     ///< CUDA's managed memory, which `ptx` takes on any device.

  /// The same, where `data` is a device pointer.
  [[nodiscard]] MemoryView on_device(int ordinal = 0) const {
    return {data, extents, strides, ordinal, is_managed};
  }
};

namespace detail {

enum class Order : bool { RowMajor, ColumnMajor };

WEFT_API void set_dense_strides(std::span<std::int64_t> strides, ExtentSpan extents, Order order);
WEFT_API ArrayExpr use_region(const Region& region, Location location);
WEFT_API StoragePtr borrow_region(const Region& region);

// NOLINTNEXTLINE(readability-identifier-naming): it is a message.
struct a_view_of_a_temporary_would_dangle_so_give_it_a_name;

struct Address {
  const void* data;
  DeviceId device;
};
WEFT_API Address address_on(const Backend& backend, const Storage& storage);
/// Waits for all that the application has queued on the back end's device.
WEFT_API void wait_for_application(const Backend& backend) noexcept;

template <class T, int R>
MemoryView<T, R> dense_view(T* data, ExtentSpan extents, Order order, DeviceId device = {}) {
  MemoryView<T, R> view{data, {}, {}, device.for_view()};
  for (std::size_t axis = 0; axis != view.extents.size(); ++axis)
    view.extents[axis] = extents[axis];
  set_dense_strides(view.strides, view.extents, order);
  return view;
}

template <class T, int R>
Region region_of(const MemoryView<T, R>& view) {
  using Element = std::remove_const_t<T>;
  return {leaf_type<Element>, const_cast<Element*>(view.data), view.extents,
          view.strides,       DeviceId::of_view(view.device),  view.is_managed};
}

} // namespace detail

template <class T, std::size_t R>
MemoryView<T, R> row_major(const detail::BracedIntegers<R>& extents, T* data) {
  return detail::dense_view<T, R>(data, detail::values_of(extents), detail::Order::RowMajor);
}

template <class T, std::size_t R>
MemoryView<T, R> column_major(const detail::BracedIntegers<R>& extents, T* data) {
  return detail::dense_view<T, R>(data, detail::values_of(extents), detail::Order::ColumnMajor);
}

/// Strides count elements. They may be negative and, unless the view is written, zero.
template <class T, std::size_t R>
MemoryView<T, R> strided(const detail::BracedIntegers<R>& extents,
                         const detail::BracedIntegers<R>& strides, T* data) {
  return {data, detail::values_of(extents), detail::values_of(strides)};
}

/// Brings the memory into a computation with no copy. It is read afresh at each `run`.
template <class T, int R>
Acc<Array<std::remove_const_t<T>, R>> use(const MemoryView<T, R>& view,
                                          detail::Location location = detail::Location::current()) {
  return Acc<Array<std::remove_const_t<T>, R>>(
      detail::use_region(detail::region_of(view), location));
}

/// The same as an `Array`, for a compiled function; `ShapeError` unless it is in row-major order.
template <class T, int R>
Array<std::remove_const_t<T>, R> borrow(MemoryView<T, R> view) {
  return Array<std::remove_const_t<T>, R>(detail::borrow_region(detail::region_of(view)));
}

/// The elements in the back end's memory, where a result of it already is. An OpenCL device's
/// memory has no addresses, so for that they are on the host. The view is valid while any copy of
/// the array lives.
template <class T, int R>
MemoryView<const T, R> view_of(const Backend& backend, const Array<T, R>& array) {
  const detail::Address address = detail::address_on(backend, *array.storage());
  return detail::dense_view<const T, R>(static_cast<const T*>(address.data), array.shape(),
                                        detail::Order::RowMajor, address.device);
}

template <class = detail::a_view_of_a_temporary_would_dangle_so_give_it_a_name, class T, int R>
void view_of(const Backend&, const Array<T, R>&&) = delete; // weft: give the array a name

} // namespace weft

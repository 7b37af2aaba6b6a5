// A step of a program that calls the user's own code.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>

#include <weft/memory_view.hpp>

namespace weft {

/// The user's functions for one operation, as in `Foreign<Matrix<float>(Vector<float>)>`. Each gets
/// the result, which it must fill, and then the arguments: all in row-major order, and valid for
/// that call. Either may be left out.
template <class Signature>
struct Foreign {
  static_assert(detail::never<Signature>,
                "weft: Foreign takes a signature of Arrays, as in Vector<float>(Matrix<float>)");
};

template <class T, int R, class... U, int... S>
struct Foreign<Array<T, R>(Array<U, S>...)> {
  /// For the "cpu" back end.
  std::function<void(MemoryView<T, R>, MemoryView<const U, S>...)> host = {};
  /// For "ptx". It queues its work in the stream, and need not wait for it.
  std::function<void(CUstream_st*, MemoryView<T, R>, MemoryView<const U, S>...)> device = {};
};

namespace detail {

using ForeignFunction = std::function<void(CUstream_st*, std::span<const Region>)>;

WEFT_API ArrayExpr foreign(Origin origin, ForeignFunction host, ForeignFunction device,
                           ArrayExprs arguments, ArrayExpr fallback);

/// Converting to it captures the caller's line, which no parameter after a pack could.
template <class A>
struct Fallback {
  Fallback(const Acc<A>& value, Location where = Location::current())
      : expr(value.expr()), location(where) {}

  ArrayExpr expr;
  Location location;
};

template <class T, int R>
MemoryView<T, R> next_view(const Region*& next) {
  const Region& region = *next++;
  return dense_view<T, R>(static_cast<T*>(region.data), region.extents, Order::RowMajor,
                          region.device);
}

} // namespace detail

/// What `functions` make of `arguments`; or `fallback`, on a back end that they have none for. The
/// fallback gives the result its shape either way, but is computed only where it is used.
template <class T, int R, class... U, int... S>
Acc<Array<T, R>> foreign(const Foreign<Array<T, R>(Array<U, S>...)>& functions,
                         std::type_identity_t<detail::Fallback<Array<T, R>>> fallback,
                         const std::type_identity_t<Acc<Array<U, S>>>&... arguments) {
  const auto views_of = [](std::span<const detail::Region> regions) {
    const detail::Region* next = regions.data();
    // Braces, because they are evaluated from left to right.
    return std::tuple<MemoryView<T, R>, MemoryView<const U, S>...>{
        detail::next_view<T, R>(next), detail::next_view<const U, S>(next)...};
  };
  detail::ForeignFunction host;
  detail::ForeignFunction device;
  if (functions.host) {
    host = [views_of, f = functions.host](CUstream_st* /*stream*/, auto regions) {
      std::apply(f, views_of(regions));
    };
  }
  if (functions.device) {
    device = [views_of, f = functions.device](CUstream_st* stream, auto regions) {
      std::apply([&](const auto&... views) { f(stream, views...); }, views_of(regions));
    };
  }
  return Acc<Array<T, R>>(detail::foreign({"foreign", fallback.location}, std::move(host),
                                          std::move(device), {arguments.expr()...},
                                          std::move(fallback.expr)));
}

} // namespace weft

// Folds and scans of each segment of each row, along the innermost axis or the one given.
//
// `lengths` cuts the first `sum(lengths)` elements of every row alike. A negative length, or a sum
// beyond the row's end, is a `ShapeError`.
#pragma once

#include <tuple>

#include <weft/scan.hpp>

namespace weft {
namespace detail {

template <ArrayLike L>
ArrayExpr segments_expr(const L& segments) {
  static_assert(L::rank == 1 && Integer<ElementOf<L>>,
                "weft: the lengths or offsets of segments are a Vector of integers");
  return expr_of(segments);
}

template <ScanKind Kind, ArrayLike A, ArrayLike L>
auto scan_each_segment(Origin origin, const Accumulation& how, const A& array, const L& lengths) {
  const ArrayExprs results =
      scan_segments(origin, Kind, how, expr_of(array), segments_expr(lengths));
  if constexpr (Kind == ScanKind::Split) {
    return std::tuple{AccLike<A>(results[0]), AccLike<A>(results[1])};
  } else {
    return AccLike<A>(results[0]);
  }
}

} // namespace detail

/// `fold` of each segment; an empty one gives `seed`.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A,
          detail::ArrayLike L>
detail::AccLike<A> fold_seg(F f, const Seed& seed, const A& array, const L& lengths,
                            detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::fold_segments(
      {"fold_seg", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed),
      detail::expr_of(array), detail::segments_expr(lengths)));
}

/// `fold1` of each segment; an empty one is a `ShapeError`.
template <int Axis = detail::innermost, class F, detail::ArrayLike A, detail::ArrayLike L>
detail::AccLike<A> fold1_seg(F f, const A& array, const L& lengths,
                             detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::fold_segments(
      {"fold1_seg", location}, detail::accumulation<Axis, A>(detail::From::Left, f),
      detail::expr_of(array), detail::segments_expr(lengths)));
}

/// `fold` of each `[offsets(j), offsets(j + 1))`, as in the rows of a CSR matrix. Offsets that
/// decrease or leave the row are a `ShapeError`.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A,
          detail::ArrayLike L>
detail::AccLike<A> fold_seg_offsets(F f, const Seed& seed, const A& array, const L& offsets,
                                    detail::Location location = detail::Location::current()) {
  return detail::AccLike<A>(detail::fold_between_offsets(
      {"fold_seg_offsets", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed),
      detail::expr_of(array), detail::segments_expr(offsets)));
}

// Each scan, with the results for the segments laid end to end.

template <int Axis = detail::innermost, class F, detail::ArrayLike A, detail::ArrayLike L>
auto scanl1_seg(F f, const A& array, const L& lengths,
                detail::Location location = detail::Location::current()) {
  return detail::scan_each_segment<detail::ScanKind::Inclusive>(
      {"scanl1_seg", location}, detail::accumulation<Axis, A>(detail::From::Left, f), array,
      lengths);
}

template <int Axis = detail::innermost, class F, detail::ArrayLike A, detail::ArrayLike L>
auto scanr1_seg(F f, const A& array, const L& lengths,
                detail::Location location = detail::Location::current()) {
  return detail::scan_each_segment<detail::ScanKind::Inclusive>(
      {"scanr1_seg", location}, detail::accumulation<Axis, A>(detail::From::Right, f), array,
      lengths);
}

/// Defines `name(f, seed, array, lengths)`.
#define WEFT_DETAIL_SEEDED(name, kind, from)                                                       \
  template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A,                \
            detail::ArrayLike L>                                                                   \
  auto name(F f, const Seed& seed, const A& array, const L& lengths,                               \
            detail::Location location = detail::Location::current()) {                             \
    return detail::scan_each_segment<detail::ScanKind::kind>(                                      \
        {#name, location}, detail::accumulation<Axis, A>(detail::From::from, f, seed), array,      \
        lengths);                                                                                  \
  }

WEFT_DETAIL_SEEDED(scanl_seg, Whole, Left)
WEFT_DETAIL_SEEDED(scanr_seg, Whole, Right)
WEFT_DETAIL_SEEDED(prescanl_seg, Pre, Left)
WEFT_DETAIL_SEEDED(prescanr_seg, Pre, Right)
WEFT_DETAIL_SEEDED(postscanl_seg, Post, Left)
WEFT_DETAIL_SEEDED(postscanr_seg, Post, Right)

// These give a tuple: the `prescan`, and the total of each segment.
WEFT_DETAIL_SEEDED(scanl_split_seg, Split, Left)
WEFT_DETAIL_SEEDED(scanr_split_seg, Split, Right)

#undef WEFT_DETAIL_SEEDED

} // namespace weft

// Scans. Each works along the innermost axis, or the one given as in `scanl<0>(f, seed, m)`.
//
// The result is that of a plain loop: `f(state, x)` from the left, and `f(x, state)` from the
// right. The seed need not be neutral.
#pragma once

#include <tuple>

#include <weft/associative.hpp>

namespace weft {
namespace detail {

template <ScanKind Kind, ArrayLike A>
auto scan_each_row(Origin origin, const Accumulation& how, const A& array) {
  const ArrayExprs results = scan(origin, Kind, how, expr_of(array));
  if constexpr (Kind == ScanKind::Split) {
    return std::tuple{AccLike<A>(results[0]), AccOf<ElementOf<A>, A::rank - 1>(results[1])};
  } else {
    return AccLike<A>(results[0]);
  }
}

} // namespace detail

/// The seed, and then the total after each element: `n + 1` entries.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto scanl(F f, const Seed& seed, const A& array,
           detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Whole>(
      {"scanl", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed), array);
}

/// The total from each element to the end, and then the seed: `n + 1` entries.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto scanr(F f, const Seed& seed, const A& array,
           detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Whole>(
      {"scanr", location}, detail::accumulation<Axis, A>(detail::From::Right, f, seed), array);
}

/// The total up to and including each element.
template <int Axis = detail::innermost, class F, detail::ArrayLike A>
auto scanl1(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Inclusive>(
      {"scanl1", location}, detail::accumulation<Axis, A>(detail::From::Left, f), array);
}

/// The total from each element to the end.
template <int Axis = detail::innermost, class F, detail::ArrayLike A>
auto scanr1(F f, const A& array, detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Inclusive>(
      {"scanr1", location}, detail::accumulation<Axis, A>(detail::From::Right, f), array);
}

/// `scanl` less its last entry.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto prescanl(F f, const Seed& seed, const A& array,
              detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Pre>(
      {"prescanl", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed), array);
}

/// `scanr` less its first entry.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto prescanr(F f, const Seed& seed, const A& array,
              detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Pre>(
      {"prescanr", location}, detail::accumulation<Axis, A>(detail::From::Right, f, seed), array);
}

/// `scanl` less its first entry.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto postscanl(F f, const Seed& seed, const A& array,
               detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Post>(
      {"postscanl", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed), array);
}

/// `scanr` less its last entry.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto postscanr(F f, const Seed& seed, const A& array,
               detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Post>(
      {"postscanr", location}, detail::accumulation<Axis, A>(detail::From::Right, f, seed), array);
}

/// A tuple: `prescanl`, and the total of each row.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto scanl_split(F f, const Seed& seed, const A& array,
                 detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Split>(
      {"scanl_split", location}, detail::accumulation<Axis, A>(detail::From::Left, f, seed), array);
}

/// A tuple: `prescanr`, and the total of each row.
template <int Axis = detail::innermost, class F, class Seed, detail::ArrayLike A>
auto scanr_split(F f, const Seed& seed, const A& array,
                 detail::Location location = detail::Location::current()) {
  return detail::scan_each_row<detail::ScanKind::Split>(
      {"scanr_split", location}, detail::accumulation<Axis, A>(detail::From::Right, f, seed),
      array);
}

} // namespace weft

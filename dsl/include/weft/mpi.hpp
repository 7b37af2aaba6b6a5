// Running one program on many processes, through MPI. Link weft::mpi.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <mpi.h>

#include <weft/detail/ranks.hpp>
#include <weft/weft.hpp>

namespace weft::mpi {

class World;

/// An array that is cut along its first axis, each rank holding some rows. Copies share them.
template <class T, int R>
class Sharded {
  static_assert(R >= 1, "weft: an array of rank 0 has no axis to cut");

public:
  explicit Sharded(detail::StoragePtr storage) : storage_(std::move(storage)) {}

  /// Of the whole array.
  [[nodiscard]] std::array<std::int64_t, R> shape() const {
    std::array<std::int64_t, R> extents{};
    for (int axis = 0; axis != R; ++axis) extents[axis] = storage()->extents[axis];
    return extents;
  }
  /// This rank's rows, and where they start.
  [[nodiscard]] Array<T, R> local() const { return Array<T, R>(detail::local_rows(storage())); }
  [[nodiscard]] std::int64_t first_row() const { return detail::first_row(storage()); }
  /// All of it, on every rank. All ranks must call it.
  [[nodiscard]] Array<T, R> whole() const { return Array<T, R>(detail::all_rows(storage())); }

  [[nodiscard]] const detail::StoragePtr& storage() const { return storage_; }

private:
  detail::CopyOnMove<detail::StoragePtr> storage_;
};

/// What `sharded` returns.
template <class A>
struct StaysCut {
  Acc<A> array;
};

/// Marks a result of `World::run`, which then comes as a `Sharded`.
template <class A>
StaysCut<A> sharded(const Acc<A>& array) {
  static_assert(A::rank >= 1, "weft: an array of rank 0 has no axis to cut");
  return {array};
}

/// One rank's running totals.
struct Stats : weft::Stats {
  std::int64_t bytes_sent = 0;
  std::int64_t messages_sent = 0;
};

} // namespace weft::mpi

namespace weft {

/// Brings it into a computation, which only its world can run.
template <class T, int R>
Acc<Array<T, R>> use(const mpi::Sharded<T, R>& array,
                     detail::Location location = detail::Location::current()) {
  return Acc<Array<T, R>>(detail::input(location, detail::leaf_types<T>(), array.storage()));
}

namespace detail {

/// It works on a duplicate of `communicator`.
WEFT_API std::unique_ptr<Transport> mpi_transport(MPI_Comm communicator);

/// As `Outputs`, with a mark for each array that stays cut.
template <class X>
struct RankOutputs : Outputs<X> {
  static void append(const X& array, ArrayExprs& exprs, std::vector<bool>& stays_cut) {
    Outputs<X>::append(array, exprs);
    stays_cut.push_back(false);
  }
};

template <class T, int R>
struct RankOutputs<mpi::StaysCut<Array<T, R>>> {
  using type = mpi::Sharded<T, R>;
  static void append(const mpi::StaysCut<Array<T, R>>& marked, ArrayExprs& exprs,
                     std::vector<bool>& stays_cut) {
    exprs.push_back(marked.array.expr());
    stays_cut.push_back(true);
  }
  static type take(StoragePtr*& next) { return type(std::move(*next++)); }
};

template <class... X>
struct RankOutputs<std::tuple<X...>> {
  using type = std::tuple<typename RankOutputs<std::remove_cvref_t<X>>::type...>;
  static void append(const std::tuple<X...>& arrays, ArrayExprs& exprs,
                     std::vector<bool>& stays_cut) {
    std::apply(
        [&](const auto&... each) {
          (RankOutputs<std::remove_cvref_t<X>>::append(each, exprs, stays_cut), ...);
        },
        arrays);
  }
  static type take(StoragePtr*& next) {
    return type{RankOutputs<std::remove_cvref_t<X>>::take(next)...};
  }
};

template <class A>
struct Outputs<mpi::StaysCut<A>> {
  static_assert(never<A>, "weft: only world.run can keep a result sharded");
};

} // namespace detail
} // namespace weft

namespace weft::mpi {

using weft::use;

/// The ranks of a communicator. Each makes the same calls in the same order, apart from `rank`,
/// `size`, `explain` and `stats`. An error in such a call is thrown on all of them.
class World {
public:
  explicit World(MPI_Comm communicator)
      : world_(detail::make_world(detail::mpi_transport(communicator), nullptr)) {}
  World(MPI_Comm communicator, const Backend& backend)
      : world_(detail::make_world(detail::mpi_transport(communicator), &backend)) {}

  [[nodiscard]] int rank() const { return detail::transport_of(*world()).rank(); }
  [[nodiscard]] int size() const { return detail::transport_of(*world()).size(); }
  /// What this rank computes on: the back end that it was given, with its share of the host's
  /// cores.
  [[nodiscard]] Backend backend() const { return detail::backend_of(*world()); }

  /// As `weft::run`. A result comes whole to every rank, unless it is marked `sharded`.
  template <class X, class... More>
  // NOLINTNEXTLINE(modernize-use-nodiscard): one may run a program for its errors alone.
  auto run(const X& first, const More&... more) const {
    if constexpr (sizeof...(More) == 0) {
      detail::ArrayExprs exprs;
      std::vector<bool> stays_cut;
      detail::RankOutputs<X>::append(first, exprs, stays_cut);
      detail::Results results = detail::run(world(), exprs, stays_cut);
      detail::StoragePtr* next = results.data();
      return detail::RankOutputs<X>::take(next);
    } else {
      return run(std::tie(first, more...));
    }
  }

  /// What `run` would do on this rank, with each exchange, its size and its reason.
  template <class... X>
  [[nodiscard]] Plan explain(const X&... results) const {
    detail::ArrayExprs exprs;
    std::vector<bool> stays_cut;
    (detail::RankOutputs<X>::append(results, exprs, stays_cut), ...);
    return detail::explain(world(), exprs, stays_cut);
  }

  /// Every rank's rows, in the order of the ranks. `ShapeError` unless their other extents agree.
  template <class T, int R>
  [[nodiscard]] Sharded<T, R> from_local(const Array<T, R>& rows) const {
    return Sharded<T, R>(detail::from_local(world(), detail::leaf_types<T>(), rows.storage()));
  }

  /// Each rank reads only its rows, of one file that all can see.
  template <class T, int R>
  [[nodiscard]] Sharded<T, R> load_npy(const std::string& path) const {
    return Sharded<T, R>(
        detail::load_cut(world(), path, detail::npy::dtype_of<T>(), detail::leaf_types<T>(), R));
  }

  /// Replaces the file whole, or throws `FileError` and leaves it as it was.
  template <class T, int R>
  void save_npy(const std::string& path, const Sharded<T, R>& array) const {
    detail::save_cut(world(), path, detail::npy::dtype_of<T>(), array.storage());
  }

  [[nodiscard]] Stats stats() const {
    const detail::Traffic sent = detail::traffic_of(*world());
    return {backend().stats(), sent.bytes, sent.messages};
  }

private:
  [[nodiscard]] const detail::WorldPtr& world() const { return world_; }

  detail::CopyOnMove<detail::WorldPtr> world_;
};

} // namespace weft::mpi

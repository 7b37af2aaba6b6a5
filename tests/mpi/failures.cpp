// What goes wrong on one rank is thrown on all, and the world goes on.
#include <weft/run_options.hpp>

#include "tests/mpi/ranks.hpp"

namespace weft::test {
namespace {

using Ints = Acc<Vector<int>>;

const auto blur = [](Ints v) {
  return stencil([](auto w) { return w(-1) + w(1); }, boundary::wrap, v);
};

TEST_CASE("an element that fails on one rank fails on all") {
  const auto v = use(cut_at(Vector<int>{3, 4, 6, 0}, {0, 2}));
  CHECK(error_of<ArithmeticError>([&] {
          world().run(sum(12 / v));
        }).find("division of 12 by zero") != std::string::npos);
  const std::string outside =
      error_of<IndexError>([&] { world().run(mpi::sharded(gather(v, v))); });
  CHECK(outside.find("outside an array of shape (4)") != std::string::npos);
  // Nothing in this loop needs an agreement, and it would not end for years.
  error_of<ArithmeticError>([&] { world().run(aiterate(int64_t{1} << 50, blur, 12 / v)); });
}

TEST_CASE("ranks whose programs differ are told so") {
  if (world().size() == 1) return;
  const int odd = is_last_rank() ? 1 : 0;
  const auto cut = cut_evenly(Vector<int>{1, 2, 3});
  const auto other = cut_evenly(Vector<int>{4, 5, 6});
  const Ints v = use(cut);
  const auto long_cut = world().run(mpi::sharded(iota<int>(shape(100'000 * world().size()))));
  const std::vector<std::pair<std::string, std::function<void()>>> calls{
      {"their programs", [&] { world().run(odd != 0 ? v + 1 : v * 1); }},
      {"a host scalar", [&] { world().run(v + odd); }},
      {"an extent", [&] { world().run(iota(shape(3 + odd))); }},
      {"the elements", [&] { world().run(v + Scalar<int>(odd)); }},
      {"the elements", [&] { world().run(sum(use(long_cut.local()) % 2)); }},
      {"which Sharded", [&] { world().run(use(odd != 0 ? other : cut)); }},
      {"as sharded", [&] { odd != 0 ? void(world().run(mpi::sharded(v))) : void(world().run(v)); }},
      {"which call", [&] { odd != 0 ? void(std::ignore = cut.whole()) : void(world().run(v)); }},
      {"their paths", [&] { world().save_npy("/nowhere/" + std::to_string(odd), cut); }}};
  for (const auto& [what, call] : calls)
    check_message(error_of<UnsupportedError>(call), {"differ in", what}, Location::current());
}

TEST_CASE("a gather that fails leaves no plan for the next to trust") {
  const Ints divisors = use(world().run(mpi::sharded(iota<int>(shape(4000)) + 1)));
  const auto first = cut_evenly(Vector<int>{0, 1, 2, 3});
  const auto second = cut_evenly(Vector<int>{3999, 2999, 1999, 999});
  const auto look_up = [&](const mpi::Sharded<int, 1>& indices, int less) {
    return world().run(gather(use(indices), compute(400'000 / (divisors - less))));
  };
  for (const int less : {0, -1}) look_up(first, less); // From here on, one plan serves any `less`.
  CHECK(look_up(first, 0) == Vector<int>{400'000, 200'000, 133'333, 100'000});
  error_of<ArithmeticError>([&] { look_up(second, 1); });
  CHECK(look_up(second, 0) == Vector<int>{100, 133, 200, 400});
}

TEST_CASE("ranks that have planned a program differently still run it together") {
  const Ints v = use(cut_evenly(Vector<int>{1, 2, 3}));
  const auto on_one_line = [&](int shift) { return world().run(roll(shift, v)); };
  CHECK(on_one_line(1) == Vector<int>{3, 1, 2});
  CHECK((is_last_rank() ? world().run(roll(2, v)) : on_one_line(2)) == Vector<int>{2, 3, 1});
}

TEST_CASE("a rank that runs out of memory brings that error to all") {
  // The last rank has the one row, and would have to hold a petabyte.
  const auto row = use(world().from_local(run(fill(shape(is_last_rank() ? 1 : 0), 1.0))));
  error_of<OutOfMemoryError>(
      [&] { world().run(sum_all(compute(replicate(row, all, int64_t{1} << 47)))); });
}

TEST_CASE("foreign sees whole arrays, and its exception reaches every rank") {
  if (own_backend().name() != "cpu" || is_mixed()) return;
  const Ints v = use(cut_at(Vector<int>{1, 2, 3}, {0, 1}));
  const auto call = [&](bool throws) {
    const auto reverse_it = [throws](MemoryView<int, 1> out, MemoryView<const int, 1> in) {
      if (throws && is_last_rank()) throw std::out_of_range("no such thing");
      std::reverse_copy(in.data, in.data + in.extents[0], out.data);
    };
    return world().run(blur(foreign(Foreign<Vector<int>(Vector<int>)>{reverse_it}, v, v)));
  };
  CHECK(call(false) == Vector<int>{3, 4, 5});
  CHECK(error_of<std::out_of_range>([&] { call(true); }) == "no such thing");
}

TEST_CASE("a run that is cancelled on one rank ends on all") {
  std::stop_source source;
  RunOptions options;
  if (is_last_rank()) {
    options.stop = source.get_token();
    options.progress = [&](const Progress& progress) {
      progress.trips == 5 ? void(source.request_stop()) : void();
    };
  }
  const mpi::World steered(MPI_COMM_WORLD, own_backend().with(options));
  const auto endless =
      aiterate(int64_t{1} << 50, blur, use(cut_at(Vector<int>{0, 0, 0}, {0, 1, 2}, steered)));
  CHECK(error_of<CancelledError>([&] { steered.run(endless); }).find("after trip 5") !=
        std::string::npos);
  CHECK(error_of<CancelledError>([&] { steered.run(endless); }).find("before it started") !=
        std::string::npos);
}

TEST_CASE("a value that escaped its function on one rank is an error on all") {
  Exp<int> escaped = 0;
  std::ignore = map([&](Exp<int> x) { return is_last_rank() ? escaped = x : x; }, Vector<int>{1});
  error_of<UnsupportedError>([&] { world().run(unit(escaped)); });
}

} // namespace
} // namespace weft::test

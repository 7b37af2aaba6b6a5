// Results that go into the caller's memory.
#include "tests/support/test.hpp"

#include <span>

#include "tests/support/callers_memory.hpp"

namespace weft::test {
namespace {

using Ints = std::vector<int>;
using IntVector = Acc<Vector<int>>;

constexpr std::int64_t count = 1000;

/// Checks `run_into` against the interpreter's `run`, and that it writes nothing else. `program`
/// reads `count` elements from `source`, and its result goes to `target`. Returns whether it was
/// made elsewhere first.
bool is_copied(const Backend& backend, const std::function<IntVector(IntVector)>& program,
               std::int64_t source, std::int64_t target) {
  const CallersMemory<int> memory(backend, 3 * count);
  Ints expected = memory.elements();
  const Vector<int> result = run(interpreter(), program(borrow({count}, expected.data() + source)));
  std::ranges::copy(result.span(), expected.begin() + target);
  const std::int64_t taken = bytes_taken(backend, [&] {
    run_into(backend, memory.part(target, result.size()), program(use(memory.part(source, count))));
  });
  CHECK(memory.elements() == expected);
  return taken >= result.size() * std::int64_t{sizeof(int)};
}

IntVector twice(const IntVector& xs) { return 2 * xs; }

TEST_CASE("run_into fills a range on the host with a result of any rank") {
  on_each_backend([](const Backend& backend) {
    Ints out(4);
    run_into(backend, out, transpose(Matrix<int>{{1, 2}, {3, 4}}));
    CHECK(out == Ints{1, 3, 2, 4});
    run_into(backend, std::span(out).first(1), sum(borrow(out)));
    CHECK(out == Ints{10, 3, 2, 4});
    run_into(backend, std::span(out).last(3), borrow(std::span(out).first(3)));
    CHECK(out == Ints{10, 10, 3, 2});
    run_into(backend, std::span<int>(), fill(shape(0), 1));
  });
  std::array<Half, 1> half{};
  run_into(half, fill(shape(1), Half(1.5F)));
  CHECK(static_cast<float>(half[0]) == 1.5F);
}

TEST_CASE("run_into writes in place at any alignment") {
  const auto flipped = [](const IntVector& xs) {
    return permute(std::plus{}, xs, [](const Index& i) { return count - 1 - i; }, xs);
  };
  const auto chosen = [](const IntVector& xs) { return acond(xs.size() > 1, xs + 1, xs - 1); };
  const auto scanned = [](const IntVector& xs) { return scanl1(op::max, xs); };
  on_each_backend([&](const Backend& backend) {
    const bool may_copy = !writes_directly(backend);
    for (const std::int64_t target : {1024, 1028, 1025}) {
      CAPTURE(target);
      CHECK(is_copied(backend, twice, target % 16, target) == may_copy);
    }
    CHECK(is_copied(backend, chosen, 1, 1025) == may_copy);
    // These take scratch memory of their own.
    is_copied(backend, scanned, 1, 1025);
    is_copied(backend, flipped, 1, 1025);
  });
}

TEST_CASE("run_into streams a large result to memory of any alignment") {
  on_each_backend([](const Backend& backend) {
    const std::int64_t size = std::min<std::int64_t>(5 << 20, largest_size());
    const CallersMemory<int> memory(backend, size + 4);
    for (const int first : {4, 1}) {
      run_into(backend, memory.part(first, size), iota<int>(shape(size), -first));
      CHECK(
          run(backend, all_of(use(memory.part(first, size)) == iota<int>(shape(size), -first)))());
    }
  });
}

TEST_CASE("run_into copies only if an overlap needs it") {
  const auto less_greatest = [](const IntVector& xs) { return xs - the(maximum(xs)); };
  const auto reversed = [](const IntVector& xs) { return reverse(xs); };
  const auto less_last = [](const IntVector& xs) { return xs - xs(count - 1); };
  on_each_backend([&](const Backend& backend) {
    const bool may_copy = !writes_directly(backend);
    CHECK(is_copied(backend, twice, 3, 3) == may_copy);
    CHECK(is_copied(backend, less_greatest, 0, 0) == may_copy);
    CHECK(is_copied(backend, twice, 0, 1));
    CHECK(is_copied(backend, twice, 1, 0));
    CHECK(is_copied(backend, reversed, 0, 0));
    CHECK(is_copied(backend, less_last, 0, 0));
    is_copied(backend, std::identity{}, 0, 1);
  });
}

TEST_CASE("run_into takes results whose size comes late") {
  const auto odd = [](const IntVector& xs) {
    return filter([](auto x) { return x % 2 == 1; }, xs);
  };
  const auto looped = [](const IntVector& xs) {
    return awhile([](const IntVector& v) { return v.size() > count - 3; },
                  [](const IntVector& v) { return tail(v) + 1; }, xs);
  };
  on_each_backend([&](const Backend& backend) {
    CHECK(is_copied(backend, odd, 0, 1));
    CHECK(is_copied(backend, looped, 0, 1));
  });
}

TEST_CASE("run_into writes nothing if the size or the shape is wrong") {
  on_each_backend([](const Backend& backend) {
    const CallersMemory<int> memory(backend, 8);
    const auto refuses = [&](auto view, const auto& program, Fragments fragments) {
      check_throws<ShapeError>([&] { run_into(backend, view, program); }, fragments);
    };
    const auto ones = fill(shape(2, 3), 1);
    refuses(memory.part(0, 5), flatten(ones), {"run_into", "(6)", "(5)"});
    refuses(memory.part(0, 6), filter([](auto x) { return x > 3; }, iota<int>(shape(6))), {"(2)"});
    refuses(memory.placed(row_major({3, 2}, memory.at(0))), ones, {"(2, 3)", "(3, 2)"});
    refuses(memory.placed(column_major({3, 2}, memory.at(0))), ones, {"(2, 3)", "(3, 2)"});
    refuses(memory.placed(strided({2, 2}, {4, 1}, memory.at(0))), ones, {"(2, 3)", "(2, 2)"});
    refuses(memory.placed(strided({2, 3}, {2, 1}, memory.at(0))), ones, {"overlap"});
    CHECK(memory.elements() == Ints{0, 1, 2, 3, 4, 5, 6, 7});

    Ints few(5, 7);
    refuses(std::span(few), ones, {"(2, 3)", "5 elements"});
    CHECK(few == Ints(5, 7));
  });
}

TEST_CASE("run_into calls a compiled function") {
  on_each_backend([](const Backend& backend) {
    const auto scale =
        compile(backend, [](const Exp<int>& a, const IntVector& xs) { return a * xs; });
    const CallersMemory<int> memory(backend, 4);
    const std::int64_t taken = bytes_taken(
        backend, [&] { run_into(memory.part(1, 3), scale, 10, borrow(memory.part(1, 3))); });
    CHECK((taken == 0) == writes_directly(backend));
    run_into(memory.placed(strided({2}, {2}, memory.at(0))), scale, -1, Vector<int>{5, 6});
    CHECK(memory.elements() == Ints{-5, 10, -6, 30});
    check_throws<ShapeError>([&] { run_into(memory.part(0, 2), scale, 1, Vector<int>{1}); });
  });
}

} // namespace
} // namespace weft::test

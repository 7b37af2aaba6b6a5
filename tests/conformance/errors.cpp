// Failures at run time: their class, their message, and that fusion loses none.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

static_assert(std::is_base_of_v<std::runtime_error, Error>);

TEST_CASE("a read outside its array names the index, the shape and the line") {
  const auto a = use(Vector<int>{1, 2, 3});
  const std::string read_line = next_line();
  const auto shifted = [&](Index i) { return a(i + 1); };
  check_fails<IndexError>(generate(shape(3), shifted), {"generate", "(3) is outside", read_line});

  const std::string gather_line = next_line();
  const auto gathered = gather(Vector<int>{0, -1}, a);
  check_fails<IndexError>(gathered, {"gather", "(-1)", "shape (3)", gather_line});

  const std::string backpermute_line = next_line();
  const auto strided = backpermute(shape(2), [](Index i) { return 7 * i; }, a);
  check_fails<IndexError>(strided, {"backpermute", "(7)", "shape (3)", backpermute_line});
}

TEST_CASE("each axis is checked, even where the position would be inside") {
  const auto matrix = use(Matrix<int>{{1, 2, 3}, {4, 5, 6}});
  check_fails<IndexError>(unit(matrix(0, 3)), {"(0, 3)", "(2, 3)"});
  check_fails<IndexError>(unit(matrix(1, -1)), {"(1, -1)"});
  check_fails<IndexError>(
      permute(std::plus{}, matrix, [] { return ix(0, 3); }, unit(1)), {"(0, 3)", "(2, 3)"});
  const auto rank_8 = fill(shape(1, 2, 1, 2, 1, 2, 1, 2), 0);
  check_fails<IndexError>(unit(rank_8(0, 1, 0, 1, 0, 2, 0, 1)),
                          {"(0, 1, 0, 1, 0, 2, 0, 1)", "(1, 2, 1, 2, 1, 2, 1, 2)"});
}

TEST_CASE("an index is checked in all its 64 bits") {
  const Vector<int> a{1, 2, 3};
  for (const int64_t index : {int64_t{1} << 32, lowest<int64_t>, highest<int64_t>}) {
    const Vector<int64_t> indices{0, index};
    check_fails<IndexError>(gather(indices, a), {std::to_string(index)});
    check_fails<IndexError>(scatter(indices, a, 0), {std::to_string(index)});
    check_fails<IndexError>(backpermute(shape(2), [&](Index i) { return i * index; }, a));
  }
  check_fails<IndexError>(gather(Vector<uint32_t>{highest<uint32_t>}, a), {"4294967295"});
}

TEST_CASE("an unsigned integer of 2^63 or more is never taken for a negative one") {
  const auto a = use(Vector<int>{1, 2, 3});
  const Vector<uint64_t> huge_ones{0, highest<uint64_t>};
  const Exp<uint64_t> huge = use(huge_ones)(1);
  const std::string digits = std::to_string(highest<uint64_t>);

  check_fails<IndexError>(gather(huge_ones, a), {"gather", digits});
  check_fails<IndexError>(scatter(huge_ones, a, 0), {"scatter", digits});
  check_fails<IndexError>(unit(a(huge)), {digits});
  check(cond(huge < 3, a(huge), 7), 7);

  check_fails<ShapeError>(iota(shape(huge)), {"iota", digits});
  check_fails<ShapeError>(slice(a, huge), {digits});
  check_fails<ShapeError>(slice(a, range(0, huge)), {digits});
  check_fails<ShapeError>(slice(a, range(2, 0, huge)), {digits});
  check_fails<ShapeError>(fold_seg(std::plus{}, 0, a, huge_ones), {"fold_seg", digits});
  check_fails<ShapeError>(fold_seg_offsets(std::plus{}, 0, a, huge_ones), {digits});
  check_fails<ShapeError>(
      expand(std::identity{}, [](auto, Index k) { return k; }, huge_ones), {digits});

  check_fails<ArithmeticError>(unit(huge / use(huge_ones)(0)), {digits});
  check_fails<ArithmeticError>(unit(iterate(huge, std::identity{}, 0)), {digits});

  check(take(huge, a), {1, 2, 3});
  check(drop(huge, a), Vector<int>{});
  check(ldexp(Exp<float>(1), huge), infinity<float>);
}

TEST_CASE("a host integer of 2^63 or more does as such an Exp does") {
  const auto a = use(Vector<int>{1, 2, 3});
  constexpr uint64_t huge = highest<uint64_t>;
  const std::string digits = std::to_string(huge);

  const std::string line = next_line();
  check_fails<ShapeError>(iota(shape(huge)), {"iota", digits, line});
  check_fails<ShapeError>(slice(a, range(0, huge)), {"slice", digits});
  check_fails<IndexError>(unit(a(huge)), {digits});
  check(cond(a.size() > 3, a(huge), 7), 7);

  check(take(huge, a), {1, 2, 3});
  check(drop(huge, a), Vector<int>{});
  check(slit(1, huge, a), {2, 3});
  check(ldexp(Exp<float>(1), huge), infinity<float>);
}

TEST_CASE("a read outside a std::array names its own line") {
  const Exp<std::array<int, 2>> items = std::array{5, 6};
  const std::string line = next_line();
  const auto item = [&](Index i) { return items[i]; };
  check_fails<IndexError>(generate(shape(3), item), {"generate", "index 2", line});
}

TEST_CASE("one bad index is found wherever it stands") {
  const Vector<int> table{1, 2, 3};
  for (const int64_t size : boundary_sizes(70'000)) {
    if (size == 0) continue;
    for (const int64_t place : {int64_t{0}, size / 2, size - 1}) {
      INFO("at ", place, " of ", size);
      const auto indices = tabulate<int>(size, [&](int64_t k) { return k == place ? 77 : k % 3; });
      check_fails<IndexError>(gather(indices, table), {"(77)"});
      check_fails<IndexError>(sum(gather(indices, table)), {"(77)"});
      check_fails<IndexError>(scatter(std::plus{}, indices, table, 1), {"(77)"});
    }
  }
}

TEST_CASE("fusion keeps the check of an array that is never stored") {
  const Vector<int> beyond{0, 3};
  check_fails<IndexError>(gather(beyond, fill(shape(3), 1)), {"(3) is outside"});
  check_fails<IndexError>(gather(beyond, iota(shape(3)) * 2) + 1, {"(3) is outside"});
  check_fails<IndexError>(gather(beyond, zip_with(std::plus{}, iota(shape(9)), iota(shape(3)))));
  check_fails<IndexError>(gather(Vector<int>{0}, Vector<int>{}), {"shape (0)"});
  check_fails<IndexError>(0 * gather(beyond, Vector<int>{1, 2}));
}

TEST_CASE("a target outside the array never wraps round and is never dropped") {
  const auto zeros = fill(shape(4), 0);
  const std::string scatter_line = next_line();
  const auto negative = scatter(std::plus{}, Vector<int>{0, -1, 2}, zeros, Vector<int>{1, 1, 1});
  check_fails<IndexError>(negative, {"scatter", "target (-1)", "shape (4)", scatter_line});

  const auto identity = [](Index i) { return i; };
  const std::string permute_line = next_line();
  const auto past = permute(std::plus{}, zeros, identity, fill(shape(5), 1));
  check_fails<IndexError>(past, {"permute", "target (4)", permute_line});

  check_fails<IndexError>(scatter(Vector<int>{0}, Vector<int>{}, 1), {"shape (0)"});
  check_fails<IndexError>(scatter(std::plus{}, Vector<uint8_t>{255}, fill(shape(255), 0), 1));
}

TEST_CASE("a negative extent is a ShapeError, even where two would multiply to a size") {
  const std::string line = next_line();
  const auto constant = fill(shape(-2, -3), 1);
  check_fails<ShapeError>(constant, {"fill", "(-2, -3)", "negative", line});
  check_fails<ShapeError>(sum_all(constant), {"(-2, -3)"});
  check_fails<ShapeError>(unit(constant.size()), {"(-2, -3)"});

  const auto extents = use(Vector<int>{2, 3}) * -1;
  check_fails<ShapeError>(fill(shape(extents(0), extents(1)), 1), {"(-2, -3)"});
  check_fails<ShapeError>(fill(shape(0, -1), 1), {"(0, -1)"});
  check_fails<ShapeError>(zip(iota(shape(-1)), iota(shape(0))), {"iota", "(-1)"});
}

TEST_CASE("a size that overflows is a ShapeError") {
  constexpr int64_t big = int64_t{1} << 32;
  check_fails<ShapeError>(fill(shape(big, big), 1), {"(4294967296, 4294967296)", "overflows"});
  check_fails<ShapeError>(sum_all(fill(shape(big, big / 2), 1)), {"overflows"});
}

TEST_CASE("operators on arrays need equal extents") {
  const auto matrix = fill(shape(2, 3), 1);
  check_fails<ShapeError>(fill(shape(2), 1) + fill(shape(3), 1), {"operator+", "(2) and (3)"});
  check_fails<ShapeError>(matrix * fill(shape(2), 1), {"operator*", "(2, 3) and (2)"});
  check_fails<ShapeError>(sum_all(matrix - fill(shape(1, 3), 1)), {"(2, 3) and (1, 3)"});
  check_fails<ShapeError>(fill(shape(0, 3), 1) + fill(shape(2), 1), {"(0, 3) and (2)"});
  const std::string line = next_line();
  const auto chosen = where(matrix > 0, matrix, transpose(matrix));
  check_fails<ShapeError>(chosen, {"where", "(3, 2)", line});
}

TEST_CASE("reshape needs equal sizes") {
  const Vector<int> five{1, 2, 3, 4, 5};
  const std::string line = next_line();
  const auto reshaped = reshape(shape(2, 3), five);
  check_fails<ShapeError>(reshaped, {"reshape", "(2, 3) and (5)", line});
  check_fails<ShapeError>(reshape(shape(0), five), {"(0) and (5)"});
  check_fails<ShapeError>(reshape(shape(), five), {"() and (5)"});
  check_fails<ShapeError>(reshape(shape(), Vector<int>{}), {"() and (0)"});
  check_fails<ShapeError>(reshape(shape(-1, -5), five), {"negative"});
}

TEST_CASE("a reduction with no seed needs an element in each row") {
  const std::string line = next_line();
  const auto least = minimum(Vector<int>{});
  check_fails<ShapeError>(least, {"minimum", "(0)", line});
  check_fails<ShapeError>(fold1(std::plus{}, fill(shape(3, 0), 1)), {"fold1", "(3, 0)"});
  check_fails<ShapeError>(maximum<0>(fill(shape(0, 3), 1)), {"maximum", "(0, 3)"});
  check_fails<ShapeError>(fold1_all(std::plus{}, fill(shape(0, 3), 1)), {"fold1_all"});
}

TEST_CASE("integer division by zero is an ArithmeticError") {
  const auto divisors = use(Vector<int>{1, 0, 2});
  const std::string line = next_line();
  const auto quotients = map([](const Exp<int>& d) { return 42 / d; }, divisors);
  check_fails<ArithmeticError>(quotients, {"map", "42", "zero", line});
  check_fails<ArithmeticError>(sum(quotients), {"map", line});
  check_fails<ArithmeticError>(42 % divisors, {"operator%", "42"});
  check_fails<ArithmeticError>(floor_div(42, divisors), {"floor_div"});
  check_fails<ArithmeticError>(floor_mod(42, divisors), {"floor_mod"});
  check_fails<ArithmeticError>(divisors / 0);
  check_fails<ArithmeticError>(fill(shape(Index(1) / 0), 1));
  check(fill(shape(0), 1) / 0, {});
}

TEST_CASE("a failure in a seed, in the defaults or in an extent is reported") {
  const auto a = use(Vector<int>{1, 2, 3});
  check_fails<IndexError>(fold(std::plus{}, a(9), a), {"(9)"});
  check_fails<IndexError>(scatter(Vector<int>{0}, gather(Vector<int>{0, 9}, a), 1), {"(9)"});
  check_fails<IndexError>(fill(shape(a(9)), 1), {"(9)"});
  check_fails<IndexError>(fill(shape(the(sum(gather(a, a))) - 100), 1), {"gather", "(3)"});
}

TEST_CASE("programs that differ only in their line each name their own") {
  const Vector<int> a{5};
  const std::string first_line = next_line();
  const auto first = gather(a, a);
  const std::string second_line = next_line();
  const auto second = gather(a, a);
  check_fails<IndexError>(first, {first_line});
  check_fails<IndexError>(second, {second_line});
}

TEST_CASE("an array that no memory holds is an OutOfMemoryError with its size") {
  constexpr int64_t petabyte = int64_t{1} << 50;
  check_fails<OutOfMemoryError>(fill(shape(petabyte), true), {std::to_string(petabyte)});
  check_fails<OutOfMemoryError>(fill(shape(highest<int64_t>), 1.0));
}

TEST_CASE("an Exp that escapes its function is an UnsupportedError") {
  Exp<int> escaped;
  const auto leak = [&](const Exp<int>& x) { return escaped = x + 1; };
  const auto source = map(leak, Vector<int>{1, 2});
  check_fails<UnsupportedError>(unit(escaped), {"outside that function"});
  check_fails<UnsupportedError>(source + escaped, {"outside that function"});

  std::ignore = compile(interpreter(), [&](const Exp<int>& x) { return unit(leak(x)); });
  check_fails<UnsupportedError>(unit(escaped), {"outside that function"});
}

TEST_CASE("a failed run frees what it allocated") {
  const auto stored = compute(iota(shape(1000)));
  const auto failing = gather(stored + 1, stored);
  on_each_backend([&](const Backend& backend) {
    const auto fail = [&] { check_throws<IndexError>([&] { run(backend, failing); }); };
    fail(); // The first run may set up what a back end keeps.
    CHECK(cost_of(backend, fail).bytes_in_use == 0);
  });
}

TEST_CASE("a fold's seed fails even if its operator ignores it") {
  const auto xs = use(Vector<int>{1, 2});
  const auto last = [](const Exp<int>& a, const Exp<int>& b) { return cond(b != 0, b, a); };
  check_fails<IndexError>(fold(last, xs(2), xs));
  check_fails<IndexError>(fold_seg(last, xs(2), xs, Vector<int>{2}));
}

} // namespace
} // namespace weft::test

// Folds and scans of segments.
#include "tests/support/ordered.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Lengths = std::vector<int>;

/// No segments, empty ones, tiny ones, one giant, and all of those together.
std::vector<Lengths> ways_to_cut() {
  const auto giant = static_cast<int>(capped(20'001));
  Lengths ragged;
  for (int64_t k = 0; k != capped(3000) / 10; ++k)
    ragged.push_back(static_cast<int>(noise(k) % 3 == 0 ? 0 : noise(k) % 23));
  return {{},    {0, 0, 0}, {1}, Lengths(257, 1), Lengths(9, 64), {0, 0, 2, giant, 0, 1, 31, 0},
          ragged};
}

int64_t total_of(const Lengths& lengths) { return std::reduce(lengths.begin(), lengths.end()); }

/// `f` of each segment of a row, end to end.
RowFunction on_segments(const Lengths& lengths, const RowFunction& f) {
  return [=](const Maps& row) {
    Maps results;
    auto start = row.begin();
    for (const int length : lengths) {
      for (const uint32_t result : f({start, start + length})) results.push_back(result);
      start += length;
    }
    return results;
  };
}

template <int Axis, std::size_t R>
void check_every_operation(const std::array<int64_t, R>& extents, const Lengths& cuts) {
  const auto maps = tabulate<uint32_t>(extents, map_at);
  const Vector<int> lengths(cuts);
  const auto expected = [&](const RowFunction& f) {
    return on_host::along(Axis, maps, on_segments(cuts, f));
  };
  INFO(cuts.size(), " segments along axis ", Axis, " of length ", extents[Axis]);
  check(fold_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::total_from_left));
  check(fold_seg_offsets<Axis>(compose, seed_map, maps, scanl(std::plus{}, 0, lengths)),
        expected(on_host::total_from_left));
  check(scanl_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::scanl));
  check(scanr_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::scanr));
  check(scanl1_seg<Axis>(compose, maps, lengths), expected(on_host::scanl1));
  check(scanr1_seg<Axis>(compose, maps, lengths), expected(on_host::scanr1));
  check(postscanl_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::postscanl));
  check(postscanr_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::postscanr));
  check(prescanl_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::prescanl));
  check(prescanr_seg<Axis>(compose, seed_map, maps, lengths), expected(on_host::prescanr));
  check(std::get<1>(scanr_split_seg<Axis>(compose, seed_map, maps, lengths)),
        expected(on_host::total_from_right));
}

TEST_CASE("segmented folds and scans give their values") {
  const Vector<int> v{3, 1, 4, 2};
  const Vector<int> lengths{2, 0, 1};
  check(fold_seg(std::plus{}, 10, v, lengths), {14, 10, 14});
  check(fold1_seg(std::plus{}, v, Vector<int>{1, 3}), {3, 7});
  check(scanl_seg(std::plus{}, 10, v, lengths), {10, 13, 14, 10, 10, 14});
  check(scanr_seg(std::plus{}, 10, v, lengths), {14, 11, 10, 10, 14, 10});
  const auto [before, totals] = scanl_split_seg(std::plus{}, 10, v, lengths);
  check(before, {10, 13, 10});
  check(totals, {14, 10, 14});
}

TEST_CASE("a segmented scan takes no segments, and only empty ones") {
  check(scanl_seg(std::plus{}, 5, Vector<int>{}, Vector<int>{0, 0, 0}), {5, 5, 5});
  check(scanl_seg(std::plus{}, 5, Vector<int>{}, Vector<int>{}), Vector<int>{});
}

TEST_CASE("every segmented operation keeps its operands in order, however a vector is cut") {
  for (const Lengths& cuts : ways_to_cut()) {
    check_every_operation<0>(std::array{total_of(cuts)}, cuts);
    if (total_of(cuts) < 1000) check_every_operation<0>(std::array{total_of(cuts) + 5}, cuts);
  }
}

TEST_CASE("segments cut every row alike, along either axis") {
  const Lengths cuts{0, 3, 1, 0, 40, 17, 0};
  for (const int64_t rows : {0, 1, 13}) {
    check_every_operation<1>(std::array{rows, total_of(cuts) + 2}, cuts);
    check_every_operation<0>(std::array{total_of(cuts) + 2, rows}, cuts);
  }
}

TEST_CASE("a segment may end at any boundary of a vector or a block") {
  Lengths cuts;
  for (const int64_t end : boundary_sizes(70'000)) cuts.push_back(int(end - total_of(cuts)));
  const auto maps = tabulate<uint32_t>(total_of(cuts), map_at);
  check(fold_seg(compose, seed_map, maps, Vector<int>(cuts)),
        on_host::along(0, maps, on_segments(cuts, on_host::total_from_left)));
}

TEST_CASE("a fold's segments may span many tiles, or be many to a tile") {
  const int64_t giant = capped(300'000) / 2;
  const auto lengths = use(tabulate<int>(6000, [&](int64_t k) {
    if (k > 3000 && k < 5500) return int64_t{0};
    const auto few = static_cast<int64_t>(noise(k) % (k < 2000 ? 8 : 40));
    return k == 700 ? giant : few;
  }));
  const auto maps = use(tabulate<uint32_t>(giant + 60'000, map_at));
  check_against_interpreter(fold_seg(compose, seed_map, maps, lengths));
  check_against_interpreter(fold_seg(std::plus{}, 7, maps, lengths) ^ 1);
  check_against_interpreter(fold_seg(op::max, 0, cast<double>(maps), lengths));
}

TEST_CASE_TEMPLATE("mostly long segments add up, among empty, short and giant ones", T, uint8_t,
                   int, double) {
  const auto length_of = [](int64_t k) -> int64_t {
    if (k == 100) return capped(100'000) / 2;
    return k % 7 == 0 ? 0 : static_cast<int64_t>(noise(k) % (k % 50 == 1 ? 3000 : 70));
  };
  const auto offsets = run(interpreter(), scanl(std::plus{}, 3, tabulate<int>(300, length_of)));
  for (const int spare : {0, 1, 100}) {
    const auto xs = use(tabulate<T>(offsets(300) + spare, [](int64_t k) { return noise(k) % 9; }));
    check_against_interpreter(fold_seg_offsets(std::plus{}, 1, xs, offsets));
    check_against_interpreter(
        fold_seg_offsets(std::plus{}, std::tuple{T{}, 0}, zip(xs, iota<int>(shape(xs))), offsets));
  }
}

TEST_CASE("long segments may have elements that take much code") {
  const auto polynomial = [](Exp<double> x) {
    for (int k = 0; k != 70; ++k) x = fma(x, 1 + (k + 1) / 1024.0, k + 0.5);
    return floor(x);
  };
  const auto elements = map(polynomial, tabulate<double>(96, std::identity{}));
  check_against_interpreter(fold_seg(std::plus{}, 0, elements, Vector<int>{31, 33, 32}));
}

TEST_CASE("a long segment's reads are checked to its last element") {
  const auto table = use(Vector<double>{1, 2, 3});
  const Vector<int> offsets{0, 27, 54, 81};
  const auto rows_with = [&](int position, int column) {
    const auto columns = tabulate<int>(81, [&](int64_t k) { return k == position ? column : 1; });
    return fold_seg_offsets(std::plus{}, 0, gather(columns, table), offsets);
  };
  check(rows_with(27, 2), {54, 55, 54});
  for (const int position : {0, 26, 27, 80})
    for (const int column : {-1, 3}) check_fails<IndexError>(rows_with(position, column));
}

TEST_CASE("offsets that are noise are an error, and lead nowhere outside the arrays") {
  const auto offsets = tabulate<int64_t>(9000, [](int64_t k) { return noise(k) >> k % 64; });
  check_fails<ShapeError>(
      fold_seg_offsets(compose, seed_map, use(tabulate<uint32_t>(20'000, map_at)), use(offsets)));
}

TEST_CASE("offsets need not start at 0 or reach the end") {
  const Vector<int> offsets{1, 3, 3};
  check(fold_seg_offsets(std::plus{}, 10, Vector<int>{3, 1, 4, 2}, offsets), {15, 10});
  check(fold_seg_offsets(std::plus{}, 10, Matrix<int>{{3, 1, 4, 2}, {5, 6, 7, 8}}, offsets),
        {{15, 10}, {23, 10}});
  check(fold_seg_offsets(std::plus{}, 10, Vector<int>{3, 1}, Vector<int>{2}), Vector<int>{});
}

TEST_CASE("a sparse matrix times a vector is a fold between offsets") {
  const auto values = use(Vector<float>{1, 2, 3, 4});
  const auto products = values * gather(Vector<int>{0, 2, 1, 2}, Vector<float>{10, 20, 30});
  check(fold_seg_offsets(std::plus{}, 0, products, Vector<int>{0, 2, 2, 4}), {70, 0, 180});
}

TEST_CASE("lengths of a narrow type are added up in 64 bits") {
  check(fold_seg(std::plus{}, 0, fill(shape(600), 1), Vector<uint8_t>{200, 200, 200}),
        {200, 200, 200});
}

TEST_CASE("segments take tuples, and lengths that the program computes") {
  const auto keys = use(Vector<int>{7, 7, 2, 7, 7, 7});
  const auto widen = [](const auto& a, const auto& b) { return std::tuple{get<0>(a), get<1>(b)}; };
  const auto positions = iota<int>(shape(keys));
  check(fold1_seg(widen, zip(positions, positions), std::get<1>(run_lengths(keys))),
        {{0, 1}, {2, 2}, {3, 5}});
}

TEST_CASE("a segmented function never sees elements of two segments, or those after the last") {
  const auto one = use(Vector<int>{0});
  const auto of_equals = [&](const Exp<int>& x, const Exp<int>& y) { return x + one(x - y); };
  const Vector<int> v{1, 1, 1, 2, 3, 3, 8, 9};
  check(fold1_seg(of_equals, v, Vector<int>{3, 1, 2}), {1, 2, 3});
  check(scanr1_seg(of_equals, v, Vector<int>{3, 1, 2}), {1, 1, 1, 2, 3, 3});
}

TEST_CASE("negative and excess lengths are errors") {
  const Vector<int> v{3, 1, 4, 2};
  const auto fold_by = [&](const Vector<int64_t>& lengths) {
    return fold_seg(std::plus{}, 0, v, lengths);
  };
  check_fails<ShapeError>(fold_by({2, -1, 3}), {"fold_seg", "segment 1", "-1", "segmented.cpp"});
  check_fails<ShapeError>(fold_by({2, 3}), {"add up to 5", "4 elements"});
  check_fails<ShapeError>(fold_by({highest<int64_t>, highest<int64_t>, 4}), {"overflows"});
  check_fails<ShapeError>(scanl_seg(std::plus{}, 0, v, Vector<int>{-2}), {"scanl_seg", "-2"});
  check_fails<ShapeError>(scanr1_seg(std::plus{}, v, Vector<int>{5}), {"scanr1_seg", "5"});
  check_fails<ShapeError>(fold1_seg(std::plus{}, v, Vector<int>{2, 0, 2}), {"segment 1 is empty"});
}

TEST_CASE("offsets that decrease or leave the row are errors") {
  const auto fold_by = [](const Vector<int>& offsets) {
    return fold_seg_offsets(std::plus{}, 0, Vector<int>{3, 1, 4, 2}, offsets);
  };
  check_fails<ShapeError>(fold_by({0, 3, 2, 4}), {"fold_seg_offsets", "offset 2 is 2", "3"});
  check_fails<ShapeError>(fold_by({-1, 2}), {"offset 0 is -1"});
  check_fails<ShapeError>(fold_by({0, 5}), {"offset 1 is 5", "4 elements"});
  check_fails<ShapeError>(fold_by({}), {"no offsets"});
}

TEST_CASE("bad offsets are errors even where there is nothing to fold") {
  check_fails<ShapeError>(fold_seg_offsets(std::plus{}, 0, Vector<int>{}, Vector<int>{3, 1}));
  check_fails<ShapeError>(fold_seg_offsets(std::plus{}, 0, Vector<int>{}, Vector<int>{-1, -1}));
}

TEST_CASE("a segmented fold whose size overflows is a ShapeError") {
  const auto empty_rows = fill(shape(int64_t{1} << 62, 0), 1);
  check_fails<ShapeError>(fold_seg(std::plus{}, 0, empty_rows, Vector<int>{0, 0, 0, 0}),
                          {"fold_seg", "overflows"});
}

TEST_CASE("a segmented float sum's error grows like a pairwise sum's") {
  const int64_t size = capped(1 << 19);
  const auto exact = static_cast<float>(static_cast<double>(size) * 0.1F);
  check(fold_seg(std::plus{}, 0, fill(shape(size + 3), 0.1F), Vector<int64_t>{1, size, 2}),
        {0.1F, exact, 0.2F}, Tolerance{64});
}

TEST_CASE("a segmented float sum has the same bits on every run, whatever the thread count") {
  const auto ragged = [](int64_t k) { return std::ldexp(int16_t(noise(k)), int(noise(-k) % 20)); };
  on_each_backend([&](const Backend& tested) {
    const int64_t size = capped(is_compiled(tested) ? 1'000'003 : 3000);
    const auto sums = fold_seg_offsets(std::plus{}, 0, tabulate<float>(size, ragged),
                                       Vector<int64_t>{0, 7, size / 3, size / 3 + 100, size});
    const auto expected = run(tested, sums);
    CHECK(run(tested, sums) == expected);
    if (tested.name() != "cpu") return;
    for (const int threads : {1, 2, 3})
      CHECK(run(backend("cpu", {.threads = threads}), sums) == expected);
  });
}

} // namespace
} // namespace weft::test

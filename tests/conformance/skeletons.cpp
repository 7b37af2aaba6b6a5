// One small program for each of the GPU's skeletons, for devices on which a kernel is slow to build
// or to run. Each has more than one block.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

/// The program gives the interpreter's result and, on a GPU, has a kernel with one of those names.
template <class A>
void check_reaches(std::initializer_list<const char*> names, const Acc<A>& program,
                   Location where = Location::current()) {
  check_against_interpreter(program, where);
  on_each_backend(
      [&](const Backend& backend) {
        if (!has_own_memory(backend)) return;
        const std::string source = explain(backend, program).source();
        CHECK(std::ranges::any_of(
            names, [&](const char* name) { return source.find(name) != std::string::npos; }));
      },
      where);
}

/// Small whole numbers, whose sums are exact in any order.
template <class T = int, std::size_t R = 1>
Acc<Array<T, R>> digits(const std::array<int64_t, R>& extents) {
  return use(tabulate<T>(extents, [](int64_t k) { return noise(k) % 10; }));
}

using Line = std::tuple<uint32_t, uint32_t>;

/// Composes two functions `a x + b`, which does not commute.
Exp<Line> chain_lines(const Exp<Line>& first, const Exp<Line>& second) {
  const auto [a, b] = first;
  const auto [c, d] = second;
  return {a * c, b * c + d};
}

Acc<Vector<Line>> lines(int64_t size) {
  return zip(digits<uint32_t>({size}) * 2 + 1, iota<uint32_t>(shape(size)));
}

TEST_CASE("skeletons of maps") {
  const auto m = digits<float, 2>({37, 70});
  check_reaches({"map("}, cast<Half>(sqrt(m) / 3) * cast<Half>(m));
  check_reaches({"map_tiles"}, transpose(m));
  const auto box = [](auto w) {
    const auto column = [&](int j) { return w(-2, j) + w(-1, j) + w(0, j) + w(1, j) + w(2, j); };
    return column(-2) + column(-1) + column(0) + column(1) + column(2);
  };
  check_reaches({"map_by_rows"}, stencil(box, boundary::clamp, digits<float, 2>({70, 30})));
  check_fails<IndexError>(gather(digits({2000}), digits({9})), {"9"});
}

TEST_CASE("skeletons of folds") {
  check_reaches({"fold_totals"}, sum(digits({20'000})));
  check_reaches({"fold_elements"}, fold1(chain_lines, lines(3000)));
  check_reaches({"fold_elements"}, sum<0>(digits<int, 2>({200, 70})));
  check_reaches({"fold_short_rows"}, maximum(digits<int, 2>({700, 5})));
  const auto m = digits<int, 2>({20, 300});
  check_reaches({"rows("}, m - replicate(sum(m), all, 300));
  const auto lengths = concat(digits<int64_t>({300}), use(Vector<int64_t>{5000}));
  check_reaches({"fold_backlogs"},
                fold_seg(std::plus{}, 0, digits({run(sum(lengths))()}), lengths));
}

TEST_CASE("skeletons of scans") {
  check_reaches({"scan("}, scanl1(chain_lines, lines(5000)));
  check_reaches({"compact("}, filter([](const Exp<int>& x) { return x > 6; }, digits({5000})));
  const auto step = [](const Exp<int>& state, const Exp<int>& x) {
    return std::tuple{state / 2 + x, state};
  };
  check_reaches({"recur("}, std::get<0>(recur(step, 0, digits<int, 2>({100, 21}))));
}

TEST_CASE("skeletons of permutes") {
  const auto few = digits({3000});
  const auto many = cast<int>(iota<int64_t>(shape(3000)) * 7 % 2500);
  check_reaches({"permute("}, scatter(std::plus{}, few, fill(shape(10), 0), few));
  check_reaches({"permute_settle"},
                scatter(std::plus{}, many, fill(shape(2500), 0.0F), cast<float>(few)));
  check_reaches({"permute("}, scatter(many, fill(shape(2500), uint8_t{0}), cast<uint8_t>(many)));
  using Pair = std::tuple<int, int>;
  const auto greater = [](const Exp<Pair>& a, const Exp<Pair>& b) {
    const auto [a_key, a_value] = a;
    const auto [b_key, b_value] = b;
    return cond(a_key * 4096 + a_value > b_key * 4096 + b_value, a, b);
  };
  check_reaches(
      {"permute(", "empty_queues"},
      scatter(associative(greater), few, fill(shape(10), Pair{0, 0}), zip(many, reverse(many))));
}

TEST_CASE("skeletons of sorts") {
  check_reaches({"sort_short_rows"}, sort(digits<int, 2>({300, 13})));
  check_reaches({"place_elements"}, sort(use(tabulate<int16_t>(9000, noise))));
}

TEST_CASE("skeletons of products and transforms") {
  check_reaches({"contract("}, matmul(digits<float, 2>({70, 33}), digits<float, 2>({33, 50})));
  check_reaches({"combine_chunks"}, matmul(digits<int, 2>({8, 1000}), digits<int, 2>({1000, 8})));
  const auto m = digits<float, 2>({30, 160});
  check_reaches({"fourier_pass"}, cast<int>(round(real(ifft(fft(m))))));
}

TEST_CASE("a kernel may have more arrays than a device has parameters") {
  for (const int count : {70, 130}) {
    CAPTURE(count);
    const auto with_all = [&](Acc<Vector<int>> total) {
      for (int k = 0; k != count; ++k) total = total + use(Vector<int>{k, k * k, -k});
      return total;
    };
    const auto goes_on = [](const Acc<Vector<int>>& v) { return v(0) < 100'000; };
    check_against_interpreter(awhile(goes_on, with_all, use(Vector<int>{0, 0, 0})));
  }
}

} // namespace
} // namespace weft::test

// Counter-based random numbers.
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Block = std::array<uint32_t, 4>;
using Key = std::array<uint32_t, 2>;

TEST_CASE("philox gives the known answers that Random123 publishes") {
  const Vector<Block> counters{
      Block{}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}};
  const Vector<Key> keys{Key{}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}};
  check(zip_with([](auto counter, auto key) { return philox(counter, key); }, counters, keys),
        {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
         {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}});
}

TEST_CASE("a uniform number is the leading bits of its position's block") {
  check(random_uniform<float>(0, shape()), 0x6627e8 * 0x1p-24F);
  check(random_uniform<double>(0, shape()), (0x6627e8d5e169c58d >> 11) * 0x1p-53);
  check(random_uniform<Half>(0, shape()), Half((0x6627 >> 5) * 0x1p-11));

  const auto by_hand = [](Index i) {
    const auto block = philox({cast<uint32_t>(i), 0, 0, 0}, Key{0x89abcdef, 0xf1234567});
    return cast<float>(block[0] >> 8) * 0x1p-24;
  };
  for (const int64_t size : boundary_sizes(300)) {
    check(random_uniform<float>(0xf123456789abcdef, shape(size)),
          run(interpreter(), generate(shape(size), by_hand)));
  }
}

TEST_CASE("random numbers depend only on the seed and the row-major position") {
  const auto flat = run(interpreter(), random_uniform<double>(7, shape(60)));
  check(flatten(random_uniform<double>(Exp<int>(7), shape(3, 4, 5))), flat);
  check(any_of(random_uniform<double>(8, shape(60)) == use(flat)), false);
  check_fails<ShapeError>(random_normal<float>(7, shape(-1)), {"random_normal"});
}

TEST_CASE_TEMPLATE("random numbers have their distribution's moments", T, float, double, Half) {
  const int64_t size = capped(20'000);
  const double five_sigma = 5 / std::sqrt(static_cast<double>(size));
  const auto is_near = [&](const Acc<Vector<double>>& xs, double mean, double deviation) {
    check(abs(the(sum(xs)) / size - mean) < five_sigma * deviation, true);
  };
  const auto uniform = compute(cast<double>(random_uniform<T>(1, shape(size))));
  const auto normal = compute(cast<double>(random_normal<T>(1, shape(size))));
  check(all_of(uniform >= 0 && uniform < 1), true);
  is_near(uniform, 0.5, 0.29);
  is_near(uniform * uniform, 1.0 / 3, 0.3);
  is_near(normal, 0, 1);
  is_near(normal * normal, 1, 1.42);
  is_near(cast<double>(abs(normal) < 1), 0.6827, 0.47);
  is_near(normal * normal * uniform, 0.5, 0.87);
}

} // namespace
} // namespace weft::test

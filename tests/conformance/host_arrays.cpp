// Making, reading, comparing and printing arrays on the host.
#include "tests/support/test.hpp"

#include <iomanip>
#include <list>
#include <ranges>

namespace weft::test {
namespace {

template <class A>
std::string printed(const A& array) {
  std::ostringstream out;
  out << array;
  return out.str();
}

TEST_CASE("literals give an array its shape and its elements in row-major order") {
  const Matrix<int> matrix{{1, 2, 3}, {4, 5, 6}};
  CHECK(matrix.shape() == std::array<int64_t, 2>{2, 3});
  CHECK(matrix.extent(1) == 3);
  CHECK(matrix.size() == 6);
  CHECK(matrix(1, 0) == 4);
  CHECK(matrix.to_vector() == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(matrix.span()[2] == 3);
  CHECK(Scalar<int>{7}() == 7);
  CHECK(Vector<int>{5}.size() == 1);
  CHECK(Array<int, 3>{{{1}, {2}}, {{3}, {4}}}(1, 0, 0) == 3);
}

TEST_CASE("a default array is empty, or a zero if its rank is 0") {
  CHECK(Vector<float>().size() == 0);
  CHECK(Matrix<int>().shape() == std::array<int64_t, 2>{0, 0});
  CHECK(Scalar<int>()() == 0);
}

TEST_CASE("an array copies any range") {
  std::vector<int> source{1, 2, 3, 4};
  const Vector<int> copy(source);
  const Matrix<int> square({2, source.size() / 2}, source);
  source[0] = 9;
  CHECK(copy == Vector<int>{1, 2, 3, 4});
  CHECK(square == Matrix<int>{{1, 2}, {3, 4}});
  CHECK(Vector<double>(std::list{1, 2}) == Vector<double>{1.0, 2.0});
  CHECK(Vector<int>(std::views::iota(3, 6)) == Vector<int>{3, 4, 5});
  CHECK(Vector<bool>(std::vector{true, false}) == Vector<bool>{true, false});

  std::istringstream read_once("7 8");
  CHECK(Vector<int>(std::views::istream<int>(read_once)) == Vector<int>{7, 8});
}

TEST_CASE("copies of an array share its elements") {
  const Vector<int> original{1, 2};
  const std::vector<Vector<int>> copies{original};
  CHECK(copies[0].span().data() == original.span().data());
}

TEST_CASE("arrays are equal if their shapes and elements are") {
  CHECK(Vector<int>{1, 2} != Vector<int>{1, 3});
  CHECK(Matrix<int>{{1, 2}} != Matrix<int>{{1}, {2}});
  CHECK(Vector<float>{0.0F} == Vector<float>{-0.0F});
  CHECK(Vector<float>{not_a_number<float>} != Vector<float>{not_a_number<float>});
  CHECK(Vector<Body>{{1, 2, 3}} != Vector<Body>{{1, 2, 4}});
}

TEST_CASE("a host array refuses a shape that its elements do not fill") {
  const std::vector<int> five(5);
  check_throws<ShapeError>([&] { Matrix<int>({2, 3}, five); }, {"(2, 3)", "5"});
  check_throws<ShapeError>([&] { Matrix<int>({-1, -5}, five); }, {"(-1, -5)", "negative"});
  check_throws<ShapeError>([&] { Matrix<int>({highest<int64_t>, 3}, five); }, {"overflows"});
  check_throws<ShapeError>([] { Matrix<int>{{1, 2, 3}, {4}}; }, {"3 and 1"});
}

TEST_CASE("a host read outside the array is an IndexError") {
  const Matrix<int> matrix{{1, 2, 3}, {4, 5, 6}};
  check_throws<IndexError>([&] { matrix(0, 3); }, {"(0, 3)", "(2, 3)"});
  check_throws<IndexError>([&] { matrix(-1, 0); }, {"(-1, 0)"});
  check_throws<IndexError>([&] { std::ignore = matrix.extent(2); }, {"axis 2"});
}

TEST_CASE("operators, functions, casts and where take host arrays") {
  const Vector<float> h{1, 4};
  check(h * 2, {2, 8});
  check(use(h) + h, {2, 8});
  check(h - Matrix<float>{{1, 1}, {0, 2}}, {{0, 3}, {1, 2}});
  check(-h / the(sum(h)), {-0.2F, -0.8F});
  check(Vector<int>{1, 2} << 2, {4, 8});
  check(sqrt(h), {1, 2});
  check(max(h, 2), {2, 4});
  check(cast<int>(h), {1, 4});
  check(bit_cast<uint32_t>(h), {0x3F800000, 0x40800000});
  check(where(h > 2, h, 0), {0, 4});
  check(where(Vector<bool>{true, false}, h, -h), {1, -4});

  auto total = use(use(h));
  total += h;
  check(total, {2, 8});
  CHECK_THROWS_AS(run(h + Vector<float>{1}), ShapeError);
}

TEST_CASE("two host arrays compare whole, and anything else element by element") {
  const Vector<int> h{1, 4};
  const Scalar<int> seven{7};
  static_assert(std::is_same_v<decltype(h == h), bool> && std::is_same_v<decltype(h != h), bool>);
  CHECK(h != Vector<int>{1, 5});
  CHECK(seven == 7);
  CHECK(8 != seven);
  check(h == 4, {false, true});
  check(4 != h, {true, false});
  check(use(h) == Vector<int>{1, 5}, {true, false});
  check(seven == Exp<int>(7), true);
}

TEST_CASE("an integer Scalar equals only a number of the same value") {
  CHECK(Scalar<int>{3} == 3.0);
  CHECK(Scalar<int>{3} != 3.5);
  CHECK(300 != Scalar<uint8_t>{44});
  CHECK(Scalar<bool>{true} != 2);
  CHECK(Scalar<uint64_t>{highest<uint64_t>} != -1);
  CHECK(Scalar<int64_t>{highest<int64_t>} != highest<int64_t> - 1);
}

TEST_CASE("a number takes the type of a floating Scalar that it is compared with") {
  CHECK(Scalar<float>{0.1F} == 0.1);
  CHECK(Scalar<Half>{0.1} == 0.1);
  CHECK(Scalar<double>{0.1} != 0.1F);
}

TEST_CASE("an array prints its kind, its shape and its elements") {
  CHECK(printed(Scalar<int>{7}) == "Scalar 7");
  CHECK(printed(Vector<int>{2, 4}) == "Vector (2) [2, 4]");
  CHECK(printed(Vector<int>{}) == "Vector (0) []");
  CHECK(printed(Matrix<double>{{1.5}, {-2}}) == "Matrix (2, 1) [[1.5], [-2]]");
  CHECK(printed(Array<int, 3>{{{1, 2}}}) == "Array (1, 1, 2) [[[1, 2]]]");
  CHECK(printed(Vector<uint8_t>{65}) == "Vector (1) [65]");
  CHECK(printed(Vector<bool>{true, false}) == "Vector (2) [true, false]");
  CHECK(printed(Vector<Body>{{1, 2, 0.5}}) == "Vector (1) [(1, 2, 0.5)]");
}

TEST_CASE("floats print with the stream's precision") {
  std::ostringstream out;
  out << std::setprecision(3) << Scalar<double>{3.14159};
  CHECK(out.str() == "Scalar 3.14");
}

TEST_CASE("a large array prints abridged") {
  CHECK(printed(Vector<int>(std::views::iota(0, 5000))) ==
        "Vector (5000) [0, 1, 2, ..., 4997, 4998, 4999]");
}

} // namespace
} // namespace weft::test

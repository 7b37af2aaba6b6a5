// The caller's memory in other layouts than row-major order, and on a device.
#include "tests/support/test.hpp"

#include "tests/support/callers_memory.hpp"

namespace weft::test {
namespace {

using Ints = std::vector<int>;

TEST_CASE("a view is read in any layout") {
  const Ints data{0, 1, 2, 3, 4, 5, 6, 7};
  check(use(row_major({2, 3}, data.data())), {{0, 1, 2}, {3, 4, 5}});
  check(use(column_major({2, 3}, data.data())), {{0, 2, 4}, {1, 3, 5}});
  check(use(strided({2, 2}, {4, 1}, data.data() + 1)), {{1, 2}, {5, 6}});
  check(use(strided({2, 2}, {-1, -3}, data.data() + 7)), {{7, 4}, {6, 3}});
  check(use(strided({2, 2}, {0, 2}, data.data())), {{0, 2}, {0, 2}});
  check(flatten(use(strided({2, 2, 2}, {1, 4, 2}, data.data()))), {0, 2, 4, 6, 1, 3, 5, 7});
  check(sum_all(use(strided({0, 3}, {9, 9}, static_cast<const int*>(nullptr)))), 0);
  check_fails<IndexError>(unit(use(strided({2}, {2}, data.data()))(2)), {"(2)"});
}

TEST_CASE("a block of a column-major array is read in an order that suits it") {
  Ints data(std::size_t{50} * 40 * 3);
  std::iota(data.begin(), data.end(), 0);
  const auto block = use(strided({45, 37}, {1, 50}, data.data() + 2));
  const auto expected =
      generate(shape(45, 37), [](auto i, auto j) { return cast<int>(2 + i + 50 * j); });
  check(block, run(interpreter(), expected));
  check(sum(block), run(interpreter(), sum(expected)));
  check(flatten(use(strided({2, 1, 2, 2}, {1, 7, 2000, 50}, data.data()))),
        {0, 50, 2000, 2050, 1, 51, 2001, 2051});
  on_each_backend([&](const Backend& backend) {
    std::ostringstream steps;
    steps << explain(backend, block);
    CHECK((steps.str().find("in tiles") != std::string::npos) == is_compiled(backend));
  });
}

TEST_CASE("a view that cannot be is refused") {
  const Ints data(4);
  check_throws<ShapeError>([&] { use(row_major({-1}, data.data())); }, {"negative"});
  check_throws<ShapeError>([&] { use(row_major({1}, static_cast<int*>(nullptr))); }, {"null"});
  check_throws<ShapeError>([&] { use(strided({9}, {std::int64_t{1} << 62}, data.data())); },
                           {"spans"});
  check_throws<ShapeError>([&] { borrow(column_major({2, 2}, data.data())); }, {"use(view)"});
}

TEST_CASE("a view is written in any layout, with no copy, and its gaps are left alone") {
  static constexpr std::int64_t rows = 37;
  static constexpr std::int64_t columns = 70;
  static constexpr std::int64_t first = 4001;
  using Strides = std::array<std::int64_t, 2>;
  on_each_backend([](const Backend& backend) {
    for (const Strides strides :
         {Strides{1, rows}, {columns + 3, 1}, {1, rows + 2}, {-columns, -1}, {2, 2 * rows}}) {
      CAPTURE(strides[0]);
      const CallersMemory<int> memory(backend, 10'000);
      Ints expected = memory.elements();
      for (int k = 0; k != rows * columns; ++k)
        expected[first + k / columns * strides[0] + k % columns * strides[1]] = -k;
      const auto view =
          memory.placed(MemoryView<int, 2>{memory.at(first), {rows, columns}, strides});
      const std::int64_t taken =
          bytes_taken(backend, [&] { run_into(backend, view, -iota<int>(shape(rows, columns))); });
      CHECK((taken == 0) == writes_directly(backend));
      CHECK(memory.elements() == expected);
    }
  });
}

TEST_CASE("a view with gaps may be read as it is written, and may be on the host") {
  on_each_backend([](const Backend& backend) {
    const CallersMemory<int> memory(backend, 6);
    const auto block = memory.placed(strided({2, 2}, {3, 1}, memory.at(1)));
    run_into(backend, block, transpose(use(block)));
    CHECK(memory.elements() == Ints{0, 1, 4, 3, 2, 5});

    Ints host(6);
    run_into(backend, strided({2, 2}, {1, 4}, host.data()), use(block));
    run_into(backend, strided({2}, {-1}, host.data() + 3), sum(use(block)));
    CHECK(host == Ints{1, 2, 7, 5, 4, 5});
  });
}

TEST_CASE("device memory is borrowed and written with no transfer") {
  on_each_backend([](const Backend& backend) {
    const CallersMemory<float> memory(backend, 4);
    CHECK(memory.part(0, 4).device.has_value() == is_cuda(backend));
    const Vector<float> borrowed = borrow(memory.part(1, 3));
    Vector<float> before;
    const Stats cost = cost_of(backend, [&] {
      before = run(backend, use(borrowed));
      run_into(backend, memory.part(1, 3), use(borrowed) + 10);
    });
    // No application has memory on an OpenCL device.
    CHECK((cost.bytes_to_device + cost.bytes_to_host != 0) == is_opencl(backend));
    CHECK(before == Vector<float>{1, 2, 3});
    CHECK(run(backend, use(borrowed)) == Vector<float>{11, 12, 13});
    CHECK(run(backend, sum(use(memory.part(0, 0))))() == 0);
  });
}

TEST_CASE("view_of gives an array's elements in a back end's memory") {
  on_each_backend([](const Backend& backend) {
    const Matrix<int> matrix{{1, 2, 3}, {4, 5, 6}};
    const MemoryView<const int, 2> view = view_of(backend, matrix);
    CHECK(view.strides == std::array<std::int64_t, 2>{3, 1});
    CHECK(view.data == view_of(backend, matrix).data);
    CHECK(run(backend, use(view) + 0) == matrix);
  });
}

TEST_CASE("only its own device's back end takes device memory") {
  Ints data{1, 2};
  const auto view = row_major({2}, data.data()).on_device(99);
  check_throws<UnsupportedError>([&] { borrow(view)(0); }, {"device memory", "ptx"});
  check_fails<UnsupportedError>(use(view) + 1, {"device"});
  on_each_backend([&](const Backend& backend) {
    check_throws<UnsupportedError>([&] { run_into(backend, view, fill(shape(2), 0)); },
                                   {"device 99"});
    const auto borrowed = borrow(view);
    check_throws<UnsupportedError>([&] { view_of(backend, borrowed); }, {"borrows"});
  });
}

} // namespace
} // namespace weft::test

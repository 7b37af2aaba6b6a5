// Models as Weft functions. library_models.py writes their files.
#include <thread>

#include <doctest/doctest.h>

#include <weft/onnx.hpp>

#include "tests/support/check.hpp"
#include "tests/support/slopes.hpp"

namespace weft::test {
namespace {

using Rows = Matrix<float>;
using Row = Vector<float>;
using Picks = Vector<std::int64_t>;
using Pair = std::tuple<Rows, Scalar<float>>(Rows, Rows, Picks);

auto dense() { return onnx::load<Rows(Rows)>("dense.onnx"); }

TEST_CASE("a model takes any batch, and fuses with what surrounds it") {
  const auto net = dense();
  check(net(Rows{{1, 2, 3}, {-1, -1, 0}}), {{6, 5}, {0, 0}});
  check(net(fill(shape(0, 3), 1.0F)), Rows({0, 2}, std::vector<float>()));
  const auto around = net(use(Rows{{1, 2, 3}}) * 2) + 1;
  check(around, {{12, 13}});
  on_each_backend([&](const Backend& backend) {
    const Plan plan = explain(backend, around);
    CHECK(plan.dot().find(R"(Gemm \"layer\")") != std::string::npos);
    if (is_compiled(backend)) CHECK(plan.kernel_count() == 1);
  });
}

TEST_CASE("a model works in compile, vmap and scalar functions, and on many threads") {
  const auto net = dense();
  const Array<float, 3> batches({2, 1, 3}, std::vector<float>{1, 2, 3, 0, 0, 1});
  check(flatten(vmap(net, batches)), {6, 5, 1, 1});
  check(map([&](auto x) { return net(fill(shape(1, 3), x))(0, 0); }, Row{1, 2}), {4, 7});
  on_each_backend([&](const Backend& backend) {
    const auto compiled = compile(backend, [&](Acc<Rows> x) { return net(x); });
    Rows other;
    std::thread beside([&] { other = run(backend, net(Rows{{0, 0, 1}})); });
    check_same(compiled(Rows{{1, 2, 3}}), Rows{{6, 5}});
    beside.join();
    check_same(other, Rows{{1, 1}});
  });
}

TEST_CASE("weights go to the device once, and a second call compiles nothing") {
  on_each_backend([](const Backend& backend) {
    const auto net = dense();
    const Rows x = run(backend, fill(shape(4, 3), 1.0F));
    const Stats first = cost_of(backend, [&] { run(backend, net(x)); });
    const Stats second = cost_of(backend, [&] { run(backend, net(x)); });
    CHECK(first.bytes_to_device == (has_own_memory(backend) ? 8 * sizeof(float) : 0));
    CHECK(second.bytes_to_device == 0);
    CHECK(second.kernels_compiled == 0);
  });
}

TEST_CASE("another signature is a FileError that shows the model's") {
  check_throws<FileError>(
      [] { onnx::load<Rows(Matrix<double>)>("dense.onnx"); },
      {"dense.onnx", "is Matrix<float>(Matrix<float>)", "x: float32 (batch, 3)"});
  check_throws<FileError>([] { onnx::load<Row(Rows)>("dense.onnx"); });
  check_throws<FileError>([] { onnx::load<Rows(Rows, Rows)>("dense.onnx"); });
  check_throws<FileError>(
      [] { onnx::load<std::tuple<Row, Scalar<float>>(Rows, Rows, Picks)>("pair.onnx"); },
      {"is std::tuple<Matrix<float>, Scalar<float>>("});
  check_throws<FileError>([] { onnx::load<Rows(Rows)>("absent.onnx"); }, {"absent.onnx"});
}

TEST_CASE("shapes and indices are checked by run, which names the input or the node") {
  const auto net = dense();
  const Rows narrow{{1, 2}};
  check_fails<ShapeError>(net(narrow), {"input \"x\"", "(1, 2)", "takes (1, 3)"});
  check_fails<ShapeError>(grad([&](auto x) { return sum_all(net(x)); })(narrow), {"input \"x\""});
  check_fails<ShapeError>(vmap(net, fill(shape(2, 1, 4), 1.0F)), {"input \"x\""});
  check_fails<ShapeError>(map([&](auto x) { return net(fill(shape(1, 4), x))(0, 0); }, Row{1}),
                          {"input \"x\""});
  check_fails<ShapeError>(net(Rows{{1, 2, 3}}) + Row{1, 2, 3}, {"from Relu \"kink{s}\""});

  const auto pair = onnx::load<Pair>("pair.onnx");
  const Rows a{{1, 2}, {3, 4}};
  const auto [picked, total] = pair(a, Rows{{10}, {20}}, Picks{-1});
  check(picked, {{23, 24}});
  check(total, 10);
  check_fails<ShapeError>(std::get<1>(pair(Rows{{1}}, a, Picks{})), {"input \"a\""});
  check_fails<ShapeError>(std::get<0>(pair(a, narrow, Picks{0})), {"input \"b\"", "takes (2, 2)"});
  check_fails<ShapeError>(std::get<0>(pair(narrow, Rows{{1, 2, 3}}, Picks{0})), {"Add giving"});
  check_fails<IndexError>(std::get<0>(pair(a, a, Picks{2})), {"Gather \"lookup\""});
}

TEST_CASE("axes that only a run would give are refused by load") {
  check_throws<UnsupportedError>([] { onnx::load<Rows(Row, Picks)>("axes.onnx"); },
                                 {"Unsqueeze \"widen\"", "\"axes\""});
}

TEST_CASE("load lists the missing operators, and takes the user's") {
  const auto load = [](const onnx::Operators& operators) {
    return onnx::load<Row(Row)>("custom.onnx", operators);
  };
  check_throws<UnsupportedError>([&] { load({}); }, {"my.Scale", "Twin"});

  const auto scale = [](auto x, const onnx::Attributes& node) {
    return x * node.real("by").value() + node.integer("absent").value_or(1);
  };
  const auto twin = [](auto x) {
    const Foreign<Row(Row)> square{.host = [](auto out, auto in) {
      for (std::int64_t k = 0; k != in.extents[0]; ++k) out.data[k] = in.data[k] * in.data[k];
    }};
    return std::tuple{foreign(square, x * x, x), x};
  };
  auto operators = onnx::Operators{}
                       .add<Row(Row)>("my.Scale", scale)
                       .add<std::tuple<Row, Row>(Row)>("Twin", twin);
  check(load(operators)(Row{0, 1}), {0, 12});
  check(load(operators.add<Row(Row, Row)>("Sub", std::plus{}))(Row{0, 1}), {2, 20});
  check_throws<FileError>([&] { load(operators.add<Rows(Rows)>("my.Scale", scale)); },
                          {"Scale \"first\"", "Matrix<float>(Vector<float>)"});
}

TEST_CASE("derivatives go through a model") {
  const auto net = dense();
  // The second unit of the first row is at its kink, where the frameworks give no slope.
  check(grad([&](auto x) { return sum_all(net(x)); })(Rows{{1, 1, 1}, {1, 1, 2}}),
        {{1, 2, 0}, {1, 1, 3}});
  for (const char* file : {"vision.onnx", "attention.onnx"})
    check_slopes(onnx::load<Vector<double>(Vector<double>)>(file), some_reals(24));
}

} // namespace
} // namespace weft::test

// The forms of differentiation, and what they take and give.
#include <complex>
#include <optional>

#include "tests/support/slopes.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Real = Exp<double>;
using Complex = std::complex<double>;

constexpr auto squares = [](auto u) { return sum(u * u); };
constexpr auto cube = [](Real x) { return x * x * x; };

TEST_CASE("grad, value_and_grad, jvp and vjp give their tuples") {
  const Vector<double> x{3, 1};
  check(grad(squares)(x), {6, 2});
  const auto [value, gradient] = value_and_grad(squares)(x);
  check(value, 10);
  check(gradient, {6, 2});
  const auto twice = [](auto u) { return u * u; };
  const auto [y, dy] = jvp(twice, x, Vector<double>{1, 10});
  check(y, {9, 1});
  check(dy, {6, 20});
  check(std::get<1>(vjp(twice, x, Vector<double>{1, 10})), {6, 20});
  check(grad(cube)(2.0), 12);
  check(std::get<1>(jvp(cube, 2.0, 0.5)), 6);
  check(grad([](auto u, double k, const Vector<double>& w) { return sum(k * u * use(w)); })(x, 2.0,
                                                                                            x),
        {6, 2});
}

TEST_CASE("a derivative has the type and the shape of what it belongs to") {
  const auto mixed = [](auto x) {
    const auto [u, k, n] = x;
    return sum(u * k) * n;
  };
  const auto [du, dk, dn] = grad(mixed)(std::tuple{Vector<double>{1, 2}, 3.0, 2});
  check(du, {6, 6});
  check(dk, 6);
  check(dn, 0);

  const auto moment = [](Acc<Vector<Body>> bodies) {
    return sum(map([](Exp<Body> body) { return body.mass * body.x; }, bodies));
  };
  check(grad(moment)(Vector<Body>{{2, 5, 3}}), Vector<Body>{{3, 0, 2}});

  using Maybe = std::optional<double>;
  const auto present = [](Acc<Vector<Maybe>> v) {
    return sum(map([](Exp<Maybe> each) { return cube(each.value_or(1)); }, v));
  };
  check(grad(present)(Vector<Maybe>{2.0, std::nullopt, 0.0}),
        Vector<Maybe>{12.0, std::nullopt, 0.0});
  check(grad(squares)(Vector<Half>{Half(3), Half(0.5)}), {Half(6), Half(1)});
  check(grad(squares)(Vector<float>()), Vector<float>());
  check(grad([](auto) { return 1.0; })(Matrix<float>{{1, 2}}), {{0, 0}});
}

TEST_CASE("a seed of another shape is a ShapeError") {
  const Vector<double> x{3, 1};
  const Vector<double> longer{1, 2, 3};
  check_fails<ShapeError>(std::get<1>(jvp(squares, x, longer)), {"jvp", "(3)", "(2)"});
  check_fails<ShapeError>(std::get<1>(vjp([](auto u) { return u + 1; }, x, longer)),
                          {"vjp", "(3)", "(2)"});
  check_fails<ShapeError>(std::get<1>(vjp([](auto u) { return floor(u); }, x, longer)), {"vjp"});
}

TEST_CASE("a gradient fails where its function does") {
  const Vector<double> x{3, 1};
  const auto shifted = [](Reals u) {
    return sum(generate(shape(2), [&](Index i) { return u(i + 1); }));
  };
  check_fails<IndexError>(grad(shifted)(x), {"(2)"});
  check_fails<IndexError>(
      grad([&](Reals u) { return sum(compute(gather(Vector<int>{2}, u)) + 1); })(x));
  check_fails<ShapeError>(grad([](Reals u) { return sum(u + Vector<double>{1, 2, 3}); })(x));
}

TEST_CASE("jacobian and hessian have the result's axes first") {
  const Vector<double> x{2, 3};
  const auto tall = [](Reals u) { return concat(u * u, reshape(shape(1), product(u))); };
  check(jacobian(tall)(x), {{4, 0}, {0, 6}, {3, 2}});
  check(jacobian([](Reals u) { return take(1, u * u(1)); })(x), {{3, 2}});
  check(jacobian([](Real t) { return use(Vector<double>{1, 2}) * t * t; })(3.0), {6, 12});
  check(hessian([](Reals u) { return u(0) * u(0) * u(1); })(x), {{6, 4}, {4, 0}});
  check(hessian(cube)(2.0), 12);
  const auto turned = jacobian([](auto m) { return transpose(m); })(Matrix<double>{{1, 2}});
  check(turned, Array<double, 4>({2, 1, 1, 2}, {1, 0, 0, 1}));
  const auto powers = [](Reals u) { return sum(aiterate(2, [](Reals v) { return v * v; }, u)); };
  check(hessian(powers)(x), {{48, 0}, {0, 108}});
}

TEST_CASE("a derivative is taken only in its own argument") {
  const Reals x = use(Vector<double>{3, 1});
  check(grad([&](Reals u) { return sum(u * x); })(x), {3, 1});
  const auto inner = [](Real a) { return a * grad([&](Real b) { return a + b; })(1.0); };
  check(grad(inner)(1.0), 1);
  check(grad(grad(grad(cube)))(5.0), 6);
  check(grad([](Reals u) { return sum(u * stop_gradient(u)); })(x), {3, 1});
  check(grad(grad([](Real a) { return a * a * stop_gradient(a); }))(3.0), 6);
}

TEST_CASE("derivatives work inside compile, loops, vmap and scalar functions") {
  const Vector<double> x{1, 2, 3};
  check(map([](Real a) { return grad(cube)(a); }, x), {3, 12, 27});
  check(vmap([](Reals row) { return grad(squares)(row); }, Matrix<double>{{1, 2}, {3, 4}}),
        {{2, 4}, {6, 8}});
  check(aiterate(2, [](Reals u) { return u - 0.25 * grad(squares)(u); }, x), {0.25, 0.5, 0.75});
  const auto newton = [](Real a) {
    return iterate(
        8,
        [&](Real r) {
          const auto [y, slope] = value_and_grad([&](Real t) { return t * t - a; })(r);
          return r - y / slope;
        },
        a);
  };
  check(map(newton, Vector<double>{4, 9}), {2, 3});
  check_close(grad([&](Reals u) { return sum(map(newton, u)); })(Vector<double>{4, 9}),
              {0.25, 1. / 6});
  on_each_backend([&](const Backend& backend) {
    const auto step = compile(
        backend, [](Reals u, Real k) { return grad([&](Reals v) { return sum(k * v * v); })(u); });
    CHECK(step(x, 1) == Vector<double>{2, 4, 6});
    CHECK(step(Vector<double>{5}, 3) == Vector<double>{30});
  });
}

TEST_CASE("custom_vjp holds on the state of a scalar loop") {
  const auto doubled =
      custom_vjp([](Real a) { return a; }, [](Real, Real, Real dy) { return 2 * dy; });
  const auto grown = [&](Real x) { return iterate(3, [&](Real s) { return 5 * doubled(s); }, x); };
  check_close(grad([&](Reals v) { return sum(map(grown, v)); })(Vector<double>{1, 2}),
              {1000, 1000});
}

TEST_CASE("the slope in a divisor is right where its reciprocal overflows") {
  const auto f = [](Reals v) { return sum(use(Vector<double>{0x1p-1060, 0}) / v); };
  check_close(grad(f)(Vector<double>{0x1p-1030, 0x1p-1030}), {-0x1p1000, 0});
}

TEST_CASE("a gradient that is zero everywhere still fails if the function does") {
  const auto f = [](Reals v) { return sum(floor(v)) + use(Vector<double>{1, 2})(v.size()); };
  check_close(grad(f)(Vector<double>{1}), {0});
  check_fails<IndexError>(grad(f)(Vector<double>{1, 2}), {"2"});
}

TEST_CASE("custom_vjp gives the reverse rule, and forward mode the function's") {
  const auto clipped =
      custom_vjp([](auto u) { return 2 * u; }, [](auto, auto, auto dy) { return min(dy, 1); });
  const Vector<double> x{0.125, 3};
  check(clipped(x), {0.25, 6});
  check(grad([&](Reals u) { return squares(clipped(u)); })(x), {0.5, 1});
  check(std::get<1>(jvp(clipped, x, Vector<double>{5, 5})), {10, 10});
  check(grad([&](Reals u) { return squares(map(clipped, u)); })(x), {0.5, 1});
  const auto by_rows = [&](auto m) {
    return sum(vmap([&](Reals row) { return squares(clipped(row)); }, m));
  };
  check(grad(by_rows)(Matrix<double>{{0.125, 3}}), {{0.5, 1}});

  const auto grows =
      custom_vjp([](Real a) { return a; }, [](Real a, Real y, Real dy) { return dy * a * y; });
  check(grad(grows)(3.0), 9);
  check(grad(grad(grows))(3.0), 3 + 3 * 9);
  const auto captures = [](Real k) {
    return custom_vjp([&](Real a) { return a * k; },
                      [](Real, Real, Real dy) { return 100 * dy; })(k);
  };
  check(grad(captures)(3.0), 103);
  const auto longer =
      custom_vjp([](Reals u) { return u; }, [](Reals, Reals, Reals dy) { return concat(dy, dy); });
  check_fails<ShapeError>(grad([&](Reals u) { return sum(longer(u)); })(x),
                          {"custom_vjp", "(4)", "(2)"});
}

TEST_CASE("what has no derivative is refused, and is never a zero") {
  const auto through_bits = [](Real a) { return bit_cast<double>(bit_cast<int64_t>(a) + 1); };
  check_fails<UnsupportedError>(unit(grad(through_bits)(1.0)), {"bit_cast", "derivative.cpp"});
  check_fails<UnsupportedError>(unit(std::get<1>(jvp(through_bits, 1.0, 1.0))), {"bit_cast"});
  check_fails<UnsupportedError>(unit(grad([](Real a) { return nextafter(a, 9.0); })(1.0)),
                                {"nextafter"});
  check_fails<UnsupportedError>(unit(grad(grad([](Real a) { return lgamma(a); }))(1.0)),
                                {"lgamma"});
  check(grad([&](Real a) { return a * floor(through_bits(stop_gradient(a))); })(2.0), 2);
  check(grad([](Real a) { return cond(signbit(a) || nextafter(a, 9.0) > 5, 0, a); })(2.0), 1);
}

TEST_CASE("an arm that is not chosen contributes exactly zero") {
  const Vector<double> x{-1, 0, 9};
  const std::vector<double> slopes{3, 3, 1. / 6};
  const auto by_cond = [](Reals u) {
    return map([](Real a) { return cond(a < 4, 3 * a, sqrt(a)); }, u);
  };
  const auto by_where = [](Reals u) { return where(u < 4, 3 * u, compute(sqrt(u))); };
  for (const RealFunction& f : {RealFunction(by_cond), RealFunction(by_where)}) {
    const auto total = [&](Reals u) { return sum(f(u)); };
    check_close(grad(total)(x), slopes);
    check_close(std::get<1>(jvp(f, x, Vector<double>{1, 1, 1})), slopes);
    check_close(sum(hessian(total)(x)), {0, 0, -1. / 108});
  }
  // The adjoint is zero here, and its own derivative is not.
  check(grad(grad([](Real a) { return sin(a) * sin(a); }))(0.0), 2);

  const auto data = generate(shape(40, 48), [](Index i, Index j) {
    return cond(i == 7, not_a_number<double>, cast<double>(j));
  });
  const auto known = generate(shape(40, 32), [](Index i, Index) { return i != 7; });
  const auto fit = [&](auto w) { return sum_all(where(known, matmul(compute(data), w), 0)); };
  check(grad(fit)(fill(shape(48, 32), 1.0)),
        tabulate<double>(std::array<int64_t, 2>{48, 32}, [](int64_t k) { return 39 * (k / 32); }));
}

TEST_CASE("at a tie, scalar min and max give halves, and folds give all to the first") {
  check(grad([](Real a) { return max(a, 0) + min(a, 0); })(0.0), 1);
  check(grad([](Real a) { return max(a, 0); })(0.0), 0.5);
  check(grad([](Real a) { return max(a, a); })(2.0), 1);
  check(grad([](Real a) { return abs(a); })(0.0), 0);
  const Vector<double> x{5, 2, 5};
  const auto first = [&](const RealFunction& f, const Vector<double>& expected) {
    const auto total = [&](Reals u) { return sum(f(u)); };
    check(grad(total)(x), expected);
    check(std::get<1>(jvp(total, x, Vector<double>{1, 10, 100})),
          expected(0) + 10 * expected(1) + 100 * expected(2));
  };
  first([](Reals u) { return flatten(maximum(u)); }, {1, 0, 0});
  first([](Reals u) { return flatten(fold(op::max, 5.0, u)); }, {0, 0, 0});
  first([](Reals u) { return flatten(fold(op::min, u(2), -u + 10)); }, {0, 0, 1});
  first([](Reals u) { return scanl1(op::max, u); }, {3, 0, 0});
  first([](Reals u) { return postscanl(op::max, u(2), u); }, {0, 0, 3});
  first([](Reals u) { return fold1_seg(op::max, u, Vector<int>{3}); }, {1, 0, 0});
  first([](Reals u) { return scatter(op::max, Vector<int>{0, 0, 0}, fill(shape(1), 0.0), u); },
        {1, 0, 0});
  const auto lse = [](Reals u) { return maximum(u) + log(sum(exp(u - maximum(u)))); };
  check_close(grad(lse)(Vector<double>{5, 5}), {0.5, 0.5});
}

TEST_CASE("products with zeros have their true slopes") {
  const auto total = [](Reals u) { return product(u); };
  check(grad(total)(Vector<double>{3, 0, 5}), {0, 15, 0});
  check(grad(total)(Vector<double>{0, 0, 5}), {0, 0, 0});
  check(hessian(total)(Vector<double>{0, 0, 5}), {{0, 5, 0}, {5, 0, 0}, {0, 0, 0}});
  check(grad([](Reals u) { return sum(scanl1(std::multiplies{}, u)); })(Vector<double>{3, 0, 5}),
        {1, 18, 0});
}

TEST_CASE("repeated and overlapping reads each contribute") {
  const Vector<double> x{2, 3, 5};
  check(grad([](Reals u) {
          return sum(Vector<double>{1, 10, 100} * gather(Vector<int>{2, 0, 2}, u));
        })(x),
        {10, 0, 101});
  check(grad([](Reals u) {
          return sum(generate(shape(2), [&](Index i) { return u(i) * u(i + 1); }));
        })(x),
        {3, 7, 3});
}

TEST_CASE("an overwriting scatter gives its gradient to the element that won") {
  const auto total = [](auto x) {
    return sum(scatter(Vector<int>{1, 1}, std::get<0>(x), std::get<1>(x)));
  };
  const auto [value, gradient] =
      value_and_grad(total)(std::tuple{Vector<double>{0, 0, 0}, Vector<double>{4, 6}});
  check(std::get<0>(gradient), {1, 0, 1});
  check(sum(std::get<1>(gradient)), 1);
  check(sum(std::get<1>(gradient) * Vector<double>{4, 6}) - value, 0);
}

TEST_CASE("the gradient of a real loss of complex numbers descends") {
  check(grad([](Exp<Complex> z) { return norm(z); })(Complex(1, -2)), Complex(2, -4));
  const Vector<double> x{1, 2, 0, 0};
  check_close(grad([](Reals u) { return norm(fft(u)(1)); })(x), {2, 4, -2, -4});
  check_close(grad([](Reals u) { return norm(rfft(u)(1)); })(x), {2, 4, -2, -4});
}

} // namespace
} // namespace weft::test

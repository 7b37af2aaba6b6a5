// What the compiler finds out about kernels, and the code that comes of it.
#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "compiler/compile.hpp"
#include "gpu/device.hpp"
#include "jit/runtime/engine.hpp"
#include "jit/skeleton/update.hpp"
#include "tests/internal/ptxas.hpp"
#include "tests/internal/stand_in.hpp"

namespace weft::test {
namespace {

template <class A>
std::vector<std::shared_ptr<const compiler::Kernel>> kernels_of(const Acc<A>& array) {
  const ir::Program program({}, {array.expr()});
  const compiler::Plan plan = compiler::compile(
      program, std::vector<bool>(program.bindings().scalars.size()), ir::DeviceKind::Host);
  std::vector<std::shared_ptr<const compiler::Kernel>> kernels;
  for (const compiler::Step& step : plan.steps)
    if (const auto* launch = std::get_if<compiler::Launch>(&step))
      kernels.push_back(launch->kernel);
  return kernels;
}

template <class A>
compiler::Fold last_fold(const Acc<A>& array) {
  return std::get<compiler::Fold>(kernels_of(array).back()->body);
}

template <class T, class F>
std::optional<ir::Op> recognised(F f) {
  const auto monoids = last_fold(fold1(f, Vector<T>{T{}})).combine.algebra.monoids();
  return monoids ? std::optional(monoids->back().op) : std::nullopt;
}

template <class A>
bool has_in_code(const Backend& on, const Acc<A>& array, std::string_view text) {
  return explain(on, array).source().find(text) != std::string::npos;
}

template <class A>
bool has_check(const Acc<A>& array) {
  return has_in_code(backend("cpu"), array, "cmpxchg");
}

TEST_CASE("operators are recognised from their bodies") {
  CHECK(recognised<float>([](auto a, auto b) { return b + a; }) == ir::Op::Add);
  CHECK(recognised<int>([](auto a, auto b) { return cond(a > b, a, b); }) == ir::Op::Max);
  CHECK(recognised<bool>([](auto a, auto b) { return a && b; }) == ir::Op::And);
  CHECK(recognised<std::tuple<int, float>>([](auto a, auto b) {
          return std::tuple{get<0>(a) ^ get<0>(b), min(get<1>(a), get<1>(b))};
        }) == ir::Op::Min);
  CHECK(!recognised<float>([](auto a, auto b) { return cond(a > b, a, b); }));
  CHECK(!recognised<int>([](auto a, auto b) { return a + b + 1; }));
}

TEST_CASE("scattering tuples takes no lock") {
  const auto pairs = zip(Vector<int>{1, 2}, Vector<float>{3, 4});
  std::vector<jit::UpdateKind> updates;
  for (const auto& kernel : kernels_of(scatter(Vector<int>{0, 0}, pairs, pairs)))
    if (std::holds_alternative<compiler::Permute>(kernel->body))
      updates.push_back(jit::update_kind(*kernel));
  CHECK(updates == std::vector{jit::UpdateKind::Overwrite});
}

TEST_CASE("a stencil's repeated columns are shared") {
  const auto grid = use(run(fill(shape(8, 64), 1.0F)));
  const auto by_columns = [](auto w) {
    const auto column = [&](int x) { return w(-1, x) + w(0, x) + w(1, x); };
    return column(-1) + column(1);
  };
  const auto cross = [](auto w) { return w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1); };
  CHECK(has_in_code(backend("cpu"), stencil(by_columns, boundary::wrap, grid), "[4096 x float]"));
  CHECK(!has_in_code(backend("cpu"), stencil(cross, boundary::wrap, grid), "[4096 x float]"));
}

TEST_CASE("a fold over an outer product that gets no tiles shares a row's loads") {
  const auto grid = use(run(fill(shape(8, 64), 1.0F)));
  CHECK(last_fold(sum(exp(replicate(grid, all, 8, all) * grid))).rows_at_once == 5);
  CHECK(last_fold(sum(grid * slice(grid, 0, all))).rows_at_once == 1);
}

TEST_CASE("an array that is indexed by hand is not taken to have whole rows") {
  const auto m = use(run(fill(shape(8, 120), 1.0F)));
  const auto pitched = use(run(fill(shape(7 * 120 + 66), 1.0F)));
  const auto shares_columns = [&](const auto& other) {
    const auto program = generate(shape(8, 64), [&](Index i, Index j) {
      const auto column = [&](Index x) { return m(i, x) * other(i, x); };
      return column(j) + column(j + 1) + column(j + 2);
    });
    return has_in_code(backend("cpu"), program, "[4096 x float]");
  };
  CHECK(shares_columns([&](Index i, Index x) { return m(7 - i, x); }));
  CHECK(!shares_columns([&](Index i, Index x) { return pitched(i * m.extent(1) + x); }));
}

TEST_CASE("a check is dropped exactly when the sizes prove it") {
  const auto bytes = use(Vector<std::uint8_t>{1, 2});
  CHECK(!has_check(scatter(std::plus{}, bytes, fill(shape(256), 0), 1)));
  CHECK(has_check(scatter(std::plus{}, bytes, fill(shape(255), 0), 1)));
  const auto shifted = [&](int size) {
    return generate(shape(size), [&](Index i) { return bytes(i + 1); });
  };
  CHECK(!has_check(shifted(1)));
  CHECK(has_check(shifted(2)));
  const auto corners = [](int side) {
    const auto a = use(run(fill(shape(5, side, side), 1.0)));
    return generate(shape(5), [&](Index p) { return a(p, 0, 0) + a(p, 2, 2); });
  };
  CHECK(!has_check(corners(3)));
  CHECK(has_check(corners(2)));
}

TEST_CASE("checks that remain add code in proportion to their number") {
  const auto v = use(Vector<int>{1, 2});
  const auto nodes_for = [&](int reads) {
    const auto horner = [&](const Exp<int>& x) {
      Exp<int> total = 0;
      for (int k = 0; k != reads; ++k) total = total * v(x + k) + total / (x - k);
      return total;
    };
    return kernels_of(map(horner, v)).back()->graph.size();
  };
  CHECK(nodes_for(200) < 12 * nodes_for(20));
}

TEST_CASE("Half is converted by the hardware's instructions") {
  CHECK(has_in_code(backend("cpu"), use(Vector<Half>{1, 2}) * 3, " x half>"));
}

bool divides(const Acc<Vector<std::int64_t>>& array) {
  return has_in_code(backend("cpu"), array, "div ") || has_in_code(backend("cpu"), array, "rem ");
}

/// Lane by lane, or with one instruction.
bool gathers(const Acc<Matrix<float>>& array) {
  return has_in_code(backend("cpu"), array, "load float") ||
         has_in_code(backend("cpu"), array, "masked.gather");
}

TEST_CASE("element-wise work on matrices is vector code, and a transpose goes in tiles") {
  const auto m = use(Matrix<float>({40, 50}, std::vector<float>(2000)));
  const auto other = use(Matrix<float>({40, 50}, std::vector<float>(2000)));
  CHECK(has_in_code(backend("cpu"), m * other, "fmul <"));
  CHECK(gathers(map([&](const Exp<float>& x) { return other(0, cast<int>(x)); }, m)));
  CHECK(!gathers(m * other));
  CHECK(skeleton_of(kernels_of(transpose(m)).back()->body) == compiler::Skeleton::Tiles);
  CHECK(skeleton_of(kernels_of(m * other).back()->body) == compiler::Skeleton::Map);
}

TEST_CASE("neither a matrix's indices nor a divisor that is an argument make a kernel divide") {
  const auto xs = use(Vector<std::int64_t>{1, 2});
  const auto m = use(Matrix<std::int64_t>({40, 50}, std::vector<std::int64_t>(2000)));
  CHECK(divides(xs % reverse(xs)));
  CHECK(!divides(xs % xs.size()));
  CHECK(!divides(flatten(m * use(run(m + 1)))));
}

/// Later LLVMs move them as bits.
template <class A>
bool moves_floats(const Backend& on, const Acc<A>& array, const std::string& access) {
  return has_in_code(on, array, access + ".f32") || has_in_code(on, array, access + ".b32");
}

TEST_CASE("PTX has wide accesses, shuffles and shared bins" * doctest::skip(!make_ptx_writer())) {
  const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer())));
  const auto xs = use(Vector<float>(std::vector<float>(100'000)));
  CHECK(moves_floats(gpu, xs + 1, "ld.global.nc.v4"));
  CHECK(moves_floats(gpu, xs + 1, "st.global.v4"));
  CHECK(has_in_code(gpu, sum(xs), "shfl.sync"));
  CHECK(has_in_code(gpu, scatter(std::plus{}, cast<int>(xs), fill(shape(256), 0), 1),
                    "atom.shared.add"));
}

TEST_CASE("PTX has none of the forms that ptxas gets wrong" * doctest::skip(!make_ptx_writer())) {
  const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer())));
  const auto words = use(Vector<std::uint64_t>{1, 2});
  const auto high_halves = cast<std::uint32_t>(words * reverse(words) >> 32) / 3;
  CHECK(has_in_code(gpu, high_halves, "shr.u64 high"));
  CHECK(!has_in_code(gpu, high_halves, "{tmp,"));
  CHECK(!has_in_code(gpu, high_halves, "{_,"));
  const auto negations = zip(-words, -cast<int>(reverse(words)), -Vector<short>{1, 2});
  CHECK(has_in_code(gpu, negations, "%ctaid.z"));
  CHECK(!has_in_code(gpu, negations, "neg.s"));
}

TEST_CASE("PTX tests all 64 bits of a shift's count" * doctest::skip(!make_ptx_writer())) {
  const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer())));
  const auto words = use(Vector<std::uint64_t>{1, 2});
  CHECK(has_in_code(gpu, words << reverse(words), "setp.lt.u64"));
  CHECK(has_in_code(gpu, words >> reverse(words), "setp.lt.u64"));
}

TEST_CASE("ptxas cannot count a loop that leaves its bound" * doctest::skip(!make_ptx_writer())) {
  const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer())));
  const auto walked = [](auto step) {
    const auto is_inside = [](const Index& n) { return 0 < n && n < 40; };
    return map([&](const Index& n) { return while_loop(is_inside, step, n); },
               Vector<std::int64_t>{1, 2});
  };
  CHECK(has_in_code(gpu, walked([](const Index& n) { return n - 3; }), "%ctaid.z"));
  CHECK(!has_in_code(gpu, walked([](const Index& n) { return n + 3; }), "%ctaid.z"));
}

TEST_CASE("ptxas cannot see where a widened Half comes from" * doctest::skip(!make_ptx_writer())) {
  const auto halves = use(Vector<Half>{Half(1), Half(2)});
  const auto wide =
      zip(cast<float>(halves) + 1, cast<double>(reverse(halves)) + 1, cast<int>(halves * halves));
  for (const bool is_fast : {false, true}) {
    const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer(is_fast))));
    std::istringstream lines(explain(gpu, wide).source());
    int widenings = 0;
    for (std::string line; std::getline(lines, line);) {
      if (line.find("cvt.") == std::string::npos || line.find(".f16 ") == std::string::npos)
        continue;
      CHECK(line.ends_with(", bits; }"));
      ++widenings;
    }
    CHECK(widenings >= 3);
  }
}

TEST_CASE("PTX for products, transforms and long sorts uses the hardware, and assembles" *
          doctest::skip(!make_ptx_writer())) {
  const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer())));
  const auto check_has = [&](const auto& program, const std::string& instruction) {
    CAPTURE(instruction);
    const std::string ptx = explain(gpu, program).source();
    CHECK(ptx.find(instruction) != std::string::npos);
    if (is_ptxas_installed()) check_with_ptxas(ptx);
  };
  const auto m = use(run(fill(shape(1000, 1000), 1.0F)));
  check_has(matmul(m, m), "fma.rn.f32");
  check_has(matmul(cast<double>(m), cast<double>(transpose(m))), "m16n8k4");
  const auto halves = use(run(cast<Half>(m)));
  check_has(matmul(halves, halves), "ldmatrix.sync.aligned.m8n8.x4.trans");
  const auto widened = cast<float>(halves);
  check_has(sum(replicate(widened, all, 1000, all) * replicate(widened, 1000, all, all)),
            "ldmatrix");
  const Backend fast(jit::make_engine(gpu::make_device(make_ptx_writer(true))));
  const auto spelt = [](const auto& x) {
    return sum(replicate(x, all, 1000, all) * replicate(x, 1000, all, all));
  };
  CHECK(has_in_code(fast, spelt(halves), "ldmatrix"));
  CHECK(has_in_code(fast, spelt(cast<double>(m)), "m16n8k4"));
  CHECK(!has_in_code(gpu, spelt(cast<double>(m)), "m16n8k4"));
  check_has(minimum(replicate(m, all, 1000, all) + replicate(m, 1000, all, all)), "min.NaN.f32");
  check_has(fft(m), "st.shared.v2.");
  check_has(sort(flatten(m)), "atom.shared");
}

TEST_CASE("only fast_math contracts on the GPU" * doctest::skip(!make_ptx_writer())) {
  const auto xs = use(Vector<float>{1, 2});
  for (const bool is_fast : {false, true}) {
    const Backend gpu(jit::make_engine(gpu::make_device(make_ptx_writer(is_fast))));
    CHECK(has_in_code(gpu, xs * xs + xs, "fma.") == is_fast);
  }
}

} // namespace
} // namespace weft::test

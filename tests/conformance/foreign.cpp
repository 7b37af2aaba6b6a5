// Steps that call the user's own code.
#include "tests/support/test.hpp"

#include <stdexcept>

namespace weft::test {
namespace {

using Scaler = Foreign<Vector<int>(Vector<int>, Scalar<int>)>;
using IntVector = Acc<Vector<int>>;

/// Functions that compute `xs * factor + offset` in any back end's memory, by a run of their own.
Scaler scaler(const Backend& backend, int offset, int& calls) {
  const auto scale = [backend, offset, &calls](auto out, auto xs, auto factor) {
    ++calls;
    CHECK(out.device.has_value() == is_cuda(backend));
    run_into(backend, out, use(xs) * the(use(factor)) + offset);
  };
  return {.host = scale,
          .device = [scale](CUstream_st* /*stream*/, auto... views) { scale(views...); }};
}

TEST_CASE("foreign calls the back end's function between fused stages, in place of the fallback") {
  on_each_backend([](const Backend& backend) {
    int calls = 0;
    for (const int offset : {100, 200}) { // One plan serves both closures.
      const IntVector xs = iota<int>(shape(3)) + 1;
      const auto program = sum(-foreign(scaler(backend, offset, calls), xs * 10, xs, unit(10)));
      CHECK(run(backend, program)() == -60 - (calls_foreign_code(backend) ? 3 * offset : 0));
      if (calls_foreign_code(backend)) CHECK(explain(backend, program).kernel_count() == 3);
    }
    CHECK(calls == (calls_foreign_code(backend) ? 2 : 0));
  });
}

TEST_CASE("foreign computes only the side that it uses") {
  const IntVector xs = Vector<int>{1, 2};
  const IntVector failing = gather(Vector<int>{0, 5}, xs);
  check(foreign(Scaler{}, xs + 1, failing, unit(1)), {2, 3});
  on_each_backend([&](const Backend& backend) {
    int calls = 0;
    Scaler other_kind = scaler(backend, 0, calls);
    if (is_cuda(backend)) other_kind.device = nullptr;
    if (!is_cuda(backend)) other_kind.host = nullptr;
    CHECK(run(backend, foreign(other_kind, xs + 1, xs, unit(7))) == Vector<int>{2, 3});
    CHECK(calls == 0);
    if (!calls_foreign_code(backend)) return;
    CHECK(run(backend, foreign(scaler(backend, 0, calls), failing, xs, unit(7))) ==
          Vector<int>{7, 14});
  });
}

TEST_CASE("foreign runs in a loop, in a compiled function and into the caller's memory") {
  on_each_backend([](const Backend& backend) {
    int calls = 0;
    const auto doubled = [&](const IntVector& xs) {
      return foreign(scaler(backend, 0, calls), xs * 2, xs, unit(2));
    };
    const auto grown = compile(backend, [&](const IntVector& xs) {
      return awhile([](const IntVector& v) { return v(0) < 8; }, doubled, xs);
    });
    CHECK(grown(Vector<int>{1, 3}) == Vector<int>{8, 24});
    std::vector<int> data{1, 2};
    run_into(backend, data, doubled(borrow(data)));
    CHECK(data == std::vector{2, 4});
    CHECK(run(backend, doubled(Vector<int>{})).size() == 0);
    CHECK(calls == (calls_foreign_code(backend) ? 4 : 0));
  });
}

TEST_CASE("foreign is not called after a failure, and its own exception ends the run") {
  on_each_backend([](const Backend& backend) {
    if (!calls_foreign_code(backend)) return;
    const auto refuse = [](auto... /*arguments*/) { throw std::domain_error("refused"); };
    const Scaler refusing{.host = refuse, .device = refuse};
    const IntVector xs = Vector<int>{1, 2};
    check_throws<IndexError>([&] { run(backend, foreign(refusing, xs, gather(xs, xs), unit(1))); });
    check_throws<std::domain_error>([&] { run(backend, foreign(refusing, xs, xs, unit(1))); });
    check_still_works(backend, Location::current());
  });
}

} // namespace
} // namespace weft::test

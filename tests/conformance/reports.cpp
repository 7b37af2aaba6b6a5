// What `explain` and `profile` tell the user.
#include "tests/support/test.hpp"

#include <locale>

namespace weft::test {
namespace {

template <class Report>
void check_says(const Report& report, Fragments fragments, Location where = Location::current()) {
  std::ostringstream text;
  text << report;
  check_message(text.str(), fragments, where);
}

/// The interpreter lists each array on a line, and all but the inputs must name the user's.
template <class A>
void check_every_step_names(const std::string& line, const A& program,
                            Location where = Location::current()) {
  std::stringstream text;
  text << explain(interpreter(), program);
  for (std::string step; std::getline(text, step);)
    if (!step.ends_with("= use")) check_message(step, {line}, where);
}

TEST_CASE("zips and casts name the caller's line") {
  const Vector<int> v{1, 2};
  const auto first = [](auto x, auto... /*others*/) { return x; };
  std::string line = next_line();
  check_every_step_names(line, std::tuple{zip(v), zip(v, v), zip(v, v, v, v, v, v, v, v)});
  line = next_line();
  check_every_step_names(line, std::tuple{zip_with(first, v, v, v), izip_with(first, v)});
  line = next_line();
  check_every_step_names(line, std::tuple{cast<float>(v), bit_cast<float>(use(v))});
}

TEST_CASE("the steps that Half adds to an operation name its caller's line") {
  const Vector<Half> v{1, 2};
  const std::string line = next_line();
  check_every_step_names(line, std::tuple{product(v), argmin(v), sort(v), argsort(v)});
}

TEST_CASE("explain names what each kernel fuses, and why it stores an array") {
  const Vector<float> xs{1, 2, 3};
  const std::string fused_line = next_line();
  const auto shifted = map([](auto x) { return x + 1; }, xs);
  const std::string stored_line = next_line();
  const auto costly = map([](auto x) { return exp(x); }, shifted);
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    check_says(explain(backend, costly + reverse(costly)),
               {"input b0: f32, of shape (n0) = (3)", "kernel 0: map for map at", "fuses   map at",
                fused_line, "reads   b0", "stores  b1: f32[n0] of map at",
                stored_line + ", as it is costly and read more than once", "as it is a result"});
  });
}

TEST_CASE("a plan's graph shows a foreign call between its buffers") {
  const Foreign<Vector<int>(Vector<int>)> library{.host = [](auto /*out*/, auto /*in*/) {},
                                                  .device = [](auto... /*all*/) {}};
  const auto xs = use(Vector<int>{1, 2});
  on_each_backend([&](const Backend& backend) {
    if (!calls_foreign_code(backend)) return;
    check_says(explain(backend, foreign(library, xs, xs)).dot(),
               {"label=\"foreign at", "b0 -> call0", "call0 -> b"});
  });
}

TEST_CASE("reports do not depend on the application's locale") {
  struct Commas : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] std::string do_grouping() const override { return "\1"; }
  };
  auto chain = use(Vector<int>(std::vector<int>(100)));
  for (int k = 0; k != 12; ++k) chain = compute(reverse(chain));
  on_each_backend([&](const Backend& backend) {
    const auto reports = [&] {
      const Plan plan = explain(backend, chain);
      std::ostringstream text;
      text << plan << plan.dot() << RunProfile{.kernels = {{"kernel", 1000, 0.5, 12'500'000}}};
      return text.str() + (is_compiled(backend) ? "" : plan.source());
    };
    const std::string plain = reports();
    const std::locale before = std::locale::global({std::locale::classic(), new Commas});
    const std::string local = reports();
    std::locale::global(before);
    CHECK(local == plain);
  });
}

TEST_CASE("profile counts each kernel's launches and bytes") {
  using IntVector = Acc<Vector<int>>;
  const auto test = [](const IntVector& v) { return v.size() > 97; };
  const auto step = [](const IntVector& v) { return map([](auto x) { return x + 1; }, tail(v)); };
  const auto loop = awhile(test, step, use(Vector<int>(std::vector<int>(100))));
  on_each_backend([&](const Backend& backend) {
    const RunProfile report = profile(backend, loop);
    REQUIRE_FALSE(report.kernels.empty());
    const KernelProfile& map_kernel = report.kernels.back();
    CHECK(map_kernel.launches == 3);
    CHECK(map_kernel.bytes == 2 * (99 + 98 + 97) * 4);
    CHECK(map_kernel.bytes_per_second() > 0);
    CHECK(report.compile_seconds + report.transfer_seconds + map_kernel.seconds <=
          report.total_seconds);
    check_says(report, {"GB/s", "map at", "reports.cpp", "compiling", "transfers"});
  });
}

} // namespace
} // namespace weft::test

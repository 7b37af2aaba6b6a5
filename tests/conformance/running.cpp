// Choosing a back end, `run` and `compile`, from one thread and from many.
#include "tests/support/test.hpp"

#include <cstdlib>
#include <future>
#include <optional>

namespace weft::test {
namespace {

/// Sets WEFT_BACKEND, or unsets it, for one scope.
class ChosenBackend {
public:
  explicit ChosenBackend(const char* name) {
    if (const char* current = std::getenv(variable)) previous_ = current;
    set(name);
  }
  ChosenBackend(const ChosenBackend&) = delete;
  ChosenBackend& operator=(const ChosenBackend&) = delete;
  ~ChosenBackend() { set(previous_ ? previous_->c_str() : nullptr); }

private:
  static constexpr const char* variable = "WEFT_BACKEND";

  static void set(const char* name) {
    if (name != nullptr) {
      setenv(variable, name, 1);
    } else {
      unsetenv(variable);
    }
  }

  std::optional<std::string> previous_;
};

/// `job(0)` to `job(count - 1)`, each on its own thread.
std::vector<int> in_parallel(int count, const std::function<int(int)>& job) {
  std::vector<std::future<int>> futures;
  futures.reserve(static_cast<std::size_t>(count));
  for (int k = 0; k != count; ++k) futures.push_back(std::async(std::launch::async, job, k));
  std::vector<int> results(futures.size());
  std::ranges::transform(futures, results.begin(), &std::future<int>::get);
  return results;
}

TEST_CASE("equal arguments give the same back end") {
  for (const Backend& each : available_backends()) {
    CHECK(each == backend(each.name()));
    CHECK(each != backend(each.name(), {.fast_math = true}));
    CHECK_FALSE(each.device_name().empty());
  }
  CHECK(std::ranges::count(available_backends(), interpreter()) == 1);
}

TEST_CASE("a back end that does not work here is a BackendError, never a substitute") {
  check_throws<BackendError>([] { backend("abacus"); },
                             {"abacus", "cpu", "ptx", "opencl", "interpreter"});
  check_throws<BackendError>([] { backend("cpu", {.threads = -1}); }, {"-1"});
  check_throws<BackendError>([] { backend("ptx", {.device = 9999}); });
  check_throws<BackendError>([] { backend("opencl", {.device = 9999}); }, {"opencl"});
  const ChosenBackend unknown("abacus");
  check_throws<BackendError>([] { run(unit(1)); }, {"abacus"});
}

TEST_CASE("the default back end is the one that WEFT_BACKEND names, else the CPU's") {
  const ChosenBackend unset(nullptr);
  if (is_under_test("cpu")) CHECK(default_backend().name() == "cpu");

  const ChosenBackend chosen("interpreter");
  CHECK(default_backend() == interpreter());
  const int64_t launched = stats().kernels_launched;
  CHECK(run(unit(1))() == 1);
  CHECK(compile([](const Exp<int>& x) { return unit(x); })(2)() == 2);
  CHECK(explain(unit(1), unit(2)).kernel_count() == 2);
  CHECK(interpreter().stats().kernels_launched == launched + 2);
}

TEST_CASE("fast_math stays close to the exact result") {
  const auto program = sum(sqrt(iota<float>(shape(1000))) / 3 + 1);
  const auto expected = run(interpreter(), program);
  for (const Backend& each : available_backends()) {
    if (is_compiled(each) && !is_under_test(each.name())) continue;
    INFO("back end: ", each.name());
    check_same(run(backend(each.name(), {.fast_math = true}), program), expected, {1000});
  }
}

TEST_CASE("fast_math keeps the digits and the range of a double's roots") {
  const auto xs = concat(use(Vector<double>{0, -0.0, -1, not_a_number<double>, infinity<double>,
                                            5e-324, highest<double>, 1e-300, 1e-40, 1e40, 1e300}),
                         iota<double>(shape(100), 0.3, 7.1));
  const auto program = zip(sqrt(xs), rsqrt(xs));
  for (const Backend& each : available_backends()) {
    if (!is_under_test(each.name())) continue;
    INFO("back end: ", each.name());
    check_same(run(backend(each.name(), {.fast_math = true}), program), run(interpreter(), program),
               {4});
  }
}

TEST_CASE("run takes several programs, or a tuple of them") {
  const auto xs = use(Vector<int>{1, 2}) + 1;
  const Vector<int> elements{2, 3};
  const Scalar<int> total{5};
  on_each_backend([&](const Backend& backend) {
    CHECK(run(backend, xs, sum(xs)) == std::tuple{elements, total});
    CHECK(run(backend, std::tuple{sum(xs), xs, xs}) == std::tuple{total, elements, elements});
    CHECK(run(backend, xs, std::tuple{xs * 1, sum(xs)}) ==
          std::tuple{elements, std::tuple{elements, total}});
  });
}

TEST_CASE("a result of one back end is an input of any other") {
  on_each_backend([](const Backend& backend) {
    const Vector<int> made = run(backend, iota<int>(shape(3)));
    check(use(made) + 1, {1, 2, 3});
    CHECK(run(interpreter(), sum(made))() == 3);
  });
}

TEST_CASE("a compiled function takes arrays and scalars of any size and value") {
  on_each_backend([](const Backend& backend) {
    const auto axpy = compile(backend, [](const Exp<float>& a, const Acc<Vector<float>>& x,
                                          const Acc<Vector<float>>& y) { return a * x + y; });
    CHECK(axpy(2, {1, 2}, {10, 20}) == Vector<float>{12, 24});
    CHECK(axpy(0.5, {4}, {1}) == Vector<float>{3});
    CHECK(axpy(1, {}, {}).size() == 0);
    check_throws<ShapeError>([&] { axpy(1, {1, 2}, {1}); }, {"(2) and (1)"});
    const Vector<float> both{1, 2};
    CHECK(axpy(3, both, both) == Vector<float>{4, 8});
  });
}

TEST_CASE("a compiled function's scalars may be extents and structs, and it may capture arrays") {
  on_each_backend([](const Backend& backend) {
    const auto weigh = compile(backend, [](const Exp<uint8_t>& count, const Exp<Body>& body) {
      const auto weights = gather(iota(shape(count)), Vector<double>{1, 2, 3}) * body.mass;
      return std::tuple{weights, sum(weights) + body.y};
    });
    CHECK(weigh(2, Body{0, 1, 10}) == std::tuple{Vector<double>{10, 20}, Scalar<double>{31}});
    check_throws<IndexError>([&] { weigh(4, Body{}); }, {"(3)"});
    check_throws<ArithmeticError>([&] { weigh(256, Body{}); }, {"256"});
    CHECK(weigh(0, Body{0, 7, 10}) == std::tuple{Vector<double>{}, Scalar<double>{7}});
  });
}

TEST_CASE("compile reads what its function captures once, and each result keeps its own") {
  on_each_backend([](const Backend& backend) {
    int offset = 1;
    const auto shift = [&](const Acc<Vector<int>>& xs, const Exp<int>& /*unused*/) {
      return xs + offset;
    };
    const auto by_one = compile(backend, shift);
    offset = 100;
    const auto by_hundred = compile(backend, shift);
    CHECK(by_one({1}, 0) == Vector<int>{2});
    CHECK(by_hundred({1}, 0) == Vector<int>{101});
    CHECK(by_one({2}, 0) == Vector<int>{3});
  });
}

TEST_CASE("many threads compile and run at once") {
  on_each_backend([](const Backend& backend) {
    const auto xs = use(Vector<int>{1, 2, 3});
    const auto job = [&](int thread) {
      // A structure of its own, and then one that all the threads share.
      auto own = xs;
      for (int k = 0; k != thread; ++k) own += xs;
      return run(backend, sum(own))() + 100 * run(backend, sum(xs * (thread + 1)))();
    };
    CHECK(in_parallel(4, job) == std::vector{606, 1212, 1818, 2424});
  });
}

TEST_CASE("threads share a compiled function, and a failure stays in its own thread") {
  on_each_backend([](const Backend& backend) {
    const auto table = run(backend, iota<int>(shape(1000)));
    const auto prefix_sum =
        compile(backend, [&](const Index& n) { return sum(gather(iota(shape(n)), table)); });
    const auto successes = [&](int thread) {
      const int n = 998 + thread;
      int count = 0;
      for (int call = 0; call != 20; ++call) {
        try {
          count += prefix_sum(n)() == n * (n - 1) / 2 && table(call) == call ? 1 : 0;
        } catch (const IndexError&) {
          --count;
        }
      }
      return count;
    };
    CHECK(in_parallel(4, successes) == std::vector{20, 20, 20, -20});
  });
}

} // namespace
} // namespace weft::test

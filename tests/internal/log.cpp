// What WEFT_LOG shows.
#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "gpu/device.hpp"
#include "jit/runtime/engine.hpp"
#include "tests/internal/captured_log.hpp"
#include "tests/internal/stand_in.hpp"
#include "tests/support/check.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::test {
namespace {

TEST_CASE("the log shows plans, compiles, cache hits and transfers, and only if it is on") {
  const TemporaryFolder folder;
  const auto fresh_backend = [&] {
    return Backend(jit::make_engine(gpu::make_device(make_stand_in()),
                                    {.folder = folder.path(), .build = "test"}));
  };
  const auto check_log = [](const Backend& backend, bool is_on, Fragments fragments) {
    const CapturedLog log(is_on);
    CHECK(run(backend, reverse(Vector<int>{1, 2, 3}))(0) == 3);
    CHECK(log.text().empty() != is_on);
    check_message(log.text(), fragments, Location::current());
  };
  const Backend backend = fresh_backend();
  check_log(backend, true,
            {"weft: ptx-host: planned reverse at", "compiled, in", "map for reverse at",
             "12 bytes to the device", "12 bytes to the host"});
  check_log(backend, true, {"found the plan for reverse"});
  check_log(fresh_backend(), true, {"loaded from disk"});
  check_log(fresh_backend(), false, {});
}

TEST_CASE("a compiled function's nested sum becomes a fold only when it is long") {
  const Backend backend(jit::make_engine(gpu::make_device(make_stand_in())));
  const auto scaled_sums = compile(backend, [](const Acc<Vector<int>>& xs) {
    return generate(shape(3), [&](Index i) { return the(sum(xs * i)); });
  });
  for (const int64_t length : {100, 1000}) {
    const CapturedLog log;
    CHECK(scaled_sums(Vector<int>(std::vector<int>(length, 1)))(2) == 2 * length);
    CHECK((log.text().find("fold for sum") != std::string::npos) == (length == 1000));
  }
}

} // namespace
} // namespace weft::test

// What a back end finds again on disk, and what it drops from memory.
#include <fstream>

#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "backend-llvm-cpu/device.hpp"
#include "backend-ptx/nvptx.hpp"
#include "compiler/compile.hpp"
#include "gpu/device.hpp"
#include "jit/cache/kernel_cache.hpp"
#include "jit/runtime/engine.hpp"
#include "tests/internal/child_process.hpp"
#include "tests/internal/stand_in.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::test {
namespace {

Backend new_cpu(const jit::CacheSettings& settings, const BackendOptions& options = {}) {
  return Backend(jit::make_engine(cpu::make_device(options), settings));
}

Acc<Vector<int>> four_plus(int addend) { return use(Vector<int>{4}) + addend; }

/// Whether running `four_plus(addend)`, rightly, needs a compilation.
bool compiles(const Backend& backend, int addend) {
  const std::int64_t before = backend.stats().kernels_compiled;
  CHECK(run(backend, four_plus(addend))(0) == 4 + addend);
  return backend.stats().kernels_compiled != before;
}

std::weak_ptr<const ir::Executable> plan_for(const Backend& backend,
                                             const Acc<Vector<int>>& array) {
  return backend.engine().prepare(ir::Program({}, {array.expr()}));
}

TEST_CASE("the disk cache serves only the same code, from the same build, with the same options") {
  const TemporaryFolder folder;
  const jit::CacheSettings old_build{.folder = folder.path(), .build = "old"};
  CHECK(compiles(new_cpu(old_build), 1));
  CHECK(compiles(new_cpu(old_build), 2));
  for (const int addend : {1, 2}) {
    const Backend later = new_cpu(old_build);
    CHECK_FALSE(compiles(later, addend));
    CHECK(later.stats().kernels_loaded == 1);
  }
  CHECK(compiles(new_cpu({.folder = folder.path(), .build = "new"}), 2));
  CHECK(compiles(new_cpu(old_build, {.fast_math = true}), 2));
}

TEST_CASE("a GPU's kernels come from disk too, for the same architecture and options") {
  const TemporaryFolder folder;
  const auto new_gpu = [&] {
    return Backend(jit::make_engine(gpu::make_device(make_stand_in()), {.folder = folder.path()}));
  };
  CHECK(compiles(new_gpu(), 1));
  CHECK_FALSE(compiles(new_gpu(), 1));

  const std::string target = ptx::PtxCompiler(90, false).target();
  CHECK(target != ptx::PtxCompiler(80, false).target());
  CHECK(target != ptx::PtxCompiler(90, true).target());
}

TEST_CASE("a damaged entry costs one compilation") {
  const TemporaryFolder folder;
  CHECK(compiles(new_cpu({.folder = folder.path()}), 1));
  std::fstream(folder.files().at(0)).seekp(200) << "damage";
  CHECK(compiles(new_cpu({.folder = folder.path()}), 1));
  CHECK_FALSE(compiles(new_cpu({.folder = folder.path()}), 1));
}

constexpr const char* first_run = "the first run of a process";

/// Started by the case below, in a process of its own.
TEST_CASE(first_run* doctest::skip()) {
  const bool has_compiled = compiles(backend("cpu"), 1);
  if (std::getenv("WEFT_TEST_IS_WARM") != nullptr) CHECK_FALSE(has_compiled);
}

TEST_CASE("processes share kernels through the folder that the environment names") {
  const TemporaryFolder folder;
  const auto start = [&](bool is_warm) {
    return start_child_process([&] {
      setenv("WEFT_TEST_CACHE_DIR", folder.path().c_str(), 1);
      if (is_warm) setenv("WEFT_TEST_IS_WARM", "1", 1);
      execl("/proc/self/exe", "weft-internal-tests", "cpu-wide", "--no-skip", "--minimal",
            (std::string("--test-case=") + first_run).c_str(), nullptr);
      return false;
    });
  };
  for (const pid_t racer : {start(false), start(false), start(false)}) CHECK(status_of(racer) == 0);
  CHECK(folder.files().size() == 1);
  CHECK(status_of(start(true)) == 0);
}

TEST_CASE("the folder is WEFT_CACHE_DIR, else under XDG_CACHE_HOME, else under HOME") {
  const auto chooses = [](const std::string& expected, std::initializer_list<const char*> set) {
    return 0 == in_child_process([&] {
             clearenv();
             for (const char* assignment : set) putenv(strdup(assignment));
             return chdir("/") == 0 && jit::user_cache_settings().folder == expected;
           });
  };
  CHECK(chooses("/a", {"WEFT_CACHE_DIR=a", "XDG_CACHE_HOME=/b", "HOME=/c"}));
  CHECK(chooses("/b/weft", {"WEFT_CACHE_DIR=", "XDG_CACHE_HOME=/b", "HOME=/c"}));
  CHECK(chooses("/c/.cache/weft", {"XDG_CACHE_HOME=relative", "HOME=/c"}));
  CHECK(chooses("", {"WEFT_CACHE_DIR=off", "HOME=/c"}));
  CHECK(chooses("", {}));
}

TEST_CASE("the plans of the structure that was used longest ago are dropped") {
  const Backend backend = new_cpu({.structures = 2});
  const auto xs = use(Vector<int>{1});
  const auto favourite = plan_for(backend, xs + xs);
  const auto forgotten = plan_for(backend, xs - xs);
  plan_for(backend, xs + xs);
  plan_for(backend, xs * xs);
  CHECK_FALSE(favourite.expired());
  CHECK(forgotten.expired());
}

TEST_CASE("a structure drops the plan that was used longest ago, and loses no promotion") {
  const Backend backend = new_cpu({.plans_per_structure = 2});
  const auto line = [](int a, int b) { return use(Vector<int>{10}) * a + b; };
  const auto favourite = plan_for(backend, line(2, 3));
  const auto forgotten = plan_for(backend, line(4, 3));
  plan_for(backend, line(2, 3));
  const auto general = plan_for(backend, line(2, 5));
  CHECK_FALSE(favourite.expired());
  CHECK(forgotten.expired());
  CHECK(plan_for(backend, line(4, 3)).lock() == general.lock());
  CHECK(run(backend, line(4, 3))(0) == 43);
}

TEST_CASE("a compiled function keeps its code when the caches drop it") {
  const Backend backend = new_cpu({.structures = 1, .kernels = 1});
  const auto negate = compile(backend, [](const Acc<Vector<int>>& xs) { return -xs; });
  CHECK(negate({1})(0) == -1);
  CHECK(compiles(backend, 1));
  CHECK(negate({2})(0) == -2);
  CHECK(backend.stats().kernels_compiled == 2);
}

TEST_CASE("code is unloaded once neither the kernels nor a launch's variants keep it") {
  const ir::Program program({}, {four_plus(1).expr()});
  const compiler::Plan plan = compiler::compile(program, {false}, ir::DeviceKind::Host);
  std::shared_ptr<const compiler::Kernel> kernel;
  for (const compiler::Step& step : plan.steps)
    if (const auto* launch = std::get_if<compiler::Launch>(&step)) kernel = launch->kernel;
  const auto device = cpu::make_device({});
  jit::KernelCache kernels(*device, {.kernels = 1, .variants_per_launch = 2});
  jit::Variants variants(kernel);
  const std::vector<ir::Bits> arguments(kernel->arguments.size(), 1);
  const auto code_for = [&](std::uint8_t lanes) -> std::weak_ptr<const jit::Code> {
    jit::Variant variant =
        device->choose(variants.traits(), compiler::Map::Sizes{1}, compiler::Map::Sizes{1});
    variant.vectorisation.lanes = lanes;
    return variants.find(kernels, variant, arguments);
  };
  const auto favourite = code_for(2);
  const auto forgotten = code_for(4);
  code_for(2);
  CHECK_FALSE(forgotten.expired());
  code_for(8);
  CHECK_FALSE(favourite.expired());
  CHECK(forgotten.expired());
  CHECK(kernels.compiled_count() == 3);
}

} // namespace
} // namespace weft::test

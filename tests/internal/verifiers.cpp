// That the checks which the tests rely on can fail.
#include <algorithm>
#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "backend-llvm-cpu/device.hpp"
#include "compiler/compile.hpp"
#include "compiler/passes.hpp"
#include "jit/runtime/executor.hpp"
#include "tests/support/check.hpp"

namespace weft::test {
namespace {

compiler::Plan plan_of(const ir::Program& program) {
  return compiler::compile(program, std::vector<bool>(program.bindings().scalars.size()),
                           ir::DeviceKind::Host);
}

/// Gives the plan's last launch a kernel of its own, to tamper with.
compiler::Kernel& last_kernel_of(compiler::Plan& plan) {
  compiler::Launch* last = nullptr;
  for (compiler::Step& step : plan.steps)
    if (auto* launch = std::get_if<compiler::Launch>(&step)) last = launch;
  const auto copy = std::make_shared<compiler::Kernel>(*last->kernel);
  last->kernel = copy;
  return *copy;
}

TEST_CASE("a program that binds a variable twice is rejected") {
  const detail::Space space = detail::checked_space({}, shape(3).exprs());
  const auto indices = [&] { return detail::generate({}, space, space.index); };
  ir::verify(ir::Program({}, {indices()}));
  check_throws<InternalError>([&] { ir::verify(ir::Program({}, {indices(), indices()})); },
                              {"bound once"});
}

TEST_CASE("so is such a kernel") {
  const auto triple = [](Index x) { return iterate(x, [](Index y) { return 3 * y; }, x); };
  const ir::Program program({}, {map(triple, iota(shape(4))).expr()});
  compiler::Plan plan = plan_of(program);
  compiler::Kernel& kernel = last_kernel_of(plan);
  verify(kernel);
  const compiler::Value result = std::get<compiler::Map>(kernel.body).element.stores.front().value;
  auto loop = compiler::LoopOperands::decode(kernel.graph[kernel.graph[result].operands.front()]);
  loop.limit = kernel.graph.index(2);
  kernel.graph.make(loop.encode());
  check_throws<InternalError>([&] { verify(kernel); }, {"bound once"});
}

TEST_CASE("a loop that starts from its own state is rejected") {
  const detail::ArrayExprs outside{iota(shape(3)).expr()};
  const detail::ArrayExprs state = detail::parameters_like(outside);
  const auto loop_from = [&](const detail::ArrayExprs& initial) {
    return ir::Program({},
                       detail::repeat_arrays({}, state, initial, Exp<bool>(false).expr(), state));
  };
  ir::verify(loop_from(outside));
  check_throws<InternalError>([&] { ir::verify(loop_from(state)); }, {"its own state"});
}

TEST_CASE("a kernel that checks its facts reports a false one") {
  const auto runtime = std::make_shared<jit::Runtime>(cpu::make_device({}), jit::CacheSettings{});
  runtime->checks_facts = true;
  const auto table = use(Vector<int64_t>{1, 2});
  const auto check_caught = [&](const auto& step) {
    const auto in_a_loop = [&](Index n) { return for_loop(0, n, step, Index(0)); };
    const ir::Program program({}, {map(in_a_loop, iota(shape(5))).expr()});
    compiler::Plan plan = plan_of(program);
    CHECK(jit::Executor(runtime, plan).run(program.bindings(), {}).size() == 1);
    for (auto& [variable, range] : last_kernel_of(plan).ranges) range.limit = range.first;
    check_throws<InternalError>(
        [&] { std::ignore = jit::Executor(runtime, plan).run(program.bindings(), {}); },
        {"proved"});
  };
  check_caught([](Index k, Index total) { return total + k * (1 << 30); });
  check_caught([&](Index k, Index total) { return total + cond(k < 2, table(k), 0); });
  check_caught([](Index k, Index total) { return total + (1 - k) / 3; });
}

TEST_CASE("a plan is rejected if it reads too early, or leaves a variable or a bracket open") {
  const auto v = use(Vector<int>{1, 2});
  const ir::Program program({}, {reverse(compute(v * 2)).expr()});
  const auto check_rejected = [&](std::string_view reason, const auto& tamper) {
    compiler::Plan plan = compiler::stage_arrays(
        program, std::vector<bool>(program.bindings().scalars.size()), ir::DeviceKind::Host);
    verify(plan);
    tamper(plan);
    check_throws<InternalError>([&] { verify(plan); }, {reason});
  };
  check_rejected("before it is read",
                 [](compiler::Plan& plan) { std::ranges::reverse(plan.steps); });
  check_rejected("brackets",
                 [](compiler::Plan& plan) { plan.steps.emplace_back(compiler::End{}); });
  check_rejected("binds its variables", [](compiler::Plan& plan) {
    auto& map = std::get<compiler::Map>(std::get<compiler::Stage>(plan.steps.back()).body);
    map.positions.index = plan.graph.variable();
  });
}

TEST_CASE("a launch counts as reading a buffer that it is passed but no longer loads") {
  const ir::Program program({}, {reverse(use(Vector<int>{1, 2})).expr()});
  compiler::Plan plan = compiler::compile(
      program, std::vector<bool>(program.bindings().scalars.size()), ir::DeviceKind::Host);
  compiler::Step& step = *std::ranges::find_if(plan.steps, compiler::is<compiler::Launch>);
  const compiler::BufferId unused = plan.add_buffer(ir::Type::I32, plan.graph.index(1));
  std::get<compiler::Launch>(step).buffers.push_back(unused);
  CHECK(std::ranges::count(buffers_read(plan.graph, step), unused) == 1);
}

} // namespace
} // namespace weft::test

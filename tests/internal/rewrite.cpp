#include <algorithm>
#include <set>

#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/transform/expand.hpp"
#include "tests/random/draft.hpp"
#include "tests/support/check.hpp"

namespace weft::test {
namespace {

ir::Program random_program(std::uint64_t seed) {
  random::Draft draft(seed, 0,
                      seed % 3 == 0 ? random::Passing::AsParameters : random::Passing::Captured);
  ir::ArrayExprs results;
  for (const random::AnyAcc& result : complete(draft)) results.push_back(result.expr);
  // A draft has no derivative, as tests/random/derivatives.cpp differentiates it whole.
  if (seed % 50 == 0) {
    const auto own =
        custom_vjp([](auto u) { return sin(u); }, [](auto, auto, auto dy) { return dy; });
    results.push_back(
        detail::expr_of(grad([&](auto u) { return sum(own(u)); })(Vector<double>{1, 2})));
  }
  return {draft.parameters(), results};
}

template <class Form>
bool has(const ir::Program& program) {
  return std::ranges::any_of(program.nodes(),
                             [](const ir::Node* node) { return node->as<Form>() != nullptr; });
}

template <class... Form>
std::set<std::string_view> names_of(std::type_identity<std::variant<Form...>> /*forms*/) {
  return {Form::name...};
}

TEST_CASE("copying every node of a random program gives the same program") {
  for (std::uint64_t seed = 1; seed != 500; ++seed) {
    INFO("seed ", seed);
    const ir::Program program = random_program(seed);
    const ir::Program copy = rewrite(
        program, [](const ir::Node& /*node*/) { return true; },
        [](const ir::Node& /*original*/, ir::Handle same) { return same; });
    verify(copy);
    CHECK(copy.structure() == program.structure());
    CHECK(to_string(copy) == to_string(program));
    for (std::size_t k = 0; k != program.results().size(); ++k) {
      const ir::Node& result = *program.results()[k];
      const bool is_bound_by_run =
          result.as<ir::Input>() != nullptr || result.as<ir::Parameter>() != nullptr;
      CHECK((copy.results()[k].get() == &result) == is_bound_by_run);
    }
  }
}

TEST_CASE("the random programs have every form that is not the application's") {
  std::set<std::string_view> missing = names_of(std::type_identity<ir::Form>{});
  for (std::uint64_t seed = 1; seed != 500; ++seed) {
    const ir::Program program = random_program(seed);
    for (const ir::Node* node : program.nodes())
      missing.erase(std::visit([](const auto& form) { return form.name; }, node->form));
  }
  for (const std::string_view name : missing) {
    INFO("no random program has a ", std::string(name));
    CHECK((name == ir::Spread::name || name == ir::Foreign::name));
  }
}

TEST_CASE("a rewrite reaches under binders, and shares what it does not change") {
  const auto untouched = use(Vector<int>{1, 2}) * 3;
  const auto looped =
      map([](const Exp<int>& x) { return iterate(2, [&](const Exp<int>& s) { return s - x; }, 0); },
          untouched);
  const ir::Program program({}, {untouched.expr(), looped.expr()});
  const auto is_difference = [](const ir::Node& node) {
    return node.as<ir::Apply>() != nullptr && node.as<ir::Apply>()->op == ir::Op::Sub;
  };
  const ir::Program changed =
      rewrite(program, is_difference, [](const ir::Node& /*original*/, const ir::Handle& copy) {
        const ir::Exprs& operands = copy->as<ir::Apply>()->operands;
        return detail::apply(ir::Op::Add, operands[0], operands[1]);
      });
  CHECK(changed.results()[0].get() == untouched.expr().get());
  check_same({{detail::Type::I32}, detail::run(interpreter(), changed.results())[1]},
             Vector<int>{6, 12});
}

TEST_CASE("stencils and scans keep their identity until they are expanded") {
  const auto v = use(Vector<int>{3, 1, 2});
  const auto shifted = stencil([](auto w) { return w(1); }, boundary::wrap, v);
  for (const auto& array : {shifted, scanl1(std::plus{}, v)}) {
    const ir::Program program({}, {array.expr()});
    CHECK(has<ir::Composite>(program));
    CHECK(!has<ir::Composite>(expand_composites(program)));
  }
}

} // namespace
} // namespace weft::test

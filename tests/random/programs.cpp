// Compares each back end with the interpreter on random programs, in values and in errors.
//
//   WEFT_TEST_SEED=1        The first seed. Each program has its own.
//   WEFT_TEST_PROGRAMS=200  How many.
//   WEFT_TEST_VERBOSE=1     Print each before it runs, for one that crashes or hangs.
#include <cstdlib>
#include <iostream>
#include <string>
#include <typeindex>
#include <vector>

#include <doctest/doctest.h>

#include "tests/random/draft.hpp"
#include "tests/random/seeds.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/check.hpp"

namespace weft::test::random {
namespace {

struct Outcome {
  detail::Results arrays;
  std::string error;
  std::type_index error_class = typeid(void);
};

detail::ArrayExprs exprs_of(const std::vector<AnyAcc>& arrays) {
  detail::ArrayExprs exprs;
  for (const AnyAcc& array : arrays) exprs.push_back(array.expr);
  return exprs;
}

Outcome outcome_of(const Backend& backend, const Draft& draft, const std::vector<AnyAcc>& results) {
  try {
    if (draft.parameters().empty()) return {detail::run(backend, exprs_of(results)), {}};
    const auto compiled = detail::compile(backend, draft.parameters(), exprs_of(results));
    return {detail::call(*compiled, draft.arguments()), {}};
  } catch (const Error& error) {
    return {{}, error.what(), typeid(error)};
  }
}

bool is_allowed(std::type_index error_class, Hazard hazard) {
  const auto allows = [&](Hazard kind) { return hazard == kind || hazard == Hazard::All; };
  return (error_class == typeid(IndexError) && allows(Hazard::Index)) ||
         (error_class == typeid(ArithmeticError) && allows(Hazard::Division)) ||
         (error_class == typeid(ShapeError) && allows(Hazard::Shape));
}

std::string listing(const Draft& draft, const std::vector<AnyAcc>& results) {
  std::string text = "the program:\n" + draft.trace() + "  results:";
  for (const AnyAcc& result : results) text += ' ' + result.name;
  return text + '\n' + detail::explain(interpreter(), exprs_of(results)).source();
}

void check_outcome(const Outcome& found, const Outcome& expected, Hazard hazard,
                   const std::vector<AnyAcc>& results) {
  INFO("its error: ", found.error, "\n  the interpreter's: ", expected.error);
  if (!expected.error.empty()) {
    CHECK(is_allowed(found.error_class, hazard));
    return;
  }
  CHECK(found.error.empty());
  for (std::size_t k = 0; k != found.arrays.size(); ++k) {
    INFO("result: ", results[k].name);
    check_same({results[k].types, found.arrays[k]}, {results[k].types, expected.arrays[k]});
  }
}

void check_program(std::uint64_t seed, int variation) {
  Draft reference(seed, variation, Passing::Captured);
  std::vector<AnyAcc> reference_results = complete(reference);
  const Outcome expected = outcome_of(interpreter(), reference, reference_results);

  const bool uses_compile = seed % 3 == 0;
  Draft draft(seed, variation, uses_compile ? Passing::AsParameters : Passing::Captured);
  std::vector<AnyAcc> results = complete(draft);
  // The interpreter computes every array whole, but a back end need report a failure only in an
  // element that a result needs.
  if (!expected.error.empty()) {
    reference_results = reference.arrays();
    results = draft.arrays();
  }

  if (std::getenv("WEFT_TEST_VERBOSE") != nullptr)
    std::cout << listing(reference, reference_results) << std::flush;
  INFO("variation ", variation, std::string(uses_compile ? ", through compile, of " : " of "),
       listing(reference, reference_results));
  on_each_backend([&](const Backend& backend) {
    const bool is_reference = !is_compiled(backend) && !uses_compile;
    check_outcome(is_reference ? expected : outcome_of(backend, draft, results), expected,
                  draft.hazard(), results);
  });
}

} // namespace

TEST_CASE("random programs agree with the interpreter") {
  for_each_seed(200, [](std::uint64_t seed) {
    check_program(seed, 0);
    // The same program with other scalars meets the first one's plans and kernels in the caches.
    if (seed % 8 == 0) check_program(seed, 1);
  });
}

} // namespace weft::test::random

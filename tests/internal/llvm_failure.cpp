// Each of the ways in which LLVM would end the process.
#include <doctest/doctest.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/ErrorHandling.h>

#include <weft/error.hpp>

#include "backend-llvm-cpu/host.hpp"
#include "jit/codegen/module.hpp"

namespace weft::test {
namespace {

using Body = std::function<void(llvm::IRBuilder<>&)>;

jit::Code code_with(const Body& body) {
  const auto write = [&](jit::Module& module) {
    llvm::IRBuilder<> builder(module.llvm().getContext());
    auto* function =
        llvm::Function::Create(llvm::FunctionType::get(builder.getInt32Ty(), false),
                               llvm::Function::ExternalLinkage, "seven", module.llvm());
    builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", function));
    body(builder);
    builder.CreateRet(builder.getInt32(7));
    return std::vector<std::string>{"seven"};
  };
  return cpu::load_on_host(cpu::compile_for_host(write, false));
}

int result_of(const Body& body) {
  return reinterpret_cast<int (*)()>(code_with(body).entries[0])();
}

Body calling(const char* name) {
  return [name](llvm::IRBuilder<>& builder) {
    builder.CreateCall(
        builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, builder.getVoidTy()));
  };
}

TEST_CASE("LLVM's failures are exceptions, and it compiles again after each") {
  SUBCASE("a fatal error, deep in code generation") {
    CHECK_THROWS_WITH_AS(code_with(calling("llvm.nvvm.membar.cta")),
                         doctest::Contains("Cannot select"), InternalError);
  }
  SUBCASE("a diagnosed error") {
    const auto complains = [](llvm::IRBuilder<>& builder) {
      builder.getContext().emitError("wrong");
    };
    CHECK_THROWS_WITH_AS(code_with(complains), doctest::Contains("wrong"), InternalError);
  }
  SUBCASE("a failed link") {
    CHECK_THROWS_AS(code_with(calling("no_such_function")), BackendError);
  }
  SUBCASE("a lack of memory that lasts") {
    CHECK_THROWS_AS(code_with([](auto&) { llvm::report_bad_alloc_error("full"); }), std::bad_alloc);
  }
  CHECK(result_of([](auto&) {}) == 7);
}

TEST_CASE("a compilation that runs out of memory is tried again") {
  int attempts = 0;
  CHECK(result_of([&](auto&) {
          if (++attempts == 1) llvm::report_bad_alloc_error("full");
        }) == 7);
  CHECK(attempts == 2);
}

} // namespace
} // namespace weft::test

// A way around faults in LLVM's selection of instructions.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

namespace weft::jit {

/// An integer, passed through empty assembly so that LLVM cannot see how it was made.
inline llvm::Value* opaque(llvm::IRBuilder<>& ir, llvm::Value* value) {
  if (llvm::isa<llvm::Constant>(value)) return value;
  auto* type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
  llvm::CallInst* call = ir.CreateCall(llvm::InlineAsm::get(type, "", "=r,0", false), {value});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

} // namespace weft::jit

// ptxas unrolls a loop as if its counter were heading for the bound that it is compared with. But
// LLVM turns `0 < n && n < 4`, in a loop that counts down, into the one unsigned test `n - 1 < 3`,
// which ends by wrapping round. With CUDA 13.0 on Hopper, such a loop makes trips from 5. So where
// an integer is known to move away from its bound, the test's operands are or-ed with a zero that
// ptxas cannot know.
#include "backend-ptx/receding_loops.hpp"

#include <set>
#include <vector>

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/TargetParser/Triple.h>

namespace weft::ptx {
namespace {

/// Whether each trip leaves the comparison further from ending the loop.
bool recedes(llvm::ICmpInst& test, bool goes_on_if, const llvm::Loop& loop,
             llvm::ScalarEvolution& evolution) {
  if (test.isEquality() || !test.getOperand(0)->getType()->isIntegerTy()) return false;
  const auto* gap = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getMinusSCEV(
      evolution.getSCEV(test.getOperand(0)), evolution.getSCEV(test.getOperand(1))));
  if (gap == nullptr || gap->getLoop() != &loop) return false;
  const bool holds_below =
      llvm::ICmpInst::isLT(test.getPredicate()) || llvm::ICmpInst::isLE(test.getPredicate());
  const llvm::SCEV* step = gap->getStepRecurrence(evolution);
  return holds_below == goes_on_if ? evolution.isKnownNegative(step)
                                   : evolution.isKnownPositive(step);
}

/// The comparisons that `condition` joins by "and" and "or".
std::vector<llvm::ICmpInst*> comparisons_in(llvm::Value* condition) {
  namespace match = llvm::PatternMatch;
  std::vector<llvm::ICmpInst*> found;
  std::set<llvm::Value*> seen;
  for (std::vector pending{condition}; !pending.empty();) {
    llvm::Value* value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    llvm::Value* left = nullptr;
    llvm::Value* right = nullptr;
    if (auto* test = llvm::dyn_cast<llvm::ICmpInst>(value)) found.push_back(test);
    if (match::match(value, match::m_LogicalOp(match::m_Value(left), match::m_Value(right))))
      pending.insert(pending.end(), {left, right});
  }
  return found;
}

std::vector<llvm::ICmpInst*> receding_tests(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  if (loops.empty()) return {};
  const llvm::TargetLibraryInfoImpl known{llvm::Triple(function.getParent()->getTargetTriple())};
  llvm::TargetLibraryInfo library(known);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  std::vector<llvm::ICmpInst*> found;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    for (llvm::BasicBlock* block : loop->blocks()) {
      auto* exit = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
      if (exit == nullptr || !exit->isConditional() || !loop->isLoopExiting(block)) continue;
      for (llvm::ICmpInst* test : comparisons_in(exit->getCondition()))
        if (recedes(*test, loop->contains(exit->getSuccessor(0)), *loop, evolution))
          found.push_back(test);
    }
  }
  return found;
}

} // namespace

void hide_receding_tests(llvm::Module& module, const char* unknown_zero) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (llvm::ICmpInst* test : receding_tests(function)) {
      llvm::IRBuilder<> ir(test);
      llvm::Value* zero = ir.CreateZExtOrTrunc(
          ir.CreateCall(module.getOrInsertFunction(unknown_zero, ir.getInt32Ty())),
          test->getOperand(0)->getType());
      for (llvm::Use& operand : test->operands())
        if (!llvm::isa<llvm::Constant>(operand)) operand.set(ir.CreateOr(operand, zero));
    }
  }
}

} // namespace weft::ptx

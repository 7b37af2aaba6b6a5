// Each block becomes a label, and each instruction a statement for each of its lanes. Blocks come
// in reverse post-order, so a value is declared before its uses. A phi reads a variable that each
// edge sets, which makes the phis of a block take their values at once.
//
// Memory is read and written as unsigned integers. A result may overwrite an operand of another
// type, and C would let the two accesses change places.
#include "backend-opencl/print_kernel.hpp"

#include <algorithm>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstVisitor.h>
#include <llvm/IR/Module.h>

#include "backend-opencl/print_scalar.hpp"
#include "dsl/src/ir/failure.hpp"

namespace weft::opencl {
namespace {

constexpr unsigned widest_access = 16;

unsigned lanes_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

/// Whether all that is done with an address is to load what nothing writes meanwhile.
bool is_only_read(const llvm::Value& address) {
  llvm::SetVector<const llvm::Value*> derived;
  derived.insert(&address);
  for (std::size_t k = 0; k != derived.size(); ++k) {
    for (const llvm::User* user : derived[k]->users()) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      if (load != nullptr && load->hasMetadata(llvm::LLVMContext::MD_invariant_load)) continue;
      if (!llvm::isa<llvm::IntToPtrInst, llvm::GetElementPtrInst>(user)) return false;
      derived.insert(user);
    }
  }
  return true;
}

/// A load or a store, cut into pieces that its alignment allows. A piece is a few words, each of
/// which may hold several lanes.
struct Pieces {
  Pieces(const llvm::Type* type, llvm::Align alignment) : lane_bits(type->getScalarSizeInBits()) {
    const unsigned total = lanes_of(type) * lane_bits / 8;
    const unsigned whole = llvm::isPowerOf2_32(lane_bits) ? lane_bits / 8 : 1;
    bytes = std::min({widest_access, static_cast<unsigned>(alignment.value()), total & -total});
    count = total / bytes;
    word_bits = 8 * std::min(bytes, bytes >= 8 ? std::max(whole, 4U) : whole);
    words = 8 * bytes / word_bits;
  }

  [[nodiscard]] std::string type() const {
    return unsigned_type(word_bits) + (words > 1 ? std::to_string(words) : "");
  }

  unsigned lane_bits;
  unsigned bytes;
  unsigned count;
  unsigned word_bits;
  unsigned words;
};

// NOLINTBEGIN(readability-identifier-naming): LLVM's visitor names the functions.
class KernelPrinter : public llvm::InstVisitor<KernelPrinter> {
public:
  KernelPrinter(llvm::Function& kernel, Prelude& prelude)
      : kernel_(kernel), layout_(kernel.getParent()->getDataLayout()), prelude_(prelude) {}

  std::string print(const Signature& signature) {
    const std::string parameters = declare_parameters(signature);
    const llvm::ReversePostOrderTraversal<llvm::Function*> order(&kernel_);
    const std::vector<llvm::BasicBlock*> blocks(order.begin(), order.end());
    for (llvm::BasicBlock* block : blocks) {
      labels_.try_emplace(block, "block" + std::to_string(labels_.size()));
      for (const llvm::PHINode& phi : block->phis()) {
        for (unsigned k = 0; k != lanes_of(phi.getType()); ++k) {
          incoming_[&phi].push_back("phi" + std::to_string(name_count_++));
          add(type_name(phi.getType(), prelude_) + ' ' + incoming_[&phi].back());
        }
      }
    }
    for (std::size_t k = 0; k != blocks.size(); ++k) {
      next_block_ = k + 1 != blocks.size() ? blocks[k + 1] : nullptr;
      if (k != 0) body_ += labels_[blocks[k]] + ":;\n";
      visit(*blocks[k]);
    }
    return "__attribute__((reqd_work_group_size(" +
           kernel_.getFnAttribute(block_size_attribute).getValueAsString().str() + ", 1, 1)" +
           prelude_.attributes() + "))\n__kernel void " + signature.name + "(\n" + parameters +
           "    __local uint4* local_memory) {\n" + body_ + "}\n";
  }

  /// Those that work lane by lane.
  void visitInstruction(llvm::Instruction& instruction) {
    if (instruction.getNumOperands() == 0) refuse(instruction);
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    Texts lanes;
    for (unsigned k = 0; k != lanes_of(instruction.getType()); ++k) {
      Texts operands;
      for (const llvm::Use& operand : call != nullptr ? call->args() : instruction.operands())
        operands.push_back(lane(operand, k));
      lanes.push_back(expression(instruction, operands, prelude_));
    }
    instruction.getType()->isVoidTy() ? add(lanes.front()) : define(instruction, lanes);
  }

  void visitCallInst(llvm::CallInst& call) {
    if (call.getCalledFunction() == nullptr) refuse(call);
    if (call.getCalledFunction()->getName() != local_memory_function) {
      visitInstruction(call);
      return;
    }
    values_[&call] = {"(ulong)local_memory"};
    pointers_[&call] = "local_memory";
  }

  // Lanes.

  void visitPHINode(llvm::PHINode& phi) { define(phi, incoming_[&phi]); }

  void visitExtractElementInst(llvm::ExtractElementInst& extract) {
    const Texts vector = lanes(extract.getVectorOperand());
    if (const auto* position = llvm::dyn_cast<llvm::ConstantInt>(extract.getIndexOperand())) {
      values_[&extract] = {vector[position->getLimitedValue(vector.size() - 1)]};
      return;
    }
    std::string choice;
    for (std::size_t k = 1; k != vector.size(); ++k)
      choice += is_lane(extract.getIndexOperand(), k) + vector[k] + " : ";
    define(extract, {choice + vector.front()});
  }

  void visitInsertElementInst(llvm::InsertElementInst& insert) {
    Texts vector = lanes(insert.getOperand(0));
    const std::string value = lane(insert.getOperand(1));
    if (const auto* position = llvm::dyn_cast<llvm::ConstantInt>(insert.getOperand(2))) {
      vector[position->getLimitedValue(vector.size() - 1)] = value;
      values_[&insert] = std::move(vector);
      return;
    }
    for (std::size_t k = 0; k != vector.size(); ++k)
      vector[k] = is_lane(insert.getOperand(2), k) + value + " : " + vector[k];
    define(insert, vector);
  }

  void visitShuffleVectorInst(llvm::ShuffleVectorInst& shuffle) {
    Texts both = lanes(shuffle.getOperand(0));
    std::ranges::copy(lanes(shuffle.getOperand(1)), std::back_inserter(both));
    Texts chosen;
    for (const int source : shuffle.getShuffleMask()) chosen.push_back(both[std::max(source, 0)]);
    values_[&shuffle] = std::move(chosen);
  }

  void visitBitCastInst(llvm::BitCastInst& cast) {
    define_from_bits(cast, bits_of(cast.getOperand(0)), cast.getSrcTy()->getScalarSizeInBits());
  }

  void visitExtractValueInst(llvm::ExtractValueInst& field) {
    std::string text = lanes(field.getAggregateOperand())[field.getIndices().front()];
    values_[&field] = {std::move(text)};
  }

  // Memory.

  void visitAllocaInst(llvm::AllocaInst& array) {
    const std::uint64_t bytes = layout_.getTypeAllocSize(array.getAllocatedType());
    const std::string name = "array" + std::to_string(name_count_++);
    add("uint4 " + name + '[' + std::to_string(bytes / widest_access + 1) + ']');
    define(array, {"(__private char*)" + name});
  }

  void visitIntToPtrInst(llvm::IntToPtrInst& cast) {
    const auto known = pointers_.find(cast.getOperand(0));
    if (known == pointers_.end()) {
      visitInstruction(cast);
    } else {
      define(cast, {'(' + type_name(cast.getType(), prelude_) + ')' + known->second});
    }
  }

  void visitGetElementPtrInst(llvm::GetElementPtrInst& offset) {
    std::string sum = lane(offset.getPointerOperand());
    for (auto step = llvm::gep_type_begin(offset); step != llvm::gep_type_end(offset); ++step) {
      const llvm::Value* index = step.getOperand();
      sum += " + " + as_signed(lane(index), index->getType()->getScalarSizeInBits()) + " * " +
             std::to_string(layout_.getTypeAllocSize(step.getIndexedType()).getFixedValue()) + 'l';
    }
    define(offset, {sum});
  }

  void visitLoadInst(llvm::LoadInst& load) {
    llvm::Type* type = load.getType();
    if (load.isAtomic()) {
      const llvm::Value* at = load.getPointerOperand();
      const bool is_global_word =
          type->isIntegerTy(32) && load.getPointerAddressSpace() == global_space;
      define(load, {is_global_word ? prelude_.call("load_atomically", lane(at))
                                   : from_bits(atomic("add", at, type, {"0"}), type)});
      return;
    }
    const Pieces pieces(type, load.getAlign());
    Texts words;
    for (unsigned k = 0; k != pieces.count; ++k) {
      const std::string name =
          declare(pieces.type(), place(load.getPointerOperand(), pieces, k, load.isVolatile()));
      for (unsigned word = 0; word != pieces.words; ++word)
        words.push_back(pieces.words == 1 ? name : name + ".s" + std::to_string(word));
    }
    define_from_bits(load, words, pieces.word_bits);
  }

  void visitStoreInst(llvm::StoreInst& store) {
    const llvm::Value* value = store.getValueOperand();
    if (store.isAtomic()) {
      add(atomic("xchg", store.getPointerOperand(), value->getType(), bits_of(value)));
      return;
    }
    const Pieces pieces(value->getType(), store.getAlign());
    const Texts words = repacked(bits_of(value), pieces.lane_bits, pieces.word_bits);
    for (unsigned k = 0; k != pieces.count; ++k) {
      const auto first = words.begin() + k * pieces.words;
      add(place(store.getPointerOperand(), pieces, k, store.isVolatile()) + " = " +
          (pieces.words == 1
               ? *first
               : '(' + pieces.type() + ")(" + joined({first, first + pieces.words}) + ')'));
    }
  }

  void visitAtomicRMWInst(llvm::AtomicRMWInst& update) {
    using Update = llvm::AtomicRMWInst;
    const llvm::Value* at = update.getPointerOperand();
    const llvm::Type* type = update.getType();
    const std::string value = lane(update.getValOperand());
    const Update::BinOp op = update.getOperation();
    if (op == Update::FAdd) {
      const std::string function =
          "add_" + space_of(at->getType()).substr(2) + '_' + type_name(type, prelude_);
      define(update, {prelude_.call(function, joined({lane(at), value}))});
      return;
    }
    llvm::StringRef name = Update::getOperationName(op);
    name.consume_front("u");
    define(update, {atomic(name.str(), at, type, {value}, op == Update::Min || op == Update::Max)});
  }

  void visitAtomicCmpXchgInst(llvm::AtomicCmpXchgInst& swap) {
    const llvm::Type* type = swap.getCompareOperand()->getType();
    const std::string expected = lane(swap.getCompareOperand());
    const std::string old =
        declare(type_name(type, prelude_), atomic("cmpxchg", swap.getPointerOperand(), type,
                                                  {expected, lane(swap.getNewValOperand())}));
    values_[&swap] = {old, '(' + old + " == " + expected + ')'};
  }

  // Control.

  void visitReturnInst(llvm::ReturnInst& /*end*/) { add("return"); }
  void visitUnreachableInst(llvm::UnreachableInst& /*end*/) { add("return"); }

  void visitBranchInst(llvm::BranchInst& branch) {
    const llvm::BasicBlock* last = branch.getSuccessor(0);
    if (branch.isConditional()) {
      const bool falls_into_first = last == next_block_;
      jump_if((falls_into_first ? "!" : "") + lane(branch.getCondition()), branch,
              branch.getSuccessor(falls_into_first ? 1 : 0));
      if (!falls_into_first) last = branch.getSuccessor(1);
    }
    jump(branch, last);
  }

  void visitSwitchInst(llvm::SwitchInst& choice) {
    for (const auto& each : choice.cases())
      jump_if(lane(choice.getCondition()) + " == " + lane(each.getCaseValue()), choice,
              each.getCaseSuccessor());
    jump(choice, choice.getDefaultDest());
  }

private:
  std::string declare_parameters(const Signature& signature) {
    const Passing passing = signature.passing(prelude_.device().parameter_bytes);
    std::string text = passing == Passing::Packed ? "    __global char* memory,\n" : "";
    for (const llvm::Argument& word : kernel_.args()) {
      const char use = signature.uses[word.getArgNo()];
      if (use != Signature::Unused) text += declare_word(word, use == Signature::Address, passing);
    }
    return passing == Passing::Directly ? text
                                        : text + "    const __global ulong* restrict words,\n";
  }

  /// Returns the line of its parameters, if it has any.
  std::string declare_word(const llvm::Argument& word, bool is_address, Passing passing) {
    const std::string number = std::to_string(word.getArgNo());
    const std::string value =
        passing == Passing::Directly ? "word" + number : "words[" + number + ']';
    const std::string buffer = passing == Passing::Packed ? "memory" : "buffer" + number;
    std::string declared;
    values_[&word] = {value};
    if (is_address) {
      const std::string address = "(ulong)" + buffer + " + " + value;
      values_[&word] = {passing == Passing::Packed ? '(' + value + " == 0 ? 0 : " + address + ')'
                                                   : '(' + address + ')'};
      pointers_[&word] = '(' + buffer + " + " + value + ')';
      if (passing != Passing::Packed)
        declared = (is_only_read(word) ? " const __global char* restrict " : " __global char* ") +
                   buffer + ',';
    }
    if (passing == Passing::Directly) declared += " ulong " + value + ',';
    return declared.empty() ? "" : "   " + declared + '\n';
  }

  void add(const std::string& statement) { body_ += "  " + statement + ";\n"; }

  std::string declare(const std::string& type, const std::string& value) {
    std::string name = 'v' + std::to_string(name_count_++);
    add(type + ' ' + name + " = " + value);
    return name;
  }

  void define(const llvm::Value& value, Texts lanes) {
    for (std::string& each : lanes) each = declare(type_name(value.getType(), prelude_), each);
    values_[&value] = std::move(lanes);
  }

  void define_from_bits(const llvm::Value& value, const Texts& words, unsigned word_bits) {
    Texts lanes = repacked(words, word_bits, value.getType()->getScalarSizeInBits());
    for (std::string& each : lanes) each = from_bits(each, value.getType());
    define(value, lanes);
  }

  /// A scalar stands for each lane.
  std::string lane(const llvm::Value* value, unsigned k = 0) {
    const bool is_vector = value->getType()->isVectorTy();
    if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value))
      return literal(is_vector ? *constant->getAggregateElement(k) : *constant, prelude_);
    return values_.at(value)[is_vector ? k : 0];
  }

  Texts lanes(const llvm::Value* value) {
    if (!llvm::isa<llvm::Constant>(value)) return values_.at(value);
    Texts all;
    for (unsigned k = 0; k != lanes_of(value->getType()); ++k) all.push_back(lane(value, k));
    return all;
  }

  Texts bits_of(const llvm::Value* value) {
    Texts all = lanes(value);
    for (std::string& each : all) each = to_bits(each, value->getType());
    return all;
  }

  std::string is_lane(const llvm::Value* position, std::size_t k) {
    return lane(position) + " == " + std::to_string(k) + " ? ";
  }

  std::string place(const llvm::Value* pointer, const Pieces& pieces, unsigned k,
                    bool is_volatile) {
    return std::string("((") + (is_volatile ? "volatile " : "") + space_of(pointer->getType()) +
           ' ' + pieces.type() + "*)" + lane(pointer) + ")[" + std::to_string(k) + ']';
  }

  std::string atomic(const std::string& op, const llvm::Value* pointer, const llvm::Type* type,
                     Texts operands, bool is_signed = false) {
    const unsigned bits = type->getScalarSizeInBits();
    ir::ensure(bits >= 32, "an atomic has a word");
    if (bits == 64) prelude_.need_wide_atomics(op != "add" && !op.ends_with("xchg"));
    const std::string word = is_signed ? signed_type(bits) : unsigned_type(bits);
    for (std::string& operand : operands) operand.insert(0, '(' + word + ')');
    return (bits == 64 ? "atom_" : "atomic_") + op + "((volatile " + space_of(pointer->getType()) +
           ' ' + word + "*)" + lane(pointer) + ", " + joined(operands) + ')';
  }

  /// What an edge does before it jumps.
  Texts copies_on(const llvm::Instruction& from, const llvm::BasicBlock* to) {
    Texts copies;
    for (const llvm::PHINode& phi : to->phis()) {
      const llvm::Value* value = phi.getIncomingValueForBlock(from.getParent());
      for (unsigned k = 0; k != lanes_of(phi.getType()); ++k)
        copies.push_back(incoming_[&phi][k] + " = " + lane(value, k));
    }
    return copies;
  }

  void jump(const llvm::Instruction& from, const llvm::BasicBlock* to) {
    for (const std::string& copy : copies_on(from, to)) add(copy);
    if (to != next_block_) add("goto " + labels_[to]);
  }

  /// Only its own block reads a phi's variable, so that may be set even if the jump is not taken.
  void jump_if(const std::string& condition, const llvm::Instruction& from,
               const llvm::BasicBlock* to) {
    for (const std::string& copy : copies_on(from, to)) add(copy);
    add("if (" + condition + ") goto " + labels_[to]);
  }

  llvm::Function& kernel_;
  const llvm::DataLayout& layout_;
  Prelude& prelude_;
  std::string body_;
  std::size_t name_count_ = 0;
  const llvm::BasicBlock* next_block_ = nullptr;
  llvm::DenseMap<const llvm::Value*, Texts> values_;
  llvm::DenseMap<const llvm::Value*, Texts> incoming_;       ///< The variables of each phi.
  llvm::DenseMap<const llvm::Value*, std::string> pointers_; ///< Of integers that are addresses.
  llvm::DenseMap<const llvm::BasicBlock*, std::string> labels_;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

Signature signature_of(const llvm::Function& kernel) {
  Signature signature{kernel.getName().str(), {}};
  for (const llvm::Argument& word : kernel.args()) {
    const bool is_address = llvm::any_of(word.users(), llvm::IsaPred<llvm::IntToPtrInst>);
    signature.uses.push_back(is_address ? Signature::Address : Signature::Number);
  }
  return signature;
}

std::string print_kernel(llvm::Function& kernel, Signature& signature, Prelude& prelude) {
  for (const llvm::Argument& word : kernel.args())
    if (word.use_empty()) signature.uses[word.getArgNo()] = Signature::Unused;
  return KernelPrinter(kernel, prelude).print(signature);
}

} // namespace weft::opencl

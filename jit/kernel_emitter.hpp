// What a skeleton knows of its kernel: its sizes and buffers, and how to call its functions.
#pragma once

#include <functional>

#include "jit/abi.hpp"
#include "jit/scalar_emitter.hpp"

namespace weft::jit {

/// Neighbouring points of a kernel's index space, one to a lane.
struct Strip {
  Regs indices;         ///< Of the first lane.
  std::size_t axis = 0; ///< The index that the lanes run along; a multiple of `lanes` in the first.
  int lanes = 1;
  Reg count; ///< How many lanes are real: at least one.
};

/// The strip that starts at `indices`, and ends at or before `limit` along `axis`.
Strip strip_at(Regs indices, std::size_t axis, int lanes, Reg limit);

class KernelEmitter {
public:
  /// Receives results, and the lanes in which they are real.
  using Consumer = std::function<void(const Regs& results, Reg mask)>;

  struct Options {
    bool are_buffers_aligned = false;
    bool streams_stores = false;
  };

  KernelEmitter(Builder& builder, const compiler::Kernel& kernel, Options options);

  [[nodiscard]] Builder& builder() const { return builder_; }
  [[nodiscard]] const compiler::KernelBody& body() const { return kernel_.body; }
  [[nodiscard]] const Types& leaves() const { return leaves_; }
  [[nodiscard]] const std::optional<compiler::Monoids>& monoids() const {
    return kernel_.algebra.monoids;
  }
  [[nodiscard]] Reg extent(std::size_t k) const { return inputs_.arguments[k]; }
  [[nodiscard]] Pointers targets() const;

  /// The skeleton's next words: a struct of `Reg`s, for one that the host gave to `append_words`.
  template <class Fields>
  Fields read_words() {
    constexpr std::size_t field_size = sizeof(Reg);
    std::array<Reg, sizeof(Fields) / field_size> fields;
    for (Reg& field : fields) field = builder_.word(next_word_++);
    return std::bit_cast<Fields>(fields);
  }
  /// The skeleton's next words, as the address of one buffer, or of one for each leaf.
  Pointer read_buffer(Type element) {
    return builder_.pointer(element, builder_.word(next_word_++));
  }
  Pointers read_leaf_buffers();

  /// Calls `function` on a strip. `consume` is emitted for whole strips, and again for parts of
  /// one; when the kernel runs, it sees each real lane once, in order.
  void visit(const compiler::Function& function, const Strip& strip, const Regs& parameters = {},
             const Consumer& consume = {});
  /// The elements of a strip in one vector for each leaf, with `identities` in the other lanes.
  Regs elements(const Strip& strip);

  /// The results of `element` at one position of a kernel that has one index and one lane.
  Regs element_at(Reg position);

  /// The kernel's combining function. Only the lanes in `mask` can fail or loop.
  Regs combine(const Regs& left, const Regs& right, Reg mask);
  Regs combine(const Regs& left, const Regs& right) {
    return combine(left, right, builder_.boolean(true));
  }
  /// The monoids' identities or, if there are none, zeros.
  Regs identities(int lanes);

private:
  struct Row {
    Reg row;
    Reg column;
  };

  [[nodiscard]] bool splits_rows(const compiler::Function& function) const;
  [[nodiscard]] compiler::Values expectations(const compiler::Function& function) const;
  ScalarEmitter bound(const compiler::Function& function, const Strip& strip,
                      const Regs& parameters, const std::optional<Row>& row);

  Builder& builder_;
  const compiler::Kernel& kernel_;
  Types leaves_;

  KernelInputs inputs_;
  std::size_t next_word_;
};

/// How many words a struct of the host's takes.
template <template <class> class Fields>
inline constexpr std::size_t word_count = sizeof(Fields<std::int64_t>) / sizeof(std::int64_t);

} // namespace weft::jit

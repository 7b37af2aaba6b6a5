// What a skeleton knows of its kernel: its sizes and buffers, and how to call its functions.
#pragma once

#include <functional>

#include "jit/codegen/abi.hpp"
#include "jit/codegen/scalar_emitter.hpp"

namespace weft::jit {

using compiler::BinExtents;
using compiler::LineExtents;
using compiler::ProductExtents;
using compiler::RecurExtents;
using compiler::RowExtents;
using compiler::SegmentExtents;
using compiler::SortExtents;
using compiler::TileExtents;

/// How many words a struct of the host's takes.
template <template <class> class Fields>
inline constexpr std::size_t word_count = sizeof(Fields<std::int64_t>) / sizeof(std::int64_t);

/// In bytes: how far ahead of its reads a CPU kernel must ask for memory.
inline constexpr int prefetch_distance = 4096;

/// Neighbouring points of a kernel's index space, one to a lane.
struct Strip {
  Regs indices;         ///< Of the first lane.
  std::size_t axis = 0; ///< The index that the lanes run along.
  int lanes = 1;
  Reg count;             ///< How many lanes are real: at least one.
  int alignment = lanes; ///< That index is a multiple of this in the first lane.
  bool is_short = false; ///< Known not to be whole, which saves a copy of the code.
};

/// The strip that starts at `indices`, and ends at or before `limit` along `axis`.
Strip strip_at(Regs indices, std::size_t axis, int lanes, Reg limit);

/// What a function gives on a strip.
struct StripResults {
  Regs values; ///< A single lane stands for all.
  Reg mask;    ///< The lanes that are real.
  int lanes = 1;
  Reg kept = mask; ///< Those of them that the function keeps.
  Reg target = {}; ///< If it has one; and how that differs from lane to lane.
  Lanes target_pattern = {};
};

class KernelEmitter {
public:
  using Consumer = std::function<void(const StripResults&)>;

  struct Options {
    bool are_buffers_aligned = false;
    bool streams_stores = false;
    int buffer_alignment = 64;
    BufferBits aliased = 0;
  };

  KernelEmitter(Builder& builder, const compiler::Kernel& kernel, Options options);

  [[nodiscard]] Builder& builder() const { return builder_; }
  template <class Body>
  [[nodiscard]] const Body& body() const {
    return std::get<Body>(kernel_.body);
  }
  // These are the body's, or those of one of its passes.
  [[nodiscard]] const compiler::Function& element() const { return *element_; }
  [[nodiscard]] const Types& leaves() const { return leaves_; }
  [[nodiscard]] const std::optional<ir::Monoids>& monoids() const { return monoids_; }
  [[nodiscard]] KernelEmitter for_pass(const compiler::RowPass& pass) const;
  [[nodiscard]] KernelEmitter for_pass(const compiler::RecurPass& pass) const;

  /// The kernel's extents, by the names that its skeleton has for them.
  template <template <class> class Extents>
  [[nodiscard]] Extents<Reg> extents() const {
    std::array<Reg, word_count<Extents>> each;
    std::copy_n(inputs_.arguments.begin(), std::min(each.size(), inputs_.arguments.size()),
                each.begin());
    return std::bit_cast<Extents<Reg>>(each);
  }
  /// A position along `axis`, in the type that the kernel has for it. A loop that counts in that
  /// type saves converting.
  [[nodiscard]] Reg as_index(std::size_t axis, Reg position) const {
    return builder_.cast(kernel_.graph.type(indices_[axis]), position);
  }
  [[nodiscard]] Pointers targets() const;
  /// The buffer whose element at the first index `value` simply is, if there is one.
  [[nodiscard]] std::optional<Pointer> buffer_behind(compiler::Value value) const;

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
  /// Visits the positions from `begin` up to `end`. Where they are split into rows, the inside of a
  /// row gets a loop of its own, and strips of `end_lanes`, if it is set, take what that leaves.
  void walk(const compiler::Function& function, Reg begin, Reg end, int lanes,
            std::optional<int> end_lanes, const Consumer& consume = {});
  /// For a kernel whose rows are split: their width, and `element` on the strip at an aligned
  /// column.
  Reg row_width() { return uniform(row_split().width); }
  void visit_in_row(Reg row, Reg column, int lanes);
  /// The types of the kernel's shared columns. The skeleton provides a row's room for each.
  [[nodiscard]] Types shared_types() const;
  void keep_shared_in(const Pointers& rows);
  Reg shared_width() { return uniform(shared_columns().width); }
  /// Computes the strip of them at an aligned column.
  void compute_shared(Reg row, Reg column, int lanes);

  /// What `function` gives on a strip, in one vector for each result. The other lanes are zeros.
  Regs results(const compiler::Function& function, const Strip& strip, const Regs& parameters = {});
  [[nodiscard]] Types types_of(const compiler::Values& values) const {
    return kernel_.types_of(values);
  }

  /// The elements of a strip in one vector for each leaf, with `identities` in the other lanes.
  Regs elements(const Strip& strip);

  /// For an `element` that keeps only some: which lanes it keeps, and then its results, which are
  /// zeros in the lanes that are not real.
  Regs kept_and_results(const Strip& strip);
  /// Calls a function at any first index in each lane. It must not be one that rows are split for.
  StripResults call_at(const compiler::Function& function, Reg index, Reg mask);

  /// Starts to bring in what `element` reads in order at a strip, which need not exist. It lets a
  /// skeleton keep the memory busy while it works on what it has already read.
  void prefetch(const Strip& strip, int bytes_ahead = 0) {
    prefetch(element(), strip, bytes_ahead);
  }
  void prefetch(const compiler::Function& function, const Strip& strip, int bytes_ahead = 0);

  /// The loads of `element` that are consecutive along index 0, but not along index 1.
  [[nodiscard]] compiler::Values loads_down_columns(int lanes);
  Reg load(compiler::Value load, const Strip& strip);
  /// Says what such a load is worth in the visits that follow.
  void supply(compiler::Value load, Reg value) { supplied_[load] = value; }

  /// A function that uses no index. Only the lanes in `mask` can fail or loop.
  Regs apply(const compiler::Function& function, const Regs& operands, Reg mask);
  /// The kernel's combining function.
  Regs combine(const Regs& left, const Regs& right, Reg mask);
  Regs combine(const Regs& left, const Regs& right) {
    return combine(left, right, builder_.boolean(true));
  }
  /// From the types of the targets to those of the leaves, which may be wider.
  [[nodiscard]] Regs widened(Regs values) const {
    for (std::size_t k = 0; k != values.size(); ++k)
      values[k] = builder_.cast(leaves_[k], values[k]);
    return values;
  }
  /// The monoids' identities or, if there are none, zeros.
  Regs identities(int lanes);

private:
  /// What lets a strip take the code with no masks: each hint holds, and each comparison of indices
  /// is the same in all its lanes.
  struct FastPath {
    Reg holds;
    std::vector<std::pair<compiler::Value, Reg>> assumed = {};
    bool holds_for_all = true; ///< If not, `holds` is of the first strip alone.
  };
  struct Row {
    Reg row;
    Reg column;
  };

  [[nodiscard]] bool splits_rows(const compiler::Function& function) const;
  [[nodiscard]] compiler::Values index_only_values(const compiler::Function& function,
                                                   bool splits) const;
  FastPath assume_fast_path(ScalarEmitter& scalar, const compiler::Function& function,
                            Reg count) const;
  Reg uniform(compiler::Value value);
  [[nodiscard]] const compiler::RowSplit& row_split() const;
  [[nodiscard]] const compiler::SharedColumns& shared_columns() const;
  Row row_at(Reg position);
  void forgo_shortcuts(ScalarEmitter& scalar, const compiler::Function& function) const;
  static StripResults call(ScalarEmitter scalar, const compiler::Function& function, Reg mask,
                           const Consumer& consume = {});
  void call_masked(ScalarEmitter scalar, const compiler::Function& function, Reg mask,
                   const Consumer& consume) const;
  void prefetch(ScalarEmitter& scalar, const compiler::Values& values, int bytes_ahead);
  void combine_with(const compiler::Combine& combine);
  ScalarEmitter bound(const compiler::Function& function, const Strip& strip,
                      const Regs& parameters, const std::optional<Row>& row);

  Builder& builder_;
  const compiler::Kernel& kernel_;
  compiler::Values indices_;
  const compiler::Function* element_;
  const compiler::Function* combine_ = nullptr;
  Types leaves_;
  std::optional<ir::Monoids> monoids_;
  KernelInputs inputs_;
  std::map<compiler::Value, Reg> supplied_;
  std::size_t next_word_;
};

} // namespace weft::jit

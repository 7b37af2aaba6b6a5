// A whole program: its nodes in order, its structure as a key, and the data that it mentions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dsl/src/ir/ir.hpp"
#include "dsl/src/ir/key.hpp"
#include "dsl/src/ir/node_numbers.hpp"

namespace weft::ir {

/// What may differ between two runs of one structure. Parameters come first, in order.
struct Bindings {
  boost::container::small_vector<StoragePtr, 8> arrays;
  boost::container::small_vector<Bits, 32> scalars;
  std::vector<std::shared_ptr<const ForeignFunctions>> functions;
  /// The positions of the arrays that nothing but this run holds, so that it may overwrite them.
  boost::container::small_vector<std::uint32_t, 8> given_up;
};

class Program {
public:
  /// `UnsupportedError` if an `Exp` escaped its function.
  Program(std::vector<Handle> parameters, ArrayExprs results);
  /// A rewritten program, which runs with the bindings of `original`.
  Program(const Program& original, ArrayExprs results);

  [[nodiscard]] const std::vector<Handle>& parameters() const { return parameters_; }
  [[nodiscard]] const ArrayExprs& results() const { return results_; }

  /// Each node once, after its operands.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return nodes_; }
  /// A node's position in `nodes()`.
  [[nodiscard]] std::uint32_t number(const Node& node) const { return numbers_.at(&node); }

  /// The values that the graph holds. Those of the parameters are empty.
  [[nodiscard]] const Bindings& bindings() const { return bindings_; }
  /// The position among them of an input, a parameter, a slot, a host extent or a `Foreign`.
  [[nodiscard]] std::uint32_t binding(const Node& node) const { return positions_[number(node)]; }
  /// The positions in `scalars` of the slots.
  [[nodiscard]] const std::vector<std::uint32_t>& slots() const { return slots_; }
  /// Likewise, of the user's extents.
  [[nodiscard]] const std::vector<std::uint32_t>& host_extents() const { return host_extents_; }
  [[nodiscard]] int highest_rank() const { return highest_rank_; }
  [[nodiscard]] bool has_solver() const { return has_solver_; }
  [[nodiscard]] bool has_nested_fold() const { return has_nested_fold_; }

  /// Equal for two programs exactly if they differ in nothing but their bindings.
  [[nodiscard]] std::string_view structure() const { return structure_.view(); }

private:
  void add_all();
  void add_graph(const Node& root);
  void add(const Node& node);
  std::uint32_t bind(const Node& node);
  void describe(const Node& node);

  std::vector<Handle> parameters_;
  ArrayExprs results_;
  std::vector<const Node*> nodes_;
  NodeNumbers numbers_;
  std::unordered_map<const Storage*, std::uint32_t> inputs_;
  Bindings bindings_;
  std::vector<std::uint32_t> positions_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint32_t> host_extents_;
  int highest_rank_ = 0;
  bool has_solver_ = false;
  bool has_nested_fold_ = false;
  Key structure_;
};

/// Checks every node's types and ranks, and that no variable is bound twice; `InternalError` if a
/// builder broke that.
void verify(const Program& program);

/// One line for each node.
std::string to_string(const Program& program);

} // namespace weft::ir

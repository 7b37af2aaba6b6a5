#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "compiler/fusion.hpp"
#include "dsl/src/program.hpp"

namespace weft::compiler {

/// A stretch of a plan that runs as a whole or not at all. It sees the arrays of its ancestors.
struct Block {
  enum class Role : std::uint8_t {
    Program,
    IfTrue,
    IfFalse,
    Test,      ///< Before each trip of a loop, and after the last.
    FirstTrip, ///< Under `Test`: what the trips need, and none changes.
    Trip,      ///< Under `FirstTrip`.
  };

  const Block* parent = nullptr;
  const ir::Node* owner = nullptr; ///< The `Branch` or the `Repeat`.
  Role role = Role::Program;
  int depth = 0;
  std::vector<const ir::Node*> arrays = {}; ///< Producers first.
};

/// Where each array that is not nested in a scalar function is computed.
class Blocks {
public:
  Blocks(const ir::Program& program, const Placements& placements);

  [[nodiscard]] const Block& outermost() const { return outermost_; }
  [[nodiscard]] const Block& inner(const Block& parent, const ir::Node& owner,
                                   Block::Role role) const {
    return inner_.at({&parent, &owner, role});
  }

private:
  Block* open(const Block* parent, const ir::Node& owner, Block::Role role);

  Block outermost_;
  std::map<std::tuple<const Block*, const ir::Node*, Block::Role>, Block> inner_;
};

} // namespace weft::compiler

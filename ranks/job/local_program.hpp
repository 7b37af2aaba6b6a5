// A job as an ordinary program for the rank's own back end. Its sources, its windows and all that
// the host knows are parameters.
#pragma once

#include "ranks/job/schedule.hpp"

namespace weft::ranks {

class Gather;

class LocalProgram {
public:
  /// What one group reads.
  struct Operand {
    StoragePtr array = {};
    Box box = {};          ///< Where a window lies in its source.
    StoragePtr slots = {}; ///< For a table: the entry of each look-up.
  };
  struct Arguments {
    const std::vector<Bits>& scalars; ///< The survey's.
    const std::vector<Held>& sources;
    Range rows;
    std::vector<Operand> operands;
  };

  /// `gathers` has one for each group that is gathered.
  LocalProgram(const ArrayExprs& results, const Rows& rows, const Survey& survey,
               const std::vector<ReadGroup>& groups, const std::vector<Way>& ways,
               const std::vector<const Gather*>& gathers);

  [[nodiscard]] ir::Bindings bindings_for(Arguments arguments) const;
  /// Operands that have only the extents which do not depend on the cut.
  [[nodiscard]] std::vector<Operand> whole_operands(const std::vector<Held>& sources) const;
  /// Plans it, the first time.
  const ir::Executable& executable(ir::Engine& engine);
  [[nodiscard]] Plan explain(ir::Engine& engine, const ir::Bindings& bindings) const;

private:
  enum class Kind : std::uint8_t {
    Scalar,
    First,
    Count,
    Extent,
    Element,
    Origin,
    Wraps,
    Array,
    Slots
  };
  struct Input {
    Kind kind;
    std::size_t number; ///< Of the survey's scalar, of the source or of the group.
    std::size_t part;   ///< The axis, or the leaf.
    ir::Handle node;
    std::uint32_t binding = 0;
  };
  struct Group {
    std::size_t source;
    Way way;
    std::size_t key_axes = 0;
  };

  Expr scalar_input(Kind kind, std::size_t number, std::size_t part, Type type = Type::I64);
  [[nodiscard]] std::optional<ArrayExpr> whole_input(std::size_t source) const;
  ArrayExpr array_input(Kind kind, std::size_t number, const Types& types, std::size_t rank);
  void add_reads(std::size_t number, const ReadGroup& group, const Rows& rows, const Gather* gather,
                 ir::Redirections& redirections);

  std::vector<Group> groups_;
  std::vector<Input> inputs_;
  std::optional<ir::Program> program_;
  std::shared_ptr<const ir::Executable> executable_;
};

} // namespace weft::ranks

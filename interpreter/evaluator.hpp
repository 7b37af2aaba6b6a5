// Lazy evaluation of scalar code, for one run of a program.
//
// Each node remembers its last value, which is current for as long as none of its free variables
// is bound to something else. So a shared node is evaluated once, and only if it is needed.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "dsl/src/ir/program.hpp"
#include "interpreter/task.hpp"
#include "interpreter/values.hpp"

namespace weft::interpreter {

/// What is bound or computed for the evaluator, and never by it.
template <class F>
concept NotScalarCode = ir::ArrayForm<F> || ir::OneOf<F, ir::Constant, ir::Variable, ir::Parameter>;

class Evaluator {
public:
  /// Computes an array that scalar code needs, for the values that the variables have now.
  using Make = std::function<void(const ir::Node& array)>;

  /// Gives the constants, inputs and parameters their values.
  Evaluator(const ir::Program& program, const ir::Bindings& bindings, Make make);

  /// Whether the array is stored. A read of any other computes the one element that it asks for.
  bool is_stored(const ir::Node& array) { return cell_of(array).is_stored; }
  ir::StoragePtr& storage_of(const ir::Node& array) { return cell_of(array).storage; }
  /// Whether it has been made since its variables last changed.
  bool is_made(const ir::Node& array) { return is_current(cell_of(array)); }
  void set_made(const ir::Node& array) { cell_of(array).set_at = now_; }

  /// Names the array operation that the scalar code from now on belongs to.
  void enter(const ir::Origin& operation) { operation_ = operation; }

  void bind(const ir::Exprs& variables, const Element& values);
  void bind(const ir::Exprs& variables, const Coordinates& values);
  void bind(const ir::ArrayExpr& parameter, ir::StoragePtr array);

  bool holds(const ir::Expr& condition);
  Element element(const ir::Exprs& leaves);
  Coordinates coordinates(const ir::Exprs& exprs);

private:
  using Time = std::uint64_t;
  static constexpr Time never = 0;

  struct Cell;
  using Cells = boost::container::small_vector<Cell*, 3>;

  /// One node's state.
  struct Cell {
    const ir::Node* node = nullptr;
    Time set_at = never;
    ir::Bits value = 0;
    Cells free;
    Cells operands;         ///< In the order of `for_each_operand`.
    Element leaves;         ///< A loop's final state, or the element last read of a nested fold.
    ir::StoragePtr storage; ///< An array that `is_stored`.
    bool is_stored = false;
    Task task;
  };

  Cell& cell_of(const ir::Node& node) { return cells_[program_.number(node)]; }
  static bool is_current(const Cell& cell);
  void set(Cell& cell, ir::Bits value) const;
  /// Whether the variable's value changed.
  bool bind(const ir::Expr& variable, ir::Bits value);

  void find_stored_arrays();
  const ir::Storage& made(Cell& array);
  void evaluate(Cell& root);
  /// Whether all are current. The others are pushed, to be evaluated first.
  bool have(std::span<Cell* const> cells);
  void resume(Cell& cell);
  [[nodiscard]] ir::Attribution blame(const Cell& failed) const;

  // Each either sets the cell or pushes what it lacks, and is then called again.
  void step(Cell& cell, const ir::Apply& apply);
  void step(Cell& cell, const ir::Require& require);
  void step(Cell& cell, const ir::Ravel& ravel);
  void step(Cell& cell, const ir::Unravel& unravel);
  void step(Cell& cell, const ir::Loop& loop);
  void step(Cell& cell, const ir::Project& project);
  void step(Cell& cell, const ir::Read& read);
  void step(Cell& cell, const ir::ExtentOf& extent);
  static void step(Cell& cell, const NotScalarCode auto& form);

  void check_index(const Cell& read, const Coordinates& index, detail::ExtentSpan extents) const;

  // In loops.cpp: the nodes that bind variables.
  Task run(Cell& cell, const ir::Loop& loop);
  Task read_nested(Cell& cell, Coordinates index, const ir::Generate& generate);
  Task read_nested(Cell& cell, Coordinates index, const ir::Fold& fold);

  // The values of nodes that are current.
  std::int64_t known_integer(const ir::Expr& expr);
  Element known_element(const ir::Exprs& leaves);
  Coordinates known_coordinates(const ir::Exprs& exprs);
  static Coordinates known_coordinates(std::span<Cell* const> cells);

  const ir::Program& program_;
  std::vector<Cell> cells_;
  Make make_;
  std::vector<Cell*> pending_;
  std::size_t waiting_ = 0; ///< How many of those wait for the array that is being made.
  int depth_ = 0;
  Time now_ = never + 1;
  ir::Origin operation_;
};

} // namespace weft::interpreter

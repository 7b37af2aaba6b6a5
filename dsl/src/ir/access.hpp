// How an index depends on the indices around it.
//
// The analysis sees code through `Formula`s, so the same rules serve the IR, where they describe
// each `Read`, and the compiler's graph, where reads have been composed by fusion.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "dsl/src/ir/ir.hpp"

namespace weft::ir {

/// Names a value of the code that is analysed.
using Term = std::uintptr_t;

/// How one value is made.
struct Formula {
  enum class Kind : std::uint8_t {
    Number,    ///< Is `number`.
    Invariant, ///< The same at every index, but known only when the program runs.
    Index,     ///< One of the indices that the analysis is in terms of.
    Data,      ///< Any other variable, such as a loop's state.
    Same,      ///< Equals its operand.
    Apply,     ///< `op`, on 64-bit integers.
    Ravel,     ///< Of (index…, extents…).
    Unravel,   ///< Of (position, extents…), for axis `number`.
    Computed,  ///< Any other function of its operands.
    Loaded,    ///< Depends on memory that its operands pick.
  };
  Kind kind;
  boost::container::small_vector<Term, 4> operands = {};
  std::int64_t number = 0;
  Op op = Op::Add;
};

/// A number, unless it is known only when the program runs.
using Coefficient = std::optional<std::int64_t>;

/// One axis of a read.
struct AxisAccess {
  enum class Kind : std::uint8_t {
    Affine,    ///< `offset`, plus each index times its stride. With no index, it is constant.
    Divided,   ///< That sum, divided by `bound` and truncated.
    Wrapped,   ///< That sum, modulo `bound`.
    Clamped,   ///< That sum, or else the nearest of an interval.
    Mirrored,  ///< That sum, reflected at 0 and at `bound` - 1.
    Irregular, ///< Another function of the indices alone. It has no strides or offset.
    DataDependent,
  };
  struct Summand {
    Term index;
    Coefficient stride;
  };

  Kind kind = Kind::Affine;
  boost::container::small_vector<Summand, 2> summands = {}; ///< In ascending order of index.
  Coefficient offset = {};
  Coefficient bound = {};
  /// Its value tells those of its indices. For a digit of an `Unravel`, all the digits together do.
  bool is_invertible = false;

  [[nodiscard]] bool is_invariant() const { return kind == Kind::Affine && summands.empty(); }
  [[nodiscard]] bool depends_on(Term index) const;
};

/// A read: how each axis is indexed.
using Access = std::vector<AxisAccess>;

bool depends_on(const Access& access, Term index);
/// Whether the access meets an element at most once as `indices` vary, and depends on no others.
bool is_one_to_one(const Access& access, std::span<const Term> indices);

/// Remembers what it has found, so that analysing all the reads of a function takes linear time.
class AccessAnalysis {
public:
  explicit AccessAnalysis(std::function<Formula(Term)> formula_of)
      : formula_of_(std::move(formula_of)) {}

  const AxisAccess& operator()(Term value);

private:
  std::function<Formula(Term)> formula_of_;
  std::unordered_map<Term, AxisAccess> known_;
};

/// For a `ReadAnalysis::term_of`.
Formula formula_in_ir(Term term);

/// The analysis of the IR, in terms of `Variable`s. A loop's counter is one more index.
class ReadAnalysis {
public:
  ReadAnalysis();

  static Term term_of(const Expr& value) { return reinterpret_cast<Term>(value.get()); }
  Access operator()(const Read& read);

private:
  AccessAnalysis analysis_;
};

} // namespace weft::ir

// A random program, while it is being built and after.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/random/dice.hpp"
#include "tests/random/untyped.hpp"

namespace weft::test::random {

/// The ways in which a program may fail. Most programs have none.
enum class Hazard { None, Index, Division, Shape, All };

/// How a program gets its input arrays and its host scalars.
/// A program that is `Varied` has mostly doubles, no hazards, and parameters for its input arrays.
enum class Passing { Captured, AsParameters, Varied };

class Draft {
public:
  /// Drafts that differ only in `variation` have the same structure, but other data and scalars.
  Draft(std::uint64_t seed, int variation, Passing passing);

  Dice dice;

  [[nodiscard]] bool is_varied() const { return passing_ == Passing::Varied; }
  [[nodiscard]] Hazard hazard() const { return hazard_; }
  [[nodiscard]] const std::vector<AnyAcc>& arrays() const { return arrays_; }
  [[nodiscard]] const std::string& trace() const { return trace_; }
  [[nodiscard]] const std::vector<detail::Handle>& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<detail::Argument>& arguments() const { return arguments_; }

  /// Whether to leave out a precaution against this kind of failure.
  bool risks(Hazard kind);

  template <class Build>
  auto without_risks(const Build& build) {
    const Hazard outer = std::exchange(hazard_, Hazard::None);
    auto built = build();
    hazard_ = outer;
    return built;
  }

  Type any_type();
  Type integer_type();
  Type real_type();
  Types any_types();
  Extents any_extents(int rank);
  Term constant(Type type);
  /// A scalar that the host knows, and that no kernel has compiled in.
  Term argument(Type type);

  /// Names an array, and offers it to the operations that follow.
  AnyAcc add(std::string_view operation, AnyAcc array);
  AnyAcc add_input(const Types& types, const Extents& extents);

  AnyAcc add_any();
  /// Adds `parameters` and then an operation, which later operations do not see.
  AnyAcc enclose(const std::vector<AnyAcc>& parameters) { return enclose(parameters, 1).back(); }
  /// The same for `count` operations. Gives the arrays that they add.
  std::vector<AnyAcc> enclose(const std::vector<AnyAcc>& parameters, int count);

  /// An earlier array, or else a new input. The trace lists it as an operand of the next array.
  AnyAcc operand(int lowest_rank, int highest_rank);
  AnyAcc operand(int rank) { return operand(rank, rank); }

private:
  detail::Bits value_of(Dice& source, Type type) const;
  Expr pass(Type type, detail::Bits scalar);
  ArrayExpr pass(const Types& types, const detail::StoragePtr& array);

  Dice data_;
  int variation_;
  Passing passing_;
  Hazard hazard_;
  std::int64_t long_extent_; ///< 0 in a program of small arrays.
  std::vector<AnyAcc> arrays_;
  std::vector<detail::Handle> parameters_;
  std::vector<detail::Argument> arguments_;
  int named_ = 0;
  std::string operands_;
  std::string trace_;
};

struct Operation {
  std::string_view name;
  int weight;
  AnyAcc (*build)(Draft&);
};

std::span<const Operation> primitive_operations();
std::span<const Operation> view_operations();
std::span<const Operation> algorithm_operations();
std::span<const Operation> control_operations();
std::span<const Operation> element_operations();
std::span<const Operation> nesting_operations();
std::span<const Operation> product_operations();

/// A `vmap` of a few operations.
AnyAcc any_vmap(Draft& draft);

/// Adds a few operations, and returns the arrays that are the program's results.
std::vector<AnyAcc> complete(Draft& draft);

} // namespace weft::test::random

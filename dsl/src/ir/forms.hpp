// The forms of the untyped IR, a pure, immutable graph of scalar and array nodes.
//
// A scalar node yields one primitive. An array node yields extents and, for each leaf of its
// element, an array of primitives. Arrays reach each other only through `Read`, so a map is a
// `Generate` that reads its source at its own index, and fusion is the inlining of reads.
//
// Scalar code is lazy: `Select` needs only the arm it chooses, and `Require` needs its value only
// if the condition holds. Array code is strict.
//
// A form's members are all that there is to say of its structure. Their types tell operands from
// binders and attributes, and fields.hpp derives every walk from that.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include <weft/detail/algorithms.hpp>
#include <weft/detail/build.hpp>
#include <weft/detail/comparison.hpp>
#include <weft/detail/derivative.hpp>
#include <weft/detail/stencil.hpp>

#include "dsl/src/ir/failure.hpp"
#include "dsl/src/ir/op_table.hpp"
#include "dsl/src/ir/types.hpp"

namespace weft::ir {

using detail::ArrayExpr;
using detail::ArrayExprs;
using detail::Combiner;
using detail::Expr;
using detail::Exprs;
using detail::Handle;
using detail::Space;
using detail::Storage;
using detail::StoragePtr;

struct ForeignFunctions;

/// Variables or parameters that the form binds. A `Space` binds its index, and a `Combiner` its two
/// operands.
template <class Variables>
struct Bound : Variables {
  Bound() = default;
  Bound(Variables variables) : Variables(std::move(variables)) {}
};

/// An attribute that prints as its name, if it is set.
template <detail::Message Name>
struct Flag {
  static constexpr std::string_view name = Name.text;
  bool is_set;

  Flag(bool value = false) : is_set(value) {}
  operator bool() const { return is_set; }
};

// Scalar forms.

struct Constant {
  static constexpr std::string_view name{};
  enum class Role : std::uint8_t {
    Literal, ///< Part of the program's structure.
    Slot,    ///< The user's scalar. A back end may compile it in, for as long as it stays the same.
    Extent,  ///< The user's extent, which is never compiled in.
  };
  Bits value = 0;
  Role role = Role::Literal;
};

/// Bound by a scalar function. The node's address is its identity.
struct Variable {
  static constexpr std::string_view name = "variable";
};

/// Bound by the program as a whole, or by a `Repeat`: a scalar or an array, as its signature says.
struct Parameter {
  static constexpr std::string_view name = "parameter";
};

/// Never fails: an integer division stands under a `Require` that its divisor is not zero.
struct Apply {
  static constexpr std::string_view name{};
  Op op;
  Exprs operands;
};

/// `value` if `holds`; otherwise a failure.
struct Require {
  static constexpr std::string_view name = "require";
  Expr holds;
  Expr value;
  Complaint complaint;
  Exprs details;
};

/// The row-major position of `index` within `extents`. Of rank 2 or more.
struct Ravel {
  static constexpr std::string_view name = "ravel";
  Exprs index;
  Exprs extents;
};

/// The inverse of `Ravel`, for one axis.
struct Unravel {
  static constexpr std::string_view name = "unravel";
  Expr position;
  Exprs extents;
  int axis;
};

/// for (state = initial, counter = first; counter < limit && test; state = next, ++counter).
/// Yields the final state, whose leaves `Project` picks.
struct Loop {
  static constexpr std::string_view name = "loop";
  Bound<Expr> counter;
  Expr first;
  Expr limit;
  Bound<Exprs> state;
  Exprs initial;
  Expr test;
  Exprs next;
};

struct Project {
  static constexpr std::string_view name = "project";
  Expr loop;
  int leaf;
};

struct Read {
  static constexpr std::string_view name = "read";
  ArrayExpr array;
  int leaf;
  Exprs index;
  /// Otherwise the index is inside the array whenever the reader's own index is inside its space.
  Flag<"checked"> is_checked;
};

/// An extent of an array that does not compute its extents from scalar nodes.
struct ExtentOf {
  static constexpr std::string_view name = "extent";
  ArrayExpr array;
  int axis;
};

// Array forms.

struct Input {
  static constexpr std::string_view name = "input";
  StoragePtr storage;
};

struct Generate {
  static constexpr std::string_view name = "generate";
  Space space;
  Exprs element;
  Flag<"stored"> must_store = false;
};

/// Combines `element` along `axis` of the space, in order, after `seed`. With no seed, the space's
/// extents fail if a row is empty.
struct Fold {
  static constexpr std::string_view name = "fold";
  Space space;
  Exprs element;
  int axis;
  Combiner combine;
  Exprs seed;
};

/// At each index of `segments`, combines `element` over the positions of a rank-1 space from
/// `first` up to `limit`, in order, after `seed`.
///
/// Only the library builds these. Its bounds fail unless the segments lie in the space one after
/// another, in row-major order, and, if there is no seed, unless each has an element.
struct FoldSegments {
  static constexpr std::string_view name = "fold_segments";
  Space space;
  Exprs element;
  Space segments;
  Expr first;
  Expr limit;
  Combiner combine;
  Exprs seed;
  Flag<"seed_last"> seeds_on_right = false; ///< The seed comes last instead.
};

/// Starts as `defaults`. Then, wherever in `space` `keep` holds, and in any order,
/// out(target) = combine(element, out(target)). A kept target outside the array is a failure.
struct Permute {
  static constexpr std::string_view name = "permute";
  Generate defaults;
  Space space;
  Exprs element;
  Expr keep;
  Exprs target;
  Combiner combine;
  Flag<"unique"> has_unique_targets = false;
  /// `combine` is not associative and commutative, so it never gets two partial results.
  Flag<"one_by_one"> is_one_by_one = false;
};

/// The elements of each row along the last axis, in ascending order of their first leaf, and
/// otherwise as they were. NaNs come last, and the two zeros are equal.
struct Sort {
  static constexpr std::string_view name = "sort";
  Space space;
  Exprs element;
};

/// The discrete Fourier transform along `axis`, with a negative exponent and no scale. `element`
/// has a real and an imaginary part.
struct Fourier {
  static constexpr std::string_view name = "fourier";
  Space space;
  Exprs element;
  int axis;
};

/// An array of `extents`. Each index of the space writes its elements, whose leaves follow one
/// another in `elements`, at row-major `positions` that no other has. Those that none writes are
/// the gaps in a view of the caller's memory.
struct Spread {
  static constexpr std::string_view name = "spread";
  Space space;
  Exprs elements;
  Exprs positions;
  Exprs extents;
};

/// What the user's function makes of `arguments` or, on a back end that it has none for,
/// `fallback`. Only the chosen side is computed. `extents` are the fallback's.
struct Foreign {
  static constexpr std::string_view name = "foreign";
  std::shared_ptr<const ForeignFunctions> functions;
  Exprs extents;
  ArrayExprs arguments;
  ArrayExpr fallback;
};

// Forms that yield several arrays, which `Part` picks. Their own signature has no leaves.

/// Binds `prefix` at each index to the combination, in order, of `element` along `axis` up to and
/// including that index. Each output then writes one element there, if `keep` holds. One over a
/// space of several axes is expanded like a `Composite`, and only that may run backward.
///
/// Only the library builds these. It sees to it that the targets which are kept differ, are inside
/// the extents and do not depend on `prefix`, and that elements which no index writes are never
/// used.
struct Scan {
  static constexpr std::string_view name = "scan";
  struct Output {
    Exprs extents;
    Expr keep;
    Expr target; ///< A row-major position.
    Exprs element;
  };
  Space space;
  Exprs element;
  Combiner combine;
  Bound<Exprs> prefix;
  std::vector<Output> outputs;
  int axis = 0;
  Flag<"backward"> is_backward = false;
};

/// Takes a state along `axis` of the space, from `initial`. At each index, `step` gets the state
/// and `element`, and gives the next state and what `emitted` is bound to for the outputs, which
/// are as a `Scan`'s. Neither `initial` nor `step` depends on the position along `axis`.
///
/// Yields the outputs, and then each row's last state.
struct Recur {
  static constexpr std::string_view name = "recur";
  struct Step {
    Bound<Exprs> state;
    Bound<Exprs> element;
    Exprs next;
    Exprs emitted;
  };
  Space space;
  Exprs element;
  int axis;
  Flag<"backward"> is_backward;
  Exprs initial;
  Step step;
  Bound<Exprs> emitted;
  std::vector<Scan::Output> outputs;
};

/// Yields a vector as long as the rank-1 space, which begins with `element` wherever `keep` holds,
/// in order; and, unless the space is empty, a scalar that counts those.
struct Compact {
  static constexpr std::string_view name = "compact";
  Space space;
  Expr keep;
  Exprs element;
};

/// Only the chosen arrays are computed, or can fail.
struct Branch {
  static constexpr std::string_view name = "branch";
  Expr condition;
  ArrayExprs if_true;
  ArrayExprs if_false;
};

/// for (state = initial; test; state = next), where `state` are array `Parameter`s that it binds.
struct Repeat {
  static constexpr std::string_view name = "repeat";
  Bound<ArrayExprs> state;
  ArrayExprs initial;
  Expr test;
  ArrayExprs next;
};

/// Stacks each result over the index of the rank-1 space `rows`. It fails unless a result has the
/// same shape in every row. `arguments` are computed even if there is no row.
struct Vmap {
  static constexpr std::string_view name = "vmap";
  struct Result {
    ArrayExpr row;
    /// Those of a row if they are `uniform`, or if there is no row. They are free of its index.
    Exprs extents;
    Flag<"uniform"> is_uniform;
  };
  Space rows;
  ArrayExprs arguments;
  std::vector<Result> results;
};

/// `bracketed` if `function` is associative, and commutative too if it `must_commute`; otherwise
/// `in_order`. That is decided before a back end runs. Both have the same extents.
struct IfAssociative {
  static constexpr std::string_view name = "if_associative";
  Combiner function;
  Flag<"commutative"> must_commute;
  ArrayExprs bracketed;
  ArrayExprs in_order;
};

/// An operation of the library, which keeps its identity so that a transformation can treat it as a
/// whole. It means `body`, which is built over `arguments`, and replaces it before a back end runs.
struct Composite {
  struct Stencil {
    static constexpr std::string_view name = "stencil";
    std::vector<detail::Edge::Rule> edges; ///< Of each axis of each argument.
  };
  struct ScanAlongAxis {
    static constexpr std::string_view name = "scan";
    int axis;
    detail::From from;
    detail::ScanKind kind;
  };
  /// The `body` of these two has only the result's shape. Their steps are built when they are
  /// replaced.
  struct Solve {
    static constexpr std::string_view name = "solve";
  };
  struct Cholesky {
    static constexpr std::string_view name = "cholesky";
  };
  using Operation = std::variant<Stencil, ScanAlongAxis, Solve, Cholesky>;

  [[nodiscard]] bool is_solver() const {
    return std::holds_alternative<Solve>(operation) || std::holds_alternative<Cholesky>(operation);
  }

  static constexpr std::string_view name = "composite";
  Operation operation;
  ArrayExprs arguments;
  ArrayExprs body;
};

/// Yields `results`, which are a function of `parameters`, for `arguments`; and then their
/// derivatives. Forwards, those are the results' tangents along `seeds`. In reverse, they are
/// `seeds` pulled back to the arguments. A Jacobian has one argument, one result and no seeds.
struct Derivative {
  static constexpr std::string_view name = "derivative";
  using Mode = detail::DerivativeMode;
  struct Result {
    ArrayExpr value;
    Exprs extents; ///< In terms of the arguments. None if that would take array work.
  };
  Mode mode;
  Bound<ArrayExprs> parameters;
  ArrayExprs arguments;
  std::vector<Result> results;
  ArrayExprs seeds;
  Expr tape_bytes; ///< What each loop may keep of its states.
};

/// Yields `body`, which is a function of `copies` of the arguments. In reverse, the arguments'
/// adjoints are `pulled`, for which `given` are the results and then their adjoints.
struct CustomRule {
  static constexpr std::string_view name = "custom_rule";
  ArrayExprs arguments;
  ArrayExprs copies;
  ArrayExprs body;
  Bound<ArrayExprs> given;
  ArrayExprs pulled;
};

struct Part {
  static constexpr std::string_view name = "part";
  ArrayExpr whole;
  int number;
};

using Form = std::variant<Constant, Variable, Parameter, Apply, Require, Ravel, Unravel, Loop,
                          Project, Read, ExtentOf, Input, Generate, Fold, FoldSegments, Permute,
                          Sort, Fourier, Spread, Foreign, Scan, Recur, Compact, Branch, Repeat,
                          Vmap, IfAssociative, Composite, Derivative, CustomRule, Part>;

// A pass names the forms that it has nothing to do for, so that a new one does not compile until
// each pass has a case for it.

template <class F, class... Any>
concept OneOf = (std::same_as<F, Any> || ...);

template <class F>
concept ScalarForm =
    OneOf<F, Constant, Variable, Apply, Require, Ravel, Unravel, Loop, Project, Read, ExtentOf>;

template <class F>
concept ArrayForm = OneOf<F, Input, Generate, Fold, FoldSegments, Permute, Sort, Fourier, Spread,
                          Foreign, Scan, Recur, Compact, Branch, Repeat, Vmap, IfAssociative,
                          Composite, Derivative, CustomRule, Part>;

template <class F>
concept FormWithParts = OneOf<F, Scan, Recur, Compact, Branch, Repeat, Vmap, IfAssociative,
                              Composite, Derivative, CustomRule>;

/// Transformations replace these before the compiler sees a program.
template <class F>
concept TransformedForm = OneOf<F, Vmap, IfAssociative, Composite, Derivative, CustomRule>;

} // namespace weft::ir

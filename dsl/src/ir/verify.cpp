// The type rules of the untyped IR. The typed surface should make them impossible to break.
#include <algorithm>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/program.hpp"

namespace weft::ir {
namespace {

class Verifier {
public:
  explicit Verifier(const Node& node) : node_(node) {}

  void operator()(const Apply& x) const {
    ensure(std::ssize(x.operands) == info(x.op).arity, "an operation has its number of operands");
    const Type first = x.operands.front()->type();
    const Type last = x.operands.back()->type();
    const OpKind kind = info(x.op).kind;
    if (x.op == Op::BitCast) {
      ensure(bytes_of(first) == bytes_of(node_.type()), "a bit cast keeps the size");
    } else if (x.op == Op::Cast) {
      ensure((first != Type::F16 || node_.type() == Type::F32) &&
                 (node_.type() != Type::F16 || is_float(first)),
             "a half converts from a float, and to F32");
    } else if (kind == OpKind::Choice) {
      ensure(first == Type::Bool && x.operands[1]->type() == last, "a select's arms are alike");
    } else {
      ensure(last == (x.op == Op::Ldexp ? Type::I32 : first), "operands have one type");
      ensure(first != Type::F16 || kind == OpKind::Hint, "a half has no arithmetic");
      if (kind == OpKind::ExactFloat || kind == OpKind::LibraryCall)
        ensure(is_float(first), "a maths function takes floats");
      if (kind == OpKind::Integer || kind == OpKind::BitCount)
        ensure(!is_float(first), "a bit operation takes integers");
    }
  }

  void operator()(const Require& x) const {
    condition(x.holds);
    indices(x.details, x.details.size());
    ensure(std::ssize(x.details) <= max_details, "a failure's details fit their record");
  }

  void operator()(const Ravel& x) const { indices(x.index, x.extents.size()); }

  void operator()(const Unravel& x) const {
    ensure(x.axis < std::ssize(x.extents), "an unravelled axis exists");
  }

  void operator()(const Loop& x) const {
    indices({x.counter, x.first, x.limit}, 3);
    condition(x.test);
    element(x.state);
    element(x.initial);
    element(x.next);
    outside_loop(joined({x.first, x.limit}, x.initial), joined({x.counter}, x.state));
  }

  void operator()(const Read& x) const {
    indices(x.index, static_cast<std::size_t>(x.array->signature.rank));
  }

  void operator()(const Generate& x) const { elements(x.space, x.element); }

  void operator()(const Fold& x) const {
    elements(x.space, x.element);
    combiner(x.combine);
    ensure(x.axis < std::ssize(x.space.extents), "a folded axis exists");
    if (!x.seed.empty()) element(x.seed);
  }

  void operator()(const FoldSegments& x) const {
    indices(x.space.extents, 1);
    indices({x.first, x.limit}, 2);
    element(x.element);
    combiner(x.combine);
    if (!x.seed.empty()) element(x.seed);
  }

  void operator()(const Compact& x) const {
    indices(x.space.extents, 1);
    condition(x.keep);
  }

  void operator()(const Permute& x) const {
    (*this)(x.defaults);
    elements(x.space, x.element);
    condition(x.keep);
    indices(x.target, x.defaults.space.extents.size());
    combiner(x.combine);
  }

  void operator()(const Sort& x) const {
    elements(x.space, x.element);
    ensure(!x.space.index.empty(), "a sort has an axis");
  }

  void operator()(const Fourier& x) const {
    elements(x.space, x.element);
    ensure(x.axis < std::ssize(x.space.extents) && x.element.size() == 2,
           "complex numbers are transformed along an axis");
  }

  void operator()(const Spread& x) const {
    indices(x.space.extents, x.space.index.size());
    indices(x.positions, x.positions.size());
    indices(x.extents, node_.signature.rank);
    const auto& leaves = node_.signature.leaves;
    ensure(x.elements.size() == x.positions.size() * leaves.size(), "each position has an element");
    for (std::size_t k = 0; k != x.elements.size(); ++k)
      ensure(x.elements[k]->type() == leaves[k % leaves.size()], "an element has the array's type");
  }

  void operator()(const Scan& x) const {
    ensure(x.axis < std::ssize(x.space.index) && (!x.is_backward || x.space.index.size() > 1),
           "a scan has its axis, and a flat one runs forward");
    for (const Exprs* leaves : {&x.combine.left, &x.combine.right, &x.combine.result,
                                static_cast<const Exprs*>(&x.prefix)})
      same_types(*leaves, x.element);
    outputs(x.outputs);
  }

  void operator()(const Recur& x) const {
    const auto& [state, element, next, emitted] = x.step;
    same_types(x.initial, state);
    same_types(next, state);
    same_types(x.element, element);
    same_types(x.emitted, emitted);
    for (const Exprs* leaves : {&x.initial, &next, &emitted})
      for (const Expr& leaf : *leaves)
        ensure(!depends_on(*leaf, *x.space.index.at(x.axis)), "a step does not see its position");
    outputs(x.outputs);
  }

  void operator()(const Vmap& x) const {
    indices(x.rows.extents, 1);
    for (const Vmap::Result& result : x.results)
      indices(result.extents, static_cast<std::size_t>(result.row->signature.rank));
  }

  void operator()(const IfAssociative& x) const { alike(x.bracketed, x.in_order); }

  void operator()(const Derivative& x) const { alike(x.parameters, x.arguments); }

  void operator()(const CustomRule& x) const {
    alike(x.arguments, x.copies);
    alike(x.arguments, x.pulled);
  }

  void operator()(const Branch& x) const {
    condition(x.condition);
    alike(x.if_true, x.if_false);
  }

  void operator()(const Repeat& x) const {
    condition(x.test);
    alike(x.state, x.initial);
    alike(x.state, x.next);
    outside_loop(x.initial, x.state);
  }

  void operator()(const Foreign& x) const {
    indices(x.extents, static_cast<std::size_t>(x.fallback->signature.rank));
  }

  /// These have no operands that could disagree.
  void operator()(const OneOf<Constant, Variable, Parameter, Project, ExtentOf, Input, Composite,
                              Part> auto& /*form*/) const {}

private:
  static void condition(const Expr& expr) {
    ensure(expr->type() == Type::Bool, "a test is a bool");
  }

  static void same_types(const Exprs& some, const Exprs& others) {
    ensure(signature_of(some).leaves == signature_of(others).leaves,
           "values that stand for each other have one type");
  }

  static void outputs(const std::vector<Scan::Output>& list) {
    for (const Scan::Output& output : list) {
      condition(output.keep);
      indices({output.target}, 1);
    }
  }

  static void alike(const ArrayExprs& some, const ArrayExprs& others) {
    const auto match = [](const ArrayExpr& a, const ArrayExpr& b) {
      return a->signature.rank == b->signature.rank && a->signature.leaves == b->signature.leaves;
    };
    ensure(std::ranges::equal(some, others, match), "arrays that replace each other are alike");
  }

  /// A loop binds its state in all its operands, so no other check sees a use of it in `initial`.
  static void outside_loop(const auto& initial, const auto& state) {
    std::vector<const Node*> own = nodes_of(state);
    std::ranges::sort(own);
    for (const Handle& start : initial)
      for (const Node* used : start->free)
        ensure(!std::ranges::binary_search(own, used), "a loop does not start from its own state");
  }

  static void indices(const Exprs& exprs, std::size_t count) {
    const auto is_index = [](const Expr& expr) { return expr->type() == Type::I64; };
    ensure(exprs.size() == count && std::ranges::all_of(exprs, is_index),
           "there is one 64-bit integer for each axis");
  }

  void element(const Exprs& leaves) const {
    ensure(signature_of(leaves).leaves == node_.signature.leaves, "an element has its node's type");
  }

  void elements(const Space& space, const Exprs& leaves) const {
    indices(space.extents, space.index.size());
    element(leaves);
  }

  void combiner(const Combiner& combine) const {
    for (const Exprs* leaves : {&combine.left, &combine.right, &combine.result}) element(*leaves);
  }

  const Node& node_;
};

} // namespace

void verify(const Program& program) {
  std::vector<bool> is_bound(program.nodes().size());
  for (const Node* node : program.nodes()) {
    std::visit(Verifier(*node), node->form);
    for (const Node* binder : binders_of(*node)) {
      ensure(!is_bound[program.number(*binder)], "a variable is bound once");
      is_bound[program.number(*binder)] = true;
    }
  }
}

} // namespace weft::ir

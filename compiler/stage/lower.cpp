// A node is lowered once for each binding of the variables that it depends on: its value lives in
// the innermost frame that binds one of them. A read of a fused array opens a frame for that
// array's index; a read of a nested fold becomes a loop. The walk uses an explicit stack, and
// recurses only into loops.
#include "compiler/stage/lower.hpp"

#include <algorithm>

#include "compiler/graph/strict.hpp"
#include "dsl/src/ir/algebra.hpp"

namespace weft::compiler {
namespace {

constexpr int deepest_fold = 1024;

/// Calls `f` on the scalar operands that are lowered before `node`, in the frame of `node`.
template <class F>
void for_each_prerequisite(const ir::Node& node, F f) {
  if (const auto* loop = node.as<ir::Loop>()) {
    f(*loop->first);
    f(*loop->limit);
    for (const ir::Expr& initial : loop->initial) f(*initial);
    return;
  }
  ir::for_each_operand(node, [&](const ir::Node& operand) {
    if (!operand.is_array()) f(operand);
  });
}

Values fresh_variables(Graph& graph, const ir::Signature& signature) {
  Values variables;
  for (const Type type : signature.leaves) variables.push_back(graph.variable(type));
  return variables;
}

} // namespace

std::optional<Bits> fixed_value(const ir::Program& program, const std::vector<bool>& is_promoted,
                                const ir::Node& constant) {
  using Role = ir::Constant::Role;
  const auto [value, role] = std::get<ir::Constant>(constant.form);
  const bool is_fixed =
      role == Role::Literal || (role == Role::Slot && !is_promoted[program.binding(constant)]);
  return is_fixed ? std::optional(value) : std::nullopt;
}

Lowering::Lowering(Environment& environment, const ir::Node& operation)
    : environment_(environment), graph_(environment.plan.graph), operation_(operation),
      label_{ir::attribute(operation.origin)}, outermost_{.valid = graph_.boolean(true)} {}

const Values* Lowering::find(const ir::Node& node, Frame& frame) const {
  const Frame& home = home_of(node, frame);
  if (&home == &outermost_) return environment_.scalars.find(&node);
  const auto found = home.lowered.find(&node);
  return found != home.lowered.end() ? &found->second : nullptr;
}

void Lowering::record(Frame& home, const ir::Node& node, Values values) {
  if (&home == &outermost_) {
    environment_.scalars.set(&node, std::move(values));
  } else {
    home.lowered[&node] = std::move(values);
  }
}

Values Lowering::lower(const ir::Exprs& exprs, const ir::Exprs& variables, const Values& values) {
  Frame frame = bind(outermost_, outermost_.valid, operation_.origin, variables, values);
  return lower_in(frame, exprs);
}

Values Lowering::variables_like(const ir::Exprs& leaves) {
  return fresh_variables(graph_, ir::signature_of(leaves));
}

Combine Lowering::combine(const ir::Combiner& combiner) {
  const Values left = variables_like(combiner.left);
  const Values right = variables_like(combiner.right);
  return {{.parameters = joined(left, right),
           .results = combine_in(outermost_, operation_.origin, combiner, left, right)},
          ir::recognise(combiner, [&](const ir::Node& constant) {
            return environment_.fixed_value(constant);
          })};
}

Values Lowering::seeded(const ir::Combiner& combiner, const ir::Exprs& seed, bool seeds_on_right,
                        Value has_elements, const Values& total) {
  if (seed.empty()) return total;
  const Values start = lower(seed);
  const Values combined =
      combine_in(outermost_, operation_.origin, combiner, seeds_on_right ? total : start,
                 seeds_on_right ? start : total);
  Values result = select(has_elements, combined, start);
  // A seed is an operand, so its failure counts even if the combiner goes on to ignore it.
  for (Value& leaf : result) leaf = graph_.after(leaf, start);
  return result;
}

Value Lowering::in_bounds(const Values& index, const Values& extents) {
  Value inside = graph_.boolean(true);
  for (std::size_t axis = 0; axis != index.size(); ++axis)
    inside = graph_.apply(Op::And, inside, graph_.apply(Op::InBounds, index[axis], extents[axis]));
  return inside;
}

Value Lowering::require_inside(Site site, Value holds, Value value, const Values& index,
                               const Values& extents) {
  Values details;
  for (const Values* shape : {&index, &extents}) {
    details.push_back(graph_.index(std::ssize(*shape)));
    details.insert(details.end(), shape->begin(), shape->end());
  }
  return require(std::move(site), holds, value, details);
}

Value Lowering::require(Site site, Value holds, Value value, const Values& details) {
  if (graph_.integer(holds) == 1) return value;
  const Value number = graph_.make({Kind::Site, Type::I32, {}, environment_.plan.sites.size()});
  environment_.plan.sites.push_back(std::move(site));
  GraphNode node{Kind::Require, graph_.type(value), {}, 0, {holds, value, number}};
  node.operands.insert(node.operands.end(), details.begin(), details.end());
  return graph_.make(node);
}

Values Lowering::select(Value condition, Values if_true, const Values& if_false) {
  for (std::size_t leaf = 0; leaf != if_true.size(); ++leaf)
    if_true[leaf] = graph_.select(condition, if_true[leaf], if_false[leaf]);
  return if_true;
}

Lowering::Frame Lowering::bind(Frame& parent, Value valid, const ir::Origin& origin,
                               const ir::Exprs& variables, const Values& values) {
  Frame frame{
      .parent = &parent, .valid = valid, .origin = origin, .is_unchecked = parent.is_unchecked};
  for (std::size_t k = 0; k != variables.size(); ++k) {
    frame.variables.push_back(variables[k].get());
    frame.lowered[variables[k].get()] = {values[k]};
  }
  return frame;
}

Lowering::Frame& Lowering::home_of(const ir::Node& node, Frame& frame) {
  const auto is_free = [&](const ir::Node* variable) {
    return std::ranges::binary_search(node.free, variable);
  };
  Frame* home = &frame;
  while (home->parent != nullptr && std::ranges::none_of(home->variables, is_free))
    home = home->parent;
  return *home;
}

Values Lowering::lower_in(Frame& frame, const ir::Exprs& exprs) {
  Values values;
  for (const ir::Expr& expr : exprs) values.push_back(lower_in(frame, expr));
  return values;
}

Value Lowering::lower_in(Frame& frame, const ir::Expr& expr) {
  std::vector<std::pair<const ir::Node*, Frame*>> stack;
  const auto require_first = [&](const ir::Node& node, Frame& in) {
    if (find(node, in) == nullptr) stack.emplace_back(&node, &in);
  };
  for (require_first(*expr, frame); !stack.empty();) {
    const auto [node, user] = stack.back();
    if (find(*node, *user) != nullptr) {
      stack.pop_back();
      continue;
    }
    const auto waiting = std::ssize(stack);
    Frame& home = home_of(*node, *user);
    for_each_prerequisite(*node,
                          [&, in = user](const ir::Node& operand) { require_first(operand, *in); });
    const auto* read = node->as<ir::Read>();
    const auto* source = read != nullptr ? read->array->as<ir::Generate>() : nullptr;
    if (std::ssize(stack) == waiting && source != nullptr &&
        !environment_.stored.contains(read->array.get())) {
      Frame& inlined = *address_of(*read, home).inlined;
      for (const ir::Expr& leaf : source->element) require_first(*leaf, inlined);
    }
    std::reverse(stack.begin() + waiting, stack.end());
    if (std::ssize(stack) == waiting) record(home, *node, lower_node(*node, home, user->origin));
  }
  return find(*expr, frame)->front();
}

Values Lowering::lower_node(const ir::Node& node, Frame& frame, const ir::Origin& enclosing) {
  const auto one = [&](const ir::Expr& expr) { return lower_in(frame, expr); };
  const auto each = [&](const ir::Exprs& exprs) { return lower_in(frame, exprs); };
  if (node.as<ir::Loop>() != nullptr) return lower_loop(node, frame, enclosing);
  return {std::visit(Overloaded{
      [&](const ir::Constant&) { return lower_constant(node); },
      [&](const ir::Apply& x) {
        const Values operands = each(x.operands);
        if (x.op == Op::After) return after(operands.front(), operands.back());
        return graph_.make({Kind::Apply, node.type(), x.op, 0, {operands.begin(), operands.end()}});
      },
      [&](const ir::Require& x) {
        return require({x.complaint, ir::attribute(node.origin, enclosing)}, one(x.holds),
                       one(x.value), each(x.details));
      },
      [&](const ir::Ravel& x) { return graph_.ravel(each(x.index), each(x.extents)); },
      [&](const ir::Unravel& x) {
        return graph_.unravel(one(x.position), each(x.extents))[x.axis];
      },
      [&](const ir::Project& x) { return (*find(*x.loop, frame))[x.leaf]; },
      [&](const ir::Read&) { return lower_read(node, frame, enclosing); },
      [&](const ir::ExtentOf& x) { return environment_.stored.at(x.array.get()).extents[x.axis]; },
      []<class F>(const F&) -> Value
        requires ir::ArrayForm<F> || ir::OneOf<F, ir::Variable, ir::Parameter, ir::Loop>
      { ir::internal_error("a variable is unbound"); },
      },
      node.form)};
}

/// What `first` loads may have failed in the kernel that stored it.
Value Lowering::after(Value first, Value value) {
  for (const Value part : device_cone(graph_, {&first, 1}, LoopBodies::Enter))
    if (graph_[part].kind == Kind::Load)
      environment_.plan.buffers[graph_[part].immediate].failure_counts = true;
  return graph_.after(value, {first});
}

Value Lowering::lower_constant(const ir::Node& node) {
  if (const auto value = environment_.fixed_value(node))
    return graph_.constant(node.type(), *value);
  const Value symbol = graph_.fresh(Kind::Symbol, node.type());
  environment_.plan.scalar_inputs.push_back({environment_.program.binding(node), symbol});
  return symbol;
}

Values Lowering::lower_loop(const ir::Node& node, Frame& frame, const ir::Origin& enclosing) {
  const auto& form = *node.as<ir::Loop>();
  LoopOperands loop{.guard = graph_.boolean(true),
                    .first = lower_in(frame, form.first),
                    .limit = lower_in(frame, form.limit),
                    .initial = lower_in(frame, form.initial),
                    .counter = graph_.variable(),
                    .state = fresh_variables(graph_, node.signature),
                    .test = {},
                    .next = {},
                    .failure = graph_.no_failure()};
  Frame counted =
      bind(frame, frame.valid, enclosing, {ir::Expr(form.counter.get())}, {loop.counter});
  Frame body = bind(counted, frame.valid, enclosing, form.state, loop.state);
  loop.test = lower_in(body, form.test);
  loop.next = lower_in(body, form.next);
  return make_loop(graph_, std::move(loop));
}

Values Lowering::extents_in(Frame& home, const ir::Node& array) {
  if (const auto known = environment_.stored.find(&array); known != environment_.stored.end())
    return known->second.extents;
  Frame frame = bind(home, home.valid, array.origin, {}, {});
  return lower_in(frame, detail::extents_of(ir::ArrayExpr(&array)));
}

Lowering::Address Lowering::address_of(const ir::Read& read, Frame& frame) {
  const ir::Node& array = *read.array;
  Frame& home = home_of(array, frame);
  Address at{lower_in(frame, read.index), extents_in(home, array), frame.valid, nullptr};
  // An index that is inside is safe however it was reached, so all paths to an element share it.
  if (read.is_checked || frame.is_unchecked) at.valid = in_bounds(at.index, at.extents);
  if (environment_.stored.contains(&array)) return at;
  std::unique_ptr<Frame>& inlined = home.inlined[{&array, at.index, at.valid}];
  if (!inlined) {
    const auto* generate = array.as<ir::Generate>();
    inlined = std::make_unique<Frame>(
        bind(home, at.valid, array.origin,
             generate != nullptr ? generate->space.index : ir::Exprs(), at.index));
    inlined->is_unchecked = frame.is_unchecked || array.is_nested;
  }
  at.inlined = inlined.get();
  return at;
}

Value Lowering::lower_read(const ir::Node& node, Frame& frame, const ir::Origin& enclosing) {
  const auto& read = *node.as<ir::Read>();
  const ir::Node& array = *read.array;
  if (environment_.is_on_host(array)) return environment_.stored.at(&array).on_host[read.leaf];
  const Address at = address_of(read, frame);
  const auto& [index, extents, valid, inlined] = at;
  Value element = inlined != nullptr
                      ? element_of(array, at)[read.leaf]
                      : load(environment_.stored.at(&array), read.leaf, index, extents, valid);
  if (const auto table = environment_.tables.find(&array); table != environment_.tables.end()) {
    const auto& [is_stored, copy] = table->second;
    element = graph_.select(
        is_stored, load(copy, read.leaf, index, extents, graph_.apply(Op::And, valid, is_stored)),
        element);
  }
  if (!read.is_checked) return element;
  return require_inside({ir::read_outside, ir::attribute(node.origin, enclosing)}, valid, element,
                        index, extents);
}

Value Lowering::load(const StoredArray& array, int leaf, const Values& index, const Values& extents,
                     Value valid) {
  const BufferId buffer = array.leaves[leaf];
  return graph_.load(environment_.plan.buffers[buffer].type, buffer, graph_.ravel(index, extents),
                     valid);
}

const Values& Lowering::element_of(const ir::Node& array, const Address& at) {
  Frame& frame = *at.inlined;
  if (!frame.element.empty()) return frame.element;
  const auto* generate = array.as<ir::Generate>();
  frame.element = generate != nullptr ? lower_in(frame, generate->element)
                                      : nested_fold(array, frame, at.index);
  label_.fused.push_back(ir::attribute(array.origin));
  return frame.element;
}

Values Lowering::counted_loop(Value first, Value limit, const Values& initial,
                              const LoopStep& step) {
  LoopOperands loop{.guard = graph_.boolean(true),
                    .first = first,
                    .limit = limit,
                    .initial = initial,
                    .counter = graph_.variable(),
                    .state = {},
                    .test = graph_.boolean(true),
                    .next = {},
                    .failure = graph_.no_failure()};
  for (const Value leaf : initial) loop.state.push_back(graph_.variable(graph_.type(leaf)));
  loop.next = step(loop.counter, loop.state);
  return make_loop(graph_, std::move(loop));
}

/// The same loop in blocks. The leaves that are `sums` start each block at zero, and the blocks'
/// totals are added in `double`, so their error does not grow with the count.
Values Lowering::loop_in_blocks(Value first, Value limit, const Values& initial,
                                const LoopStep& step, const std::vector<bool>& sums) {
  const auto on_sums = [&](Values leaves, const auto& change) {
    for (std::size_t k = 0; k != leaves.size(); ++k)
      if (sums[k]) leaves[k] = change(k, leaves[k]);
    return leaves;
  };
  const auto widen = [&](std::size_t /*k*/, Value sum) { return graph_.cast(Type::F64, sum); };
  const auto add_block = [&](Value block, const Values& totals) {
    const Value length = graph_.index(1 << ir::summed_block_bits);
    const Value begin = graph_.apply(Op::Mul, block, length);
    const Value zero = graph_.constant(Type::F32, detail::to_bits(-0.0F));
    const Values zeroed = on_sums(totals, [&](std::size_t /*k*/, Value /*total*/) { return zero; });
    const Values own = counted_loop(
        graph_.apply(Op::Max, begin, first),
        graph_.apply(Op::Min, graph_.apply(Op::Add, begin, length), limit), zeroed, step);
    return on_sums(own, [&](std::size_t k, Value sum) {
      return graph_.apply(Op::Add, totals[k], widen(k, sum));
    });
  };
  const Value last_block = graph_.apply(Op::Shr, graph_.apply(Op::Sub, limit, graph_.index(1)),
                                        graph_.index(ir::summed_block_bits));
  const Values totals =
      counted_loop(graph_.index(0), graph_.apply(Op::Add, last_block, graph_.index(1)),
                   on_sums(initial, widen), add_block);
  return on_sums(totals,
                 [&](std::size_t /*k*/, Value total) { return graph_.cast(Type::F32, total); });
}

/// With no seed, the loop starts from the row's first element.
Values Lowering::nested_fold(const ir::Node& array, Frame& home, Values index) {
  if (++fold_depth_ > deepest_fold) {
    ir::raise(ir::ErrorKind::Unsupported, ir::attribute(array.origin),
              "more than " + std::to_string(deepest_fold) +
                  " reductions are chained inside one scalar function; write the chain with "
                  "iterate or for_loop");
  }
  ir::ensure(array.as<ir::Fold>() != nullptr, "only maps and folds stay nested");
  const auto& fold = *array.as<ir::Fold>();
  index.insert(index.begin() + fold.axis, graph_.index(0));
  const auto element_at = [&](Value at) {
    index[fold.axis] = at;
    Frame frame = bind(home, home.valid, array.origin, fold.space.index, index);
    return lower_in(frame, fold.element);
  };
  const auto step = [&](Value at, const Values& total) {
    return combine_in(home, array.origin, fold.combine, total, element_at(at));
  };

  const bool has_seed = !fold.seed.empty();
  const Value first = graph_.index(has_seed ? 0 : 1);
  const Value limit = lower_in(home, fold.space.extents[fold.axis]);
  const Values initial = has_seed ? lower_in(home, fold.seed) : element_at(graph_.index(0));
  const std::vector<bool> sums = ir::float_sums(fold.combine);
  Values total = std::ranges::count(sums, true) == 0
                     ? counted_loop(first, limit, initial, step)
                     : loop_in_blocks(first, limit, initial, step, sums);
  --fold_depth_;
  return total;
}

Values Lowering::combine_in(Frame& home, const ir::Origin& origin, const ir::Combiner& combiner,
                            Values left, const Values& right) {
  ir::Exprs variables = combiner.left;
  variables.insert(variables.end(), combiner.right.begin(), combiner.right.end());
  left.insert(left.end(), right.begin(), right.end());
  Frame frame = bind(home, home.valid, origin, variables, left);
  return lower_in(frame, combiner.result);
}

} // namespace weft::compiler

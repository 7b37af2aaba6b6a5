// Making nodes, and deleting them without recursion.
#include "dsl/src/ir/ir.hpp"
#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/spare_blocks.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>

namespace weft {
namespace ir {
namespace {

void find_free_variables(Node& node) {
  auto& free = node.free;
  if (node.as<Variable>() != nullptr || node.as<Parameter>() != nullptr) free.push_back(&node);
  boost::container::small_vector<const Node*, 8> binders;
  for_each_handle(std::as_const(node.form), [&](FieldRole role, const Handle& operand) {
    if (role == FieldRole::Binder) binders.push_back(operand.get());
    for (const Node* variable : operand->free) {
      if (free.empty() || std::less{}(free.back(), variable)) {
        free.push_back(variable);
      } else if (const auto place = std::ranges::lower_bound(free, variable); *place != variable) {
        free.insert(place, variable);
      }
    }
  });
  for (const Node* bound : binders) free.erase(std::ranges::lower_bound(free, bound));
  node.is_nested = std::ranges::any_of(
      free, [](const Node* variable) { return variable->as<Variable>() != nullptr; });
}

/// Lists of up to 64 bytes are rounded up to a multiple of this.
constexpr std::size_t list_grain = 16;

struct ThreadState {
  SpareBlocks nodes;
  std::array<SpareBlocks, 4> lists;
  const Node* pending = nullptr;
  bool is_deleting = false;
  bool has_started = false;
};

/// Only threads that drop nodes do this. It takes the dynamic linker's lock, which a thread that
/// waits for the workers may hold.
[[gnu::cold]] void open_until_exit(ThreadState& state) {
  const auto close = [](ThreadState* own) {
    own->nodes.close();
    for (SpareBlocks& blocks : own->lists) blocks.close();
  };
  thread_local const std::unique_ptr<ThreadState, decltype(close)> at_exit(&state);
  state.nodes.open();
  for (SpareBlocks& blocks : state.lists) blocks.open();
  state.has_started = true;
}

/// Inlined, it would cost a call into the dynamic linker for each use of a field.
[[gnu::noinline]] ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

template <class H, class Describe>
H make_node(Form&& form, Origin origin, Describe set_signature) {
  // Braces would clear the whole node, which is as large as the largest form.
  auto* node = new (thread_state().nodes.take(sizeof(Node))) Node;
  H handle(node);
  node->form = std::move(form);
  node->origin = origin;
  set_signature(node->signature);
  find_free_variables(*node);
  return handle;
}

/// Deleting a node releases its operands. Those that die join a list that the outermost call
/// works off, so a chain of any length uses one frame.
void destroy(const Node* node) {
  ThreadState& state = thread_state();
  if (!state.has_started) open_until_exit(state);
  node->next_to_delete = std::exchange(state.pending, node);
  if (std::exchange(state.is_deleting, true)) return;
  while (state.pending != nullptr) {
    auto* dead = const_cast<Node*>(std::exchange(state.pending, state.pending->next_to_delete));
    std::destroy_at(dead);
    state.nodes.keep(dead);
  }
  state.is_deleting = false;
}

} // namespace

Expr make_scalar(Type type, Form form, Origin origin) {
  return make_node<Expr>(std::move(form), origin,
                         [&](Signature& own) { own.leaves.push_back(type); });
}

Expr make_scalar(const Signature& signature, Form form, Origin origin) {
  return make_node<Expr>(std::move(form), origin, [&](Signature& own) { own = signature; });
}

ArrayExpr make_array(Signature signature, Form form, Origin origin) {
  return make_node<ArrayExpr>(std::move(form), origin,
                              [&](Signature& own) { own = std::move(signature); });
}

ArrayExprs make_parts(Form form, Origin origin) {
  const ArrayExpr whole = make_array({{}, 0}, std::move(form), origin);
  ArrayExprs parts;
  const auto add = [&](const Signature& signature) {
    parts.push_back(make_array(signature, Part{whole, static_cast<int>(parts.size())}, origin));
  };
  const auto add_like = [&](const ArrayExprs& models) {
    for (const ArrayExpr& model : models) add(model->signature);
  };
  const auto add_outputs = [&](const std::vector<Scan::Output>& outputs) {
    for (const Scan::Output& output : outputs)
      add(signature_of(output.element, static_cast<int>(output.extents.size())));
  };
  std::visit(Overloaded{
      [&](const Scan& x) { add_outputs(x.outputs); },
      [&](const Recur& x) {
        add_outputs(x.outputs);
        add(signature_of(x.initial, static_cast<int>(x.space.extents.size()) - 1));
      },
      [&](const Vmap& x) {
        for (const Vmap::Result& result : x.results)
          add({result.row->signature.leaves, result.row->signature.rank + 1});
      },
      [&](const IfAssociative& x) { add_like(x.bracketed); },
      [&](const Compact& x) {
        add(signature_of(x.element, 1));
        add({{Type::I64}, 0});
      },
      [&](const Branch& x) { add_like(x.if_true); },
      [&](const Repeat& x) { add_like(x.state); },
      [&](const OneOf<Composite, CustomRule> auto& x) { add_like(x.body); },
      [&](const Derivative& x) {
        for (const Derivative::Result& result : x.results) add(result.value->signature);
        if (x.mode == Derivative::Mode::Jacobian) {
          add({parts[0]->signature.leaves,
               parts[0]->signature.rank + x.arguments[0]->signature.rank});
        } else {
          add_like(x.mode == Derivative::Mode::Forward ? ArrayExprs(parts) : x.arguments);
        }
      },
      []<class F>(const F&)
        requires(!FormWithParts<F>)
      { internal_error("this form has no parts"); },
      },
      whole->form);
  return parts;
}

std::vector<const Node*> binders_of(const Node& node) {
  std::vector<const Node*> binders;
  for_each_handle(node.form, [&](FieldRole role, const Handle& operand) {
    if (role == FieldRole::Binder) binders.push_back(operand.get());
  });
  return binders;
}

void for_each_operand(const Node& node, const std::function<void(const Node&)>& f) {
  for_each_handle(node.form, [&](FieldRole /*role*/, const Handle& operand) { f(*operand); });
}

Signature signature_of(const Exprs& leaves, int rank) {
  Signature signature{{}, rank};
  for (const Expr& leaf : leaves) signature.leaves.push_back(leaf->type());
  return signature;
}

} // namespace ir

void* detail::allocate_list(std::size_t bytes) {
  auto& lists = ir::thread_state().lists;
  const std::size_t size = (bytes - 1) / ir::list_grain;
  return size < lists.size() ? lists[size].take((size + 1) * ir::list_grain)
                             : ::operator new(bytes);
}

void detail::free_list(void* memory, std::size_t bytes) noexcept {
  auto& lists = ir::thread_state().lists;
  const std::size_t size = (bytes - 1) / ir::list_grain;
  size < lists.size() ? lists[size].keep(memory) : ::operator delete(memory);
}

// No other thread can reach a node through its first handle or its last, so those two spare the
// locked instruction.

detail::Handle::Handle(const ir::Node* node) noexcept : node_(node) {
  if (node_ == nullptr) return;
  const std::uint32_t count = node_->references.load(std::memory_order_relaxed);
  if (count == 0) {
    node_->references.store(1, std::memory_order_relaxed);
  } else if (count != ir::Node::immortal) {
    node_->references.fetch_add(1, std::memory_order_relaxed);
  }
}

detail::Handle::~Handle() {
  if (node_ == nullptr) return;
  const std::uint32_t count = node_->references.load(std::memory_order_acquire);
  if (count == ir::Node::immortal) return;
  if (count == 1 || node_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
    ir::destroy(node_);
}

} // namespace weft

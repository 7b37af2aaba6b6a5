// Scalar loops across lanes.
//
// A loop goes on while any lane is active. Its state is never blended: a lane that has finished
// runs on with values that nothing reads, so a counter that starts alike stays one scalar, and no
// select lies on the path from one trip to the next. A separate copy keeps each lane's result.
#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/graph/walk.hpp"
#include "jit/codegen/scalar_emitter.hpp"

namespace weft::jit {
namespace {

using compiler::GraphNode;
using compiler::Kind;
using compiler::LoopOperands;

constexpr std::size_t largest_unrolled_body = 64;

/// Doubles take two registers each, and their arithmetic is slow enough to hide a load sooner.
int trips_in_group(int widest_load) { return widest_load == 8 ? 2 : 8; }

} // namespace

/// Emits what no trip changes. An inner loop stays where it is, since it may not be needed.
void ScalarEmitter::emit_invariants(const Values& body, Reg mask) {
  for (const Value value : body) {
    const GraphNode& node = graph_[value];
    if (node.kind != Kind::Variable && node.kind != Kind::Loop &&
        std::ranges::all_of(node.operands, [&](Value operand) { return is_known(operand); }))
      bind(value, emit(node, mask));
  }
}

ScalarEmitter::Loaded ScalarEmitter::load_ahead(const Values& body, Value counter, Reg first,
                                                int trip_count, Reg mask) {
  // Here the lanes are trips, so only what all of this emitter's lanes agree on can be used.
  ScalarEmitter trips(builder_, graph_, inputs_, trip_count);
  for (const Value known : emitted_)
    if (known != counter && (*this)[known].is_uniform()) trips.bind(known, (*this)[known]);
  trips.bind(counter, {first, 1, std::countr_zero(static_cast<unsigned>(trip_count))});

  Loaded loaded;
  for (const Value value : body) {
    const GraphNode& node = graph_[value];
    const auto is_usable = [&](Value operand) { return trips.is_known(operand); };
    if (is_known(value) || !std::ranges::all_of(node.operands, is_usable)) continue;
    if (node.kind == Kind::Apply) trips.classify(value);
    if (node.kind != Kind::Load || trips[node.operands[0]].stride != 1) continue;
    loaded.loads.push_back(value);
    loaded.elements.push_back(trips.emit_load(node, builder_.any(mask)).reg);
  }
  return loaded;
}

/// Trips go in groups that begin at multiples of their length, so that their loads can be aligned.
/// Each group's loads are issued before the group before it is computed. Two groups make one turn
/// of the loop, so that nothing is moved between registers.
void ScalarEmitter::emit_trips_in_groups(const Values& body, const compiler::LoopOperands& loop,
                                         int length, Reg mask, const std::function<Reg()>& counter,
                                         const Builder::Body& trip) {
  const Reg limit = evaluate(loop.limit, mask);
  const Reg end_of_pairs = limit & (-2 * length);
  const auto load_from = [&](Reg first) {
    return load_ahead(body, loop.counter, first, length, mask);
  };
  const auto take = [&](const Loaded& loaded, int count) {
    for (int k = 0; k != count; ++k) {
      const Scope block(*this);
      for (std::size_t j = 0; j != loaded.loads.size(); ++j)
        bind(loaded.loads[j], {builder_.lane(loaded.elements[j], builder_.index(k))});
      trip();
    }
  };
  const auto has_pair = [&] { return counter() < end_of_pairs; };
  const auto take_pairs = [&] {
    const Loaded first = load_from(counter());
    const Vars ahead(first.elements);
    builder_.while_(has_pair, [&] {
      const Loaded second = load_from(counter() + length);
      take({first.loads, ahead.get()}, length);
      ahead.set(load_from(min(counter() + length, end_of_pairs - length)).elements);
      take(second, length);
    });
  };
  builder_.while_([&] { return counter() < limit; },
                  [&] {
                    builder_.if_(((counter() & (2 * length - 1)) == 0) & has_pair(), take_pairs);
                    builder_.if_(counter() < limit, [&] { take({}, 1); });
                  });
}

/// Which values of a loop may differ between lanes: the least fixed point, inner loops included.
std::vector<bool> ScalarEmitter::find_varying(const Values& body, Value loop) const {
  std::vector<bool> varying(graph_.size());
  const auto varies = [&](Value v) {
    return is_known(v) ? !(*this)[v].is_uniform() : varying[position(v)];
  };
  bool has_changed = lanes_ > 1;
  const auto mark = [&](Value value, bool differs) {
    if (!differs || varying[position(value)]) return;
    varying[position(value)] = true;
    has_changed = true;
  };
  const auto visit_loop = [&](Value value) {
    const LoopOperands each = LoopOperands::decode(graph_[value]);
    mark(each.counter, varies(each.first));
    for (std::size_t k = 0; k != each.state.size(); ++k)
      mark(each.state[k], varies(each.initial[k]) || varies(each.next[k]));
    mark(value, varies(each.first) || varies(each.limit) || varies(each.test));
  };
  while (std::exchange(has_changed, false)) {
    for (const Value value : body) {
      const GraphNode& node = graph_[value];
      if (is_known(value)) continue;
      if (node.kind == Kind::Loop) {
        visit_loop(value);
      } else if (node.kind == Kind::Project) {
        const Values state = LoopOperands::decode(graph_[node.operands[0]]).state;
        mark(value, varies(node.operands[0]) || node.immediate == state.size() ||
                        varies(state[node.immediate]));
      } else {
        mark(value, std::ranges::any_of(node.operands, varies));
      }
    }
    visit_loop(loop);
  }
  return varying;
}

void ScalarEmitter::emit_loop(Value value, Reg mask) {
  const LoopOperands loop = LoopOperands::decode(graph_[value]);
  Values roots = loop.next;
  roots.insert(roots.end(), {loop.test, loop.failure.failed});
  const Values body =
      cone(graph_, roots, compiler::LoopBodies::Enter, [&](Value v) { return !is_known(v); });
  emit_invariants(body, mask);
  const std::vector<bool> varying = find_varying(body, value);
  const bool diverges = varying[position(value)];

  Regs initial = evaluate(loop.initial, mask);
  for (std::size_t k = 0; k != initial.size(); ++k)
    if (varying[position(loop.state[k])]) initial[k] = builder_.splat(initial[k], lanes_);
  const Lanes first = (*this)[loop.first];
  const bool is_counted = graph_.integer(loop.first) != 0 ||
                          graph_.integer(loop.limit) != std::numeric_limits<std::int64_t>::max();
  const bool can_fail = graph_.integer(loop.failure.failed) != 0;

  // After a failure anywhere, the inputs may be nonsense on which a loop never ends.
  Reg entered = mask & evaluate(loop.guard, mask);
  // Another thread may be claiming the latch. Either value will do, but OpenCL forbids the race.
  const Dialect& dialect = builder_.dialect();
  const AccessMode access = dialect.is_simt && !dialect.quirks.has_no_atomic_access
                                ? AccessMode{.is_atomic = true}
                                : latch_access_;
  const Reg is_sound = loop_depth_ == 0 ? builder_.load(inputs_.latch.as(Type::U32), 1, access) == 0
                                        : builder_.boolean(true);
  const Reg starts = builder_.any(entered) & is_sound;
  if (entered.lanes == 1) entered = builder_.boolean(true);
  const bool loses_lanes = lanes_ > 1 && (diverges || can_fail);

  const Vars state(initial);
  const Vars results(diverges ? builder_.splat(initial, lanes_) : initial);
  const Var trips(like(first.reg, 0));
  const Var active(builder_.splat(entered, loses_lanes ? lanes_ : entered.lanes));
  const Var failed(builder_.splat(builder_.boolean(false), lanes_));
  const auto active_lanes = [&] { return loses_lanes || can_fail ? active.get() : entered; };

  const auto bind_variables = [&] {
    bind(loop.counter, {first.reg + trips.get(), first.stride});
    const Regs current = state.get();
    for (std::size_t k = 0; k != current.size(); ++k) bind(loop.state[k], {current[k]});
  };
  const auto test = [&] {
    bind_variables();
    Reg goes_on = evaluate(loop.test, active_lanes());
    if (is_counted) goes_on = goes_on & (evaluate(loop.counter, mask) < evaluate(loop.limit, mask));
    if (!diverges) return can_fail ? goes_on & builder_.any(active.get()) : goes_on;
    active.set(active.get() & goes_on);
    return builder_.any(active.get());
  };
  const auto trip = [&] {
    // A lone lane makes a trip only if it is active. Saying so keeps its loads from waiting for
    // checks.
    const Reg live = lanes_ == 1 ? entered : active_lanes();
    const Regs next = evaluate(loop.next, live);
    if (can_fail) {
      const Reg fails = live & evaluate(loop.failure.failed, live);
      report(loop.failure, fails, live);
      failed.set(failed.get() | fails);
      active.set(live & !fails);
    }
    state.set(next);
    results.set(diverges ? builder_.select(live, next, results.get()) : next);
    trips.set(trips.get() + 1);
  };
  int widest_load = 0;
  for (const Value each : body)
    if (!is_known(each) && graph_[each].kind == Kind::Load)
      widest_load = std::max(widest_load, ir::bytes_of(graph_.type(each)));
  // A GPU thread runs in order, so only unrolling puts several trips' loads in flight.
  const bool unrolls =
      builder_.dialect().is_simt && is_counted && !diverges && !can_fail &&
      graph_.integer(loop.test) == 1 && body.size() <= largest_unrolled_body && widest_load != 0 &&
      std::ranges::none_of(body, [&](Value v) { return graph_[v].kind == Kind::Loop; });
  builder_.if_(starts, [&] {
    const Scope block(*this);
    ++loop_depth_;
    if (unrolls) {
      emit_trips_in_groups(
          body, loop, trips_in_group(widest_load), entered, [&] { return first.reg + trips.get(); },
          [&] {
            bind_variables();
            trip();
          });
    } else {
      builder_.while_(test, trip);
    }
    --loop_depth_;
  });

  Regs& outputs = loop_results_[value] = results.get();
  outputs.push_back(failed.get());
  bind(value, {builder_.splat(builder_.boolean(false), diverges ? lanes_ : 1)});
}

} // namespace weft::jit

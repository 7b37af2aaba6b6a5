// The loop writes its states into the rows of a tape, which is one more part of its state. So a
// tape is made of the usual primitives, and can be differentiated or mapped in its turn. It has
// only the arrays that a backward trip reads, and no counters. What a trip has made is in the next
// row, so it is not made again. Of an array that trips only update in small parts, the tape has
// what they overwrite, and each backward trip puts that back.
//
// If the tape would exceed its budget, the T trips are cut into stretches of about √T. The first
// run tapes only the last, and keeps a checkpoint of each other, which is run again when its turn
// comes.
//
// That needs T and the states' sizes. A counted loop is first run on the guess that its shapes are
// steady. Any other, or one that proves the guess wrong, is surveyed by a run beforehand.
#include "dsl/src/derivative/tape.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "dsl/src/derivative/activity.hpp"
#include "dsl/src/derivative/undo.hpp"
#include "dsl/src/ops/counted.hpp"

namespace weft::ir {

using namespace detail;

namespace {

Expr element_of(const ArrayExpr& scalar, int leaf = 0) { return read_inside(scalar, {})[leaf]; }

/// Near enough, and by arithmetic that the host can do.
Expr square_root(const Expr& count) {
  const Expr guess = index_literal(1)
                     << ((index_literal(65) - apply(Op::LeadingZeros, count)) >> 1);
  return greatest((guess + divided(Op::Div, count, guess)) >> 1, 1);
}

/// Rows of states. Each array has a matrix; and if shapes change, a vector has all their extents.
class Tape {
public:
  Tape(Origin origin, const ArrayExprs& models, Mask is_kept, Exprs sizes, bool has_shapes)
      : origin_(origin), models_(models), is_kept_(std::move(is_kept)), sizes_(std::move(sizes)) {
    for (const ArrayExpr& model : models) has_shapes_ |= has_shapes && model->signature.rank > 0;
  }

  [[nodiscard]] std::size_t array_count() const {
    return std::ranges::count(is_kept_, true) + (has_shapes_ ? 1 : 0);
  }

  [[nodiscard]] ArrayExprs blank(const Expr& rows) const {
    ArrayExprs arrays;
    for (std::size_t k = 0; k != models_.size(); ++k)
      if (is_kept_[k])
        arrays.push_back(generate(origin_, checked_space(origin_, {rows, sizes_[k]}),
                                  zeros(types_of(models_[k]))));
    if (has_shapes_)
      arrays.push_back(generate(origin_, space_over({rows, index_literal(1)}),
                                zeros(types_of(shapes_of(models_)))));
    return arrays;
  }

  [[nodiscard]] ArrayExprs with_row(ArrayExprs arrays, const Expr& is_wanted, const Expr& row,
                                    const ArrayExprs& state) const {
    ArrayExprs written = picked(state, is_kept_);
    if (has_shapes_) written.push_back(generate(origin_, {}, shapes_of(state)));
    for (std::size_t k = 0; k != arrays.size(); ++k) {
      const Space bins = space_over(extents_of(arrays[k]));
      const Space each = space_over({pick(is_wanted, size_of(written[k]), 0)});
      const Exprs element =
          read_inside(written[k], unravel(each.index.front(), extents_of(written[k])));
      arrays[k] = make_array(arrays[k]->signature,
                             Permute{{bins, element_in(bins, arrays[k])},
                                     each,
                                     element,
                                     literal(Type::Bool, 1),
                                     {row, each.index.front()},
                                     keep_left(types_of(element)),
                                     true},
                             origin_);
    }
    return arrays;
  }

  /// What it does not keep has only its shape.
  [[nodiscard]] ArrayExprs row(const ArrayExprs& arrays, const Expr& number) const {
    const Exprs shapes =
        has_shapes_ ? read(origin_, arrays.back(), {number, index_literal(0)}) : shapes_of(models_);
    auto extent = shapes.begin();
    auto array = arrays.begin();
    ArrayExprs state;
    for (const ArrayExpr& model : models_) {
      const auto first = std::exchange(extent, extent + model->signature.rank);
      const Space space = space_over({first, extent});
      state.push_back(generate(origin_, space,
                               is_kept_[state.size()]
                                   ? read(origin_, *array++, {number, position_in(space)})
                                   : zeros(types_of(model))));
    }
    return state;
  }

private:
  static Exprs shapes_of(const ArrayExprs& state) {
    Exprs extents;
    for (const ArrayExpr& array : state) extents = joined(extents, extents_of(array));
    return extents;
  }

  Origin origin_;
  ArrayExprs models_;
  Mask is_kept_;
  Exprs sizes_;
  bool has_shapes_ = false;
};

class Reverser {
public:
  Reverser(Setting& setting, const Node& node, BackwardTrip back, const Redirections& redirections)
      : setting_(setting), node_(node), loop_(std::get<Repeat>(node.form)),
        origin_(setting.origin_for(node)), back_(std::move(back)),
        is_steady_(std::ranges::equal(loop_.state, loop_.next,
                                      [&](const ArrayExpr& a, const ArrayExpr& b) {
                                        return setting.are_equal(extents_of(a), extents_of(b));
                                      })) {
    for (std::size_t k = 0; k != loop_.state.size(); ++k) {
      steps_.push_back(step_of(k));
      is_stored_.push_back(is_zero(steps_.back()) && loop_.next[k].get() != loop_.state[k].get());
    }
    before_ = parameters_like(loop_.state);
    after_ = parameters_like(loop_.state);
    Rewriter trip;
    trip.follow(redirections);
    const Mask is_read = read_by_backward_trip(loop_.state);
    for (std::size_t k = 0; k != is_read.size(); ++k) {
      const ArrayExpr next = loop_.next[k];
      const ArrayExprs updates = is_read[k] ? small_updates(loop_.state[k], next) : ArrayExprs();
      if (!updates.empty()) {
        undo_in(trip, k, updates);
        continue;
      }
      trip.replace(*loop_.state[k], before_[k]);
      if (is_read[k] && next->as<Parameter>() == nullptr &&
          std::ranges::count(loop_.next, next.get(), &Handle::get) == 1)
        trip.replace(*next, after_[k]);
    }
    back_.next = trip(back_.next);
    has_last_row_ = !nodes_inside(nodes_of(after_), nodes_of(back_.next)).empty();
    is_taped_ = either(read_by_backward_trip(before_), read_by_backward_trip(after_));
  }

  ReversedLoop reverse() {
    const Expr count = counted_trips();
    if (!is_zero(count) && is_steady_) return run(count, first_sizes(), Shapes::Steady).loop;

    const ArrayExpr survey = surveyed();
    const Expr trips = is_zero(count) ? element_of(survey) : count;
    if (is_steady_) return run(trips, first_sizes(), Shapes::Steady).loop;
    const Exprs found = read_inside(survey, {});
    const Run steady = run(trips, first_sizes(), is_zero(count) ? Shapes::Steady : Shapes::Guessed);
    const Run changing = run(trips, {found.begin() + 2, found.end()}, Shapes::Changing);
    const Expr was_steady = is_zero(count) ? found[1] : steady.was_steady;
    return {branch(node_.origin, was_steady, steady.loop.last_state, changing.loop.last_state),
            branch(origin_, was_steady, steady.loop.adjoints, changing.loop.adjoints), trips};
  }

private:
  enum class Shapes : std::uint8_t { Steady, Guessed, Changing };
  struct Run {
    ReversedLoop loop;
    Expr was_steady;
  };

  [[nodiscard]] bool changes(const Node& node) const {
    return std::ranges::any_of(loop_.state,
                               [&](const ArrayExpr& state) { return depends_on(node, *state); });
  }
  [[nodiscard]] bool is_value_of(const Expr& value, std::size_t k) const {
    const auto* read = without_checks(value)->as<Read>();
    return read != nullptr && read->array.get() == loop_.state[k].get();
  }

  /// What each trip adds to a part of the state, if it is a counter.
  [[nodiscard]] Expr step_of(std::size_t k) const {
    const auto* map = loop_.next[k]->as<Generate>();
    const auto* sum = map != nullptr && map->space.index.empty() && map->element.size() == 1
                          ? map->element.front()->as<Apply>()
                          : nullptr;
    const bool counts = sum != nullptr && sum->op == Op::Add &&
                        is_integer(loop_.state[k]->type()) && is_value_of(sum->operands[0], k) &&
                        !changes(*sum->operands[1]);
    return counts ? sum->operands[1] : Expr();
  }

  /// Null unless the test compares a counter that goes up by one.
  Expr counted_trips() {
    const auto* test = loop_.test->as<Apply>();
    if (test == nullptr || test->op != Op::Lt || changes(*test->operands[1])) return {};
    for (std::size_t k = 0; k != steps_.size(); ++k) {
      if (is_zero(steps_[k]) || !is_value_of(test->operands[0], k) ||
          setting_.integer(steps_[k]) != 1)
        continue;
      const Expr first = element_of(loop_.initial[k]);
      return pick(first < test->operands[1],
                  convert(Type::I64, test->operands[1]) - convert(Type::I64, first), 0);
    }
    return {};
  }

  /// Those that are stored, and whose elements it needs, and not only their extents.
  [[nodiscard]] Mask read_by_backward_trip(const ArrayExprs& state) const {
    Mask is_read(state.size());
    const auto note = [&](const Node& operand) {
      const auto own = std::ranges::find(state, &operand, &Handle::get);
      if (own != state.end()) is_read[own - state.begin()] = is_stored_[own - state.begin()];
    };
    for (const Node* node : nodes_inside(nodes_of(state), nodes_of(back_.next)))
      if (node->as<ExtentOf>() == nullptr) for_each_operand(*node, note);
    return is_read;
  }

  /// The updates' logs join the loop's state, and the array joins that of the backward trips.
  void undo_in(Rewriter& trip, std::size_t k, const ArrayExprs& updates) {
    ArrayExpr array = back_.state.emplace_back(parameters_like({loop_.state[k]}).front());
    restored_.push_back(k);
    for (const ArrayExpr& update : updates) {
      trip.replace(*update, array);
      add_log(log_of(origin_, update));
      array = undone(origin_, array, after_.back());
    }
    trip.replace(*loop_.state[k], array);
    back_.next.push_back(array);
  }

  void add_log(const ArrayExpr& log) {
    Rewriter first;
    first.replace<ArrayExpr>(loop_.state, loop_.initial);
    loop_.initial.push_back(
        generate(origin_, space_over(first(extents_of(log))), zeros(types_of(log))));
    loop_.next.push_back(log);
    for (ArrayExprs* state : std::array<ArrayExprs*, 3>{&loop_.state, &before_, &after_})
      state->push_back(parameters_like({log}).front());
    steps_.emplace_back();
    is_stored_.push_back(true);
  }

  [[nodiscard]] Exprs first_sizes() const {
    Exprs sizes;
    for (const ArrayExpr& array : loop_.initial) sizes.push_back(size_of(array));
    return sizes;
  }

  [[nodiscard]] Expr has_first_shapes(const ArrayExprs& state) const {
    Expr all = literal(Type::Bool, 1);
    for (std::size_t k = 0; k != state.size(); ++k) {
      const Exprs first = extents_of(loop_.initial[k]);
      const Exprs own = extents_of(state[k]);
      for (std::size_t axis = 0; axis != own.size(); ++axis) all = all & (own[axis] == first[axis]);
    }
    return all;
  }

  /// One element: the number of trips, whether the shapes are steady, and each array's greatest
  /// size.
  [[nodiscard]] ArrayExpr surveyed() const {
    const ArrayExpr start =
        generate(origin_, {}, joined({index_literal(0), literal(Type::Bool, 1)}, first_sizes()));
    const ArrayExprs own = parameters_like({start});
    Exprs next = read_inside(own.front(), {});
    next[0] = next[0] + 1;
    next[1] = next[1] & has_first_shapes(loop_.next);
    for (std::size_t k = 0; k != loop_.next.size(); ++k)
      next[k + 2] = greatest(next[k + 2], size_of(loop_.next[k]));
    return rebound_parts(Repeat{joined<ArrayExpr>(loop_.state, own), joined(loop_.initial, {start}),
                                loop_.test, joined(loop_.next, {generate(origin_, {}, next)})},
                         node_.origin)
        .back();
  }

  [[nodiscard]] ArrayExprs stepped(const ArrayExprs& state) const {
    Rewriter trip;
    trip.replace<ArrayExpr>(loop_.state, state);
    return trip(loop_.next);
  }

  /// With what follows from the number of the trip.
  [[nodiscard]] ArrayExprs completed(ArrayExprs state, const Expr& trip) const {
    for (std::size_t k = 0; k != state.size(); ++k) {
      if (is_stored_[k]) continue;
      state[k] = is_zero(steps_[k]) ? loop_.initial[k]
                                    : generate(origin_, {},
                                               {element_of(loop_.initial[k]) +
                                                convert(steps_[k]->type(), trip) * steps_[k]});
    }
    return state;
  }

  /// All the trips if their tape fits. A nested loop has a tape for each of its rows.
  [[nodiscard]] Expr stretch_for(const Expr& count, const Exprs& sizes) const {
    if (!any(is_taped_)) return greatest(count, 1);
    Expr bytes = index_literal(0);
    for (std::size_t k = 0; k != sizes.size(); ++k)
      for (const Type leaf : is_taped_[k] ? types_of(loop_.state[k]) : Types())
        bytes = bytes + sizes[k] * bytes_of(leaf);
    if (setting_.is_lazy(node_)) return square_root(count);
    return pick(count <= divided(Op::Div, setting_.tape_bytes(), greatest(bytes, 1)),
                greatest(count, 1), square_root(count));
  }

  Run run(const Expr& count, const Exprs& sizes, Shapes shapes) {
    const bool has_shapes = shapes == Shapes::Changing;
    const Tape tape(origin_, loop_.initial, is_taped_, sizes, has_shapes);
    const Tape marks(origin_, loop_.initial, any(is_taped_) ? is_stored_ : is_taped_, sizes,
                     has_shapes);
    const Expr length = stretch_for(count, sizes);
    const Expr earlier = divided(Op::Div, greatest(count - 1, 0), length);
    const Expr last_start = earlier * length;
    const std::size_t size = loop_.state.size();

    const auto rows_for = [&](const Expr& trips) { return trips + (has_last_row_ ? 1 : 0); };

    // A state is recorded once it is made, so that nothing reads it during its next update.
    const auto recorded = [&](const ArrayExprs& tapes, const Expr& fits, const Expr& trip,
                              const ArrayExprs& own) {
      return joined(
          tape.with_row(slice_of(tapes, 0, tape.array_count()),
                        fits & (trip >= last_start) & (trip < rows_for(count)), trip - last_start,
                        own),
          marks.with_row(slice_of(tapes, tape.array_count(), marks.array_count()),
                         fits & (trip < last_start) & (divided(Op::Rem, trip, length) == 0),
                         divided(Op::Div, trip, length), own));
    };
    const Expr yes = literal(Type::Bool, 1);
    const ArrayExprs tapes =
        recorded(joined(tape.blank(rows_for(least(length, count))), marks.blank(earlier)), yes,
                 index_literal(0), loop_.initial);
    const ArrayExprs initial =
        joined(joined(loop_.initial, tapes), {generate(origin_, {}, {index_literal(0), yes})});
    const ArrayExprs state = parameters_like(initial);
    const Expr trip = element_of(state.back());
    const ArrayExprs next = stepped(slice_of(state, 0, size));
    const Expr is_steady = shapes == Shapes::Guessed ? has_first_shapes(next) : yes;
    const ArrayExprs last =
        repeat_arrays(node_.origin, state, initial, (trip < count) & element_of(state.back(), 1),
                      joined(joined(next, recorded(slice_of(state, size, tapes.size()), is_steady,
                                                   trip + 1, next)),
                             {generate(origin_, {}, {trip + 1, is_steady})}));

    const ArrayExprs checkpoints = slice_of(last, size + tape.array_count(), marks.array_count());
    const auto undo_stretch = [&](const Expr& done, const ArrayExprs& outer) {
      const Expr first = last_start - done * length;
      const Expr trips = least(length, count - first);
      const ArrayExprs adjoints = slice_of(outer, 0, back_.state.size());
      ArrayExprs rows = slice_of(outer, adjoints.size(), tape.array_count());
      if (any(is_taped_)) {
        const ArrayExprs from = completed(marks.row(checkpoints, earlier - done), first);
        const ArrayExprs again =
            counted(node_.origin, rows_for(trips) - 1,
                    joined(from, tape.with_row(rows, yes, index_literal(0), from)),
                    [&](const Expr& k, const ArrayExprs& inner) {
                      const ArrayExprs made = stepped(slice_of(inner, 0, size));
                      return joined(made, tape.with_row(slice_of(inner, size, rows.size()), yes,
                                                        k + 1, made));
                    });
        rows = branch(origin_, done > 0, slice_of(again, size, rows.size()), rows);
      }
      return joined(counted(origin_, trips, adjoints,
                            [&](const Expr& k, const ArrayExprs& inner) {
                              Rewriter undo;
                              const Expr row = trips - 1 - k;
                              undo.replace(before_, completed(tape.row(rows, row), first + row));
                              if (has_last_row_) undo.replace(after_, tape.row(rows, row + 1));
                              undo.replace(back_.state, inner);
                              return undo(back_.next);
                            }),
                    rows);
    };
    const ArrayExprs last_state = slice_of(last, 0, std::get<Repeat>(node_.form).state.size());
    ArrayExprs start_back = back_.initial(last_state);
    for (const std::size_t k : restored_) start_back.push_back(last_state[k]);
    const ArrayExprs adjoints =
        counted(origin_, earlier + 1, joined(start_back, slice_of(last, size, tape.array_count())),
                undo_stretch);
    return {{last_state, slice_of(adjoints, 0, back_.state.size()), count},
            element_of(last.back(), 1)};
  }

  Setting& setting_;
  const Node& node_;
  Repeat loop_;
  Origin origin_;
  BackwardTrip back_; ///< In terms of `before_` and `after_`.
  bool is_steady_;
  ArrayExprs before_;
  ArrayExprs after_;
  bool has_last_row_ = false;         ///< Only `after_` reads it.
  std::vector<std::size_t> restored_; ///< The parts of the state whose updates are undone.
  Exprs steps_;
  Mask is_stored_; ///< It is no counter, and it changes.
  Mask is_taped_;
};

} // namespace

ReversedLoop run_backwards(Setting& setting, const Node& loop, const BackwardTrip& back,
                           const Redirections& redirections) {
  return Reverser(setting, loop, back, redirections).reverse();
}

} // namespace weft::ir

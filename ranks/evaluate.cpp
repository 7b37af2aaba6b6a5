// Computes each array when it is first needed, on an explicit stack, so that work in an arm that is
// not taken never runs, and work that no trip changes runs once. An array is freed when the last
// vertex that holds it is done, or is no longer wanted.
#include "ranks/evaluate.hpp"

#include <bit>

#include <weft/run_options.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/run/watch.hpp"
#include "ranks/stages/stage.hpp"

namespace weft::ranks {
namespace {

using Vertex = Blueprint::Vertex;
using Role = Vertex::Role;
using Numbers = Blueprint::Numbers;

class Evaluator {
public:
  Evaluator(const Blueprint& blueprint, Context& context, const std::vector<Held>& inputs,
            bool is_watched)
      : blueprint_(blueprint), vertices_(blueprint.vertices()), context_(context),
        team_(context.team()), story_(team_.story()), inputs_(inputs), is_watched_(is_watched),
        marks_(vertices_.size()) {
    for (std::uint32_t k = 0; k != marks_.size(); ++k)
      marks_[k].holders = vertices_[k].holder_count;
  }

  std::vector<Held> run() && {
    hold(blueprint_.results());
    for (const std::uint32_t result : blueprint_.results()) {
      for (demand(result); !stack_.empty();) {
        Frame& frame = stack_.back();
        frame.next != frame.wanted->size() ? demand((*frame.wanted)[frame.next++]) : advance(frame);
      }
    }
    return take(blueprint_.results());
  }

private:
  struct Marks {
    std::uint32_t holders = 0;
    bool is_visited = false;
    bool has_let_go = false;
  };
  struct Frame {
    std::uint32_t vertex;
    const Numbers* wanted;
    std::size_t next = 0;
    std::int64_t trips = 0;
    bool shows_both_arms = false;
  };

  void demand(std::uint32_t vertex) {
    if (!std::exchange(marks_[vertex].is_visited, true))
      stack_.push_back({vertex, &vertices_[vertex].needs});
  }
  static void want(Frame& frame, const Numbers& vertices) {
    frame.wanted = &vertices;
    frame.next = 0;
  }

  void hold(const Numbers& vertices) {
    for (const std::uint32_t vertex : vertices) ++marks_[vertex].holders;
  }
  void drop(Numbers pending) {
    while (!pending.empty()) {
      const std::uint32_t vertex = pending.back();
      pending.pop_back();
      if (--marks_[vertex].holders != 0) continue;
      if (vertices_[vertex].node->is_array()) context_.free(*vertices_[vertex].node);
      add_held(vertex, pending);
    }
  }
  void add_held(std::uint32_t number, Numbers& held) {
    if (std::exchange(marks_[number].has_let_go, true)) return;
    const Vertex& vertex = vertices_[number];
    held.insert(held.end(), vertex.holds.begin(), vertex.holds.end());
    held.insert(held.end(), vertex.initial_holds.begin(), vertex.initial_holds.end());
  }
  void let_go(std::uint32_t vertex) {
    Numbers held;
    add_held(vertex, held);
    drop(std::move(held));
  }
  /// Of vertices that have been held for it.
  std::vector<Held> take(const Numbers& vertices) {
    std::vector<Held> arrays;
    for (const std::uint32_t vertex : vertices)
      arrays.push_back(context_.array(*vertices_[vertex].node));
    drop(vertices);
    return arrays;
  }

  void set(std::uint32_t number, Held array) {
    const Vertex& vertex = vertices_[number];
    marks_[number].is_visited = true;
    context_.set(*vertex.node, std::move(array));
    if (marks_[number].holders == 0) context_.free(*vertex.node);
    for (const std::uint32_t extent : vertex.followers) let_go(extent);
  }

  /// Ends the vertex on top of the stack.
  void yield(std::vector<Held> arrays) {
    const std::uint32_t number = stack_.back().vertex;
    const Numbers& last_wanted = *stack_.back().wanted;
    stack_.pop_back();
    let_go(number);
    if (!vertices_[number].node->signature.leaves.empty()) {
      set(number, std::move(arrays[0]));
      return;
    }
    for (const std::uint32_t part : vertices_[number].followers) {
      const int k = vertices_[part].node->as<ir::Part>()->number;
      if (story_ != nullptr) {
        const std::uint32_t maker =
            vertices_[number].role == Role::Stored ? number : last_wanted[k];
        story_->note_same(*vertices_[part].node, *vertices_[maker].node);
      }
      set(part, arrays[k]);
      let_go(part);
    }
  }

  void advance(Frame& frame) {
    const std::uint32_t number = frame.vertex;
    const Vertex& vertex = vertices_[number];
    if (vertex.node->is_array()) context_.set_enclosing(vertex.node->origin);
    switch (vertex.role) {
      case Role::Fused: context_.extents(vertex.extents); [[fallthrough]];
      case Role::Scalar:
      case Role::Follower:
      case Role::State: stack_.pop_back(); return;
      case Role::Input: {
        Held input = inputs_[blueprint_.binding(*vertex.node)];
        input.types = detail::types_of(ArrayExpr(vertex.node));
        if (story_ != nullptr) {
          story_->begin(*vertex.node);
          story_->say("gives " + description_of(input, team_.rank()));
        }
        yield({std::move(input)});
        return;
      }
      case Role::Branch: advance_branch(frame, vertex); return;
      case Role::Repeat: advance_loop(frame, vertex); return;
      case Role::Stored: break;
    }
    if (story_ != nullptr) story_->begin(*vertex.node);
    context_.begin_stage([this, number] { let_go(number); });
    std::vector<Held> arrays = blueprint_.stage_for(*vertex.node).run(context_);
    context_.release_operands();
    // Idle ranks would take for ever to go through the exchanges of an array that no memory holds.
    constexpr double huge_bytes = 1LL << 34;
    if (std::ranges::any_of(arrays, [](const Held& each) { return each.bytes() > huge_bytes; }))
      team_.agree();
    if (story_ != nullptr)
      for (const Held& array : arrays) story_->say("gives " + description_of(array, team_.rank()));
    yield(std::move(arrays));
  }

  void advance_branch(Frame& frame, const Vertex& vertex) {
    const auto take_arm = [&](bool holds) {
      if (story_ != nullptr)
        story_->enter(name_of(*vertex.node) + (holds ? ", if true" : ", if false"));
      want(frame, vertex.ways[holds ? 1 : 0]);
    };
    if (frame.wanted == &vertex.needs) {
      const Expr condition = blueprint_.fused(vertex.node->as<ir::Branch>()->condition);
      frame.shows_both_arms =
          story_ != nullptr && !context_.try_bits(condition, Context::Effort::Host);
      take_arm(context_.bits(condition) != 0 || frame.shows_both_arms);
      hold(*frame.wanted);
      if (frame.shows_both_arms) hold(vertex.ways[0]);
      let_go(frame.vertex);
      return;
    }
    if (story_ != nullptr) story_->leave();
    std::vector<Held> arrays = take(*frame.wanted);
    std::exchange(frame.shows_both_arms, false) ? take_arm(false) : yield(std::move(arrays));
  }

  /// A rehearsal makes one trip.
  void advance_loop(Frame& frame, const Vertex& vertex) {
    const ir::Repeat& loop = *vertex.node->as<ir::Repeat>();
    const auto& [test, next] = vertex.ways;
    Numbers state;
    for (const ArrayExpr& array : loop.state) state.push_back(blueprint_.number(*array));
    const auto finish = [&](std::vector<Held> arrays) {
      for (const std::uint32_t member : vertex.members)
        if (vertices_[member].node->is_array()) context_.free(*vertices_[member].node);
      if (story_ != nullptr) story_->leave();
      marks_[frame.vertex].has_let_go = true;
      drop(vertex.holds);
      yield(std::move(arrays));
    };
    if (frame.wanted == &test) {
      const bool goes_on = context_.bits(blueprint_.fused(loop.test)) != 0 || story_ != nullptr;
      drop(test);
      std::vector<Held> arrays = take(state);
      if (goes_on) {
        want(frame, next);
        return;
      }
      drop(next);
      finish(std::move(arrays));
      return;
    }
    const bool is_start = frame.wanted == &vertex.needs;
    if (is_start) {
      hold(vertex.needs);
      drop(vertex.initial_holds);
    }
    std::vector<Held> arrays = take(*frame.wanted);
    if (is_start && story_ != nullptr) story_->enter(name_of(*vertex.node) + ", on each trip");
    if (!is_start && story_ != nullptr) {
      finish(std::move(arrays));
      return;
    }
    if (!is_start) end_trip(++frame.trips, *vertex.node);
    for (const std::uint32_t member : vertex.members)
      marks_[member] = {vertices_[member].holder_count};
    for (const Numbers* held : std::array<const Numbers*, 3>{&state, &test, &next}) hold(*held);
    for (std::size_t k = 0; k != state.size(); ++k) {
      if (story_ != nullptr) story_->note_same(*loop.state[k], *loop.initial[k]);
      set(state[k], std::move(arrays[k]));
    }
    want(frame, test);
  }

  /// A failure must not go unseen for long, even in a loop that needs no agreement.
  void end_trip(std::int64_t trips, const Node& loop) {
    constexpr std::uint64_t most_unchecked_trips = 4096;
    team_.next_step();
    if (const RunOptions* options = team_.backend().run_options())
      team_.attempt([&] { ir::after_trip(*options, trips, ir::attribute(loop.origin)); });
    ++all_trips_;
    if (is_watched_ || all_trips_ % most_unchecked_trips == 0 ||
        (std::has_single_bit(all_trips_) && std::countr_zero(all_trips_) % 2 == 0))
      team_.agree();
  }

  const Blueprint& blueprint_;
  const std::vector<Vertex>& vertices_;
  Context& context_;
  Team& team_;
  Story* story_;
  const std::vector<Held>& inputs_;
  bool is_watched_;
  std::vector<Marks> marks_;
  std::vector<Frame> stack_;
  std::uint64_t all_trips_ = 0;
};

} // namespace

std::vector<Held> evaluate(const Blueprint& blueprint, Context& context,
                           const std::vector<Held>& inputs, bool is_watched) {
  return Evaluator(blueprint, context, inputs, is_watched).run();
}

} // namespace weft::ranks

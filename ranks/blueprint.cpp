#include "ranks/blueprint.hpp"

#include "compiler/compile.hpp"
#include "compiler/stage/lower.hpp"
#include "compiler/stage/place.hpp"
#include "dsl/src/ir/foreign.hpp"
#include "dsl/src/ir/notation.hpp"
#include "dsl/src/ir/walk.hpp"
#include "dsl/src/transform/unroll.hpp"
#include "ranks/fingerprint.hpp"
#include "ranks/stages/fourier.hpp"
#include "ranks/stages/stage.hpp"

namespace weft::ranks {

using namespace detail;
using Role = Blueprint::Vertex::Role;

namespace {

bool suits_all(const ir::ForeignFunctions& functions, const Devices& devices) {
  return !devices.has_interpreter &&
         std::ranges::all_of(devices.kinds, [&](detail::DeviceKind kind) {
           return functions.one_for(kind) != nullptr;
         });
}

/// Functions that are only there or not, as a plan needs to know.
std::shared_ptr<const ir::ForeignFunctions> outline_of(const ir::ForeignFunctions& functions) {
  const auto like = [](const ir::ForeignFunctions::Function& model) {
    return model ? [](CUstream_st* /*stream*/, std::span<const Region> /*regions*/) {}
                 : ir::ForeignFunctions::Function();
  };
  return std::make_shared<ir::ForeignFunctions>(
      ir::ForeignFunctions{like(functions.host), like(functions.device)});
}

/// The nodes beneath `node`, or beneath its scalar functions, that depend on no index.
std::vector<const Node*> operands_of(const Node& node) {
  const auto descend = [&](const Node& each, const ir::NodeVisitor& go_to) {
    if (&each == &node || each.is_nested) ir::for_each_operand(each, go_to);
  };
  std::vector<const Node*> operands = ir::post_order({&node}, descend);
  std::erase_if(operands, [&](const Node* each) { return each == &node || each->is_nested; });
  std::ranges::reverse(operands);
  return operands;
}

} // namespace

Blueprint::Blueprint(const ir::Program& program, const std::vector<bool>& is_promoted,
                     const ir::PlanExtents& plan_extents, const Devices& devices)
    : program_print_(fingerprint(program)) {
  const auto value_of = [&](const Node& constant) {
    return compiler::fixed_value(program, is_promoted, constant);
  };
  ir::Program primitives = compiler::primitives_of(
      program, value_of, {devices.first, plan_extents, false, ir::OuterScans::Nested});
  if (ir::has_short_axes(primitives, plan_extents))
    primitives = ir::unroll_short_axes(primitives, plan_extents, value_of, devices.first);
  primitives = transform_along_rows(primitives);
  const ir::Program& own =
      program_.emplace(program.parameters(), without_data(primitives, devices));
  const compiler::Placements placements = compiler::place_arrays(own, devices.first);
  const auto is_fused = [&](const Node& node) {
    const auto placed = placements.of.find(&node);
    return placed != placements.of.end() && (placed->second == compiler::Placement::Fused ||
                                             placed->second == compiler::Placement::IfSmaller);
  };
  for (const Node* node : own.nodes())
    if (!node->is_nested && node->as<ir::Constant>() == nullptr) add_vertex(*node, is_fused(*node));
  add_holds();
  for (const ArrayExpr& result : own.results()) results_.push_back(number(*result));

  fusion_ = std::make_unique<Fusion>(
      own,
      [this](const Node& node) { return has(node) && vertices_[number(node)].role == Role::Fused; },
      value_of);
  ir::Key key;
  key.add(fingerprint(own));
  for (Vertex& vertex : vertices_) {
    key.add(vertex.role);
    if (vertex.role == Role::Fused) vertex.extents = extents_of(ArrayExpr(vertex.node));
  }
  key.add_lists(std::vector<char>(is_promoted.begin(), is_promoted.end()));
  own_print_ = fingerprint(key.view());
}

Blueprint::~Blueprint() = default;

/// A blueprint outlives its run, so it must not hold the user's arrays or functions. A `Foreign`
/// becomes its fallback unless every rank can call it.
ArrayExprs Blueprint::without_data(const ir::Program& program, const Devices& devices) {
  for (const Node* node : program.nodes())
    if (node->as<ir::Constant>() != nullptr) bindings_[node] = program.binding(*node);
  for (const Handle& parameter : program.parameters())
    bindings_[parameter.get()] = program.binding(*parameter);
  std::vector<Handle> inputs(program.bindings().arrays.size());
  const auto holds_data = [](const Node& node) {
    return node.as<ir::Input>() != nullptr || node.as<ir::Foreign>() != nullptr;
  };
  return ir::rewrite(
      program.nodes(), program.results(), holds_data, [&](const Node& node, Handle copy) {
        const std::uint32_t binding = program.binding(node);
        if (const auto* foreign = copy->as<ir::Foreign>()) {
          if (!suits_all(*foreign->functions, devices)) return Handle(foreign->fallback);
          const ArrayExpr shape = generate(node.origin, space_over(foreign->extents),
                                           zeros(types_of(foreign->fallback)));
          copy = with_form(node, ir::Foreign{outline_of(*foreign->functions), foreign->extents,
                                             foreign->arguments, shape});
        } else {
          Handle& input = inputs[binding];
          if (input.get() == nullptr)
            input = with_form(node, ir::Input{std::make_shared<Storage>(
                                        Storage{Extents(node.signature.rank), 0, {}})});
          copy = input;
        }
        bindings_[copy.get()] = binding;
        return copy;
      });
}

void Blueprint::add_vertex(const Node& node, bool is_fused) {
  const auto own = static_cast<std::uint32_t>(vertices_.size());
  const auto numbers_of = [&](const std::vector<const Node*>& nodes) {
    Numbers numbers;
    for (const Node* each : nodes)
      if (has(*each)) numbers.push_back(number(*each));
    return numbers;
  };
  Vertex vertex{&node, node.is_array() ? Role::Stored : Role::Scalar};
  if (is_fused) vertex.role = Role::Fused;
  if (const auto* branch = node.as<ir::Branch>()) {
    vertex = {&node, Role::Branch, numbers_of({branch->condition.get()})};
    vertex.ways = {numbers_of(ir::nodes_of(branch->if_false)),
                   numbers_of(ir::nodes_of(branch->if_true))};
  } else if (const auto* loop = node.as<ir::Repeat>()) {
    vertex = {&node, Role::Repeat, numbers_of(ir::nodes_of(loop->initial))};
    vertex.ways = {numbers_of({loop->test.get()}), numbers_of(ir::nodes_of(loop->next))};
  } else {
    vertex.needs = numbers_of(operands_of(node));
  }
  if (node.as<ir::Part>() != nullptr || node.as<ir::ExtentOf>() != nullptr) {
    vertex.role = Role::Follower;
    vertices_[vertex.needs.front()].followers.push_back(own);
  } else if (node.is_array() &&
             (node.as<ir::Input>() != nullptr || node.as<ir::Parameter>() != nullptr)) {
    const bool is_given = node.as<ir::Input>() != nullptr ||
                          std::ranges::count(program_->parameters(), &node, &Handle::get) != 0;
    vertex.role = is_given ? Role::Input : Role::State;
  }
  numbers_[&node] = own;
  vertices_.push_back(std::move(vertex));
}

/// A vertex belongs to the innermost loop whose state it depends on. Inner loops come first.
void Blueprint::add_holds() {
  const auto outside = static_cast<std::uint32_t>(vertices_.size());
  std::unordered_map<const Node*, std::uint32_t> loop_of_state;
  for (std::uint32_t k = 0; k != outside; ++k)
    if (const auto* loop = vertices_[k].node->as<ir::Repeat>())
      for (const ArrayExpr& state : loop->state) loop_of_state[state.get()] = k;
  Numbers loops(outside, outside);
  for (std::uint32_t k = 0; k != outside; ++k) {
    for (const Node* parameter : vertices_[k].node->free)
      if (const auto loop = loop_of_state.find(parameter); loop != loop_of_state.end())
        loops[k] = std::min(loops[k], loop->second);
    if (loops[k] != outside) vertices_[loops[k]].members.push_back(k);
  }
  for (std::uint32_t k = 0; k != outside; ++k) {
    const Vertex& vertex = vertices_[k];
    for (const Numbers* operands : {&vertex.needs, &vertex.ways.front(), &vertex.ways.back()}) {
      for (const std::uint32_t operand : *operands) {
        // A trip holds its own test and state itself.
        if (loops[operand] == k) continue;
        std::uint32_t holder = k;
        while (loops[holder] != loops[operand]) holder = loops[holder];
        const bool is_initial =
            holder == k && vertex.role == Role::Repeat && operands == &vertex.needs;
        (is_initial ? vertices_[holder].initial_holds : vertices_[holder].holds).push_back(operand);
        ++vertices_[operand].holder_count;
      }
    }
  }
}

Exprs Blueprint::extents_of(const ArrayExpr& array) const {
  return (*fusion_)(detail::extents_of(array));
}

Stage& Blueprint::stage_for(const Node& array) const {
  std::unique_ptr<Stage>& stage = stages_[&array];
  if (!stage) stage = make_stage(*this, array, fusion_->fused(array));
  return *stage;
}

Job& Blueprint::job_for(const Node& scalar, Origin origin) const {
  if (const auto known = scalar_jobs_.find(&scalar); known != scalar_jobs_.end())
    return known->second;
  const ArrayExprs result{generate(origin, {}, {Expr(&scalar)})};
  return scalar_jobs_.try_emplace(&scalar, *this, result, Exprs()).first->second;
}

} // namespace weft::ranks

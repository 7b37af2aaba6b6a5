// Separates what runs on the device from what runs on the host.
//
// A stage's code is copied into a graph of its own, in an order that depends on its structure
// alone. Whatever the host can evaluate becomes an argument, and buffers are renumbered, so equal
// stages of any two plans give equal kernels. Bounds checks stay in the kernel even if the host
// could make them, as a launch's sizes can prove them there.
//
// The steps of an unrolled loop often differ only in a constant. Where more than a few kernels do,
// those constants become arguments too.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/graph/strict.hpp"
#include "compiler/graph/walk.hpp"
#include "compiler/passes.hpp"

namespace weft::compiler {
namespace {

constexpr std::size_t most_kernels_alike = 4;

class Extractor {
public:
  /// `constants` are those of the plan that are to be arguments.
  Extractor(Plan& plan, const Values& constants, Kernel& kernel, Launch& launch)
      : plan_(plan), constants_(constants), kernel_(kernel), launch_(launch),
        copy_(
            plan.graph, kernel.graph,
            [this](Value old) {
              return is_argument(old) ? std::optional(argument(old)) : std::nullopt;
            },
            [this](Value old, const GraphNode& node) { return rebuild(old, node); }) {}

  void extract(KernelBody body) {
    const Value zero = kernel_.graph.index(0);
    replace_extents(body, [&](Value old) {
      const Value extent = argument(old);
      if (is_argument(old)) copy_.replace(old, extent);
      return extent;
    });
    replace_code(body, std::ref(copy_));
    replace_outputs(body, [&](BufferId in_plan) { return buffer(in_plan); });
    for (const Dimension& dimension : dimensions_of(body))
      kernel_.ranges[dimension.index] = {zero, dimension.extent};
    kernel_.body = std::move(body);
    for (const Combine* combine : combines_of(kernel_.body))
      std::ranges::copy(kernel_.types_of(combine->function.results),
                        std::back_inserter(kernel_.leaves));
  }

private:
  [[nodiscard]] bool is_argument(Value value) const {
    if (plan_.graph[value].kind == Kind::Constant)
      return std::ranges::count(constants_, value) != 0;
    const Traits traits = plan_.graph.traits(value);
    return traits.is_host && !traits.tests_bounds;
  }

  Value rebuild(Value old, GraphNode node) {
    if (node.is(Op::Clamped) || node.is(Op::Wrapped) || node.is(Op::Mirrored))
      return node.operands.back();
    if (node.kind == Kind::Load) node.immediate = buffer(node.immediate);
    if (node.kind == Kind::Loop) {
      const LoopOperands loop = LoopOperands::decode(node);
      kernel_.ranges[loop.counter] = {loop.first, loop.limit};
    }
    if (node.is(Op::Div) || node.is(Op::Rem)) add_reciprocal(node.operands[1]);
    if (node.kind == Kind::Unravel)
      for (const Value extent : node.operands_from(2)) add_reciprocal(extent);
    return copy_.copy(old, node);
  }

  /// The host divides once, so that the kernel can multiply.
  void add_reciprocal(Value divisor) {
    const GraphNode& node = kernel_.graph[divisor];
    if (node.kind != Kind::Argument || !ir::is_integer(node.type) ||
        kernel_.reciprocals.contains(node.immediate))
      return;
    Graph& host = plan_.graph;
    Value wide = host.cast(Type::I64, launch_.arguments[node.immediate]);
    if (ir::is_signed_integer(node.type))
      wide = host.make({Kind::Apply, Type::I64, Op::Abs, 0, {wide}});
    kernel_.reciprocals[node.immediate] = kernel_.arguments.size();
    argument(host.apply(Op::Div, host.integer(Type::U64, -1), host.cast(Type::U64, wide)));
  }

  Value argument(Value on_host) {
    launch_.arguments.push_back(on_host);
    kernel_.arguments.push_back(plan_.graph.type(on_host));
    return kernel_.graph.make(
        {Kind::Argument, kernel_.arguments.back(), {}, kernel_.arguments.size() - 1});
  }

  BufferId buffer(BufferId in_plan) {
    const auto known = std::ranges::find(launch_.buffers, in_plan);
    const auto number = static_cast<BufferId>(known - launch_.buffers.begin());
    if (known == launch_.buffers.end()) {
      launch_.buffers.push_back(in_plan);
      kernel_.buffers.push_back(plan_.buffers[in_plan].type);
    }
    return number;
  }

  Plan& plan_;
  const Values& constants_;
  Kernel& kernel_;
  Launch& launch_;
  Rewriter copy_;
};

void make_strict(Graph& graph, Stage& stage) {
  for (Function* function : functions_in(stage.body)) make_strict(graph, *function);
  for (Stage& other : stage.otherwise) make_strict(graph, other);
}

Launch extracted(Plan& plan, const Stage& stage, const Values& constants = {}) {
  auto kernel = std::make_shared<Kernel>();
  Launch launch{kernel, {}, {}, stage.label, extents_of(stage.body).size()};
  launch.starts_update = stage.starts_update;
  launch.spared = stage.spared;
  Extractor(plan, constants, *kernel, launch).extract(stage.body);
  verify(*kernel);
  for (const Stage& other : stage.otherwise)
    launch.otherwise.push_back(extracted(plan, other, constants));
  return launch;
}

/// Its constants, as values of the plan's graph.
Values constants_of(Graph& graph, const Kernel& kernel) {
  Values constants;
  for (std::size_t k = 0; k != kernel.graph.size(); ++k)
    if (const GraphNode& node = kernel.graph[static_cast<Value>(k)]; node.kind == Kind::Constant)
      constants.push_back(graph.make(node));
  return constants;
}

/// A stage, and the launch that will take its place.
struct Extraction {
  Step* step;
  Launch launch;
};

/// The kernels differ in nothing but their constants.
void share_kernel(Plan& plan, std::vector<Extraction>& alike) {
  std::vector<Values> constants;
  for (const Extraction& each : alike)
    constants.push_back(constants_of(plan.graph, *each.launch.kernel));
  if (std::set(constants.begin(), constants.end()).size() <= most_kernels_alike) return;
  std::vector<Values> differing(alike.size());
  for (std::size_t k = 0; k != constants.front().size(); ++k) {
    if (std::ranges::all_of(constants,
                            [&](const Values& own) { return own[k] == constants.front()[k]; }))
      continue;
    for (std::size_t each = 0; each != alike.size(); ++each)
      differing[each].push_back(constants[each][k]);
  }
  for (std::size_t each = 0; each != alike.size(); ++each)
    alike[each].launch = extracted(plan, std::get<Stage>(*alike[each].step), differing[each]);
}

} // namespace

void extract_kernels(Plan& plan) {
  std::map<std::string, std::vector<Extraction>> by_code;
  for (Step& step : plan.steps) {
    auto* stage = std::get_if<Stage>(&step);
    if (stage == nullptr) continue;
    make_strict(plan.graph, *stage);
    Launch launch = extracted(plan, *stage);
    std::vector<Extraction>& alike = by_code[fingerprint_without_constants(*launch.kernel)];
    alike.push_back({&step, std::move(launch)});
    ++plan.kernel_count;
  }
  for (auto& [code, alike] : by_code) {
    if (alike.size() > most_kernels_alike) share_kernel(plan, alike);
    for (auto& [step, launch] : alike) *step = std::move(launch);
  }
  std::size_t launch_count = 0;
  for (Step& step : plan.steps) {
    if (auto* launch = std::get_if<Launch>(&step))
      for_each_alternative(*launch, [&](Launch& each) { each.number = launch_count++; });
  }
}

void keep_host_values(Plan& plan) {
  Graph host;
  Rewriter copy(plan.graph, host, [&](Value old) -> std::optional<Value> {
    const GraphNode& node = plan.graph[old];
    if (node.kind != Kind::Site) return std::nullopt;
    return host.constant(node.type, node.immediate);
  });
  const auto keep = Overloaded{[&](Value& value) { value = copy(value); },
                               [&](Values& values) { values = copy(std::move(values)); }};
  for (auto& input : plan.scalar_inputs) keep(input.symbol);
  for (auto& input : plan.array_inputs) keep(input.array.extents);
  for (Step& step : plan.steps) {
    std::visit(Overloaded{
                   [&](Launch& launch) {
                     for_each_alternative(launch, [&](Launch& each) { keep(each.arguments); });
                   },
                   [&](Foreign& call) {
                     keep(call.result.extents);
                     for (StoredArray& argument : call.arguments) keep(argument.extents);
                   },
                   [&](Allocate& allocate) { copy(plan.buffers[allocate.buffer].count); },
                   [&](Check& check) {
                     keep(check.failure.failed);
                     keep(check.failure.site);
                     keep(check.failure.details);
                   },
                   [&](ReadScalar& read) { keep(read.symbol); },
                   [&](Assign& assign) {
                     for (auto& move : assign.symbols) keep(move.from);
                     for (auto& move : assign.symbols) keep(move.to);
                   },
                   [&](ir::OneOf<If, While, Inherit> auto& test) { keep(test.condition); },
                   [](ir::OneOf<Stage, Release, Else, Repeat, Defer, Force, End> auto&) {},
               },
               step);
  }
  for (StoredArray& result : plan.results) keep(result.extents);
  for (BufferInfo& buffer : plan.buffers) keep(buffer.count);
  plan.graph = std::move(host);
}

} // namespace weft::compiler

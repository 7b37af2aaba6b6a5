#include "interpreter/describe.hpp"

#include <string>
#include <unordered_set>
#include <vector>

#include "dsl/src/ir/dot_label.hpp"
#include "dsl/src/ir/text_stream.hpp"
#include "interpreter/arrays.hpp"

namespace weft::interpreter {
namespace {

bool is_stored(const ir::Node& node) { return node.is_array() && !node.is_nested; }

} // namespace

std::set<std::uint32_t> sources_of(const ir::Program& program, const ir::Node& operation) {
  std::set<std::uint32_t> sources;
  std::unordered_set<const ir::Node*> seen;
  std::vector<const ir::Node*> stack{&operation};
  while (!stack.empty()) {
    const ir::Node& node = *stack.back();
    stack.pop_back();
    if (node.as<ir::ExtentOf>() != nullptr) continue;
    ir::for_each_operand(node, [&](const ir::Node& operand) {
      if (is_stored(operand)) {
        sources.insert(program.number(operand));
      } else if (seen.insert(&operand).second) {
        stack.push_back(&operand);
      }
    });
  }
  return sources;
}

Plan describe(const ir::Program& program) {
  int operations = 0;
  ir::TextStream steps;
  ir::TextStream dot;
  dot << "digraph plan {\n";
  for (const ir::Node* array : program.nodes()) {
    if (!is_stored(*array)) continue;
    const std::uint32_t number = program.number(*array);
    const auto [operation, place] = ir::attribute(array->origin);
    operations += is_operation(*array) ? 1 : 0;
    steps << '%' << number << " = " << operation;
    dot << "  n" << number << " [label=\"" << ir::dot_label(operation) << "\"];\n";
    for (const std::uint32_t source : sources_of(program, *array)) {
      steps << " %" << source;
      dot << "  n" << source << " -> n" << number << ";\n";
    }
    steps << (place.empty() ? "" : "  ; at ") << place << '\n';
  }
  dot << "}\n";
  return {operations, steps.str(), dot.str(), [text = ir::to_string(program)] { return text; }};
}

} // namespace weft::interpreter

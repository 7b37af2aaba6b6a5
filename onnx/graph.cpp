// Nodes are sorted by a depth-first walk on an explicit stack, which keeps an order that is already
// right. A node needs its inputs, and whatever its own graphs capture.
#include "onnx/graph.hpp"

#include <unordered_map>

namespace weft::onnx {
namespace {

/// Stands for the maker of an input or a weight.
constexpr std::size_t no_node = SIZE_MAX;

struct Need {
  const std::string* value;
  const std::string* user;
};

std::vector<Need> needs_of(const Node& node) {
  std::vector<Need> needs;
  for (const std::string& input : node.inputs)
    if (!input.empty()) needs.push_back({&input, &node.label});
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* inner = std::get_if<std::shared_ptr<const Graph>>(&attribute))
      for (const auto& [value, user] : (*inner)->captured) needs.push_back({&value, &user});
  }
  return needs;
}

std::unordered_map<std::string, std::size_t> makers_in(const Graph& graph) {
  std::unordered_map<std::string, std::size_t> makers;
  const auto add = [&](const std::string& value, std::size_t maker) {
    if (value.empty() || makers.emplace(value, maker).second) return;
    throw FileError((maker == no_node ? "" : graph.nodes[maker].label + ": ") + "the value " +
                    quote(value) + " is defined twice");
  };
  for (const Port& input : graph.inputs) add(input.name, no_node);
  for (const auto& [name, weight] : graph.weights) add(name, no_node);
  for (std::size_t k = 0; k != graph.nodes.size(); ++k)
    for (const std::string& output : graph.nodes[k].outputs) add(output, k);
  return makers;
}

} // namespace

void sort_nodes(Graph& graph) {
  enum class State : std::uint8_t { Unseen, Open, Done };
  const auto makers = makers_in(graph);
  std::vector<State> states(graph.nodes.size());
  std::vector<std::pair<std::size_t, std::vector<Need>>> stack;
  const auto open = [&](std::size_t node) {
    states[node] = State::Open;
    stack.emplace_back(node, needs_of(graph.nodes[node]));
  };
  std::vector<Node> sorted;
  for (std::size_t root = 0; root != graph.nodes.size(); ++root) {
    if (states[root] == State::Unseen) open(root);
    while (!stack.empty()) {
      auto& [node, needs] = stack.back();
      if (needs.empty()) {
        states[node] = State::Done;
        sorted.push_back(std::move(graph.nodes[node]));
        stack.pop_back();
        continue;
      }
      const auto [value, user] = needs.back();
      needs.pop_back();
      const auto maker = makers.find(*value);
      if (maker == makers.end()) {
        graph.captured.emplace(*value, *user);
      } else if (maker->second != no_node && states[maker->second] == State::Open) {
        throw FileError(*user + ": it is part of a cycle, through the value " + quote(*value));
      } else if (maker->second != no_node && states[maker->second] == State::Unseen) {
        open(maker->second);
      }
    }
  }
  graph.nodes = std::move(sorted);
  for (const Port& output : graph.outputs)
    if (!makers.contains(output.name)) graph.captured.emplace(output.name, "an output");
}

std::string text_of(const Port& port) {
  std::string text = word(port.name) + ": " + (port.type ? facts_of(*port.type).numpy_name : "?");
  if (!port.shape) return text;
  std::vector<std::string> extents;
  for (const auto& [fixed, symbol] : *port.shape) {
    const std::string name = symbol.empty() ? "?" : word(symbol);
    extents.push_back(fixed ? std::to_string(*fixed) : name);
  }
  return text + " (" + listed(extents) + ')';
}

} // namespace weft::onnx

// A plan for people to read. Buffers are b0, b1, …, and the symbols of the host n0, n1, ….
#include <map>
#include <sstream>

#include "compiler/compile.hpp"

namespace weft::compiler {
namespace {

std::string name_of(BufferId buffer) { return 'b' + std::to_string(buffer); }

template <class Range, class F>
std::string listed(const Range& items, F text_of) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + text_of(item);
  return text;
}

std::string text_of(const ir::Attribution& where) {
  return where.place.empty() ? where.operation : where.operation + " at " + where.place;
}

std::string fused_text(const Label& label) {
  std::map<std::string, int> counts;
  std::vector<std::string> in_order;
  for (const ir::Attribution& each : label.fused)
    if (counts[text_of(each)]++ == 0) in_order.push_back(text_of(each));
  return listed(in_order, [&](const std::string& text) {
    return counts[text] == 1 ? text : text + " (" + std::to_string(counts[text]) + " times)";
  });
}

std::string_view name_of(Skeleton skeleton) {
  switch (skeleton) {
    case Skeleton::Map: return "map";
    case Skeleton::Fold: return "fold";
    case Skeleton::FoldSegments: return "segmented fold";
    case Skeleton::Scan: return "scan";
    case Skeleton::Compact: return "compact";
    case Skeleton::Tiles: return "map in tiles";
    case Skeleton::Rows: return "several passes a row";
    case Skeleton::Distribute: return "distribute";
    case Skeleton::Permute: break;
  }
  return "permute";
}

class Printer {
public:
  explicit Printer(const Plan& plan) : plan_(plan) {}

  std::string print() && {
    for (const Plan::ArrayInput& input : plan_.array_inputs)
      out_ << "input " << array(input.array) << '\n';
    for (const Plan::ScalarInput& input : plan_.scalar_inputs)
      out_ << "input " << value(input.symbol) << '\n';
    print(plan_.steps);
    for (const StoredArray& result : plan_.results) out_ << "return " << array(result) << '\n';
    return std::move(out_).str();
  }

private:
  [[nodiscard]] std::string value(Value id, int depth = 3) const {
    const Node& node = plan_.graph[id];
    if (node.kind == Kind::Constant) return ir::to_string(node.type, node.immediate);
    if (node.kind == Kind::Symbol) return 'n' + std::to_string(position(id));
    if (depth == 0) return "...";
    return std::string(ir::name_of(node.op)) + '(' +
           listed(node.operands, [&](Value operand) { return value(operand, depth - 1); }) + ')';
  }

  [[nodiscard]] std::string values(std::span<const Value> ids) const {
    return '(' + listed(ids, [&](Value id) { return value(id); }) + ')';
  }

  static std::string buffers(const std::vector<BufferId>& ids) {
    return ids.empty() ? "nothing" : listed(ids, [](BufferId id) { return name_of(id); });
  }

  [[nodiscard]] std::string array(const StoredArray& stored) const {
    return buffers(stored.leaves) + " of shape " + values(stored.extents);
  }

  void print(const Launch& launch) {
    const KernelBody& body = launch.kernel->body;
    line() << "kernel " << kernels_++ << ": " << name_of(body.skeleton) << " over "
           << values(std::span(launch.arguments).first(body.indices.size())) << ", for "
           << text_of(launch.label.root) << '\n';
    if (!launch.label.fused.empty()) line() << "  fuses " << fused_text(launch.label) << '\n';
    line() << "  reads " << buffers(buffers_read(plan_.graph, launch)) << "; writes "
           << buffers(buffers_written(launch)) << ", as " << launch.label.reason << '\n';
  }

  void print(const Allocate& step) {
    const BufferInfo& buffer = plan_.buffers[step.buffer];
    line() << "allocate " << name_of(step.buffer) << ": " << ir::name_of(buffer.type) << '['
           << value(buffer.count) << "]\n";
  }

  void print(const Release& step) { line() << "release " << name_of(step.buffer) << '\n'; }
  void print(const Check& step) { line() << "fail if " << value(step.failure.failed) << '\n'; }
  void print(const ReadScalar& step) {
    line() << "wait, and read " << value(step.symbol) << " from " << name_of(step.buffer) << '\n';
  }
  void print(const Assign& step) {
    const auto moved = [](const std::string& to, const std::string& from) {
      return to + " = " + from;
    };
    const std::string arrays = listed(
        step.buffers, [&](auto move) { return moved(name_of(move.to), name_of(move.from)); });
    const std::string numbers =
        listed(step.symbols, [&](auto move) { return moved(value(move.to), value(move.from)); });
    line() << "set " << arrays << (arrays.empty() || numbers.empty() ? "" : ", ") << numbers
           << '\n';
  }

  void print(const Branch& step) {
    print_under("if " + value(step.condition), step.if_true);
    print_under("else", step.if_false);
  }

  void print(const Repeat& step) {
    print_under("before each trip", step.test);
    if (!step.first_trip.empty()) print_under("before the first trip", step.first_trip);
    print_under("while " + value(step.condition), step.trip);
  }

  void print(const Inherit& step) {
    const auto moved = [](auto move) { return name_of(move.from) + " as " + name_of(move.to); };
    print_under("reuse " + listed(step.buffers, moved) + " if nothing else holds it; else",
                step.copy);
  }

  void print(const Steps& steps) {
    for (const Step& step : steps) std::visit([&](const auto& each) { this->print(each); }, step);
  }

  void print_under(const std::string& heading, const Steps& steps) {
    line() << heading << ":\n";
    ++depth_;
    print(steps);
    --depth_;
  }

  std::ostream& line() { return out_ << std::string(2 * depth_, ' '); }

  static void print(const Stage& /*step*/) { ir::internal_error("a finished plan has a stage"); }

  const Plan& plan_;
  std::ostringstream out_;
  std::size_t depth_ = 0;
  std::size_t kernels_ = 0;
};

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char c : text) safe += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return safe;
}

} // namespace

std::string to_string(const Plan& plan) { return Printer(plan).print(); }

std::string to_dot(const Plan& plan) {
  std::ostringstream out;
  out << "digraph plan {\n";
  for_each_step(plan.steps, [&](const Step& step) {
    if (const auto* assign = std::get_if<Assign>(&step)) {
      for (const auto& [to, from] : assign->buffers)
        out << "  " << name_of(from) << " -> " << name_of(to) << " [style=dashed];\n";
    }
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) return;
    const std::string kernel = "kernel" + std::to_string(launch->number);
    out << "  " << kernel << " [shape=box, label=\"" << escaped(text_of(launch->label.root))
        << "\\n"
        << escaped(fused_text(launch->label)) << "\"];\n";
    for (const BufferId buffer : buffers_read(plan.graph, step))
      out << "  " << name_of(buffer) << " -> " << kernel << ";\n";
    for (const BufferId buffer : buffers_written(step))
      out << "  " << kernel << " -> " << name_of(buffer) << ";\n";
  });
  for (const StoredArray& result : plan.results)
    for (const BufferId leaf : result.leaves) out << "  " << name_of(leaf) << " [peripheries=2];\n";
  out << "}\n";
  return std::move(out).str();
}

} // namespace weft::compiler

// A plan for people to read. Buffers are b0, b1, …, and the symbols of the host n0, n1, ….
#include <map>
#include <set>

#include "compiler/compile.hpp"
#include "dsl/src/ir/dot_label.hpp"
#include "dsl/src/ir/text_stream.hpp"

namespace weft::compiler {
namespace {

std::string name_of(BufferId buffer) { return 'b' + std::to_string(buffer); }

template <class Range, class F>
std::string listed(const Range& items, F text_of) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + text_of(item);
  return text;
}

/// Each operation once, in order, with a count if it is repeated.
std::vector<std::string> distinct_texts(const std::vector<ir::Attribution>& operations) {
  std::map<std::string, int> counts;
  std::vector<std::string> texts;
  for (const ir::Attribution& each : operations)
    if (counts[text_of(each)]++ == 0) texts.push_back(text_of(each));
  for (std::string& text : texts)
    if (const int count = counts[text]; count > 1) text += " (" + std::to_string(count) + " times)";
  return texts;
}

/// Empty if it is written as a function.
std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::Add: return " + ";
    case Op::Sub: return " - ";
    case Op::Mul: return " * ";
    case Op::Div: return " / ";
    case Op::Rem: return " % ";
    case Op::And: return " & ";
    case Op::Or: return " | ";
    case Op::Eq: return " == ";
    case Op::Ne: return " != ";
    case Op::Lt: return " < ";
    case Op::Le: return " <= ";
    default: return "";
  }
}

class Printer {
public:
  explicit Printer(const Plan& plan) : plan_(plan) {}

  std::string print(const ir::Bindings& bindings) && {
    for (const auto& [binding, input] : plan_.array_inputs) {
      out_ << "input " << array(input);
      gone_.insert(input.leaves.begin(), input.leaves.end()); // They are the caller's to free.
      if (!input.extents.empty())
        out_ << " = " << ir::shape_text(bindings.arrays[binding]->extents);
      out_ << '\n';
    }
    for (const auto& [binding, symbol] : plan_.scalar_inputs) {
      out_ << "input " << value(symbol) << " = "
           << ir::to_string(plan_.graph.type(symbol), bindings.scalars[binding]) << '\n';
    }
    for (const std::string& operation : distinct_texts(plan_.in_order)) {
      out_ << "in order: " << operation
           << ", as its function was not found associative; if it is, pass associative(f)\n";
    }
    print(plan_.steps);
    for (const StoredArray& result : plan_.results) out_ << "return " << array(result) << '\n';
    return std::move(out_).str();
  }

private:
  static constexpr int deepest_formula = 4;

  [[nodiscard]] std::string value(Value id, int depth = 0, bool is_operand = false) const {
    const GraphNode& node = plan_.graph[id];
    if (node.kind == Kind::Constant) return ir::to_string(node.type, node.immediate);
    if (node.kind == Kind::Symbol) return symbol(id);
    if (node.is(Op::Cast) && ir::width_of(node.type) == 64)
      return value(node.operands[0], depth, is_operand);
    if (depth == deepest_formula) return "...";
    const std::string_view infix = symbol_of(node.op);
    if (infix.empty()) {
      return std::string(ir::name_of(node.op)) + '(' +
             listed(node.operands, [&](Value operand) { return value(operand, depth + 1); }) + ')';
    }
    std::string formula = value(node.operands[0], depth + 1, true) + std::string(infix);
    formula += value(node.operands[1], depth + 1, true);
    return is_operand ? '(' + formula + ')' : formula;
  }

  /// Numbered in the order in which the reader meets them.
  [[nodiscard]] std::string symbol(Value id) const {
    return 'n' + std::to_string(symbols_.try_emplace(id, symbols_.size()).first->second);
  }

  [[nodiscard]] std::string values(std::span<const Value> ids) const {
    return '(' + listed(ids, [&](Value id) { return value(id); }) + ')';
  }

  static std::string buffers(const std::vector<BufferId>& ids) {
    return listed(ids, [](BufferId id) { return name_of(id); });
  }

  [[nodiscard]] std::string typed(BufferId buffer) const {
    return name_of(buffer) + ": " + std::string(ir::name_of(plan_.buffers[buffer].type));
  }

  [[nodiscard]] std::string array(const StoredArray& stored) const {
    return listed(stored.leaves, [&](BufferId leaf) { return typed(leaf); }) +
           (stored.extents.empty() ? "" : ", of shape " + values(stored.extents));
  }

  void print(const Launch& launch) {
    const std::size_t axes = indices_of(launch.kernel->body).size();
    line() << "kernel " << kernels_++ << ": " << title_of(launch) << ", over "
           << values(std::span(launch.arguments).first(axes)) << '\n';
    for (const std::string& fused : distinct_texts(launch.label.fused))
      line() << "  fuses   " << fused << '\n';
    print_buffers(launch);
  }

  void print(const Foreign& call) {
    line() << "foreign call at " << call.where.place << '\n';
    print_buffers(call);
  }

  void print_buffers(const Step& step) {
    const std::vector<BufferId> written = buffers_written(step);
    std::vector<BufferId> read = buffers_read(plan_.graph, step);
    std::erase_if(read, [&](BufferId buffer) { return std::ranges::count(written, buffer) != 0; });
    if (!read.empty()) line() << "  reads   " << buffers(read) << '\n';
    for (const BufferId id : written) {
      if (allocated_.erase(id) == 0) {
        line() << "  updates " << name_of(id) << '\n';
        continue;
      }
      const BufferInfo& buffer = plan_.buffers[id];
      line() << "  stores  " << typed(id) << '[' << value(buffer.count) << ']';
      if (!buffer.reason.empty())
        out_ << " of " << text_of(buffer.maker) << ", as " << buffer.reason;
      out_ << '\n';
    }
  }

  /// The kernel that follows says what it stores.
  void print(const Allocate& step) { allocated_.insert(step.buffer); }

  void print(const Release& step) {
    if (gone_.insert(step.buffer).second) line() << "free " << name_of(step.buffer) << '\n';
  }

  void print(const Check& step) {
    std::set<std::string> operations;
    std::set<Value> seen;
    for (Values pending{step.failure.site}; !pending.empty();) {
      const Value site = pending.back();
      pending.pop_back();
      const GraphNode& node = plan_.graph[site];
      if (!seen.insert(site).second) continue;
      if (node.is(Op::Select))
        pending.insert(pending.end(), node.operands.begin() + 1, node.operands.end());
      if (node.kind == Kind::Constant)
        operations.insert(text_of(plan_.sites.at(node.immediate).where));
    }
    line() << "check on the host for " << listed(operations, std::identity{}) << '\n';
  }

  void print(const ReadScalar& step) {
    line() << "wait, and read " << value(step.symbol) << " from " << name_of(step.buffer) << '\n';
  }

  void print(Assign step) {
    std::erase_if(step.symbols, [](auto move) { return move.to == move.from; });
    for (const auto& move : step.buffers) gone_.insert(move.from);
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

  void print(const If& step) { open("if " + value(step.condition)); }
  void print(const Else& /*step*/) { reopen("else"); }
  void print(const Repeat& step) { open(text_of(step.where)); }
  void print(const While& step) { reopen("while " + value(step.condition)); }
  void print(const Defer& step) {
    open("when d" + std::to_string(step.number) + " is first needed");
  }
  void print(const Force& step) { line() << "need d" << step.number << '\n'; }
  void print(const End& /*step*/) { --depth_; }

  void print(const Inherit& step) {
    const auto moved = [](auto move) { return name_of(move.from) + " as " + name_of(move.to); };
    const std::string condition =
        plan_.graph.integer(step.condition) ? "" : value(step.condition) + " and ";
    open("reuse " + listed(step.buffers, moved) + " if " + condition +
         "nothing else holds it; else");
  }

  void print(const Steps& steps) {
    for (const Step& step : steps) std::visit([&](const auto& each) { this->print(each); }, step);
  }

  void open(const std::string& heading) {
    line() << heading << ":\n";
    ++depth_;
  }

  void reopen(const std::string& heading) {
    --depth_;
    open(heading);
  }

  /// The indentation is bounded, so that the text grows in step with the plan.
  std::ostream& line() { return out_ << std::string(2 * std::min<std::size_t>(depth_, 32), ' '); }

  static void print(const Stage& /*step*/) { ir::internal_error("a finished plan has a stage"); }

  const Plan& plan_;
  ir::TextStream out_;
  std::size_t depth_ = 0;
  std::size_t kernels_ = 0;
  std::set<BufferId> allocated_;
  std::set<BufferId> gone_; ///< Freed, or passed on under another name.
  mutable std::map<Value, std::size_t> symbols_;
};

} // namespace

std::string text_of(const ir::Attribution& where) {
  return where.place.empty() ? where.operation : where.operation + " at " + where.place;
}

std::string title_of(const Launch& launch) {
  return std::string(name_of(launch.kernel->body)) + " for " + text_of(launch.label.root);
}

std::string to_string(const Plan& plan, const ir::Bindings& bindings) {
  return Printer(plan).print(bindings);
}

std::string to_dot(const Plan& plan) {
  ir::TextStream out;
  out << "digraph plan {\n";
  const auto add_box = [&](const Step& step, const std::string& name, const std::string& label) {
    out << "  " << name << " [shape=box, label=\"" << label << "\"];\n";
    for (const BufferId buffer : buffers_read(plan.graph, step))
      out << "  " << name_of(buffer) << " -> " << name << ";\n";
    for (const BufferId buffer : buffers_written(step))
      out << "  " << name << " -> " << name_of(buffer) << ";\n";
  };
  int calls = 0;
  for (const Step& step : plan.steps) {
    if (const auto* assign = std::get_if<Assign>(&step)) {
      for (const auto& [to, from] : assign->buffers)
        out << "  " << name_of(from) << " -> " << name_of(to) << " [style=dashed];\n";
    }
    if (const auto* call = std::get_if<Foreign>(&step))
      add_box(step, "call" + std::to_string(calls++), ir::dot_label(text_of(call->where)));
    if (const auto* launch = std::get_if<Launch>(&step)) {
      add_box(step, "kernel" + std::to_string(launch->number),
              ir::dot_label(text_of(launch->label.root)) + "\\n" +
                  ir::dot_label(listed(distinct_texts(launch->label.fused), std::identity{})));
    }
  }
  for (const StoredArray& result : plan.results)
    for (const BufferId leaf : result.leaves) out << "  " << name_of(leaf) << " [peripheries=2];\n";
  out << "}\n";
  return std::move(out).str();
}

} // namespace weft::compiler

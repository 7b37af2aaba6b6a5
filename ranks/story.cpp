#include "ranks/story.hpp"

#include "compiler/compile.hpp"
#include "dsl/src/ir/dot_label.hpp"

namespace weft::ranks {

std::string name_of(const ir::Node& array) {
  if (array.as<ir::Parameter>() != nullptr && array.origin.location.line() == 0)
    return std::string_view(array.origin.operation) == "parameter" ? "a loop's state"
                                                                   : array.origin.operation;
  const std::string name = compiler::text_of(ir::attribute(array.origin));
  return name.empty() ? "an array" : name;
}

void Story::begin(const ir::Node& array) {
  paragraphs_[&array] = labels_.size();
  labels_.push_back(ir::dot_label(name_of(array)) + "\\l");
  add_line(name_of(array));
}

void Story::say(const std::string& line) {
  if (!labels_.empty()) labels_.back() += ir::dot_label(line) + "\\l";
  add_line("  " + line);
}

void Story::note_read(const ir::Node& source) {
  if (const auto known = paragraphs_.find(&source); known != paragraphs_.end())
    edges_.emplace(known->second, labels_.size() - 1);
}

void Story::note_same(const ir::Node& array, const ir::Node& other) {
  if (paragraphs_.contains(&other)) paragraphs_[&array] = std::size_t{paragraphs_[&other]};
}

void Story::note_kernels(Plan plan) { plans_.push_back(std::move(plan)); }

void Story::enter(const std::string& title) {
  add_line(title);
  ++depth_;
}

Plan Story::told(const std::string& heading) && {
  if (has_guesses_) text_ += "Sizes that depend on data are guesses.\n";
  std::string dot = "digraph plan {\n  node [shape=box];\n";
  for (std::size_t k = 0; k != labels_.size(); ++k)
    dot += "  step" + std::to_string(k) + " [label=\"" + labels_[k] + "\"];\n";
  for (const auto& [from, to] : edges_)
    dot += "  step" + std::to_string(from) + " -> step" + std::to_string(to) + ";\n";
  int kernels = 0;
  for (const Plan& plan : plans_) kernels += plan.kernel_count();
  return {kernels, heading + '\n' + text_, dot + "}\n", [plans = std::move(plans_)] {
            std::string source;
            for (const Plan& plan : plans) source += plan.source();
            return source;
          }};
}

} // namespace weft::ranks

// What `explain` shows: the operations of a rehearsed run, each with its kernels and exchanges.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <weft/plan.hpp>

#include "dsl/src/ir/ir.hpp"

namespace weft::ranks {

/// "sum at main.cpp:12".
std::string name_of(const ir::Node& array);

class Story {
public:
  /// Starts a paragraph.
  void begin(const ir::Node& array);
  void say(const std::string& line);
  void note_read(const ir::Node& source);
  /// `array` comes from the paragraph that `other` does.
  void note_same(const ir::Node& array, const ir::Node& other);
  void note_kernels(Plan plan);
  /// What follows, up to `leave`, is an arm or a trip.
  void enter(const std::string& title);
  void leave() { --depth_; }
  void note_guess() { has_guesses_ = true; }

  [[nodiscard]] Plan told(const std::string& heading) &&;

private:
  void add_line(const std::string& line) { text_ += std::string(2 * depth_, ' ') + line + '\n'; }

  std::string text_;
  std::size_t depth_ = 0;
  bool has_guesses_ = false;
  std::vector<Plan> plans_;
  std::vector<std::string> labels_; ///< Of the paragraphs, for Graphviz.
  std::unordered_map<const ir::Node*, std::size_t> paragraphs_;
  std::set<std::pair<std::size_t, std::size_t>> edges_;
};

} // namespace weft::ranks

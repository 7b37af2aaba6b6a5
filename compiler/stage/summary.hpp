// What placing needs to know of one array by itself: its scalar code's size and cost, and its
// reads.
#pragma once

#include <set>
#include <vector>

#include "dsl/src/ir/access.hpp"

namespace weft::compiler {

// Costs are in simple operations.
inline constexpr int cheap_element = 12;
inline constexpr int unbounded_cost = 1000;

/// One array's reads of another at one index.
struct Reading {
  const ir::Node* source;
  std::vector<const ir::Node*> index; ///< Empty for the reader's own index.
  bool is_checked;
  bool is_once;   ///< It meets each element of the source at most once.
  bool is_lookup; ///< Data picks one element for each of the reader's.
  bool is_in_first_pass;
  bool is_plain;     ///< Each index is a variable, a digit of one, or a constant.
  bool is_broadcast; ///< It ignores one of the reader's axes.

  friend auto operator<=>(const Reading&, const Reading&) = default;
};

struct Summary {
  std::set<Reading> readings;
  std::size_t size = 0; ///< In nodes.
  int cost = 0;         ///< Of one element.
  bool is_light = true; ///< It has no loop, and calls no library function.
  bool is_view = false; ///< It only moves indices.
};

Summary summarise(const ir::Node& array, ir::ReadAnalysis& analyse);
/// The array of each read in a scalar loop that is in no array's function.
std::vector<const ir::Node*> arrays_read_by(const ir::Node& loop);

} // namespace weft::compiler

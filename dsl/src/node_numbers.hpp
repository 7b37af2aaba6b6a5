#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace weft::ir {

struct Node;

/// A map from nodes to numbers. Every `run` fills one, and the standard map's allocation for each
/// entry would be much of a small run's time.
class NodeNumbers {
public:
  [[nodiscard]] bool contains(const Node* node) const { return slots_[find(node)].node != nullptr; }
  /// `node` must have been added.
  [[nodiscard]] std::uint32_t at(const Node* node) const { return slots_[find(node)].number; }

  /// Gives a new node the next number.
  void add(const Node* node) {
    if (2 * std::size_t{count_} >= slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(4 * slots_.size())))
        if (slot.node != nullptr) slots_[find(slot.node)] = slot;
    }
    slots_[find(node)] = {node, count_++};
  }

private:
  struct Slot {
    const Node* node = nullptr;
    std::uint32_t number = 0;
  };

  /// The node's slot, or else the empty one where it belongs.
  [[nodiscard]] std::size_t find(const Node* node) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = (reinterpret_cast<std::uintptr_t>(node) * golden_ratio >> 32) & mask;
    while (slots_[at].node != nullptr && slots_[at].node != node) at = (at + 1) & mask;
    return at;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  std::uint32_t count_ = 0;
};

} // namespace weft::ir

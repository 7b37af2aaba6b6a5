#pragma once

#include "dsl/src/ir/ir.hpp"

namespace weft::ir {

/// The array whose whole elements the form reads at its own index, if there is one. The defaults of
/// a `Permute` also have its extents.
inline const Node* copied_array(const Generate& form) {
  const auto* first = form.element.front()->as<Read>();
  if (first == nullptr || first->array->signature.leaves.size() != form.element.size())
    return nullptr;
  for (int leaf = 0; leaf != std::ssize(form.element); ++leaf) {
    const auto* read = form.element[leaf]->as<Read>();
    if (read == nullptr || read->array.get() != first->array.get() || read->leaf != leaf ||
        read->is_checked || nodes_of(read->index) != nodes_of(form.space.index))
      return nullptr;
  }
  return first->array.get();
}

} // namespace weft::ir

#include "dsl/src/transform/expand.hpp"

#include "dsl/src/ir/rewrite.hpp"
#include "dsl/src/transform/outer_scans.hpp"

namespace weft::ir {

Program expand_composites(const Program& program, const ShortExtents& extents) {
  const auto is_part_of_composite = [&](const Node& node) {
    const auto* part = node.as<Part>();
    return part != nullptr && part->whole->as<Composite>() != nullptr;
  };
  Program expanded =
      rewrite(program, is_part_of_composite, [](const Node& /*original*/, const Handle& copy) {
        const auto& part = std::get<Part>(copy->form);
        return std::get<Composite>(part.whole->form).body[part.number];
      });
  expanded = expand_outer_scans(expanded, extents);
  verify(expanded);
  return expanded;
}

} // namespace weft::ir

// The untyped side of stencils.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <weft/detail/export.hpp>
#include <weft/detail/handle.hpp>

namespace weft::detail {

/// What a stencil reads outside its array.
struct Edge {
  enum class Rule : std::uint8_t { Clamp, Mirror, Wrap, Given };
  std::vector<Rule> rules; ///< For each axis. If one is `Given`, all are.
  std::function<Exprs(const Exprs& index)> given = {};
};

struct StencilSource {
  ArrayExpr array;
  Edge edge;
};

using Offset = std::vector<std::int64_t>;
/// Reads one source, at an offset from the element that is being computed.
using Neighbours = std::function<Exprs(const Offset&)>;
using StencilBody = std::function<Exprs(const std::vector<Neighbours>&)>;

/// Calls `body` once, and an edge's `given` once for each offset that `body` reads, but the centre.
WEFT_API ArrayExpr stencil(Origin origin, const std::vector<StencilSource>& sources,
                           const StencilBody& body);

} // namespace weft::detail

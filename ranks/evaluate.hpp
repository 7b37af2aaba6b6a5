#pragma once

#include "ranks/blueprint.hpp"

namespace weft::ranks {

/// The results of a run, as they come. `inputs` are by their bindings. If the run `is_watched` on
/// any rank, all agree after each trip of a loop.
std::vector<Held> evaluate(const Blueprint& blueprint, Context& context,
                           const std::vector<Held>& inputs, bool is_watched);

} // namespace weft::ranks

#pragma once

#include "dsl/src/ir/program.hpp"

namespace weft::ir {

enum class Sorts : bool { Expand, Keep };

/// The program with each `Composite` replaced by its body.
Program expand_composites(const Program& program, Sorts sorts = Sorts::Expand);

} // namespace weft::ir

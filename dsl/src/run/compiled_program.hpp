#pragma once

#include <weft/run.hpp>

#include "dsl/src/run/engine.hpp"

namespace weft::detail {

struct CompiledProgram {
  Backend backend;
  std::shared_ptr<const ir::Executable> executable;
  ir::Bindings captured;

  [[nodiscard]] ir::Bindings bindings_for(std::span<const Argument> arguments) const {
    ir::Bindings bindings = captured;
    auto next_array = bindings.arrays.begin();
    auto next_scalar = bindings.scalars.begin();
    for (const Argument& argument : arguments) {
      if (argument.array) {
        if (argument.array.use_count() == 1)
          bindings.given_up.push_back(next_array - bindings.arrays.begin());
        *next_array++ = argument.array;
      } else {
        *next_scalar++ = argument.scalar;
      }
    }
    return bindings;
  }
};

} // namespace weft::detail

#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "dsl/src/program.hpp"

namespace weft::compiler {

/// Whether an array is computed where it is read and, if it is stored instead, why.
enum class Placement : std::uint8_t {
  Fused,
  Result,
  Requested,
  PassedOn,
  Primitive,
  ReadRepeatedly,
  ForeignCall,
  ForeignArgument,
  Fallback,
  KernelFull,
};

std::string_view reason_for(Placement placement);

using Placements = std::unordered_map<const ir::Node*, Placement>;

/// Places each array that is not nested in a scalar function. `is_on_device` says which of a
/// `Foreign`'s functions the back end needs.
Placements place_arrays(const ir::Program& program, bool is_on_device);

} // namespace weft::compiler

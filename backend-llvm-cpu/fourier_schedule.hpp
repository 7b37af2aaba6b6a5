#pragma once

#include "backend-llvm-cpu/schedule.hpp"
#include "jit/skeleton/fourier_plan.hpp"

namespace weft::cpu {

/// Each lane has a transform of its own, or of a part of a long one.
inline jit::Variant fourier_variant(const jit::KernelTraits& traits, RecurSizes sizes,
                                    Machine machine) {
  using jit::FourierShape;
  const int lanes = machine.vector_bytes / traits.key_bytes;
  FourierShape shape = FourierShape::of_length(sizes.length);
  if ((2 * sizes.width >= lanes && sizes.width > 1) || 2 * shape.length <= lanes)
    shape.way = FourierShape::Way::AcrossRows;
  // Two copies of all the lanes' elements fit the second-level cache of most processors.
  shape.longest_pass = 4096;
  // Too few rows to fill the lanes are each cut into two passes.
  if (2 * sizes.rows < lanes && shape.length >= lanes * lanes)
    shape.longest_pass =
        static_cast<int>(std::min<std::int64_t>(shape.length - 1, shape.longest_pass));
  return {.vectorisation = {.axis = static_cast<std::uint8_t>(shape.way ==
                                                              FourierShape::Way::AlongRows),
                            .lanes = static_cast<std::uint8_t>(lanes)},
          .shape = jit::Shape(shape)};
}

} // namespace weft::cpu

#pragma once

#include "dsl/src/ir/program.hpp"

namespace weft::ranks {

/// The program with its Fourier transforms off the first axis, so that a rank has whole rows of
/// them. Only that of a vector which is short, or whose length has few factors of two, stays there.
ir::Program transform_along_rows(const ir::Program& program);

} // namespace weft::ranks

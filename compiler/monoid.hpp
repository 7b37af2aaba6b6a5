// Recognises combining functions from their code, whatever C++ they were written in.
#pragma once

#include "compiler/kernel.hpp"

namespace weft::compiler {

Algebra recognise_algebra(const Graph& graph, const Function& combine);

/// Whether it returns its first operand.
bool keeps_left(const Function& combine);

} // namespace weft::compiler

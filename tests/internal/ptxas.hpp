// Checks PTX with NVIDIA's assembler, which needs no GPU.
#pragma once

#include <string>

namespace weft::test {

bool is_ptxas_installed();

/// Throws if ptxas refuses `ptx`.
void check_with_ptxas(const std::string& ptx);

} // namespace weft::test

#pragma once

#include <string>

namespace weft::ptx {

/// LLVM's PTX, with other instructions for those that ptxas, and so the driver, gets wrong.
std::string avoiding_ptxas_faults(std::string ptx);

} // namespace weft::ptx

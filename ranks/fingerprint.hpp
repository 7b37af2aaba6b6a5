// Hashes by which ranks compare what they were asked to do. They hold no address.
#pragma once

#include <cstdint>
#include <string_view>

#include "dsl/src/ir/program.hpp"

namespace weft::ranks {

std::int64_t fingerprint(std::string_view bytes);
/// Of its structure, without its lines.
std::int64_t fingerprint(const ir::Program& program);

} // namespace weft::ranks

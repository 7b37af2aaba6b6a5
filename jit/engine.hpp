#pragma once

#include <memory>

#include "dsl/src/engine.hpp"
#include "jit/cache_settings.hpp"
#include "jit/device.hpp"

namespace weft::jit {

/// The back end that plans programs, and compiles and runs their kernels on `device`.
std::shared_ptr<ir::Engine> make_engine(std::unique_ptr<Device> device,
                                        const CacheSettings& settings = {});

} // namespace weft::jit

#pragma once

#include <cstdlib>

namespace weft::test {

/// Turns the disk cache off, unless WEFT_TEST_CACHE_DIR names a folder for it.
inline void leave_user_cache_alone() {
  const char* folder = std::getenv("WEFT_TEST_CACHE_DIR");
  setenv("WEFT_CACHE_DIR", folder != nullptr && *folder != '\0' ? folder : "off", 1);
}

} // namespace weft::test

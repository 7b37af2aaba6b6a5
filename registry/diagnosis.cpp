#include "registry/diagnosis.hpp"

#include <llvm/Config/llvm-config.h>

#include "backend-opencl/opencl_gpu.hpp"
#include "backend-ptx/driver.hpp"
#include "backend-ptx/libdevice.hpp"
#include "jit/cache/cache_folder.hpp"
#include "jit/cache/cache_settings.hpp"

namespace weft::diagnosis {

std::string versions() { return "Weft " WEFT_VERSION ", with LLVM " LLVM_VERSION_STRING; }

int gpu_count() {
  int count = 0;
  ptx::Driver::instance().device_count(&count);
  return count;
}

int opencl_device_count() { return opencl::device_count(); }

std::string libdevice() { return ptx::read_libdevice().path; }

std::string disk_cache() {
  const jit::CacheSettings settings = jit::user_cache_settings();
  if (settings.build.empty()) return "off, as the library has no ELF build ID";
  if (settings.folder.empty()) return "off; WEFT_CACHE_DIR can name a folder for it";
  const std::string obstacle = jit::CacheFolder(settings.folder, settings.disk_bytes).obstacle();
  if (obstacle.empty()) return settings.folder;
  return "off, as " + settings.folder + ' ' + obstacle +
         "; set WEFT_CACHE_DIR to a folder that only you can write";
}

} // namespace weft::diagnosis

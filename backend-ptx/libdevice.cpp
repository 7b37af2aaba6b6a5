#include "backend-ptx/libdevice.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include <weft/error.hpp>

namespace weft::ptx {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> toolkits() {
  std::vector<fs::path> roots;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"})
    if (!variable(name).empty()) roots.emplace_back(variable(name));
  std::istringstream path(variable("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    std::error_code missing;
    const fs::path nvcc = fs::canonical(fs::path(folder) / "nvcc", missing);
    if (!missing) roots.push_back(nvcc.parent_path().parent_path());
  }
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  return roots;
}

std::vector<fs::path> candidates() {
  if (const std::string chosen = variable("WEFT_LIBDEVICE"); !chosen.empty()) return {chosen};
  std::vector<fs::path> files;
  for (const fs::path& root : toolkits()) files.push_back(root / "nvvm/libdevice/libdevice.10.bc");
  return files;
}

} // namespace

std::string read_libdevice() {
  std::string tried;
  for (const fs::path& file : candidates()) {
    std::ostringstream contents;
    contents << std::ifstream(file, std::ios::binary).rdbuf();
    if (contents.view().starts_with("BC\xC0\xDE")) return std::move(contents).str();
    tried += (tried.empty() ? "" : ", ") + file.string();
  }
  throw BackendError("ptx: found no libdevice, NVIDIA's maths library, at " + tried +
                     "; install the CUDA toolkit, and set CUDA_HOME to its folder or "
                     "WEFT_LIBDEVICE to the file libdevice.10.bc");
}

} // namespace weft::ptx

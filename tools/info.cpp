// weft-info: the back ends and devices that work here, and why the others do not.
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include <weft/backend.hpp>
#include <weft/error.hpp>

#include "registry/diagnosis.hpp"

namespace {

constexpr std::string_view usage =
    "Usage: weft-info [--help | --version]\n"
    "Lists Weft's back ends and devices, and says why any is unavailable.\n"
    "Exits with 1 if the default back end, which WEFT_BACKEND names, is unavailable.\n";

/// Prints what `describe` returns, or why it fails.
template <class Describe>
bool report(const std::string& label, Describe describe) {
  std::cout << label << ": ";
  try {
    std::cout << describe() << '\n';
    return true;
  } catch (const weft::Error& error) {
    std::string_view reason = error.what();
    if (reason.starts_with("ptx: ") || reason.starts_with("opencl: "))
      reason.remove_prefix(reason.find(' ') + 1);
    std::cout << "unavailable: " << reason << '\n';
    return false;
  }
}

/// Returns how many there are.
int report_devices(const char* backend, int (*count_devices)()) {
  int count = 0;
  report(backend, [&] {
    count = count_devices();
    return std::to_string(count) + (count == 1 ? " device" : " devices");
  });
  for (int device = 0; device != count; ++device) {
    report("  device " + std::to_string(device),
           [&] { return weft::backend(backend, {.device = device}).device_name(); });
  }
  return count;
}

bool report_all() {
  for (const char* name : {"interpreter", "cpu"})
    report(name, [&] { return weft::backend(name).device_name(); });

  if (report_devices("ptx", weft::diagnosis::gpu_count) != 0)
    report("  libdevice", weft::diagnosis::libdevice);
  report_devices("opencl", weft::diagnosis::opencl_device_count);

  report("disk cache", weft::diagnosis::disk_cache);
  return report("default back end", [] { return weft::default_backend().name(); });
}

} // namespace

int main(int argc, char** argv) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--help" || option == "-h") {
    std::cout << usage;
    return EXIT_SUCCESS;
  }
  if (argc != 1 && option != "--version") {
    std::cerr << "weft-info: unexpected argument " << argv[argc - 1] << '\n' << usage;
    return 2;
  }
  std::cout << weft::diagnosis::versions() << '\n';
  return option == "--version" || report_all() ? EXIT_SUCCESS : EXIT_FAILURE;
}

// Usage: weft-numpy-peer FILE...
// Loads each .npy file, and saves it again as FILE.out, for numpy_peer.py to compare.
#include <complex>
#include <cstdint>
#include <span>
#include <string>

#include <weft/weft.hpp>

using namespace weft;

namespace {

template <class T>
void copy_as(const std::string& path, std::size_t rank) {
  const std::string out = path + ".out";
  switch (rank) {
    case 0: return save_npy(out, load_npy<T, 0>(path));
    case 1: return save_npy(out, load_npy<T, 1>(path));
    case 2: return save_npy(out, load_npy<T, 2>(path));
    case 8: return save_npy(out, load_npy<T, 8>(path));
    default: return save_npy(out, load_npy_flat<T>(path));
  }
}

void copy(const std::string& path) {
  const auto [dtype, shape] = npy_info(path);
  if (dtype == "bool") copy_as<bool>(path, shape.size());
  if (dtype == "int8") copy_as<std::int8_t>(path, shape.size());
  if (dtype == "int16") copy_as<std::int16_t>(path, shape.size());
  if (dtype == "int32") copy_as<std::int32_t>(path, shape.size());
  if (dtype == "int64") copy_as<long long>(path, shape.size());
  if (dtype == "uint8") copy_as<std::uint8_t>(path, shape.size());
  if (dtype == "uint16") copy_as<std::uint16_t>(path, shape.size());
  if (dtype == "uint32") copy_as<std::uint32_t>(path, shape.size());
  if (dtype == "uint64") copy_as<std::uint64_t>(path, shape.size());
  if (dtype == "float16") copy_as<Half>(path, shape.size());
  if (dtype == "float32") copy_as<float>(path, shape.size());
  if (dtype == "float64") copy_as<double>(path, shape.size());
  if (dtype == "complex64") copy_as<std::complex<float>>(path, shape.size());
  if (dtype == "complex128") copy_as<std::complex<double>>(path, shape.size());
  // Copying alone would not show that the parts or the axes were swapped both ways.
  if (dtype == "complex64" && shape.size() == 2 && shape[0] == 2 && shape[1] == 3) {
    const std::complex<float> element = load_npy<std::complex<float>, 2>(path)(1, 0);
    save_npy(path + ".parts", Vector<float>{element.real(), element.imag()});
  }
}

} // namespace

int main(int argc, char** argv) {
  for (const char* path : std::span(argv + 1, argv + argc)) copy(path);
}

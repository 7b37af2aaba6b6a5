// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weft/array.hpp>
#include <weft/error.hpp>

namespace weft {

/// What a .npy file holds.
struct NpyInfo {
  std::string dtype; ///< As NumPy names it: "bool", "uint8", "float32", "complex128".
  std::vector<std::int64_t> shape;
};

/// Reads the header alone, and checks that the file is long enough for it.
WEFT_API NpyInfo npy_info(const std::string& path);

namespace detail::npy {

/// An element type: NumPy's letter for its kind, and its size.
struct Dtype {
  char kind = 0;
  int bytes = 0;

  friend bool operator==(Dtype, Dtype) = default;
};

template <class T>
constexpr Dtype dtype_of() {
  static_assert(Number<T> || is_complex<T>,
                "weft: a .npy file holds bools, integers, floats or complex numbers; unzip other "
                "elements into a file for each field");
  if (std::is_same_v<T, bool>) return {'b', 1};
  if (Integer<T>) return {std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
  return {Real<T> ? 'f' : 'c', sizeof(T)};
}

inline constexpr int flattened = -1;

WEFT_API StoragePtr load(const std::string& path, Dtype dtype, const Types& leaves, int rank);
WEFT_API void save(const std::string& path, Dtype dtype, const Storage& storage);

} // namespace detail::npy

/// Nothing is converted: a file of another type or rank is a `FileError`.
template <class T, int R>
Array<T, R> load_npy(const std::string& path) {
  using namespace detail;
  return Array<T, R>(npy::load(path, npy::dtype_of<T>(), leaf_types<T>(), R));
}

/// The elements of a file of any rank, in row-major order.
template <class T>
Vector<T> load_npy_flat(const std::string& path) {
  using namespace detail;
  return Vector<T>(npy::load(path, npy::dtype_of<T>(), leaf_types<T>(), npy::flattened));
}

/// Replaces the file whole, or throws `FileError` and leaves it as it was.
template <class T, int R>
void save_npy(const std::string& path, const Array<T, R>& array) {
  detail::npy::save(path, detail::npy::dtype_of<T>(), *array.storage());
}

} // namespace weft

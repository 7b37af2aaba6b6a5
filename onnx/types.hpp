// Element types, and the wording that messages share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/detail/onnx.hpp>
#include <weft/detail/storage.hpp>

namespace weft::onnx {

using detail::Bits;
using detail::Type;
using Integers = std::vector<std::int64_t>;

/// One element type, as ONNX, NumPy and C++ know it.
struct TypeFacts {
  Type type;
  int code;
  char kind; ///< NumPy's letter.
  int bytes;
  const char* numpy_name;
  const char* name;
};

WEFT_API const std::vector<TypeFacts>& all_types();
WEFT_API const TypeFacts& facts_of(Type type);
/// `UnsupportedError`, which starts with `owner`, if Weft has no such type.
Type type_with_code(std::int64_t code, const std::string& owner);
/// The same if Weft has no such rank.
void check_rank(std::size_t rank, const std::string& owner);

inline bool is_float(Type type) { return facts_of(type).kind == 'f'; }
inline bool is_signed(Type type) { return facts_of(type).kind == 'i'; }

/// An array on the host.
struct HostTensor {
  Type type = Type::F32;
  detail::StoragePtr storage;

  [[nodiscard]] WEFT_API Bits bits_at(std::int64_t position) const;
};

/// Its elements are not set. `bytes` gets their address.
HostTensor allocate_tensor(Type type, const Integers& extents, char*& bytes);
/// Of extents that are not negative and whose product fits, with zeros as ones.
std::optional<std::int64_t> size_of(const Integers& extents);

/// A name from a file, between quotes, on one line and cut short if it is long. Control characters
/// and bytes that are not UTF-8 are shown as `\xNN`.
WEFT_API std::string quote(std::string_view name);
/// The same, but with no quotes if it is a plain word.
WEFT_API std::string word(std::string_view name);
WEFT_API std::string listed(const std::vector<std::string>& items);
/// "(2, 3)".
WEFT_API std::string text_of(const Integers& extents);
/// "Matrix<float>".
std::string text_of(TensorType type);
/// "Matrix<float>(Vector<float>)".
std::string text_of(const FunctionType& type);

} // namespace weft::onnx

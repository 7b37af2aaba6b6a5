#include "onnx/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <weft/error.hpp>

namespace weft::onnx {
namespace {

constexpr std::size_t longest_name = 200;

/// The bytes of the printable UTF-8 character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const std::size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 3> least{0xa0, 0x800, 0x10000};
  return code >= least[length - 2] && code <= 0x10ffff && (code >> 11) != 0x1b ? length : 0;
}

std::string list_of(const TensorTypes& types) {
  std::vector<std::string> texts;
  for (const TensorType type : types) texts.push_back(text_of(type));
  return listed(texts);
}

} // namespace

const std::vector<TypeFacts>& all_types() {
  // In the order of `Type`. It is never destroyed, as a static object may hold a model.
  static const auto* const all = new std::vector<TypeFacts>{
      {Type::Bool, 9, 'b', 1, "bool", "bool"},
      {Type::I8, 3, 'i', 1, "int8", "std::int8_t"},
      {Type::I16, 5, 'i', 2, "int16", "std::int16_t"},
      {Type::I32, 6, 'i', 4, "int32", "std::int32_t"},
      {Type::I64, 7, 'i', 8, "int64", "std::int64_t"},
      {Type::U8, 2, 'u', 1, "uint8", "std::uint8_t"},
      {Type::U16, 4, 'u', 2, "uint16", "std::uint16_t"},
      {Type::U32, 12, 'u', 4, "uint32", "std::uint32_t"},
      {Type::U64, 13, 'u', 8, "uint64", "std::uint64_t"},
      {Type::F16, 10, 'f', 2, "float16", "Half"},
      {Type::F32, 1, 'f', 4, "float32", "float"},
      {Type::F64, 11, 'f', 8, "float64", "double"},
  };
  return *all;
}

const TypeFacts& facts_of(Type type) { return all_types()[static_cast<std::size_t>(type)]; }

Type type_with_code(std::int64_t code, const std::string& owner) {
  for (const TypeFacts& facts : all_types())
    if (facts.code == code) return facts.type;
  if (code <= 0) throw FileError(owner + ": it has no element type");
  std::string name = "number " + std::to_string(code);
  if (code == 8) name = "string";
  if (code == 14 || code == 15) name = "complex";
  if (code == 16) name = "bfloat16";
  throw UnsupportedError(owner + ": its element type, " + name +
                         ", is not one of bool, the integers of 8 to 64 bits, float16, float and "
                         "double");
}

void check_rank(std::size_t rank, const std::string& owner) {
  if (rank <= detail::max_rank) return;
  throw UnsupportedError(owner + ": its rank is " + std::to_string(rank) + ", and the limit is " +
                         std::to_string(detail::max_rank));
}

Bits HostTensor::bits_at(std::int64_t position) const {
  const int bytes = facts_of(type).bytes;
  Bits bits = 0;
  std::memcpy(&bits, static_cast<const char*>(host_data(*storage, 0)) + position * bytes, bytes);
  return type == Type::Bool ? static_cast<Bits>(bits != 0) : bits;
}

HostTensor allocate_tensor(Type type, const Integers& extents, char*& bytes) {
  void* leaf = nullptr;
  HostTensor tensor{
      type, detail::allocate_storage({type}, extents, size_of(extents).value_or(0), {&leaf, 1})};
  bytes = static_cast<char*>(leaf);
  return tensor;
}

std::optional<std::int64_t> size_of(const Integers& extents) {
  std::int64_t size = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size))
      return std::nullopt;
  }
  return std::ranges::count(extents, 0) != 0 ? 0 : size;
}

std::string quote(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "\"";
  while (!name.empty() && text.size() < longest_name) {
    const std::size_t length = printable_length(name);
    const auto byte = static_cast<unsigned char>(name[0]);
    text += length != 0 ? std::string(name.substr(0, length))
                        : std::string{'\\', 'x', digits[byte >> 4], digits[byte & 15]};
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text + (name.empty() ? "\"" : "...\"");
}

std::string word(std::string_view name) {
  const auto is_plain = [](char letter) {
    return ('a' <= (letter | ' ') && (letter | ' ') <= 'z') || ('0' <= letter && letter <= '9') ||
           letter == '_' || letter == '.';
  };
  const bool is_word =
      !name.empty() && name.size() < longest_name && std::ranges::all_of(name, is_plain);
  return is_word ? std::string(name) : quote(name);
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (&item == items.data() ? "" : ", ") + item;
  return text;
}

std::string text_of(const Integers& extents) {
  std::vector<std::string> texts;
  for (const std::int64_t extent : extents) texts.push_back(std::to_string(extent));
  return '(' + listed(texts) + ')';
}

std::string text_of(TensorType type) {
  const std::string element = facts_of(type.element).name;
  constexpr std::array names{"Scalar<", "Vector<", "Matrix<"};
  if (type.rank < 0) return "Array<" + element + ", ?>";
  if (type.rank < std::ssize(names)) return names[type.rank] + element + '>';
  return "Array<" + element + ", " + std::to_string(type.rank) + '>';
}

std::string text_of(const FunctionType& type) {
  const std::string results = list_of(type.outputs);
  return (type.outputs.size() == 1 ? results : "std::tuple<" + results + '>') + '(' +
         list_of(type.inputs) + ')';
}

} // namespace weft::onnx

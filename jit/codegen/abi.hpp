// What the host and a kernel agree on.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <boost/container/small_vector.hpp>

#include "compiler/plan/kernel.hpp"

namespace weft::jit {

/// Written by the first thread that fails. The host can read it once the kernel has ended.
struct FailureRecord {
  static constexpr std::int64_t no_site = -1;
  std::int64_t site = no_site;
  std::array<std::int64_t, ir::max_details> details{};
};

/// In the device's memory, so that many failing threads contend there and not across a bus.
struct FailureLatch {
  std::uint32_t is_claimed = 0;
  FailureRecord* record = nullptr;
  FailureRecord own = {}; ///< Takes the place of `*record` if `Dialect::keeps_record_in_latch`.
};

/// A kernel's 64-bit words: the address of the latch, its arguments, the addresses of its buffers,
/// and then whatever its skeleton adds.
using Words = boost::container::small_vector<ir::Bits, 32>;

inline constexpr std::size_t latch_word = 0;
inline constexpr std::size_t first_argument_word = 1;

inline std::size_t first_buffer_word(const compiler::Kernel& kernel) {
  return first_argument_word + kernel.arguments.size();
}
inline std::size_t first_skeleton_word(const compiler::Kernel& kernel) {
  return first_buffer_word(kernel) + kernel.buffers.size();
}

/// A set of a kernel's buffers. The last bit stands for all that have none of their own.
using BufferBits = std::uint64_t;
constexpr BufferBits bit_of_buffer(std::size_t number) {
  return BufferBits{1} << std::min<std::size_t>(number, 63);
}

inline ir::Bits word_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// Appends a struct of 64-bit fields, which `KernelEmitter::read_words` reads back.
template <class Fields>
void append_words(Words& words, const Fields& fields) {
  const auto each = std::bit_cast<std::array<ir::Bits, sizeof(Fields) / sizeof(ir::Bits)>>(fields);
  words.insert(words.end(), each.begin(), each.end());
}

/// Calls `launch` with `fields` appended, and then takes them off again.
template <class Fields>
void with_words(Words& words, const Fields& fields, const auto& launch) {
  const auto size = std::ssize(words);
  append_words(words, fields);
  launch();
  words.erase(words.begin() + size, words.end());
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

} // namespace weft::jit

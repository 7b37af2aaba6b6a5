// How a Fourier transform is cut into passes over memory.
//
// A pass makes short transforms, each of which fits a cache or shared memory. A longer one takes
// several passes, in Stockham's order, so that none has to reorder. A length with a prime factor
// above 13 becomes a convolution with a chirp (after Bluestein), which takes three transforms of a
// longer length that has none.
#pragma once

#include <cstdint>
#include <functional>

#include <boost/container/small_vector.hpp>

#include "jit/runtime/device.hpp"
#include "jit/skeleton/scratch.hpp"

namespace weft::jit {

struct FourierShape {
  /// Which way neighbouring lanes, or threads, go.
  enum class Way : std::uint16_t { AcrossRows, AlongRows };
  enum class Method : std::uint16_t { Direct, ByChirp };

  /// The longest pass and the way are for the back end to fill in.
  static FourierShape of_length(std::int64_t length);

  std::int64_t length; ///< Of the transforms that are really made.
  Method method;
  Way way = Way::AlongRows;
  std::int32_t longest_pass = 0;
};

using Factors = boost::container::small_vector<int, 8>;
/// Few factors of like sizes, the greatest first, of which only primes exceed `limit`.
Factors split_length(std::int64_t length, int limit);

/// For `j` below `whole / length`, and with `k = j % done`: it takes the elements at
/// `j + r * whole / length`, turns each by `r k / (done * length)`, transforms them, and puts the
/// results at `(j - k) * length + k + r * done`.
struct FourierPass {
  enum class Source : std::uint8_t {
    Element,
    Scratch,
    Chirp,          ///< What the rows are convolved with. It has one row.
    ChirpedElement, ///< Padded with zeros.
    Product,        ///< Of the transforms of those two, conjugated.
  };
  enum class Sink : std::uint8_t { Finish, Scratch, ChirpedFinish };

  Source source;
  Sink sink;
  int length;
  std::int64_t done;
  std::int64_t whole;

  /// For each row.
  [[nodiscard]] std::int64_t transforms() const { return whole / length; }
};
using FourierPasses = boost::container::small_vector<FourierPass, 4>;

FourierPasses passes_of(FourierShape shape);

/// The buffers are addresses of real parts, which the imaginary ones follow.
template <class Word>
struct FourierWords {
  Word rows;
  Word from;
  Word to;
  Word filter;
};

/// Calls `launch(number, pass, rows)` for each pass, with its `FourierWords` appended to the
/// call's.
void for_each_pass(
    const Call& call, Scratch& scratch,
    const std::function<void(std::size_t, const FourierPass&, std::int64_t)>& launch);

} // namespace weft::jit

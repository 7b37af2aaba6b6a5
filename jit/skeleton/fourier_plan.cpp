#include "jit/skeleton/fourier_plan.hpp"

#include <algorithm>
#include <bit>

namespace weft::jit {
namespace {

/// In descending order. Their product falls short if `length` has a larger one.
Factors small_primes_of(std::int64_t length) {
  Factors primes;
  for (const int prime : {13, 11, 7, 5, 3, 2})
    for (; length % prime == 0; length /= prime) primes.push_back(prime);
  return primes;
}

} // namespace

FourierShape FourierShape::of_length(std::int64_t length) {
  std::int64_t smooth = 1;
  for (const int prime : small_primes_of(std::max<std::int64_t>(length, 1))) smooth *= prime;
  if (smooth >= length) return {smooth, Method::Direct};
  // Few lengths to pad to mean few variants.
  std::int64_t padded = INT64_MAX;
  for (const std::int64_t odd : {1, 3, 5}) {
    const auto least = static_cast<std::uint64_t>(divide_up(2 * length - 1, odd));
    padded = std::min(padded, odd * static_cast<std::int64_t>(std::bit_ceil(least)));
  }
  return {padded, Method::ByChirp};
}

Factors split_length(std::int64_t length, int limit) {
  const Factors primes = small_primes_of(length);
  for (Factors factors{1};; factors.assign(factors.size() + 1, 1)) {
    const bool fits = std::ranges::all_of(primes, [&](int prime) {
      int& least = *std::ranges::min_element(factors);
      least *= prime;
      return least <= std::max(limit, prime);
    });
    if (!fits) continue;
    std::ranges::sort(factors, std::greater{});
    return factors;
  }
}

FourierPasses passes_of(FourierShape shape) {
  using Source = FourierPass::Source;
  using Sink = FourierPass::Sink;
  const Factors lengths = split_length(shape.length, shape.longest_pass);
  FourierPasses passes;
  const auto add_transform = [&](Source source, Sink sink) {
    std::int64_t done = 1;
    for (const int length : lengths) {
      passes.push_back(
          {done == 1 ? source : Source::Scratch, Sink::Scratch, length, done, shape.length});
      done *= length;
    }
    passes.back().sink = sink;
  };
  if (shape.method == FourierShape::Method::Direct) {
    add_transform(Source::Element, Sink::Finish);
  } else {
    add_transform(Source::Chirp, Sink::Scratch);
    add_transform(Source::ChirpedElement, Sink::Scratch);
    add_transform(Source::Product, Sink::ChirpedFinish);
  }
  return passes;
}

void for_each_pass(
    const Call& call, Scratch& scratch,
    const std::function<void(std::size_t, const FourierPass&, std::int64_t)>& launch) {
  const auto [rows, length, width] = std::get<RecurSizes>(call.sizes);
  if (length == 0) return;
  const auto shape = call.variant.shape.as<FourierShape>();
  const FourierPasses passes = passes_of(shape);
  const std::size_t filter_passes =
      shape.method == FourierShape::Method::ByChirp ? passes.size() / 3 : 0;
  const auto buffer = [&](bool is_needed, std::int64_t count) {
    return word_of(scratch.allocate(
        ir::Type::U8, is_needed ? count * shape.length * 2 * call.traits.key_bytes : 0));
  };
  const ir::Bits filter = buffer(filter_passes != 0, 1);
  std::array ends{buffer(passes.size() - filter_passes > 2, rows), buffer(passes.size() > 1, rows)};
  for (std::size_t number = 0; number != passes.size(); ++number) {
    const std::int64_t own_rows = number < filter_passes ? 1 : rows;
    const bool ends_filter = number + 1 == filter_passes;
    const FourierWords<ir::Bits> words{static_cast<ir::Bits>(own_rows), ends[0],
                                       ends_filter ? filter : ends[1], filter};
    with_words(call.words, words, [&] { launch(number, passes[number], own_rows); });
    if (!ends_filter) std::swap(ends[0], ends[1]);
  }
}

} // namespace weft::jit

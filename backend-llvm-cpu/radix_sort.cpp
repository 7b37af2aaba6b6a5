// A radix sort that splits a long row once, and finishes each part in cache.
//
// The split counts the high bits of the range that the keys really have. Neighbouring digits are
// then joined into buckets of like sizes, so skewed keys, such as floats, split evenly. A bucket
// that is still too large has few digits, and is split again.
#include "backend-llvm-cpu/radix_sort.hpp"

#include <algorithm>
#include <bit>

#include "backend-llvm-cpu/skeletons.hpp"

namespace weft::cpu {

using namespace jit;

namespace {

constexpr std::int64_t cached_bytes = 512 << 10;
constexpr std::int64_t most_buckets = 1024;
constexpr int most_digit_bits = 14;
constexpr std::int64_t cost_of_moving = 16;

/// An address for each leaf.
using Leaves = boost::container::small_vector<ir::Bits, 8>;

struct Range {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};
using Ranges = std::vector<Range>;

std::int64_t word(const void* address) { return static_cast<std::int64_t>(word_of(address)); }

class Sorter {
public:
  explicit Sorter(Launcher& launcher)
      : launcher_(launcher), call_(launcher.call), sizes_(std::get<SortSizes>(call_.sizes)),
        capacity_(std::min(sizes_.length, cached_bytes / call_.traits.target_bytes)),
        workers_(divide(sizes_.size, 4 * cost_of_moving, 1, launcher.machine).workers) {
    const bool splits = sizes_.length > capacity_;
    for (const compiler::BufferId target : targets_of(call_.kernel.body)) {
      const Type type = call_.kernel.buffers[target];
      targets_.push_back(call_.words[first_buffer_word(call_.kernel) + target]);
      other_.push_back(splits ? word_of(launcher.allocate(type, sizes_.size)) : targets_.back());
      spare_.push_back(word_of(launcher.allocate(type, 2 * workers_ * capacity_)));
    }
  }

  void sort() {
    Leaves source(targets_.size());
    run(StageEntry, {.from = word(source.data()), .to = word(other_.data())},
        divide(sizes_.size, call_.traits.cost, launcher_.lanes(), launcher_.machine));
    Ranges rows;
    for (std::int64_t begin = 0; begin != sizes_.size; begin += sizes_.length)
      rows.push_back({begin, begin + sizes_.length});
    sort(rows, source, targets_, other_);
  }

private:
  void run(SortEntries entry, const SortWords<std::int64_t>& words, Division division) {
    with_words(call_.words, words, [&] { launcher_.run(entry, division); });
  }

  /// Large ranges are split into `next`, and theirs into `after_next`.
  void sort(const Ranges& ranges, const Leaves& from, const Leaves& next,
            const Leaves& after_next) {
    Ranges small;
    std::ranges::copy_if(ranges, std::back_inserter(small),
                         [&](Range range) { return range.size() <= capacity_; });
    if (!small.empty()) {
      Division division =
          divide(std::ssize(small), 4 * cost_of_moving * capacity_, 1, launcher_.machine);
      division.workers = std::min(division.workers, workers_);
      run(FinishEntry,
          {.from = word(from.data()),
           .spare = word(spare_.data()),
           .capacity = capacity_,
           .table = word(small.data())},
          division);
    }
    for (const Range range : ranges)
      if (range.size() > capacity_) sort(split(range, from, next), next, after_next, next);
  }

  /// The buckets that are still to be sorted.
  Ranges split(Range range, const Leaves& from, const Leaves& to) {
    const int workers = divide(range.size(), cost_of_moving, 1, launcher_.machine).workers;
    const std::int64_t chunk = divide_up(range.size(), workers);
    const Division chunks{divide_up(range.size(), chunk), 1, workers};
    SortWords<std::int64_t> words{.from = word(from.data()),
                                  .to = word(to.data()),
                                  .begin = range.begin,
                                  .end = range.end,
                                  .chunk = chunk};

    std::vector<std::uint64_t> bounds(2 * chunks.items);
    words.table = word(bounds.data());
    run(BoundsEntry, words, chunks);
    const auto [least, greatest] = std::ranges::minmax(bounds);
    if (least == greatest) {
      if (from != targets_) run(CopyEntry, words, divide(range.size(), 1, 1024, launcher_.machine));
      return {};
    }

    const int digit_bits =
        std::clamp(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(chunk))) - 6, 8,
                   most_digit_bits);
    words.least = static_cast<std::int64_t>(least);
    words.shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - digit_bits, 0);
    words.digits = std::int64_t{1} << digit_bits;
    std::vector<std::int64_t> table(chunks.items * words.digits);
    words.table = word(table.data());
    run(CountEntry, words, chunks);

    std::vector<std::uint16_t> bucket_of(words.digits);
    Ranges buckets = join_digits(range, table, bucket_of);
    words.bucket_of = word(bucket_of.data());
    run(SplitEntry, words, chunks);
    return buckets;
  }

  /// Turns each chunk's counts of digits into its cursors for buckets.
  Ranges join_digits(Range range, std::vector<std::int64_t>& table,
                     std::vector<std::uint16_t>& bucket_of) const {
    const std::size_t digits = bucket_of.size();
    const std::int64_t wanted = std::max(std::min(capacity_ / 4, range.size() / (4 * workers_)),
                                         range.size() / most_buckets);
    std::vector<std::int64_t> counts(digits);
    for (std::size_t row = 0; row != table.size(); row += digits)
      for (std::size_t digit = 0; digit != digits; ++digit) counts[digit] += table[row + digit];

    Ranges buckets{{range.begin, range.begin}};
    for (std::size_t digit = 0; digit != digits; ++digit) {
      if (const Range last = buckets.back();
          counts[digit] != 0 && last.size() != 0 && last.size() + counts[digit] > wanted)
        buckets.push_back({last.end, last.end});
      buckets.back().end += counts[digit];
      bucket_of[digit] = static_cast<std::uint16_t>(buckets.size() - 1);
    }

    std::vector<std::int64_t> places;
    for (const Range bucket : buckets) places.push_back(bucket.begin);
    for (std::size_t row = 0; row != table.size(); row += digits) {
      const std::vector<std::int64_t> cursors = places;
      for (std::size_t digit = 0; digit != digits; ++digit)
        places[bucket_of[digit]] += table[row + digit];
      std::ranges::copy(cursors, &table[row]);
    }
    return buckets;
  }

  Launcher& launcher_;
  const Call& call_;
  SortSizes sizes_;
  std::int64_t capacity_;
  int workers_;
  Leaves targets_;
  Leaves other_; ///< As large as the targets; or the targets themselves, if no row is split.
  Leaves spare_;
};

} // namespace

void run_radix_sort(Launcher& launcher) { Sorter(launcher).sort(); }

} // namespace weft::cpu

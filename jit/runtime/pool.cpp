#include "jit/runtime/pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "dsl/src/run/fork.hpp"

namespace weft::jit {
namespace {

/// A pool may hold this much beyond twice its peak.
constexpr std::size_t slack_bytes = std::size_t{32} << 20;

constinit thread_local Pool::Reserve* reserve = nullptr;

/// Eight classes between one power of two and the next, so at most an eighth is wasted.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max(Pool::smallest_block, std::bit_floor(bytes) / 8);
  return std::max(Pool::smallest_block, (bytes + step - 1) & ~(step - 1));
}

} // namespace

class Pool::Loan {
public:
  Loan(Pool& pool, std::size_t bytes)
      : pool_(pool.shared_from_this()), block_(pool.take(size_class(bytes))),
        bytes_(static_cast<std::int64_t>(bytes)) {
    pool_->in_use_.add(bytes_);
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    pool_->in_use_.add(-bytes_);
    pool_->give_back(std::move(block_));
  }

  [[nodiscard]] void* address() const { return block_.mapped().block.get(); }

private:
  std::shared_ptr<Pool> pool_;
  Blocks::node_type block_;
  std::int64_t bytes_;
};

class Pool::HostLine {
public:
  HostLine(Pool& pool, std::size_t bytes)
      : pool_(pool.shared_from_this()), bytes_(static_cast<std::int64_t>(bytes)) {
    pool_->in_use_.add(bytes_);
  }
  HostLine(const HostLine&) = delete;
  HostLine& operator=(const HostLine&) = delete;
  ~HostLine() { pool_->in_use_.add(-bytes_); }

  /// Asking the heap for the alignment would take far longer.
  void* address() {
    void* start = room_.data();
    std::size_t size = room_.size();
    return std::align(smallest_block, smallest_block, start, size);
  }

private:
  std::shared_ptr<Pool> pool_;
  std::int64_t bytes_;
  std::array<char, 2 * smallest_block> room_{};
};

Block Pool::allocate_host_line(std::size_t bytes) {
  auto line = std::make_shared<HostLine>(*this, bytes);
  void* address = line->address();
  return {std::move(line), address};
}

Block Pool::allocate(std::size_t bytes) {
  auto loan = std::make_shared<Loan>(*this, bytes);
  void* address = loan->address();
  return {std::move(loan), address};
}

Block Pool::allocate_unreserved(std::size_t bytes) {
  const auto restore = [](Reserve* own) { reserve = own; };
  const std::unique_ptr<Reserve, decltype(restore)> set_aside(std::exchange(reserve, nullptr));
  return allocate(bytes);
}

Pool::Reserve::Reserve(Pool& pool) : pool_(pool) { reserve = this; }

Pool::Reserve::~Reserve() {
  release();
  reserve = nullptr;
}

std::size_t Pool::Reserve::bytes() const {
  std::size_t total = 0;
  for (const auto& [size, idle] : blocks_) total += size;
  return total;
}

void Pool::Reserve::release() noexcept {
  Reserve* const own = std::exchange(reserve, nullptr);
  while (!blocks_.empty()) pool_.give_back(blocks_.extract(blocks_.begin()));
  reserve = own;
}

Pool::Blocks::node_type Pool::take(std::size_t size) {
  if (reserve != nullptr && &reserve->pool_ == this)
    if (Blocks::node_type own = reserve->blocks_.extract(size)) return own;
  {
    const ir::Lock lock(mutex_);
    const auto fit = idle_.lower_bound(size);
    const std::size_t largest_fit = excess_with(size) == 0 ? size : 2 * size;
    if (fit != idle_.end() && fit->first <= largest_fit) {
      idle_bytes_ -= fit->first;
      most_lent_bytes_ = std::max(most_lent_bytes_, lent_bytes_ += fit->first);
      // The latest to be freed is the likeliest to be in a cache.
      return idle_.extract(std::prev(idle_.upper_bound(fit->first)));
    }
    make_way_for(size);
  }
  Blocks fresh;
  fresh.emplace(size, Idle{source_(size)});
  const ir::Lock lock(mutex_);
  most_lent_bytes_ = std::max(most_lent_bytes_, lent_bytes_ += size);
  return fresh.extract(fresh.begin());
}

std::size_t Pool::excess_with(std::size_t size) const {
  const std::size_t lent = lent_bytes_ + size;
  const std::size_t most_held = 2 * std::max(most_lent_bytes_, lent) + slack_bytes;
  return std::max(lent + idle_bytes_, most_held) - most_held;
}

void Pool::make_way_for(std::size_t size) {
  if (excess_with(size) == 0) return;
  std::vector<Blocks::iterator> by_age;
  for (auto block = idle_.begin(); block != idle_.end(); ++block) by_age.push_back(block);
  std::ranges::sort(by_age, {}, [](Blocks::iterator block) { return block->second.since; });
  for (auto oldest = by_age.begin(); excess_with(size) != 0; ++oldest)
    idle_bytes_ -= idle_.extract(*oldest).key();
}

void Pool::give_back(Blocks::node_type block) noexcept {
  if (reserve != nullptr && &reserve->pool_ == this) {
    reserve->blocks_.insert(std::move(block));
    return;
  }
  const std::size_t size = block.key();
  const ir::Lock lock(mutex_);
  lent_bytes_ -= size;
  if (size > most_idle_bytes_) return;
  block.mapped().since = ++clock_;
  while (idle_bytes_ + size > most_idle_bytes_)
    idle_bytes_ -= idle_.extract(std::prev(idle_.end())).key();
  idle_.insert(std::move(block));
  idle_bytes_ += size;
}

void Pool::free_idle() {
  const ir::Lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
  most_lent_bytes_ = lent_bytes_;
}

void Pool::release_memory() {
  free_idle();
  in_use_.restart_peak();
}

} // namespace weft::jit

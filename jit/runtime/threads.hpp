#pragma once

#include <functional>
#include <memory>

namespace weft::jit {

/// One back end's share of oneTBB's threads or, in a child of `fork`, of those that replace them. A
/// thread that waits among them takes none of the application's tasks, which might want a lock that
/// it holds.
class Threads {
public:
  /// Takes a worker's number. Worker 0 must be able to do it all, as no other need ever start.
  /// It must not throw.
  using Work = std::function<void(int worker)>;

  /// At most `limit` threads or, if that is 0, all that the process may use.
  explicit Threads(int limit);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  [[nodiscard]] int count() const { return count_; }

  /// Calls `work` at most once with each number below `workers`, and waits for those calls.
  void share(int workers, const Work& work) const;
  /// Likewise with all the threads, and with the caller as worker 0. Only one thread at a time may
  /// call it.
  void lead(const Work& work) const;

private:
  class Arenas;

  int count_;
  std::unique_ptr<Arenas> arenas_;
};

} // namespace weft::jit

// One round of messages, which fill *windows*: arrays that a rank puts together from the rows of
// several. A device's rows go through the host, unless the transport takes its pointers.
#pragma once

#include "ranks/exchange/team.hpp"

namespace weft::ranks {

class Exchange {
public:
  explicit Exchange(Team& team) : team_(team) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { finish(); }

  /// How a window will be filled, which decides where it lies.
  enum class Filling : std::uint8_t { OwnRows, AnyRows, PartsOfRows };
  /// Returns its number.
  std::size_t add_window(const Types& types, const Extents& extents, Filling filling);
  /// Fills some of its rows with what `peer` sends.
  void receive(std::size_t window, Range rows, int peer);
  /// Fills it from `row` on with a box of this rank's `array`.
  void copy(std::size_t window, std::int64_t row, const StoragePtr& array, const Box& box);
  void send(int peer, const Types& types, const StoragePtr& array, const Box& box);

  void start();
  void finish();
  /// Null on a rank that is idle.
  StoragePtr take_window(std::size_t window) { return std::move(windows_[window].array); }

private:
  struct Window {
    Types types;
    Extents extents;
    bool is_on_device;
    StoragePtr array = {};
    std::vector<char*> leaves = {};

    [[nodiscard]] std::size_t bytes_in(std::size_t leaf, std::int64_t rows) const;
  };

  char* hold(ir::Block block);
  char* scratch(std::size_t bytes);
  /// Null unless the box is one stretch of memory.
  char* stretch_of(const ir::Storage& array, std::size_t leaf, Type type, const Box& box);
  void pack(char* to, const ir::Storage& array, std::size_t leaf, Type type, const Box& box);

  Team& team_;
  bool is_host_ = team_.engine().device().is_host();
  std::vector<Window> windows_;
  std::vector<Team::Message> sends_;
  std::vector<Team::Message> receives_;
  std::vector<std::shared_ptr<const void>> held_; ///< Until the messages are through.
  bool is_under_way_ = false;
};

/// An element of this rank's own part, by its row-major position there.
Bits element_of(Team& team, const Held& array, int leaf, std::int64_t position);

/// An array in the back end's memory, with any elements. Null on a rank that is idle.
StoragePtr blank(Team& team, const Types& types, const Extents& extents);

/// Each rank gets its range in `parts` of every rank's `array`, one after another.
struct Received {
  Held rows; ///< Whole, as it is this rank's alone.
  Cut parts; ///< By sender.
};
Received all_to_all(Team& team, const Held& array, const Cut& parts);
/// The same, where each rank knows what it will get.
Held all_to_all(Team& team, const Held& array, const Cut& parts, const Cut& expected);

} // namespace weft::ranks

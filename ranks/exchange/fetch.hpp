// Brings boxes of cut arrays to the ranks that need them. Every rank works out the needs of all, so
// none has to ask.
#pragma once

#include <string_view>

#include "ranks/exchange/exchange.hpp"

namespace weft::ranks {

struct Need {
  int rank;
  std::size_t source;
  /// Its rows may run past the array's last, and then go on from the first.
  Box box;

  friend bool operator==(const Need&, const Need&) = default;
};

/// Whether this rank takes part in meeting the need.
bool concerns(int rank, const Need& need, const Held& source);

/// Adds the messages for the need. Returns the number of its window, if it is this rank's.
std::optional<std::size_t> fetch(Exchange& exchange, int rank, const Need& need,
                                 const Held& source);

/// Tells the story what meeting the needs for one source sends.
void tell_exchange(Team& team, std::span<const Need> needs, std::size_t number, const Held& source,
                   std::string_view what);
/// Likewise, where only data can tell exactly.
void tell_exchange(Team& team, double bytes_in_all, std::string_view what);

/// `what` is the reason, for the story.
Held made_whole(Team& team, Held array, std::string_view what);
Held recut(Team& team, Held array, const Cut& cut, std::string_view what);
/// Gives all ranks what one of them has.
Held from_rank(Team& team, Held array, int root, std::string_view what);

} // namespace weft::ranks

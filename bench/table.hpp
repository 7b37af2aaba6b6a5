#pragma once

#include <string_view>
#include <vector>

#include "peer.hpp"

namespace bench {

/// The results, on standard output. Each row appears as soon as it is measured.
class Table {
public:
  /// `copy_bandwidth` is in bytes a second, counting those read and those written.
  explicit Table(double copy_bandwidth);

  void add(const Peer& peer, double weft_seconds, double peer_seconds, double bytes);
  static void add_failure(std::string_view workload, std::string_view reason);
  void finish() const;

private:
  double copy_bandwidth_;
  std::vector<double> ratios_;
};

} // namespace bench

// Another implementation of a workload, as the driver sees it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "peers/interface.hpp"

namespace bench {

/// A peer with its inputs in place and its outputs allocated.
class OpenPeer {
public:
  virtual ~OpenPeer() = default;

  /// Runs once, and returns the seconds on the wall clock.
  virtual double time() = 0;
  /// An output of the last run, valid until the next call.
  virtual std::span<const std::byte> output(std::size_t index) = 0;
};

struct Peer {
  std::string workload;
  std::string name;
  double target = 0; ///< The least that the peer's time over Weft's should be; 0 for none.
  bool fast_math = false;
  std::function<std::unique_ptr<OpenPeer>(const PeerProblem&)> open;
};

/// The peers in a shared library that bench/run has built.
std::vector<Peer> library_peers(const std::string& path);

/// The peers that a script serves through peers/server.py; none where Python or the script's
/// framework is missing. The framework is loaded only when one of them is opened.
std::vector<Peer> python_peers(const std::string& script, bool is_for_gpu);

} // namespace bench

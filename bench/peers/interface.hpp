// The C interface between the driver and a shared library of peers, which another compiler builds.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

/// Row-major elements in host memory.
struct PeerArray {
  const char* type; ///< NumPy's name for it.
  const void* data;
  std::size_t bytes;
  const std::int64_t* extents;
  std::size_t rank;
};

/// It stays valid until `close`.
struct PeerProblem {
  const PeerArray* inputs;
  std::size_t input_count;
  const double* parameters;
  std::size_t parameter_count;
};

struct PeerInfo {
  const char* workload;
  const char* name;
  double target; ///< The least that the peer's time over Weft's should be; 0 for none.
  bool fast_math;
};

/// One peer is open at a time. The functions that return text return null, or what went wrong.
struct PeerLibrary {
  const PeerInfo* peers;
  std::size_t peer_count;
  const char* (*open)(std::size_t peer, const PeerProblem* problem);
  /// Runs once, to completion, on the wall clock.
  const char* (*time)(double* seconds);
  /// An output of the last run, in host memory that is valid until the next call.
  const char* (*output)(std::size_t index, const void** data, std::size_t* bytes);
  void (*close)();
};

[[gnu::visibility("default")]] const PeerLibrary* peer_library();
}

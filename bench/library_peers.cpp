#include <stdexcept>

#include <dlfcn.h>

#include "peer.hpp"

namespace bench {
namespace {

void check(const char* error) {
  if (error != nullptr) throw std::runtime_error(std::string("the peer failed: ") + error);
}

class OpenLibraryPeer final : public OpenPeer {
public:
  explicit OpenLibraryPeer(const PeerLibrary& library) : library_(library) {}
  ~OpenLibraryPeer() override { library_.close(); }

  double time() override {
    double seconds = 0;
    check(library_.time(&seconds));
    return seconds;
  }

  std::span<const std::byte> output(std::size_t index) override {
    const void* data = nullptr;
    std::size_t bytes = 0;
    check(library_.output(index, &data, &bytes));
    return {static_cast<const std::byte*>(data), bytes};
  }

private:
  PeerLibrary library_;
};

} // namespace

std::vector<Peer> library_peers(const std::string& path) {
  // Never closed, since OpenMP's threads outlive their work.
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "peer_library") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  const PeerLibrary library = *reinterpret_cast<decltype(&peer_library)>(entry)();

  std::vector<Peer> peers;
  for (std::size_t index = 0; index != library.peer_count; ++index) {
    const auto open = [=](const PeerProblem& problem) {
      auto peer = std::make_unique<OpenLibraryPeer>(library);
      check(library.open(index, &problem));
      return peer;
    };
    const PeerInfo& info = library.peers[index];
    peers.push_back({info.workload, info.name, info.target, info.fast_math, open});
  }
  return peers;
}

} // namespace bench

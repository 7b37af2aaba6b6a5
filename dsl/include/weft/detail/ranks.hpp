// The untyped side of <weft/mpi.hpp>. It knows MPI only as a `Transport`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <weft/npy.hpp>
#include <weft/run.hpp>

namespace weft::ranks {
class World;
} // namespace weft::ranks

namespace weft::detail {

/// Moves bytes between ranks. All ranks make the same calls in the same order.
class WEFT_API Transport {
public:
  /// With no `data`, a send arrives empty. Receives have none only if all do, and are discarded.
  struct Message {
    int peer;
    void* data;
    std::size_t bytes;
  };

  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual bool is_open() const = 0;
  [[nodiscard]] virtual bool takes_device_pointers() const = 0;
  /// How many threads this rank can run without crowding the others on its host.
  [[nodiscard]] virtual int fair_threads() const = 0;

  /// Messages between two ranks are matched in order.
  virtual void start(std::span<const Message> sends, std::span<const Message> receives) = 0;
  /// Waits for those. Returns false if one arrived empty.
  virtual bool finish() = 0;

  // These three take a few bytes from each rank, or for each.
  virtual void all_gather(const void* own, void* all, std::size_t bytes) = 0;
  virtual void all_to_all(const void* sent, void* received, std::size_t bytes) = 0;
  virtual void broadcast(void* data, std::size_t bytes, int root) = 0;
};

using WorldPtr = std::shared_ptr<ranks::World>;

struct Traffic {
  std::int64_t bytes = 0;
  std::int64_t messages = 0;
};

/// With no `backend`, the default one.
WEFT_API WorldPtr make_world(std::unique_ptr<Transport> transport, const Backend* backend);
WEFT_API const Transport& transport_of(const ranks::World& world);
WEFT_API const Backend& backend_of(const ranks::World& world);
WEFT_API Traffic traffic_of(const ranks::World& world);

/// A result that `stays_cut` has its extents, and is otherwise only for the functions below.
WEFT_API Results run(const WorldPtr& world, const ArrayExprs& results,
                     const std::vector<bool>& stays_cut);
WEFT_API Plan explain(const WorldPtr& world, const ArrayExprs& results,
                      const std::vector<bool>& stays_cut);
WEFT_API StoragePtr from_local(const WorldPtr& world, const Types& types, const StoragePtr& rows);
WEFT_API StoragePtr load_cut(const WorldPtr& world, const std::string& path, npy::Dtype dtype,
                             const Types& types, int rank);
WEFT_API void save_cut(const WorldPtr& world, const std::string& path, npy::Dtype dtype,
                       const StoragePtr& array);

WEFT_API StoragePtr local_rows(const StoragePtr& array);
WEFT_API std::int64_t first_row(const StoragePtr& array);
WEFT_API StoragePtr all_rows(const StoragePtr& array);

} // namespace weft::detail

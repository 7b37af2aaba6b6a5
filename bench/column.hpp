#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <weft/array.hpp>

#include "peers/interface.hpp"

namespace bench {

/// How far a result may be from its peer's.
struct Tolerance {
  double absolute = 0;
  double outliers = 0; ///< The share of elements that may be further off than that.
};

/// One primitive field of an array of any type and rank.
class Column {
public:
  Column(weft::detail::StoragePtr storage, std::size_t leaf, weft::detail::Type type)
      : storage_(std::move(storage)), leaf_(leaf), type_(type) {}

  /// The elements as a peer takes them. This fetches them from the device.
  [[nodiscard]] PeerArray on_host() const;

  [[nodiscard]] std::span<const std::byte> bytes() const;

  /// Throws, naming an element, unless the expected elements agree with these.
  void check_against(std::span<const std::byte> expected, Tolerance tolerance) const;

private:
  weft::detail::StoragePtr storage_;
  std::size_t leaf_;
  weft::detail::Type type_;
};

using Columns = std::vector<Column>;

/// Each field of each array, in order. No element is read or copied.
template <class... T, int... R>
Columns columns_of(const weft::Array<T, R>&... arrays) {
  Columns columns;
  const auto append = [&](const weft::detail::StoragePtr& storage,
                          const weft::detail::Types& types) {
    for (std::size_t leaf = 0; leaf != types.size(); ++leaf)
      columns.emplace_back(storage, leaf, types[leaf]);
  };
  (append(arrays.storage(), weft::detail::leaf_types<T>()), ...);
  return columns;
}

} // namespace bench

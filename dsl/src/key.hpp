#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace weft::ir {

/// Builds the key of a cache from the bytes of plain values.
class Key {
public:
  template <class... T>
  void add(const T&... values) {
    static_assert((std::has_unique_object_representations_v<T> && ...));
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof(T)), ...);
  }

  template <class... List>
  void add_lists(const List&... lists) {
    const auto add_list = [&](const auto& list) {
      add(static_cast<std::uint32_t>(list.size()));
      for (const auto& value : list) add(value);
    };
    (add_list(lists), ...);
  }

  [[nodiscard]] const std::string& bytes() const& { return bytes_; }
  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

private:
  std::string bytes_;
};

} // namespace weft::ir

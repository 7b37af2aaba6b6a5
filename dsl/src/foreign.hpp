#pragma once

#include <functional>
#include <span>

#include <weft/detail/region.hpp>

namespace weft::ir {

/// The user's side of a `Foreign`. The first region is the result. Either function may be empty.
struct ForeignFunctions {
  using Function = std::function<void(CUstream_st* stream, std::span<const detail::Region>)>;
  Function host;
  Function device;

  [[nodiscard]] const Function& one_for(bool is_on_device) const {
    return is_on_device ? device : host;
  }
  [[nodiscard]] bool has_one_for(bool is_on_device) const {
    return one_for(is_on_device) != nullptr;
  }
};

} // namespace weft::ir

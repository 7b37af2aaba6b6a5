#pragma once

#include <weft/error.hpp>

#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// An array that is cut over ranks has its extents, but no leaves that a back end could read.
inline bool is_cut(const Storage& array) { return array.leaves.empty(); }

inline void require_whole_inputs(const Bindings& bindings) {
  for (const StoragePtr& array : bindings.arrays) {
    if (!array || !is_cut(*array)) continue;
    throw UnsupportedError("run: the program uses a Sharded array, of which this rank has only a "
                           "part; run it with world.run, or use its local() or whole()");
  }
}

} // namespace weft::ir

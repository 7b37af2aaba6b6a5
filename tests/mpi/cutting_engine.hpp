#pragma once

#include <weft/backend.hpp>
#include <weft/detail/ranks.hpp>

namespace weft::test {

/// A back end that runs each program on all the ranks. It cuts most inputs, unevenly, and takes
/// tiny arrays for large. Its name is "ranks", unless it interprets.
Backend on_ranks(std::unique_ptr<detail::Transport> transport, const Backend& own);

} // namespace weft::test

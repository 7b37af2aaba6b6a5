// Captures `std::cout` in a program made of the documentation's examples. After a failure the
// program goes on, and its exit status tells of it.
#pragma once

#include <source_location>
#include <string_view>

namespace weft::docs {

/// The lines printed since the last check must be the first lines of `comment`, unless it is empty.
void check_printed(std::string_view comment,
                   std::source_location where = std::source_location::current());

/// An exception is a failure.
void run_example(std::string_view place, void (*example)());

} // namespace weft::docs

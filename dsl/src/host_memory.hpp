// How much memory the host has, and what to do when it runs out.
#pragma once

#include <cstddef>
#include <string>

namespace weft::ir {

/// The machine's memory, or the limit of the process's control group if that is less.
std::size_t host_memory_bytes();

/// Whether `bytes` fit in that and the swap space. Linux may grant more, and then kill the process
/// that touches it.
bool could_fit_on_host(std::size_t bytes);

/// The least limit of the groups that the file `membership` lists, and of their ancestors.
std::size_t control_group_limit(const std::string& membership, const std::string& mount);

/// For code that cannot cope with a failed allocation: checks that `bytes` are to be had, if need
/// be with the pools emptied. `OutOfMemoryError` if not.
void require_working_memory(std::size_t bytes, const char* purpose);

/// Answers a `std::bad_alloc`. It empties the pools, so that the next call finds room.
[[noreturn]] void throw_out_of_working_memory();

} // namespace weft::ir

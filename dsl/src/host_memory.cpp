#include "dsl/src/host_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <weft/error.hpp>

#include "dsl/src/idle_memory.hpp"

namespace weft::ir {
namespace {

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

struct sysinfo machine() {
  struct sysinfo totals{};
  sysinfo(&totals);
  return totals;
}

std::size_t least_limit(const std::string& root, std::string group, const char* file) {
  std::size_t least = unlimited;
  for (;; group.resize(group.rfind('/'))) {
    if (std::size_t limit = 0; std::ifstream(root + group + file) >> limit)
      least = std::min(least, limit);
    if (!group.starts_with('/')) return least;
  }
}

bool can_map(std::size_t bytes) {
  void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return base != MAP_FAILED && munmap(base, bytes) == 0;
}

// Made ahead, since there may be no room for a message when it is needed. Copies share the text.
const auto* const out_of_working_memory =
    new OutOfMemoryError("cannot allocate the host memory to plan, compile or launch a program");

} // namespace

std::size_t control_group_limit(const std::string& membership, const std::string& mount) {
  std::size_t least = unlimited;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    // Version 2 has the line "0::/group", and version 1 has "4:memory:/group".
    const std::string entry = line.substr(line.find(':') + 1);
    const std::string group = entry.substr(entry.find(':') + 1);
    if (entry.starts_with(':')) least = std::min(least, least_limit(mount, group, "/memory.max"));
    if (entry.starts_with("memory:"))
      least = std::min(least, least_limit(mount + "/memory", group, "/memory.limit_in_bytes"));
  }
  return least;
}

std::size_t host_memory_bytes() {
  static const std::size_t bytes =
      std::min(machine().totalram * machine().mem_unit,
               control_group_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
  return bytes;
}

bool could_fit_on_host(std::size_t bytes) {
  return bytes <= host_memory_bytes() ||
         bytes - host_memory_bytes() <= machine().totalswap * machine().mem_unit;
}

void require_working_memory(std::size_t bytes, const char* purpose) {
  if (can_map(bytes)) return;
  release_idle_memory();
  if (can_map(bytes)) return;
  throw OutOfMemoryError("cannot allocate " + std::to_string(bytes) + " bytes of host memory to " +
                         purpose);
}

void throw_out_of_working_memory() {
  release_idle_memory();
  throw OutOfMemoryError(*out_of_working_memory);
}

} // namespace weft::ir

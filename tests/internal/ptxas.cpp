// Four fifths of ptxas's time go into machine code, after it has checked syntax, types and the
// target's features. So it goes that far only where something new may come of it.
#include "tests/internal/ptxas.hpp"

#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <sstream>
#include <stdexcept>

namespace weft::test {
namespace {

bool has_new_instruction(const std::string& ptx) {
  static std::mutex mutex;
  static std::set<std::string> seen;
  const std::scoped_lock lock(mutex);
  const std::size_t before = seen.size();
  std::istringstream words(ptx);
  for (std::string word; words >> word;) {
    // As in `ld.global.v4.f32`.
    if (std::islower(word.front()) != 0 && word.find('.') != std::string::npos) seen.insert(word);
  }
  return seen.size() != before;
}

/// Only linking finds that such a function is missing.
bool declares_external_function(const std::string& ptx) {
  return ptx.find(".extern .func") != std::string::npos;
}

} // namespace

bool is_ptxas_installed() { return std::system("ptxas --version > /dev/null 2>&1") == 0; }

void check_with_ptxas(const std::string& ptx) {
  const bool assembles = has_new_instruction(ptx) || declares_external_function(ptx);
  std::FILE* ptxas = popen(assembles ? "ptxas -arch=sm_90 -O0 -o /dev/null -"
                                     : "ptxas -arch=compute_90 -o /dev/null -",
                           "w");
  if (ptxas != nullptr) std::fputs(ptx.c_str(), ptxas);
  if (ptxas == nullptr || pclose(ptxas) != 0) throw std::logic_error("ptxas refused:\n" + ptx);
}

} // namespace weft::test

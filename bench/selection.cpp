#include "selection.hpp"

#include <algorithm>
#include <stdexcept>

namespace bench {
namespace {

bool is_named(std::string_view path, std::string_view name) {
  return path == name || path.substr(path.find('/') + 1) == name;
}

} // namespace

Selection::Selection(const std::vector<Section>& sections,
                     const std::vector<std::string>& filters) {
  for (const Section& section : sections)
    for (const std::string_view name : section.cases)
      paths_.push_back(std::string(section.name).append("/").append(name));
  if (filters.empty()) return;

  std::vector<std::string> picked;
  for (const std::string& filter : filters) {
    const std::size_t before = picked.size();
    const bool is_whole_name = has(filter);
    for (const std::string& path : paths_)
      if (is_whole_name ? is_named(path, filter) : path.find(filter) != std::string::npos)
        picked.push_back(path);
    if (picked.size() == before)
      throw std::runtime_error("no case matches \"" + filter + "\"; --list names them");
  }
  std::erase_if(paths_, [&](const auto& path) { return std::ranges::count(picked, path) == 0; });
}

bool Selection::has(std::string_view name) const {
  return std::ranges::any_of(paths_, [&](const auto& path) { return is_named(path, name); });
}

} // namespace bench

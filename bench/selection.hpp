// Which cases the command line asks for.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

struct Section {
  std::string_view name;
  std::vector<std::string_view> cases;
};

/// A filter that is a case's whole name picks that case alone. Any other picks each case whose
/// "section/name" contains it. No filter picks them all, and one that picks nothing is an error.
class Selection {
public:
  Selection(const std::vector<Section>& sections, const std::vector<std::string>& filters);

  /// As "section/name".
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  [[nodiscard]] bool has(std::string_view name) const;

  template <class Case>
  [[nodiscard]] std::vector<Case> among(std::span<const Case> cases) const {
    std::vector<Case> picked;
    for (const Case& each : cases)
      if (has(each.name)) picked.push_back(each);
    return picked;
  }

private:
  std::vector<std::string> paths_;
};

template <class Case>
Section section_of(std::string_view name, std::span<const Case> cases) {
  Section section{name, {}};
  for (const Case& each : cases) section.cases.push_back(each.name);
  return section;
}

} // namespace bench

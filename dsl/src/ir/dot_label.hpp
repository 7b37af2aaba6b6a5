#pragma once

#include <string>
#include <string_view>

namespace weft::ir {

/// `text`, such that Graphviz shows it as it is between a label's quotes.
inline std::string dot_label(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') safe += '\\';
    safe += letter;
    if (letter == '&') safe += "amp;";
  }
  return safe;
}

} // namespace weft::ir

#include "table.hpp"

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <utility>

namespace bench {

Table::Table(const std::string& caption, std::vector<Heading> headings)
    : headings_(std::move(headings)) {
  std::cout << '\n' << caption << "\n\n";
  std::vector<std::string> titles;
  for (const Heading& heading : headings_) titles.push_back(heading.title);
  add(titles);
}

void Table::add(const std::vector<std::string>& cells) const {
  for (std::size_t k = 0; k != cells.size(); ++k) {
    const int width = k < headings_.size() ? headings_[k].width : 0;
    if (width == 0 && cells[k].empty()) continue;
    std::cout << (k == 0 ? "" : "  ") << (width < 0 ? std::left : std::right)
              << std::setw(std::abs(width)) << cells[k];
  }
  std::cout << '\n' << std::flush;
}

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string milliseconds(double seconds) { return fixed(seconds * 1e3, 3); }

std::string gigabytes(double bytes) { return fixed(bytes / 1e9, 1); }

std::string share(double part, std::optional<double> whole) {
  return whole ? fixed(100 * part / *whole, 0) + '%' : "-";
}

} // namespace bench

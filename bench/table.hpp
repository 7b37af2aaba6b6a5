#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Results on standard output. Each row appears as soon as it is measured.
class Table {
public:
  struct Heading {
    std::string title;
    int width; ///< Negative for text, which is set on the left.
  };

  Table(const std::string& caption, std::vector<Heading> headings);

  /// Cells beyond the headings are notes.
  void add(const std::vector<std::string>& cells) const;

private:
  std::vector<Heading> headings_;
};

std::string fixed(double value, int decimals);
std::string milliseconds(double seconds);
std::string gigabytes(double bytes);
/// In per cent; a dash if the whole is unknown.
std::string share(double part, std::optional<double> whole);

} // namespace bench

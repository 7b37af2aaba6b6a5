#include "tests/docs/transcript.hpp"

#include <cstdlib>
#include <exception>
#include <iostream>
#include <sstream>
#include <string>

namespace weft::docs {
namespace {

class Transcript {
public:
  Transcript() : console_(std::cout.rdbuf(&printed_)) {}
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  // An example's own `main` knows nothing of the checks, so the status is set here.
  ~Transcript() {
    std::cout.rdbuf(console_);
    if (has_failed_) std::_Exit(EXIT_FAILURE);
  }

  std::string take() {
    std::string text = printed_.str();
    printed_.str({});
    return text;
  }

  std::ostream& fail() {
    has_failed_ = true;
    return std::cerr;
  }

private:
  std::stringbuf printed_;
  std::streambuf* console_;
  bool has_failed_ = false;
} transcript;

bool matches(std::string_view text, std::string_view pattern) {
  constexpr std::string_view wildcard = "…";
  const std::size_t fixed = pattern.find(wildcard);
  if (fixed == std::string_view::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, fixed))) return false;
  for (std::size_t end = fixed; end <= text.size(); ++end) {
    if (matches(text.substr(end), pattern.substr(fixed + wildcard.size()))) return true;
  }
  return false;
}

bool starts_comment(const std::string& printed, std::string_view comment) {
  std::istringstream found(printed);
  std::istringstream expected{std::string(comment)};
  for (std::string line, pattern; std::getline(found, line);) {
    line.erase(line.find_last_not_of(' ') + 1);
    if (!std::getline(expected, pattern) || !matches(line, pattern)) return false;
  }
  return !printed.empty();
}

} // namespace

void check_printed(std::string_view comment, std::source_location where) {
  const std::string printed = transcript.take();
  if (comment.empty() || starts_comment(printed, comment)) return;
  transcript.fail() << where.file_name() << ':' << where.line() << ": the example prints\n"
                    << printed << "but its comment says\n"
                    << comment << '\n';
}

void run_example(std::string_view place, void (*example)()) {
  std::cout.copyfmt(std::ios(nullptr)); // An earlier example may have set flags.
  try {
    example();
  } catch (const std::exception& error) {
    transcript.take();
    transcript.fail() << place << ": the example throws: " << error.what() << '\n';
  }
}

} // namespace weft::docs

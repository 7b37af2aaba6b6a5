// A plan is cached by the addresses of its messages, so each distinct text is kept for good. There
// are as many as there are pairs of lines whose arrays meet.
#include "dsl/src/ir/shape_mismatch.hpp"

#include <array>
#include <string>
#include <string_view>
#include <tuple>

#include "dsl/src/ir/intern_list.hpp"

namespace weft::ir {
namespace {

/// All that the message says of one operand. `Text` owns the names, or views them.
template <class Text>
struct Operand {
  explicit Operand(const Node& array) : Operand(array.origin, nearest_line(array)) {}
  Operand(const Origin& own, const Origin& nearest)
      : line(nearest.location.line()), is_own_line(own.location.line() != 0),
        operation(own.operation), nearest_operation(nearest.operation),
        file(nearest.location.file_name()) {}

  [[nodiscard]] auto fields() const {
    return std::tie(line, is_own_line, operation, nearest_operation, file);
  }

  std::size_t line;
  bool is_own_line;
  Text operation;
  Text nearest_operation;
  Text file;
};

struct Message {
  Operand<std::string> left;
  Operand<std::string> right;
  std::string format;
};

/// Names are the user's, so their braces must not make holes.
std::string without_holes(std::string_view name) {
  std::string text;
  for (const char letter : name) text.append(letter == '{' ? 2 : 1, letter);
  return text;
}

std::string text_of(const Operand<std::string_view>& operand) {
  std::string text = without_holes(operand.operation);
  if (operand.line == 0) return text == "use" ? "a host Array" : text;
  if (!operand.is_own_line) text += " on " + without_holes(operand.nearest_operation);
  return text + " at " + without_holes(operand.file) + ':' + std::to_string(operand.line);
}

} // namespace

Origin nearest_line(const Node& array) {
  if (array.origin.location.line() != 0) return array.origin;
  const auto* generate = array.as<Generate>();
  if (generate == nullptr || generate->space.index.empty()) return {};
  return generate->space.index.front()->origin;
}

Complaint shape_mismatch(const Node& left, const Node& right) {
  static std::array<InternList<Message>, 1024> messages;
  const Operand<std::string_view> first(left);
  const Operand<std::string_view> second(right);
  const auto matches = [&](const Message& known) {
    return known.left.fields() == first.fields() && known.right.fields() == second.fields();
  };
  const auto make = [&] {
    return Message{Operand<std::string>(left), Operand<std::string>(right),
                   "shapes {s} and {s} do not match (the first is from " + text_of(first) +
                       ", and the second from " + text_of(second) + ')'};
  };
  auto& bucket = messages[(31 * first.line + second.line) % messages.size()];
  return {ErrorKind::Shape, bucket.intern(matches, make).format.c_str()};
}

} // namespace weft::ir

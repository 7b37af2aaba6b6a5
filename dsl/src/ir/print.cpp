// The IR as text: `%7: f32 = mul (%5 %6)`, with a form's name and then its fields in order.
#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/program.hpp"
#include "dsl/src/ir/text_stream.hpp"

namespace weft::ir {
namespace {

/// Empty if there is nothing to say.
struct AttributeText {
  const Node& node;

  std::string operator()(const Label& label) const { return std::string(label.name); }
  std::string operator()(const Constant& constant) const {
    return to_string(node.type(), constant.value);
  }
  std::string operator()(Op op) const { return std::string(name_of(op)); }
  std::string operator()(const Complaint& complaint) const {
    return '"' + std::string(complaint.format) + '"';
  }
  std::string operator()(const StoragePtr& array) const { return shape_text(array->extents); }
  std::string operator()(const std::shared_ptr<const ForeignFunctions>& /*functions*/) const {
    return {};
  }
  template <detail::Message Name>
  std::string operator()(const Flag<Name>& flag) const {
    return flag ? Name.text : "";
  }
  template <class Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  std::string operator()(Number number) const {
    return std::to_string(static_cast<std::int64_t>(number));
  }
};

} // namespace

std::string to_string(const Program& program) {
  TextStream out;
  const auto print_one = [&](const Handle& operand) { out << " %" << program.number(*operand); };
  const auto print_list = [&]<class H>(const detail::List<H>& operands) {
    out << " (";
    for (const H& operand : operands)
      out << (&operand == operands.data() ? "%" : " %") << program.number(*operand);
    out << ')';
  };
  for (const Node* node : program.nodes()) {
    out << '%' << program.number(*node) << ':';
    for (const Type leaf : node->signature.leaves) out << ' ' << name_of(leaf);
    if (node->is_array()) out << " [rank " << node->signature.rank << ']';
    out << " =";
    for_each_field(
        node->form,
        [&](FieldRole /*role*/, const auto& field) { Overloaded{print_one, print_list}(field); },
        [&](const auto& attribute) {
          const std::string text = AttributeText{*node}(attribute);
          out << (text.empty() ? "" : " ") << text;
        });
    const auto [operation, place] = attribute(node->origin);
    if (node->is_array()) out << "  ; " << operation << (place.empty() ? "" : " at ") << place;
    out << '\n';
  }
  out << "return";
  print_list(program.results());
  out << '\n';
  return std::move(out).str();
}

} // namespace weft::ir

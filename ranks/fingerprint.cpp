#include "ranks/fingerprint.hpp"

#include <boost/crc.hpp>

#include "dsl/src/ir/fields.hpp"
#include "dsl/src/ir/foreign.hpp"

namespace weft::ranks {

std::int64_t fingerprint(std::string_view bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~std::uint64_t{0}> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return static_cast<std::int64_t>(crc.checksum());
}

std::int64_t fingerprint(const ir::Program& program) {
  ir::Key key;
  const auto add_node = [&](const ir::Handle& node) { key.add(program.number(*node)); };
  const auto add_list = [&]<class H>(const detail::List<H>& nodes) {
    key.add(nodes.size());
    std::ranges::for_each(nodes, add_node);
  };
  const auto add_attribute =
      ir::Overloaded{[&](const ir::Label& label) { key.add(label.number); },
                     [&](const ir::Constant& x) {
                       key.add(x.role, x.role == ir::Constant::Role::Literal ? x.value : 0);
                     },
                     [&](const ir::Complaint& complaint) { key.add(complaint.kind); },
                     [](const ir::StoragePtr& /*array*/) {},
                     [&](const std::shared_ptr<const ir::ForeignFunctions>& functions) {
                       key.add(functions->host != nullptr, functions->device != nullptr);
                     },
                     [&](const auto& plain_value) { key.add(plain_value); }};
  for (const ir::Node* node : program.nodes()) {
    ir::for_each_field(
        node->form,
        [&](ir::FieldRole /*role*/, const auto& field) {
          ir::Overloaded{add_node, add_list}(field);
        },
        add_attribute);
    key.add(node->signature.rank, node->as<ir::Input>() != nullptr ? program.binding(*node) : 0);
    key.add_lists(node->signature.leaves);
  }
  add_list(program.results());
  return fingerprint(key.view());
}

} // namespace weft::ranks

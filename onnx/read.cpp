// From protobuf's messages to a `Graph`. Every tensor is checked against its shape as it is met,
// but none is allocated until the whole file has passed.
#include <cerrno>
#include <climits>
#include <cstring>
#include <fstream>
#include <set>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx.pb.h>

#include "onnx/external_data.hpp"
#include "onnx/graph.hpp"

namespace weft::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

constexpr std::int64_t oldest_operator_set = 13;
constexpr int deepest_graph = 16;
constexpr int most_nodes = 1'000'000;

/// One file's message. Two bytes of a file can stand for hundreds in memory, so reading stops if
/// the message grows much faster than any real one does.
template <class Message>
class Parsed : google::protobuf::io::CopyingInputStream {
public:
  explicit Parsed(const std::string& path) {
    if (size_of_file(path) > INT_MAX)
      throw FileError("it is larger than 2 GiB, which is protobuf's limit; use external data");
    file_.open(path, std::ios::binary);
    if (!file_) throw FileError(std::generic_category().message(errno));
    google::protobuf::io::CopyingInputStreamAdaptor stream(this);
    is_whole_ = message_->ParseFromZeroCopyStream(&stream) && !file_.bad();
    if (is_too_dense()) {
      throw FileError("it has too many parts for its size: they would take more than " +
                      std::to_string(most_growth) + " times that in memory");
    }
  }

  /// If not, the message holds what came before the fault.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  Message& message() { return *message_; }

private:
  static constexpr std::uint64_t free_bytes = 64 << 20;
  static constexpr std::uint64_t most_growth = 40;

  [[nodiscard]] bool is_too_dense() const {
    return arena_.SpaceAllocated() > free_bytes + most_growth * bytes_read_;
  }

  int Read(void* buffer, int size) override {
    if (is_too_dense()) return -1;
    bytes_read_ += file_.read(static_cast<char*>(buffer), size).gcount();
    return static_cast<int>(file_.gcount());
  }

  std::ifstream file_;
  std::uint64_t bytes_read_ = 0;
  google::protobuf::Arena arena_;
  Message* message_ = Message::default_instance().New(&arena_);
  bool is_whole_ = false;
};

std::string label_of(const ::onnx::NodeProto& node) {
  const std::string type = word(node.op_type());
  if (!node.name().empty()) return type + ' ' + quote(node.name());
  return node.output().empty() ? type : type + " giving " + quote(node.output(0));
}

/// A file has its nodes first, and then its weights.
std::string damage_in(const ::onnx::GraphProto& graph) {
  const std::string problem = "it is truncated, damaged or nested too deeply, at or after ";
  if (!graph.initializer().empty())
    return problem + "the weight " + quote(graph.initializer().rbegin()->name());
  for (auto node = graph.node().rbegin(); node != graph.node().rend(); ++node)
    if (node->has_op_type()) return problem + label_of(*node);
  return "it is not an ONNX model, or is truncated before its first node";
}

std::string domain_of(const std::string& name) { return name == "ai.onnx" ? "" : name; }

/// Calls `f` on the list that holds elements of this type, where they are not raw bytes.
template <class F>
auto with_list(const TensorProto& tensor, Type type, F f) {
  if (type == Type::F32) return f(tensor.float_data());
  if (type == Type::F64) return f(tensor.double_data());
  if (type == Type::I64) return f(tensor.int64_data());
  if (type == Type::U32 || type == Type::U64) return f(tensor.uint64_data());
  return f(tensor.int32_data());
}

Port port_of(const ::onnx::ValueInfoProto& info, const std::string& role) {
  const std::string owner = role + ' ' + quote(info.name());
  if (info.name().empty()) throw FileError("an " + role + " has no name");
  Port port{info.name(), {}, {}};
  if (info.type().value_case() == ::onnx::TypeProto::VALUE_NOT_SET) return port;
  if (!info.type().has_tensor_type()) throw UnsupportedError(owner + ": it is not a dense tensor");
  const auto& tensor = info.type().tensor_type();
  if (tensor.elem_type() != 0) port.type = type_with_code(tensor.elem_type(), owner);
  if (!tensor.has_shape()) return port;
  check_rank(tensor.shape().dim_size(), owner);
  port.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    // Exporters write -1 and "?" for an extent that is free.
    Port::Extent& extent = port.shape->emplace_back();
    if (dim.has_dim_value() && dim.dim_value() >= 0) extent.fixed = dim.dim_value();
    if (dim.dim_param() != "?") extent.symbol = dim.dim_param();
  }
  return port;
}

/// Turns the numbers of a `Constant` into its tensor, which is then one weight for all calls.
void make_tensor_of_numbers(AttributeProto& value) {
  const bool is_list = value.name() == "value_floats" || value.name() == "value_ints";
  if (value.name() == "value_float" && value.type() == AttributeProto::FLOAT) {
    value.add_floats(value.f());
  } else if (value.name() == "value_int" && value.type() == AttributeProto::INT) {
    value.add_ints(value.i());
  } else if (!is_list) {
    return;
  }
  const bool is_real = value.name().starts_with("value_float");
  TensorProto& tensor = *value.mutable_t();
  tensor.Clear();
  tensor.set_data_type(is_real ? TensorProto::FLOAT : TensorProto::INT64);
  if (is_list) tensor.add_dims(value.floats_size() + value.ints_size());
  tensor.mutable_float_data()->Swap(value.mutable_floats());
  tensor.mutable_int64_data()->Swap(value.mutable_ints());
  value.set_name("value");
  value.set_type(AttributeProto::TENSOR);
}

class Reader {
public:
  explicit Reader(const std::string& path) : external_(path) {}

  Graph graph_of(::onnx::GraphProto& proto, int depth) {
    nodes_ += proto.node_size();
    if (nodes_ > most_nodes)
      throw FileError("it has more than " + std::to_string(most_nodes) + " nodes");
    if (!proto.sparse_initializer().empty()) {
      throw UnsupportedError("the weight " + quote(proto.sparse_initializer(0).values().name()) +
                             " is sparse; export it as a dense one");
    }
    Graph graph;
    std::map<std::string_view, const std::string*> readers;
    for (::onnx::NodeProto& node : *proto.mutable_node())
      graph.nodes.push_back(node_of(node, depth));
    for (const Node& node : graph.nodes)
      for (const std::string& input : node.inputs) readers.emplace(input, &node.label);
    std::set<std::string_view> weights;
    for (TensorProto& tensor : *proto.mutable_initializer()) {
      const auto reader = readers.find(tensor.name());
      const std::string owner = "the weight " + quote(tensor.name()) +
                                (reader == readers.end() ? "" : " of " + *reader->second);
      graph.weights.emplace_back(tensor.name(), weight_of(tensor, owner));
      weights.insert(tensor.name());
    }
    for (const auto& input : proto.input())
      if (!weights.contains(input.name())) graph.inputs.push_back(port_of(input, "input"));
    for (const auto& output : proto.output()) graph.outputs.push_back(port_of(output, "output"));
    sort_nodes(graph);
    return graph;
  }

  Weight weight_of(TensorProto& proto, const std::string& owner) {
    const Type type = type_with_code(proto.data_type(), owner);
    check_rank(proto.dims_size(), owner);
    const Integers extents(proto.dims().begin(), proto.dims().end());
    const std::int64_t size = size_of(extents).value_or(INT64_MAX);
    if (size > INT64_MAX / 16)
      throw FileError(owner + ": its shape, " + text_of(extents) + ", is impossible");
    auto weight = std::make_shared<HostTensor>(HostTensor{type, {}});
    loads_.emplace_back([=, copy = copier(proto, type, extents, owner)] {
      char* bytes = nullptr;
      *weight = allocate_tensor(type, extents, bytes);
      if (size != 0) copy(bytes);
      for (std::int64_t k = 0; type == Type::Bool && k != size; ++k)
        bytes[k] = bytes[k] != 0 ? 1 : 0;
    });
    return weight;
  }

  void load_weights() const {
    for (const auto& load : loads_) load();
  }

private:
  /// What copies the tensor's elements, once they are seen to be as many as its shape says.
  std::function<void(char*)> copier(TensorProto& proto, Type type, const Integers& extents,
                                    const std::string& owner) {
    const std::int64_t size = *size_of(extents);
    const int width = facts_of(type).bytes;
    const auto expect = [&](std::int64_t needed, std::int64_t found, const char* unit) {
      if (needed == found) return;
      throw FileError(owner + ": its shape, " + text_of(extents) + ", needs " +
                      std::to_string(needed) + unit + ", but it has " + std::to_string(found));
    };
    if (proto.data_location() == TensorProto::EXTERNAL) {
      std::map<std::string, std::string> entries;
      for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
      return external_.find(entries, size * width, owner);
    }
    if (!proto.raw_data().empty()) {
      expect(size * width, std::ssize(proto.raw_data()), " bytes");
      return [&proto](char* into) {
        const std::string raw = std::move(*proto.mutable_raw_data()); // So that it is freed now.
        raw.copy(into, raw.size());
      };
    }
    return with_list(proto, type, [&](const auto& list) -> std::function<void(char*)> {
      expect(size, list.size(), " elements");
      // A narrow element is the low bytes of its entry.
      return [&list, width](char* into) {
        for (const auto& entry : list)
          std::memcpy(std::exchange(into, into + width), &entry, width);
      };
    });
  }

  Node node_of(::onnx::NodeProto& proto, int depth) {
    Node node{domain_of(proto.domain()),
              proto.op_type(),
              label_of(proto),
              {proto.input().begin(), proto.input().end()},
              {proto.output().begin(), proto.output().end()},
              {}};
    for (AttributeProto& each : *proto.mutable_attribute()) {
      if (node.full_type() == "Constant") make_tensor_of_numbers(each);
      if (!node.attributes.emplace(each.name(), attribute_of(each, node.label, depth)).second)
        throw FileError(node.label + ": it has the attribute " + quote(each.name()) + " twice");
    }
    return node;
  }

  Attribute attribute_of(AttributeProto& proto, const std::string& owner, int depth) {
    switch (proto.type()) {
      case AttributeProto::INT: return std::int64_t{proto.i()};
      case AttributeProto::FLOAT: return proto.f();
      case AttributeProto::STRING: return proto.s();
      case AttributeProto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
      case AttributeProto::TENSOR: return weight_of(*proto.mutable_t(), owner);
      case AttributeProto::GRAPH:
        if (depth == deepest_graph) {
          throw FileError(owner + ": graphs are nested more than " + std::to_string(deepest_graph) +
                          " deep");
        }
        return std::make_shared<const Graph>(graph_of(*proto.mutable_g(), depth + 1));
      default: return {};
    }
  }

  ExternalData external_;
  std::vector<std::function<void()>> loads_;
  std::int64_t nodes_ = 0;
};

/// The first node of each operator, with no attributes. Protobuf has limited the depth.
void find_operators(const ::onnx::GraphProto& graph, std::map<std::string, Node>& firsts) {
  for (const ::onnx::NodeProto& proto : graph.node()) {
    const Node node{domain_of(proto.domain()), proto.op_type(), label_of(proto), {}, {}, {}};
    if (node.type.empty()) throw FileError(node.label + ": it has no operator");
    firsts.emplace(node.full_type(), node);
    for (const AttributeProto& attribute : proto.attribute()) find_operators(attribute.g(), firsts);
  }
}

/// This comes before all else that may be unsupported, as it tells the most.
void check_operators(const ::onnx::ModelProto& model,
                     const std::function<bool(const Node&)>& has_operator) {
  std::map<std::string, std::int64_t> versions;
  for (const auto& set : model.opset_import()) versions[domain_of(set.domain())] = set.version();
  std::map<std::string, Node> firsts;
  find_operators(model.graph(), firsts);
  std::vector<std::string> missing;
  for (const auto& [type, node] : firsts) {
    if (node.domain.empty() && !versions.contains(""))
      throw FileError(node.label + ": the file names no operator set for it, and may be truncated");
    if (!has_operator(node)) missing.push_back(word(type) + " (first in " + node.label + ')');
  }
  if (!missing.empty()) {
    throw UnsupportedError("Weft lacks these operators: " + listed(missing) +
                           "; supply them with onnx::Operators");
  }
  if (versions.contains("") && versions[""] < oldest_operator_set) {
    throw UnsupportedError("its operator set is " + std::to_string(versions[""]) +
                           "; export it with " + std::to_string(oldest_operator_set) +
                           " or later, or convert it with onnx.version_converter");
  }
}

} // namespace

Graph read_model(const std::string& path, const std::function<bool(const Node&)>& has_operator) {
  Parsed<::onnx::ModelProto> file(path);
  ::onnx::ModelProto& model = file.message();
  if (!file.is_whole() || !model.has_graph()) throw FileError(damage_in(model.graph()));
  check_operators(model, has_operator);
  Reader reader(path);
  Graph graph = reader.graph_of(*model.mutable_graph(), 0);
  for (const auto& [value, user] : graph.captured)
    throw FileError(user + ": it needs the value " + quote(value) + ", which nothing defines");
  for (const Port& input : graph.inputs)
    if (!input.type) throw FileError("input " + quote(input.name) + ": it has no element type");
  if (graph.outputs.empty()) throw FileError("its graph has no output");
  reader.load_weights();
  return graph;
}

HostTensor read_tensor(const std::string& path) {
  return naming_file(path, [&] {
    Parsed<TensorProto> file(path);
    if (!file.is_whole()) throw FileError("it is truncated, or is not an ONNX tensor");
    Reader reader(path);
    const Weight tensor = reader.weight_of(file.message(), "the tensor");
    reader.load_weights();
    return *tensor;
  });
}

} // namespace weft::onnx

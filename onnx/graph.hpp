// A model as its file has it, in plain structs, so that only read.cpp sees protobuf.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weft/error.hpp>

#include "onnx/types.hpp"

namespace weft::onnx {

struct Graph;

/// It has no storage until the whole file has been checked.
using Weight = std::shared_ptr<const HostTensor>;

/// The first alternative stands for the kinds that no operator here takes.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string, Integers,
                               std::vector<float>, Weight, std::shared_ptr<const Graph>>;

struct Node {
  std::string domain; ///< Empty for ONNX's own.
  std::string type;
  std::string label;               ///< What errors and plans call it.
  std::vector<std::string> inputs; ///< An empty name leaves out an optional one.
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;

  [[nodiscard]] std::string full_type() const {
    return domain.empty() ? type : domain + '.' + type;
  }

  template <class T>
  [[nodiscard]] std::optional<T> attribute(const std::string& name) const {
    const auto found = attributes.find(name);
    if (found == attributes.end()) return std::nullopt;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    constexpr std::array kinds{"of another kind",    "an integer",       "a float",  "a string",
                               "a list of integers", "a list of floats", "a tensor", "a graph"};
    static_assert(kinds.size() == std::variant_size_v<Attribute>);
    throw FileError(label + ": its attribute " + quote(name) + " is " +
                    kinds[found->second.index()] + ", where it should be " +
                    kinds[Attribute(std::in_place_type<T>).index()]);
  }
};

/// What a graph says of an input or an output.
struct Port {
  struct Extent {
    std::optional<std::int64_t> fixed;
    std::string symbol; ///< Extents with one name are equal.
  };
  std::string name;
  std::optional<Type> type;
  std::optional<std::vector<Extent>> shape;
};

/// "x: float32 (batch, 3)".
WEFT_API std::string text_of(const Port& port);

struct Graph {
  std::vector<Port> inputs; ///< Without those that are also weights.
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, Weight>> weights;
  std::vector<Node> nodes;
  /// The values that it takes from the graphs around it, each with the label of a user.
  std::map<std::string, std::string> captured;
};

/// Puts each node after those that it reads, and finds what the graph captures. `FileError` for a
/// cycle, or a value that is made twice.
void sort_nodes(Graph& graph);

/// `UnsupportedError` with all the operators that `has_operator` denies.
Graph read_model(const std::string& path, const std::function<bool(const Node&)>& has_operator);
/// A file that holds one `TensorProto`.
WEFT_API HostTensor read_tensor(const std::string& path);

/// Does `work`, and puts `path` before the message of what is wrong with the file.
template <class Work>
auto naming_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const FileError& error) {
    throw FileError(quote(path) + ": " + error.what());
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(quote(path) + ": " + error.what());
  }
}

} // namespace weft::onnx

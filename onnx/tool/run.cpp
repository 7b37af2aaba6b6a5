// The commands `run` and `explain`.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include <weft/npy.hpp>
#include <weft/run.hpp>

#include "onnx/model.hpp"
#include "onnx/tool/commands.hpp"

namespace weft::onnx::tool {
namespace {

detail::npy::Dtype dtype_of(Type type) { return {facts_of(type).kind, facts_of(type).bytes}; }

HostTensor read_input(const std::string& path) {
  if (path.ends_with(".pb")) return read_tensor(path);
  const NpyInfo info = npy_info(path);
  const auto facts = std::ranges::find(all_types(), info.dtype, &TypeFacts::numpy_name);
  if (facts == all_types().end() || info.shape.size() > detail::max_rank) {
    throw UnsupportedError(quote(path) + ": no model takes " + info.dtype + ' ' +
                           text_of(info.shape));
  }
  return {facts->type, detail::npy::load(path, dtype_of(facts->type), {facts->type},
                                         static_cast<int>(info.shape.size()))};
}

std::vector<HostTensor> read_inputs(const Paths& paths) {
  std::vector<HostTensor> inputs;
  std::ranges::transform(paths, std::back_inserter(inputs), read_input);
  return inputs;
}

/// Arrays of the shapes that the model takes. They have no memory, as `explain` reads no element.
std::vector<HostTensor> stand_ins(const Graph& graph, std::map<std::string, std::int64_t> sizes) {
  std::vector<HostTensor> inputs;
  std::set<std::string> symbols;
  for (const Port& port : graph.inputs) {
    if (!port.shape)
      throw UnsupportedError("input " + quote(port.name) + " has no shape; give the inputs' files");
    Integers extents;
    for (const auto& [fixed, symbol] : *port.shape) {
      if (!fixed) symbols.insert(symbol);
      extents.push_back(fixed ? *fixed : sizes.try_emplace(symbol, 1).first->second);
    }
    static constexpr Bits zero = 0;
    inputs.push_back({*port.type, detail::borrow_storage(*port.type, extents, &zero)});
  }
  for (const auto& [symbol, size] : sizes)
    if (!symbols.contains(symbol)) throw ShapeError("no input has an extent " + quote(symbol));
  return inputs;
}

/// A name that stays in its folder, and is not yet `taken`.
std::string file_name(std::string name, std::set<std::string>& taken) {
  constexpr std::size_t longest = 100;
  name.resize(std::min(name.size(), longest));
  for (char& letter : name)
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  while (!taken.insert(name).second) name += '_' + std::to_string(taken.size());
  return name + ".npy";
}

} // namespace

void run_model(const Backend& backend, const std::string& model, const Paths& inputs,
               const std::string& folder) {
  const LoadedModel loaded = open_model(model);
  const detail::ArrayExprs outputs = apply_model(loaded, read_inputs(inputs), Known::Values);
  const detail::Results results = detail::run(backend, outputs);
  std::filesystem::create_directories(folder);
  std::set<std::string> taken;
  for (std::size_t k = 0; k != results.size(); ++k) {
    const std::string& name = loaded.graph.outputs[k].name;
    const std::string path = std::filesystem::path(folder) / file_name(name, taken);
    const Type type = type_in(outputs[k]);
    detail::npy::save(path, dtype_of(type), *results[k]);
    std::cout << word(name) << ": " << facts_of(type).numpy_name << ' '
              << text_of(results[k]->extents) << " in " << path << '\n';
  }
}

void explain_model(const Backend& backend, const std::string& model, const Paths& inputs,
                   const std::map<std::string, std::int64_t>& sizes, const std::string& dot) {
  const LoadedModel loaded = open_model(model);
  const auto given = inputs.empty() ? stand_ins(loaded.graph, sizes) : read_inputs(inputs);
  const Known known = inputs.empty() ? Known::Shapes : Known::Values;
  const Plan plan = detail::explain(backend, apply_model(loaded, given, known));
  for (const Port& port : loaded.graph.inputs) std::cout << "takes " << text_of(port) << '\n';
  for (const Port& port : loaded.graph.outputs) std::cout << "gives " << text_of(port) << '\n';
  std::cout << plan;
  if (dot.empty()) return;
  if (!(std::ofstream(dot) << plan.dot() << std::flush))
    throw FileError("cannot write " + quote(dot) + ": " + std::generic_category().message(errno));
}

} // namespace weft::onnx::tool

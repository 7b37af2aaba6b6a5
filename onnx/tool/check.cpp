// The command `check`. A case is a folder with model.onnx, and with folders test_data_set_N that
// hold input_K.pb and output_K.pb.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <sstream>

#include <weft/run.hpp>

#include "onnx/model.hpp"
#include "onnx/tool/commands.hpp"

namespace weft::onnx::tool {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> folders_in(const fs::path& parent, std::string_view prefix) {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent))
    if (entry.is_directory() && entry.path().filename().string().starts_with(prefix))
      folders.push_back(entry.path());
  std::ranges::sort(folders);
  return folders;
}

/// The folder itself, or else those in it, if any of them is a case.
std::vector<fs::path> cases_in(const fs::path& folder) {
  const auto is_case = [](const fs::path& each) { return fs::exists(each / "model.onnx"); };
  if (!fs::is_directory(folder) || is_case(folder)) return {folder};
  const std::vector<fs::path> inner = folders_in(folder, "");
  return std::ranges::any_of(inner, is_case) ? inner : std::vector{folder};
}

std::vector<HostTensor> tensors_in(const fs::path& folder, const std::string& role) {
  std::vector<HostTensor> tensors;
  for (;;) {
    const fs::path file = folder / (role + '_' + std::to_string(tensors.size()) + ".pb");
    if (!fs::exists(file)) return tensors;
    tensors.push_back(read_tensor(file));
  }
}

double real_value(Type type, Bits bits) {
  if (type == Type::F16) return static_cast<float>(detail::from_bits<Half>(bits));
  return type == Type::F32 ? detail::from_bits<float>(bits) : detail::from_bits<double>(bits);
}

bool is_close(Type type, Bits found, Bits expected, CheckOptions options) {
  if (found == expected || !is_float(type)) return found == expected;
  const double x = real_value(type, found);
  const double y = real_value(type, expected);
  if (!std::isfinite(y)) return std::isnan(x) && std::isnan(y);
  return std::abs(x - y) <= options.absolute_tolerance + options.relative_tolerance * std::abs(y);
}

/// Empty if there is none.
std::string difference(const HostTensor& found, const HostTensor& expected, CheckOptions options) {
  const auto describe = [](const HostTensor& tensor) {
    return facts_of(tensor.type).numpy_name + (' ' + text_of(tensor.storage->extents));
  };
  if (describe(found) != describe(expected))
    return "is " + describe(found) + ", and not " + describe(expected);
  for (std::int64_t k = 0; k != found.storage->size; ++k) {
    if (is_close(found.type, found.bits_at(k), expected.bits_at(k), options)) continue;
    std::ostringstream text;
    print(text << "has ", found.type, found.bits_at(k));
    print(text << " at position " << k << ", and not ", found.type, expected.bits_at(k));
    return text.str();
  }
  return {};
}

/// Throws what is wrong.
void check_case(const Backend& backend, const fs::path& folder, CheckOptions options) {
  const LoadedModel model = open_model(folder / "model.onnx");
  const std::vector<fs::path> sets = folders_in(folder, "test_data_set_");
  if (sets.empty()) throw FileError("it has no folder test_data_set_0");
  const Known known = options.is_symbolic ? Known::Declared : Known::Values;
  for (const fs::path& set : sets) {
    const std::string name = word(set.filename().string());
    const std::vector<HostTensor> expected = tensors_in(set, "output");
    if (expected.size() != model.graph.outputs.size())
      throw FileError(name + " does not have a file for each output of the model");
    const detail::ArrayExprs outputs = apply_model(model, tensors_in(set, "input"), known);
    const detail::Results results = detail::run(backend, outputs);
    for (std::size_t k = 0; k != results.size(); ++k) {
      const std::string wrong = difference({type_in(outputs[k]), results[k]}, expected[k], options);
      if (!wrong.empty())
        throw Error(name + ": output " + quote(model.graph.outputs[k].name) + ' ' += wrong);
    }
  }
}

} // namespace

bool check_cases(const Backend& backend, const Paths& folders, CheckOptions options) {
  int passed = 0;
  int failed = 0;
  for (const std::string& given : folders) {
    for (const fs::path& folder : cases_in(given)) {
      try {
        check_case(backend, folder, options);
        ++passed;
      } catch (const std::exception& error) {
        std::cout << "FAILED " << quote(folder.string()) << ": " << error.what() << '\n'
                  << std::flush;
        ++failed;
      }
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return passed != 0 && failed == 0;
}

} // namespace weft::onnx::tool

// What weft-onnx does, apart from its command line, which is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weft/backend.hpp>

namespace weft::onnx::tool {

using Paths = std::vector<std::string>;

/// Writes each output to a .npy file in `folder`.
void run_model(const Backend& backend, const std::string& model, const Paths& inputs,
               const std::string& folder);

/// With no `inputs`, symbolic extents are as in `sizes`, or else 1. The Graphviz file goes to `dot`
/// unless that is empty.
void explain_model(const Backend& backend, const std::string& model, const Paths& inputs,
                   const std::map<std::string, std::int64_t>& sizes, const std::string& dot);

struct CheckOptions {
  double relative_tolerance = 1e-3;
  double absolute_tolerance = 1e-7;
  bool is_symbolic = false; ///< Programs are built as `onnx::load` builds them.
};

/// Whether there are cases, and all of them pass.
bool check_cases(const Backend& backend, const Paths& folders, CheckOptions options);

} // namespace weft::onnx::tool

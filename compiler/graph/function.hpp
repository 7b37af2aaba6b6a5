// The scalar functions that fill in a kernel's skeleton.
#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/graph.hpp"

namespace weft::compiler {

struct Store {
  BufferId buffer;
  Value offset;
  Value value;
  Value keep;
};

/// Scalar code that may also use its kernel's indices. Its stores follow all of its loads.
struct Function {
  Values parameters = {};
  std::optional<Value> keep = {};   ///< Whether the results count, for a skeleton that asks.
  std::optional<Value> target = {}; ///< Likewise, the bin that they go to.
  Values results = {};
  std::vector<Store> stores = {};
  std::optional<Failure> failure = {}; ///< Set by `make_strict` if the function can fail.

  /// Calls `f` on a reference to each value that a call of the function delivers.
  template <class Self, class F>
  static void for_each_output(Self& self, F f) {
    if (self.keep) f(*self.keep);
    if (self.target) f(*self.target);
    for (auto& result : self.results) f(result);
    for (auto& store : self.stores)
      for (auto* part : {&store.keep, &store.offset, &store.value}) f(*part);
    if (!self.failure) return;
    f(self.failure->failed);
    f(self.failure->site);
    for (auto& detail : self.failure->details) f(detail);
  }

  [[nodiscard]] Values outputs() const {
    Values values;
    for_each_output(*this, [&](Value value) { values.push_back(value); });
    return values;
  }

  /// Replaces its parameters and its outputs.
  template <class Replacement>
  void replace_values(Replacement&& replacement) {
    for (Value& parameter : parameters) parameter = replacement(parameter);
    for_each_output(*this, [&](Value& output) { output = replacement(output); });
  }
};

} // namespace weft::compiler

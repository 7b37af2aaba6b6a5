// What a back end implements.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weft/backend.hpp>
#include <weft/plan.hpp>

#include "dsl/src/program.hpp"

namespace weft::ir {

/// A program, ready to run. Safe to run from many threads at once.
class Executable {
public:
  virtual ~Executable() = default;

  /// `bindings` are those of the program that was prepared, with its parameters filled in.
  /// No result refers to a borrowed buffer.
  [[nodiscard]] virtual std::vector<StoragePtr> run(const Bindings& bindings) const = 0;
};

/// Safe to call from many threads at once.
class Engine {
public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
  [[nodiscard]] virtual Stats stats() const = 0;
  virtual void release_memory() = 0;

  virtual std::shared_ptr<const Executable> prepare(const Program& program) = 0;
  virtual Plan explain(const Program& program) = 0;
};

} // namespace weft::ir

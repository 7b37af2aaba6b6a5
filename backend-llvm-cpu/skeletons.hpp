// The CPU's kernel skeletons. Each has a half that writes the code, and one that runs it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend-llvm-cpu/schedule.hpp"
#include "backend-llvm-cpu/workers.hpp"
#include "jit/kernel_emitter.hpp"
#include "jit/scratch.hpp"

namespace weft::cpu {

/// The parameters of an `Entry`.
struct Task {
  jit::Reg begin;
  jit::Reg end;
  jit::Reg worker;
};

/// Adds a kernel's entry points to a module.
class EntryWriter {
public:
  EntryWriter(jit::Module& module, const jit::Dialect& dialect, const compiler::Kernel& kernel,
              jit::Variant variant)
      : module_(module), dialect_(dialect), kernel_(kernel), variant_(variant) {}

  [[nodiscard]] const compiler::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(variant_.strategy); }
  [[nodiscard]] int lanes() const { return variant_.vectorisation.lanes; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  void add(const std::string& name, const std::function<void(jit::KernelEmitter&, Task)>& body) {
    jit::Builder builder(module_, dialect_, name, 0, 3);
    jit::KernelEmitter emitter(builder, kernel_,
                               {.streams_stores = strategy() == Strategy::Streaming,
                                .buffer_alignment = variant_.buffer_alignment,
                                .works_in_place = variant_.works_in_place});
    body(emitter,
         {builder.scalar_parameter(0), builder.scalar_parameter(1), builder.scalar_parameter(2)});
    names_.push_back(name);
  }

private:
  jit::Module& module_;
  const jit::Dialect& dialect_;
  const compiler::Kernel& kernel_;
  jit::Variant variant_;
  std::vector<std::string> names_;
};

/// One launch of a kernel.
class Launcher : public jit::Scratch {
public:
  Launcher(const jit::Call& launched, Machine on, const Workers& workers, jit::Pool& pool)
      : Scratch(pool, launched.words), call(launched), machine(on), workers_(workers) {}

  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(call.variant.strategy); }
  [[nodiscard]] int lanes() const { return call.variant.vectorisation.lanes; }

  void run(std::size_t entry, Division division) const {
    workers_.run(call.code.entries[entry], call.words.data(), division);
  }

  const jit::Call& call;
  Machine machine;

private:
  const Workers& workers_;
};

void write_map(EntryWriter& writer);
void run_map(Launcher& launcher);

void write_fold(EntryWriter& writer);
void run_fold(Launcher& launcher);
/// The total of a row from `begin` up to `end`, bracketed pairwise.
jit::Regs fold_along_row(jit::KernelEmitter& kernel, jit::Reg row, jit::Reg begin, jit::Reg end,
                         int lanes);

void write_fold_segments(EntryWriter& writer);
void run_fold_segments(Launcher& launcher);

void write_compact(EntryWriter& writer);
void run_compact(Launcher& launcher);

void write_tiles(EntryWriter& writer);
void run_tiles(Launcher& launcher);

void write_rows(EntryWriter& writer);
void run_rows(Launcher& launcher);

void write_permute(EntryWriter& writer);
void run_permute(Launcher& launcher);

void write_scan(EntryWriter& writer);
void run_scan(Launcher& launcher);

void write_distribute(EntryWriter& writer);
void run_distribute(Launcher& launcher);

} // namespace weft::cpu

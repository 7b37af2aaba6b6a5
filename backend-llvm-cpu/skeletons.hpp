// The CPU's kernel skeletons.
#pragma once

#include <functional>
#include <string>

#include "backend-llvm-cpu/host.hpp"
#include "backend-llvm-cpu/schedule.hpp"
#include "backend-llvm-cpu/workers.hpp"
#include "jit/skeleton/skeleton.hpp"

namespace weft::cpu {

/// The parameters of an `Entry`.
struct Task {
  jit::Reg begin;
  jit::Reg end;
  jit::Reg worker;
};

class EntryWriter : public jit::EntryWriterBase<Strategy> {
public:
  EntryWriter(jit::Module& module, const jit::Dialect& dialect, const compiler::Kernel& kernel,
              jit::Variant variant)
      : EntryWriterBase(module, kernel, variant), dialect_(dialect) {}

  [[nodiscard]] std::optional<int> border_lanes() const {
    return choose_border_lanes(jit::traits_of(kernel()), strategy(), lanes(), vector_bytes());
  }

  void add(const std::string& name, const std::function<void(jit::KernelEmitter&, Task)>& body) {
    jit::Builder builder(module_for(name), dialect_, name, 0, 3);
    jit::KernelEmitter::Options options = emitter_options();
    options.streams_stores = strategy() == Strategy::Streaming || needs_alignment();
    jit::KernelEmitter emitter(builder, kernel(), options);
    body(emitter,
         {builder.scalar_parameter(0), builder.scalar_parameter(1), builder.scalar_parameter(2)});
  }

private:
  const jit::Dialect& dialect_;
};

class Launcher : public jit::LauncherBase<Strategy> {
public:
  Launcher(const jit::Call& launched, Machine on, const Workers& workers, jit::Pool& pool)
      : LauncherBase(launched, pool), machine(on), workers_(workers) {}

  void run(std::size_t entry, Division division) const {
    workers_.run(call.code.entries[entry], call.words.data(), division);
  }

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

void write_recur(EntryWriter& writer);
void run_recur(Launcher& launcher);

void write_permute(EntryWriter& writer);
void run_permute(Launcher& launcher);

void write_scan(EntryWriter& writer);
void run_scan(Launcher& launcher);

void write_radix_sort(EntryWriter& writer);
void run_radix_sort(Launcher& launcher);
void write_short_sort(EntryWriter& writer);
void run_short_sort(Launcher& launcher);

void write_fourier(EntryWriter& writer);
void run_fourier(Launcher& launcher);

void write_contraction(EntryWriter& writer);
void run_contraction(Launcher& launcher);

} // namespace weft::cpu

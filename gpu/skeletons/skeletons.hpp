// The GPU's kernel skeletons. A launch whose gate is shut does nothing. Otherwise no thread leaves
// early, even after a failure, so no barrier or shuffle can hang.
#pragma once

#include <functional>
#include <string>

#include <weft/error.hpp>

#include "gpu/batch.hpp"
#include "gpu/schedule.hpp"
#include "gpu/skeletons/thread.hpp"
#include "jit/skeleton/skeleton.hpp"

namespace weft::gpu {

class EntryWriter : public jit::EntryWriterBase<Strategy> {
public:
  EntryWriter(jit::Module& module, const Gpu& gpu, const compiler::Kernel& kernel,
              jit::Variant variant)
      : EntryWriterBase(module, kernel, variant), gpu_(gpu) {}

  [[nodiscard]] const Geometry& geometry() const { return gpu_.geometry(); }

  /// `words` counts the skeleton's own.
  void add(const std::string& name, std::size_t words,
           const std::function<void(jit::KernelEmitter&, Thread&)>& body) {
    add(name, words, choose_bounds(jit::traits_of(kernel()), strategy(), geometry()), body);
  }

  void add(const std::string& name, std::size_t words, LaunchBounds bounds,
           const std::function<void(jit::KernelEmitter&, Thread&)>& body) {
    const std::size_t gate_word = jit::first_skeleton_word(kernel()) + words;
    jit::Builder builder(module_for(name), gpu_.dialect(), name, gate_word + 1);
    gpu_.intrinsics().declare_kernel(builder, bounds);
    Thread thread(builder, gpu_.intrinsics(), geometry().warp_size, bounds.block_size);
    jit::KernelEmitter::Options options = emitter_options();
    options.are_buffers_aligned = options.buffer_alignment > 1;
    const jit::Reg gate = builder.word(gate_word);
    const jit::Var is_open(builder.boolean(true));
    builder.if_(
        gate != 0, [&] { is_open.set(builder.load(builder.pointer(ir::Type::Bool, gate))); }, {},
        jit::Builder::Odds::Unlikely);
    builder.if_(is_open.get(), [&] {
      jit::KernelEmitter emitter(builder, kernel(), options);
      body(emitter, thread);
    });
  }

private:
  const Gpu& gpu_;
};

/// Its scratch memory may be reused at once, as the device works in order.
class Launcher : public jit::LauncherBase<Strategy> {
public:
  /// `gate` is as in `jit::Queue::set_gate`.
  Launcher(const jit::Call& launched, const Gpu& on, jit::Pool& pool, Batch& batch,
           const void* gate)
      : LauncherBase(launched, pool), gpu(on), batch_(batch), gate_(gate) {}

  void clear(void* scratch, std::size_t bytes) const { batch_.clear(scratch, bytes); }

  void run(std::size_t entry, Grid grid) const {
    if (const std::int64_t most = gpu.geometry().most_shared_bytes; grid.shared_bytes > most) {
      throw UnsupportedError(
          gpu.backend_name() + ": combining elements of " + std::to_string(call.traits.leaf_bytes) +
          " bytes needs " + std::to_string(grid.shared_bytes) +
          " bytes of shared memory, and this device has " + std::to_string(most) +
          "; give the array one more axis instead of so many fields");
    }
    call.words.push_back(jit::word_of(gate_));
    batch_.launch(call.code, entry, grid, call.words);
    call.words.pop_back();
  }

  /// A grid with a thread for each strip of `size` elements.
  [[nodiscard]] Grid thread_per_strip(std::int64_t size) const {
    const int block_size = gpu.geometry().block_size;
    return {jit::divide_up(size, std::int64_t{block_size} * lanes()), block_size};
  }

  const Gpu& gpu;

private:
  Batch& batch_;
  const void* gate_;
};

void write_map(EntryWriter& writer);
void run_map(Launcher& launcher);

void write_fold(EntryWriter& writer);
void run_fold(Launcher& launcher);
void write_short_rows(EntryWriter& writer);
void run_short_rows(Launcher& launcher);

void write_fold_segments(EntryWriter& writer);
void run_fold_segments(Launcher& launcher);

void write_tiles(EntryWriter& writer);
void run_tiles(Launcher& launcher);

void write_rows(EntryWriter& writer);
void run_rows(Launcher& launcher);

void write_recur(EntryWriter& writer);
void run_recur(Launcher& launcher);

void write_permute(EntryWriter& writer);
void run_permute(Launcher& launcher);
void write_queued_permute(EntryWriter& writer);
void run_queued_permute(Launcher& launcher);

void write_scan(EntryWriter& writer);
void run_scan(Launcher& launcher);

void write_compact(EntryWriter& writer);
void run_compact(Launcher& launcher);

void write_short_sort(EntryWriter& writer);
void run_short_sort(Launcher& launcher);
void write_radix_sort(EntryWriter& writer);
void run_radix_sort(Launcher& launcher);

void write_fourier(EntryWriter& writer);
void run_fourier(Launcher& launcher);

void write_contraction(EntryWriter& writer);
void run_contraction(Launcher& launcher);

} // namespace weft::gpu

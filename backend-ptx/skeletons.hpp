// The GPU's kernel skeletons. Each has a half that writes the code, and one that launches it.
// No thread leaves early, even after a failure, so no barrier or shuffle can hang.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend-ptx/schedule.hpp"
#include "backend-ptx/thread.hpp"
#include "jit/kernel_emitter.hpp"
#include "jit/scratch.hpp"

namespace weft::ptx {

/// Adds a kernel's entry points to a module.
class EntryWriter {
public:
  EntryWriter(jit::Module& module, const Gpu& gpu, const compiler::Kernel& kernel,
              jit::Variant variant)
      : module_(module), gpu_(gpu), kernel_(kernel), variant_(variant) {}

  [[nodiscard]] const compiler::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(variant_.strategy); }
  [[nodiscard]] int lanes() const { return variant_.vectorisation.lanes; }
  [[nodiscard]] const Geometry& geometry() const { return gpu_.geometry(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// `words` counts the skeleton's own.
  void add(const std::string& name, std::size_t words,
           const std::function<void(jit::KernelEmitter&, Thread&)>& body) {
    jit::Builder builder(module_, gpu_.dialect(), name, jit::first_skeleton_word(kernel_) + words);
    const LaunchBounds bounds =
        choose_bounds(jit::profile_of(kernel_), strategy(), gpu_.geometry());
    gpu_.intrinsics().declare_kernel(builder, bounds);
    Thread thread(builder, gpu_.intrinsics(), gpu_.geometry().warp_size, bounds.block_size);
    jit::KernelEmitter emitter(builder, kernel_,
                               {.are_buffers_aligned = variant_.buffer_alignment > 1,
                                .buffer_alignment = variant_.buffer_alignment,
                                .works_in_place = variant_.works_in_place});
    body(emitter, thread);
    names_.push_back(name);
  }

private:
  jit::Module& module_;
  const Gpu& gpu_;
  const compiler::Kernel& kernel_;
  jit::Variant variant_;
  std::vector<std::string> names_;
};

/// One launch of a kernel. Its scratch memory may be reused at once, as the device works in order.
class Launcher : public jit::Scratch {
public:
  Launcher(const jit::Call& launched, Gpu& on, jit::Pool& pool)
      : Scratch(pool, launched.words), call(launched), gpu(on) {}

  [[nodiscard]] Strategy strategy() const { return static_cast<Strategy>(call.variant.strategy); }
  [[nodiscard]] int lanes() const { return call.variant.vectorisation.lanes; }

  void run(std::size_t entry, Grid grid) const {
    gpu.launch(call.code.entries[entry], grid, {call.words.data(), call.words.size()});
  }

  /// A grid with a thread for each strip of the kernel's first extent.
  [[nodiscard]] Grid thread_per_strip() const {
    const int block_size = gpu.geometry().block_size;
    return {jit::divide_up(call.sizes.first, std::int64_t{block_size} * lanes()), block_size};
  }

  const jit::Call& call;
  Gpu& gpu;
};

void write_map(EntryWriter& writer);
void run_map(Launcher& launcher);

void write_fold(EntryWriter& writer);
void run_fold(Launcher& launcher);
void write_short_rows(EntryWriter& writer);
void run_short_rows(Launcher& launcher);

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

} // namespace weft::ptx

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "dsl/src/run/fork.hpp"
#include "gpu/gpu.hpp"
#include "jit/codegen/abi.hpp"

namespace weft::gpu {

/// Each run has a latch of its own. Where kernels can write the host's memory the record lies
/// there, so that a run which succeeds copies nothing back. Such a run leaves the latch ready for
/// the next.
class Latches {
public:
  struct Latch {
    ir::Block on_device;
    std::shared_ptr<jit::FailureRecord> record;
  };

  explicit Latches(Gpu& gpu) : gpu_(gpu) {}

  Latch take() {
    Latch latch = take_idle();
    if (!latch.record) {
      latch = {gpu_.allocate(sizeof(jit::FailureLatch)),
               gpu_.dialect().keeps_record_in_latch
                   ? std::make_shared<jit::FailureRecord>()
                   : std::static_pointer_cast<jit::FailureRecord>(
                         gpu_.allocate_mapped(sizeof(jit::FailureRecord)))};
    } else if (latch.record->site == jit::FailureRecord::no_site) {
      return latch;
    }
    std::construct_at(latch.record.get());
    const jit::FailureLatch unclaimed{0, latch.record.get()};
    gpu_.upload(latch.on_device.get(), &unclaimed, sizeof unclaimed);
    return latch;
  }

  /// Waits for the kernels, and copies the record that a device keeps in the latch itself.
  void fetch_record(const Latch& latch) {
    const char* own = static_cast<char*>(latch.on_device.get()) + offsetof(jit::FailureLatch, own);
    gpu_.download(latch.record.get(), own, sizeof(jit::FailureRecord));
  }

  void give_back(Latch latch) {
    const ir::Lock lock(mutex_);
    idle_.push_back(std::move(latch));
  }

private:
  Latch take_idle() {
    const ir::Lock lock(mutex_);
    if (idle_.empty()) return {};
    Latch latch = std::move(idle_.back());
    idle_.pop_back();
    return latch;
  }

  Gpu& gpu_;
  std::mutex mutex_;
  std::vector<Latch> idle_;
};

} // namespace weft::gpu

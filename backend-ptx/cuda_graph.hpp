#pragma once

#include <functional>

#include "backend-ptx/cuda_context.hpp"
#include "gpu/gpu.hpp"

namespace weft::ptx {

/// A chain of kernel nodes. The thread has entered the context for each call but the destructor.
class CudaGraph final : public gpu::Graph {
public:
  /// Queues an instance in the stream that the thread's launches go to.
  using Launcher = std::function<void(void* instance)>;

  CudaGraph(const Context& context, void* stream, std::span<gpu::Launch> launches,
            Launcher launcher)
      : launcher_(std::move(launcher)) {
    void* handle = nullptr;
    driver_.create_graph(&handle, 0);
    graph_ = {handle, releaser(context, stream, driver_.destroy_graph)};
    for (gpu::Launch& launch : launches) {
      const Driver::KernelNode node = node_for(launch);
      driver_.add_kernel_node(&handle, graph_.get(), nodes_.empty() ? nullptr : &nodes_.back(),
                              nodes_.empty() ? 0 : 1, &node);
      nodes_.push_back(handle);
    }
    driver_.instantiate(&handle, graph_.get(), 0);
    instance_ = {handle, releaser(context, stream, driver_.destroy_instance)};
  }

  void change(std::size_t number, gpu::Launch& launch) override {
    const Driver::KernelNode node = node_for(launch);
    driver_.change_kernel_node(instance_.get(), nodes_[number], &node);
  }

  void replay() override { launcher_(instance_.get()); }

private:
  Driver::KernelNode node_for(gpu::Launch& launch) {
    parameters_.clear();
    for (ir::Bits& word : launch.words) parameters_.push_back(&word);
    const auto [blocks, block_size, shared_bytes] = launch.grid;
    return {launch.entry,
            {static_cast<unsigned>(blocks), 1, 1},
            {static_cast<unsigned>(block_size), 1, 1},
            static_cast<unsigned>(shared_bytes),
            parameters_.data()};
  }

  const Driver& driver_ = Driver::instance();
  Launcher launcher_;
  std::shared_ptr<void> graph_;
  std::shared_ptr<void> instance_;
  std::vector<void*> nodes_;
  std::vector<void*> parameters_;
};

} // namespace weft::ptx

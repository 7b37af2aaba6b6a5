#include "tests/mpi/cutting_engine.hpp"

#include <cstring>
#include <random>

#include "dsl/src/ir/notation.hpp"
#include "ranks/world.hpp"

namespace weft::test {
namespace {

constexpr ranks::Thresholds tiny{.large_bytes = 96,
                                 .slab_bytes = 2048,
                                 .copied_bytes = 0,
                                 .gathered_bytes = 8,
                                 .chunk_bytes = 32,
                                 .shortest_chunk = 2};

class CuttingExecutable final : public ir::Executable {
public:
  CuttingExecutable(detail::WorldPtr world, ir::Program program)
      : world_(std::move(world)), program_(std::move(program)) {}

  [[nodiscard]] std::vector<ir::StoragePtr> run(const ir::Bindings& given,
                                                const ir::Request& request) const override {
    ir::Bindings bindings = given;
    const auto cut_input = [&](const ir::Node& node) {
      const std::uint32_t k = program_.binding(node);
      if (bindings.arrays[k] == given.arrays[k])
        bindings.arrays[k] = cut(detail::types_of(ir::ArrayExpr(&node)), given.arrays[k], k);
    };
    for (const ir::Node* node : program_.nodes())
      if (node->as<ir::Input>() != nullptr) cut_input(*node);
    for (const ir::Handle& parameter : program_.parameters())
      if (parameter->is_array()) cut_input(*parameter);
    const Backend own =
        request.options != nullptr ? world_->backend().with(*request.options) : world_->backend();
    auto results = world_->run({[&]() -> const ir::Program& { return program_; },
                                std::vector<bool>(program_.results().size()), &bindings, &own});
    if (request.destinations.empty()) return results;
    const ir::Destination& destination = request.destinations.front();
    destination.check_fit(results.front()->extents);
    if (destination.bytes != 0)
      std::memmove(destination.data, detail::host_data(*results.front(), 0), destination.bytes);
    return {};
  }

private:
  [[nodiscard]] ir::StoragePtr cut(const ir::Types& types, const ir::StoragePtr& array,
                                   std::uint32_t number) const {
    std::minstd_rand dice(program_.nodes().size() * 1000 + number);
    dice.discard(2);
    if (array->extents.empty() || array->leaves.front()->is_borrowed_on_device() || dice() % 5 == 0)
      return array;
    const std::int64_t rows = array->extents.front();
    std::vector<std::int64_t> ends{0, rows};
    // Most programs have arrays with the same cut.
    if (dice() % 3 != 0) dice.seed(rows + 1);
    while (std::ssize(ends) <= world_->transport().size())
      ends.push_back(static_cast<std::int64_t>(dice() % (static_cast<std::uint64_t>(rows) + 1)));
    std::ranges::sort(ends);
    const std::int64_t first = ends[world_->transport().rank()];
    const ranks::Extents extents =
        ranks::with_rows(array->extents, ends[world_->transport().rank() + 1] - first);
    std::vector<void*> leaves(types.size());
    const ir::StoragePtr own =
        detail::allocate_storage(types, extents, ranks::size_of(extents), leaves);
    for (std::size_t leaf = 0; leaf != types.size() && own->size != 0; ++leaf) {
      const std::int64_t row_bytes = array->size / rows * ir::bytes_of(types[leaf]);
      std::memcpy(leaves[leaf],
                  static_cast<const char*>(detail::host_data(*array, leaf)) + first * row_bytes,
                  extents.front() * row_bytes);
      if (types[leaf] == ir::Type::Bool) ir::normalise_bools(leaves[leaf], own->size);
    }
    return detail::from_local(world_, types, own);
  }

  detail::WorldPtr world_;
  ir::Program program_;
};

class CuttingEngine final : public ir::Engine {
public:
  explicit CuttingEngine(detail::WorldPtr world)
      : world_(std::move(world)), own_(world_->backend().engine()) {}

  [[nodiscard]] std::string name() const override {
    // The cases expect less of these two.
    return own_.name() == "interpreter" || own_.name().starts_with("opencl") ? own_.name()
                                                                             : "ranks";
  }
  [[nodiscard]] std::string device_name() const override { return own_.device_name(); }
  [[nodiscard]] Stats stats() const override { return own_.stats(); }
  void release_memory() override { own_.release_memory(); }
  [[nodiscard]] ir::DeviceId device() const override { return {}; }
  ir::Block resident(ir::Buffer& buffer) override { return buffer.on_host(); }
  std::shared_ptr<ir::Buffer> allocate(std::size_t bytes) override { return own_.allocate(bytes); }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    own_.copy_to_host(to, from, bytes);
  }
  void copy_within(void* to, const void* from, std::size_t bytes) override {
    own_.copy_within(to, from, bytes);
  }
  void wait_for_application() noexcept override {}
  [[nodiscard]] bool can_spread() const override { return false; }
  Plan explain(const ir::Program& program) override { return own_.explain(program); }

  std::shared_ptr<const ir::Executable> prepare(const ir::Program& program) override {
    return std::make_shared<CuttingExecutable>(world_, program);
  }

private:
  detail::WorldPtr world_;
  ir::Engine& own_;
};

} // namespace

Backend on_ranks(std::unique_ptr<detail::Transport> transport, const Backend& own) {
  return Backend(std::make_shared<CuttingEngine>(
      std::make_shared<ranks::World>(std::move(transport), [&] { return own; }, tiny)));
}

} // namespace weft::test

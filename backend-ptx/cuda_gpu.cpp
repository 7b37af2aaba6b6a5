// A GPU through the CUDA driver: one stream in the device's primary context, which the
// application's own CUDA code shares. A launch in the application's stream waits for ours, and ours
// then waits for it. So ours still orders everything, which the pool's reuse of memory relies on.
#include "backend-ptx/cuda_gpu.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <weft/error.hpp>

#include "backend-ptx/cuda_bus.hpp"
#include "backend-ptx/cuda_graph.hpp"
#include "backend-ptx/nvptx.hpp"
#include "dsl/src/ir/failure.hpp"

namespace weft::ptx {
namespace {

/// Locks need the threads of a warp to make progress apart, as they do from Volta on.
constexpr int oldest_capability = 70;
constexpr std::size_t smallest_staged_copy = std::size_t{4} << 20;

int find_device(const Driver& driver, int ordinal) {
  int count = 0;
  driver.device_count(&count);
  if (ordinal < 0 || ordinal >= count) {
    throw BackendError("ptx: there is no device " + std::to_string(ordinal) +
                       "; this machine has " + std::to_string(count) + ", numbered from 0");
  }
  int device = 0;
  driver.device(&device, ordinal);
  return device;
}

/// The driver may translate a library again for another context, so the options last as long.
struct Library {
  std::array<char, 1024> log{};
  std::array<Driver::JitOption, 2> options{Driver::ErrorLog, Driver::ErrorLogSize};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes each option as a pointer.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  ir::Block handle;
};

class CudaGpu final : public gpu::Gpu {
public:
  explicit CudaGpu(const BackendOptions& options)
      : ordinal_(options.device), device_(find_device(driver_, options.device)),
        compiler_(checked_capability(), options.fast_math), ring_(bus_, options.threads) {
    geometry_.multiprocessors = attribute(Driver::MultiprocessorCount);
    geometry_.blocks_per_multiprocessor =
        attribute(Driver::ThreadsPerMultiprocessor) / geometry_.block_size;
    geometry_.most_shared_bytes =
        std::max<std::int64_t>(geometry_.shared_bytes, attribute(Driver::MostSharedBytes));
    geometry_.multiplies_halves = checked_capability() >= 80;
    geometry_.multiplies_doubles = checked_capability() == 90; // Later cards have few such units.
    void* primary = nullptr;
    driver_.retain_context(&primary, device_);
    owned_context_ = {primary,
                      [this](void* /*context*/) { driver_.release_context.unchecked(device_); }};
    context_ = Context(primary);
    const gpu::Entered entered(*this);
    driver_.create_stream(&stream_, Driver::non_blocking_stream);
    owned_stream_ = {stream_, releaser(context_, stream_, driver_.destroy_stream)};
  }

  [[nodiscard]] std::string backend_name() const override { return "ptx"; }

  [[nodiscard]] std::string device_name() const override {
    std::array<char, 256> name{};
    driver_.device_name(name.data(), static_cast<int>(name.size()), device_);
    return name.data();
  }

  [[nodiscard]] const gpu::Geometry& geometry() const override { return geometry_; }
  [[nodiscard]] const jit::Dialect& dialect() const override { return compiler_.dialect(); }
  [[nodiscard]] const gpu::Intrinsics& intrinsics() const override {
    return PtxCompiler::intrinsics();
  }
  [[nodiscard]] const void* identity() const override { return context_.handle(); }
  [[nodiscard]] ir::DeviceId id() const override { return {ir::DeviceKind::Cuda, ordinal_}; }

  bool holds(const void* address) override {
    const gpu::Entered entered(*this);
    const auto [memory_type, owner] = place_of(address);
    return memory_type == Driver::memory_on_device && owner == ordinal_;
  }

  bool is_managed(const void* address) override {
    const gpu::Entered entered(*this);
    unsigned answer = 0;
    Driver::PointerAttribute question = Driver::IsManaged;
    void* value = &answer;
    driver_.pointer_attributes(1, &question, &value, address);
    return answer != 0;
  }

  [[nodiscard]] std::size_t memory_bytes() const override {
    std::size_t bytes = 0;
    driver_.device_memory(&bytes, device_);
    return bytes;
  }

  std::string source(const jit::ModuleWriter& write) override {
    return compiler_.compile(write).bytes;
  }

  [[nodiscard]] std::string code_target() const override { return compiler_.target(); }
  jit::Binary compile(const jit::ModuleWriter& write) override { return compiler_.compile(write); }

  /// The driver translates libraries in parallel, but modules one at a time. It keeps the
  /// translations on disk itself.
  jit::Code load(const jit::Binary& binary) override {
    const auto& [ptx, names] = binary;
    compiler_.require_same_libdevice(ptx);
    const gpu::Entered entered(*this);
    const auto library = std::make_shared<Library>();
    try {
      void* handle = nullptr;
      driver_.load_library(&handle, ptx.c_str(), library->options.data(), library->values.data(),
                           library->options.size(), nullptr, nullptr, 0);
      library->handle = {handle, unloader()};
      void* module = nullptr;
      driver_.library_module(&module, handle);
      jit::Code code{{}, library};
      for (const std::string& name : names)
        driver_.module_function(&code.entries.emplace_back(), module, name.c_str());
      return code;
    } catch (const BackendError& error) {
      throw BackendError(std::string(error.what()) + '\n' + library->log.data());
    }
  }

  void enter() override { ContextStack::of_this_thread().enter(context_); }
  void leave() noexcept override { ContextStack::of_this_thread().leave(); }

  std::shared_ptr<void> use_stream(void* stream) override {
    const gpu::Entered entered(*this);
    refuse_capture(stream);
    const auto guest = std::make_shared<GuestStream>(GuestStream{stream, make_event()});
    order(*guest, stream, stream_);
    ContextStack::of_this_thread().guest = guest.get();
    return {guest.get(),
            [guest](void* /*guest*/) { ContextStack::of_this_thread().guest = nullptr; }};
  }

  void call_out(const std::function<void(void*)>& code) override {
    const gpu::Entered entered(*this);
    in_order([&](void* stream) {
      const OutsideWeft outside(context_);
      code(stream);
      Driver::require_own(); // That code may have forked.
    });
  }

  ir::Block allocate(std::size_t bytes) override {
    const gpu::Entered entered(*this);
    void* address = nullptr;
    try {
      driver_.allocate(&address, bytes);
    } catch (const OutOfMemoryError&) {
      throw OutOfMemoryError("cannot allocate " + std::to_string(bytes) + " bytes on " +
                             device_name());
    }
    return {address, releaser(context_, stream_, driver_.free)};
  }

  ir::Block allocate_mapped(std::size_t bytes) override {
    const gpu::Entered entered(*this);
    void* address = nullptr;
    driver_.allocate_host(&address, bytes, Driver::portable_and_mapped);
    return {address, releaser(context_, stream_, driver_.free_host)};
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    const gpu::Entered entered(*this);
    if (needs_ring(host, bytes)) {
      ring_.upload(device, host, bytes);
      return;
    }
    driver_.upload(device, host, bytes, stream_);
    driver_.synchronize(stream_);
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    const gpu::Entered entered(*this);
    if (needs_ring(host, bytes)) {
      ring_.download(host, device, bytes);
      return;
    }
    driver_.download(host, device, bytes, stream_);
    driver_.synchronize(stream_);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const gpu::Entered entered(*this);
    driver_.copy(to, from, bytes, stream_);
  }

  void clear(void* device, std::size_t bytes) override {
    const gpu::Entered entered(*this);
    driver_.set_bytes(device, 0, bytes, stream_);
  }

  void launch(void* entry, gpu::Grid grid, std::span<ir::Bits> words) override {
    if (grid.blocks > std::numeric_limits<int>::max()) {
      throw UnsupportedError("ptx: an operation needs " + std::to_string(grid.blocks) +
                             " thread blocks, more than a launch can have; split the array");
    }
    boost::container::small_vector<void*, 32> parameters;
    for (ir::Bits& word : words) parameters.push_back(&word);
    const gpu::Entered entered(*this);
    // Always the same limit, as another thread may launch this kernel with another amount.
    if (grid.shared_bytes > geometry_.shared_bytes) {
      driver_.set_function_attribute(entry, Driver::dynamic_shared_limit,
                                     static_cast<int>(geometry_.most_shared_bytes));
    }
    in_order([&](void* stream) {
      driver_.launch(entry, static_cast<unsigned>(grid.blocks), 1, 1, grid.block_size, 1, 1,
                     static_cast<unsigned>(grid.shared_bytes), stream, parameters.data(), nullptr);
    });
  }

  std::unique_ptr<gpu::Graph> record(std::span<gpu::Launch> launches) override {
    return std::make_unique<CudaGraph>(context_, stream_, launches, [this](void* instance) {
      in_order([&](void* stream) { driver_.launch_graph(instance, stream); });
    });
  }

  void wait() override {
    const gpu::Entered entered(*this);
    driver_.synchronize(stream_);
  }

  void wait_for_application() noexcept override {
    if_context_lives(context_,
                     [](const Driver& driver) { driver.synchronize_context.unchecked(); });
  }

private:
  /// A library belongs to no context, so it outlasts a reset.
  [[nodiscard]] std::function<void(void*)> unloader() const {
    return [release = releaser(context_, stream_, driver_.unload_library)](void* library) {
      if (!release(library)) Driver::instance().unload_library.unchecked(library);
    };
  }

  /// Waiting for that stream would draw ours into the capture, with the runs of other threads.
  void refuse_capture(void* stream) const {
    int status = 0;
    driver_.capture_status(stream, &status);
    if (status != 0) Driver::throw_stream_is_captured();
  }

  /// What `later` gets from now on waits for what `earlier` holds.
  void order(const GuestStream& guest, void* earlier, void* later) const {
    driver_.record_event(guest.handover.get(), earlier);
    driver_.stream_await_event(later, guest.handover.get(), 0);
  }

  template <class Work>
  void in_order(const Work& queue_work) {
    const GuestStream* guest = ContextStack::of_this_thread().guest;
    if (guest == nullptr) {
      queue_work(stream_);
      return;
    }
    order(*guest, stream_, guest->stream);
    try {
      queue_work(guest->stream);
      order(*guest, guest->stream, stream_);
    } catch (...) {
      driver_.synchronize.unchecked(guest->stream); // The run's buffers are about to go.
      throw;
    }
  }

  /// The type of the memory, or 0 if the driver does not know of it, and its device.
  [[nodiscard]] std::pair<unsigned, int> place_of(const void* address) const {
    std::pair<unsigned, int> place{0, -1};
    std::array attributes{Driver::MemoryType, Driver::DeviceOrdinal};
    std::array<void*, 2> values{&place.first, &place.second};
    driver_.pointer_attributes(attributes.size(), attributes.data(), values.data(), address);
    return place;
  }

  /// The driver's own staging takes one thread, which suffices for a small copy.
  [[nodiscard]] bool needs_ring(const void* host, std::size_t bytes) const {
    return bytes >= smallest_staged_copy && place_of(host).first != Driver::pinned_memory;
  }

  [[nodiscard]] int attribute(Driver::Attribute which) const {
    int value = 0;
    driver_.device_attribute(&value, which, device_);
    return value;
  }

  [[nodiscard]] int checked_capability() const {
    const int major = attribute(Driver::CapabilityMajor);
    const int minor = attribute(Driver::CapabilityMinor);
    if (10 * major + minor >= oldest_capability) return 10 * major + minor;
    throw BackendError("ptx: this GPU has compute capability " + std::to_string(major) + '.' +
                       std::to_string(minor) + ", and Weft needs 7.0 or later");
  }

  const Driver& driver_ = Driver::instance();
  int ordinal_;
  int device_;
  PtxCompiler compiler_;
  gpu::Geometry geometry_;
  Context context_;
  void* stream_ = nullptr;
  ir::Block owned_context_; // These two go only if the back end fails to open.
  ir::Block owned_stream_;
  CudaBus bus_{*this, stream_};
  gpu::PinnedRing ring_;
};

} // namespace

std::shared_ptr<gpu::Gpu> open_cuda_gpu(const BackendOptions& options) {
  return std::make_shared<CudaGpu>(options);
}

void require_own_cuda() { Driver::require_own(); }

} // namespace weft::ptx

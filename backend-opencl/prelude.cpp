#include "backend-opencl/prelude.hpp"

#include <array>

#include <weft/error.hpp>

namespace weft::opencl {
namespace {

enum class For : std::uint8_t { All, Ptx, SubGroups, NoSubGroups };

struct Definition {
  std::string_view name;
  For device;
  std::string_view text;
};

// Where several threads must call together, a macro leaves the call in plain sight of the compiler.
constexpr auto definitions = std::to_array<Definition>({
    {"thread_number", For::NoSubGroups, "#define thread_number() get_local_id(0)"},
    {"thread_number", For::SubGroups,
     "#define thread_number() (get_sub_group_id() * WARP_SIZE + get_sub_group_local_id())"},
    {"block_number", For::All, "#define block_number() get_group_id(0)"},
    {"sync_block", For::All,
     "#define sync_block() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},

    {"sync_warp", For::SubGroups, "#define sync_warp() sub_group_barrier(CLK_LOCAL_MEM_FENCE)"},
    {"from_thread", For::SubGroups,
     "#define from_thread(value, source) sub_group_shuffle(value, (source) & (WARP_SIZE - 1))"},
    {"vote", For::SubGroups,
     "#define vote(holds) sub_group_reduce_add((ulong)(holds) << get_sub_group_local_id())"},

    {"unknown_zero", For::Ptx, "#define unknown_zero() get_group_id(2)"},
    {"sync_warp", For::Ptx,
     R"(#define sync_warp() asm volatile("bar.warp.sync -1;" ::: "memory"))"},
    {"device_fence", For::Ptx,
     R"(#define device_fence() asm volatile("fence.acq_rel.gpu;" ::: "memory"))"},
    {"from_thread", For::Ptx, R"(static inline uint from_thread(uint value, uint source) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(source));
  return value;
})"},
    {"vote", For::Ptx, R"(static inline uint vote(uint holds) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; }" : "+r"(holds));
  return holds;
})"},
    {"add_global_float", For::Ptx,
     R"(static inline float add_global_float(__global char* at, float x) {
  asm volatile("atom.global.add.f32 %0, [%1], %0;" : "+f"(x) : "l"((ulong)at) : "memory");
  return x;
})"},
    {"add_local_float", For::Ptx,
     R"(static inline float add_local_float(__local char* at, float x) {
  asm volatile("atom.shared.add.f32 %0, [%1], %0;" : "+f"(x) : "r"((uint)(ulong)at) : "memory");
  return x;
})"},
    {"add_global_double", For::Ptx,
     R"(static inline double add_global_double(__global char* at, double x) {
  asm volatile("atom.global.add.f64 %0, [%1], %0;" : "+d"(x) : "l"((ulong)at) : "memory");
  return x;
})"},
    {"add_local_double", For::Ptx,
     R"(static inline double add_local_double(__local char* at, double x) {
  asm volatile("atom.shared.add.f64 %0, [%1], %0;" : "+d"(x) : "r"((uint)(ulong)at) : "memory");
  return x;
})"},

    {"load_atomically", For::All,
     R"(#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device)
#define load_atomically(at) \
  atomic_load_explicit((volatile __global atomic_uint*)(at), memory_order_relaxed, memory_scope_device)
#else
#define load_atomically(at) atomic_add((volatile __global uint*)(at), 0)
#endif)"},

    // Every device converts halves, but only on their way from memory or to it.
    {"widen_half", For::All, R"(static inline float widen_half(ushort bits) {
  return vload_half(0, (const __private half*)&bits);
})"},
    {"round_to_half", For::All, R"(static inline ushort round_to_half(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (__private half*)&bits);
  return bits;
})"},
});

} // namespace

std::string Prelude::attributes() const {
  return uses_sub_groups() && device_.has("cl_intel_required_subgroup_size")
             ? ", intel_reqd_sub_group_size(WARP_SIZE)"
             : "";
}

void Prelude::need(const std::string& extension, const std::string& what) {
  if (!device_.has(extension)) {
    throw UnsupportedError("opencl: this program needs " + what + " (" + extension +
                           "), which the device lacks");
  }
  extensions_.insert(extension);
}

void Prelude::need_wide_atomics(bool are_extended) {
  need(are_extended ? "cl_khr_int64_extended_atomics" : "cl_khr_int64_base_atomics",
       "64-bit atomics");
}

void Prelude::need_subnormals() const {
  if (device_.has_subnormals || is_fast_math_) return;
  throw UnsupportedError("opencl: this program needs subnormal floats, which the device flushes to "
                         "zero; the option fast_math permits that");
}

std::string Prelude::call(const std::string& function, const std::string& arguments) {
  called_.insert(function);
  return function + '(' + arguments + ')';
}

std::string Prelude::text() const {
  std::string text = is_fast_math_ ? "" : "#pragma OPENCL FP_CONTRACT OFF\n";
  for (const std::string& extension : extensions_)
    text += "#pragma OPENCL EXTENSION " + extension + " : enable\n";
  if (uses_sub_groups()) {
    if (device_.has("cl_khr_subgroups"))
      text += "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n";
    text += "#define WARP_SIZE " + std::to_string(warp_size_) + '\n';
  }
  for (const auto& [name, device, definition] : definitions) {
    const bool suits = device == For::All || (device == For::Ptx && device_.takes_ptx) ||
                       device == (uses_sub_groups() ? For::SubGroups : For::NoSubGroups);
    if (suits && called_.contains(name)) (text += definition) += '\n';
  }
  return text;
}

} // namespace weft::opencl

// Writing the caller's memory. A back end writes only in row-major order, so for another layout the
// program gets one more step, which visits the elements in the order of their addresses: a map, or
// a `Spread` if they leave gaps.
#include <algorithm>
#include <cstring>

#include <weft/error.hpp>
#include <weft/run_into.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/memory/layout.hpp"
#include "dsl/src/run/boundary.hpp"
#include "dsl/src/run/compiled_program.hpp"
#include "dsl/src/run/destination.hpp"

namespace weft::detail {
namespace {

/// Copies a row-major array that is in host memory.
void copy_elements(const Region& to, const Storage& from) {
  const std::int64_t bytes = ir::bytes_of(to.type);
  const auto* next = static_cast<const char*>(host_data(from, 0));
  const auto copy = [&](const auto& self, std::size_t axis, char* first) -> void {
    const bool is_run = axis + 1 == to.extents.size() && to.strides[axis] == 1;
    if (is_run || axis == to.extents.size()) {
      const std::int64_t length = bytes * (is_run ? to.extents[axis] : 1);
      std::memcpy(first, std::exchange(next, next + length), length);
      return;
    }
    for (std::int64_t k = 0; k != to.extents[axis]; ++k)
      self(self, axis + 1, first + k * to.strides[axis] * bytes);
  };
  copy(copy, 0, static_cast<char*>(to.data));
}

/// Managed memory is every device's own.
Region as_seen_by(const Backend& backend, Region region) {
  const DeviceId own = backend.engine().device();
  if (region.is_managed && own.kind == region.device.kind) region.device = own;
  return region;
}

class RegionWriter {
public:
  RegionWriter(const Backend& backend, const Region& region, Fit fit)
      : backend_(backend), region_(region), layout_("run_into", region),
        destination_{layout_.lowest(), region.device, layout_.span(),
                     ir::bytes_for(region.type, layout_.span())} {
    if (!region.device.is_host() && region.device != backend.engine().device())
      require_managed_memory();
    if (!layout_.is_nested()) {
      throw ShapeError("run_into: with shape " + ir::shape_text(region.extents) + " and strides " +
                       ir::shape_text(region.strides) + ", the axes overlap or interleave");
    }
    if (fit == Fit::Shape && layout_.is_row_major()) destination_.shape = region.extents;
    destination_.has_gaps = !layout_.is_dense();
  }

  void write(const ArrayExpr& result) const {
    const ir::Program program({}, {in_memory_order(result)});
    if (!destination_.has_gaps || can_spread(program.bindings())) {
      write(*backend_.engine().prepare(program), program.bindings());
    } else {
      copy(run(backend_, {result}).front());
    }
  }

  void write(const CompiledProgram& program, std::span<const Argument> arguments) const {
    if (layout_.is_row_major()) {
      write(*program.executable, program.bindings_for(arguments));
    } else {
      copy(call(program, arguments).front());
    }
  }

private:
  /// Only managed memory can be written by a device other than the one that its view names.
  void require_managed_memory() {
    ir::Engine& engine = backend_.engine();
    if (engine.device().kind != region_.device.kind) {
      throw UnsupportedError("run_into: this " + backend_.name() +
                             " back end cannot write the memory of CUDA device " +
                             std::to_string(region_.device.ordinal) +
                             "; use ptx, with that .device");
    }
    ir::Buffer memory(ir::Buffer::Borrowed{destination_.data, region_.device}, destination_.bytes);
    if (memory.bytes() != 0) engine.resident(memory); // It refuses any other.
    destination_.device = engine.device();
  }

  void write(const ir::Executable& executable, const ir::Bindings& bindings) const {
    std::ignore = executable.run(bindings, {backend_.run_options(), {&destination_, 1}});
  }

  [[nodiscard]] bool kernels_can_spread() const {
    return backend_.engine().can_spread() && backend_.engine().device() == destination_.device;
  }

  [[nodiscard]] bool can_spread(const ir::Bindings& bindings) const {
    return kernels_can_spread() && std::ranges::none_of(bindings.arrays, [&](const auto& input) {
             return destination_.overlaps(*input->leaves.front());
           });
  }

  /// A result is no borrowed memory, so it overlaps nothing.
  void copy(const StoragePtr& result) const {
    ir::Destination{.data = nullptr, .device = {}, .size = 0, .bytes = 0, .shape = region_.extents}
        .check_fit(result->extents);
    if (kernels_can_spread()) {
      write(input({region_.type}, result));
    } else {
      copy_elements(region_, *result);
    }
  }

  [[nodiscard]] ArrayExpr in_memory_order(const ArrayExpr& result) const {
    if (layout_.is_row_major()) return result;
    const Origin origin{"run_into"};
    const Space space = space_over(layout_.in_memory_order(fitting_extents(origin, result)));
    const Exprs index = layout_.by_axis(space.index);
    const Exprs element = read_inside(result, index);
    if (layout_.is_dense()) return generate(origin, space, element);
    return ir::make_array(
        ir::signature_of(element, 1),
        ir::Spread{space, element, {layout_.position_of(index)}, {host_extent(layout_.span())}},
        origin);
  }

  [[nodiscard]] Exprs fitting_extents(Origin origin, const ArrayExpr& result) const {
    Exprs wanted;
    for (const std::int64_t extent : region_.extents) wanted.push_back(host_extent(extent));
    Exprs extents = extents_of(result);
    const Exprs details = shape_details(extents, wanted);
    for (std::size_t axis = 0; axis != extents.size(); ++axis) {
      extents[axis] =
          require(origin, extents[axis] == wanted[axis], extents[axis],
                  {ir::ErrorKind::Shape, "a result of shape {s} does not fit a view of shape {s}"},
                  details);
    }
    return extents;
  }

  const Backend& backend_;
  const Region& region_;
  ir::Layout layout_;
  ir::Destination destination_;
};

} // namespace

void run_into(const Backend& backend, const Region& region, Fit fit, const ArrayExpr& result) {
  ir::at_boundary([&] { RegionWriter(backend, as_seen_by(backend, region), fit).write(result); });
}

void call_into(const CompiledProgram& program, std::span<const Argument> arguments,
               const Region& region, Fit fit) {
  ir::at_boundary([&] {
    RegionWriter(program.backend, as_seen_by(program.backend, region), fit)
        .write(program, arguments);
  });
}

} // namespace weft::detail

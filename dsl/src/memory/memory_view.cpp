// Reading the caller's memory. A view that is not in row-major order is a borrowed array and a map
// of indices, which fuses like any other.
#include <weft/detail/host_array.hpp>
#include <weft/error.hpp>
#include <weft/memory_view.hpp>

#include "dsl/src/ir/notation.hpp"
#include "dsl/src/memory/layout.hpp"
#include "dsl/src/run/engine.hpp"

namespace weft::detail {
namespace {

StoragePtr borrowed_span(const Region& region, const ir::Layout& layout,
                         std::vector<std::int64_t> extents) {
  const auto buffer =
      std::make_shared<ir::Buffer>(ir::Buffer::Borrowed{layout.lowest(), region.device},
                                   ir::bytes_for(region.type, layout.span()));
  return std::make_shared<Storage>(Storage{std::move(extents), layout.span(), {buffer}});
}

} // namespace

StoragePtr borrow_region(const Region& region) {
  const ir::Layout layout("borrow", region);
  if (!layout.is_row_major()) {
    throw ShapeError("borrow: shape " + ir::shape_text(region.extents) + " with strides " +
                     ir::shape_text(region.strides) +
                     " is not in row-major order, as an Array is; write use(view) instead");
  }
  return borrowed_span(region, layout, {region.extents.begin(), region.extents.end()});
}

ArrayExpr use_region(const Region& region, Location location) {
  const ir::Layout layout("use", region);
  const Origin origin{"use of a view", location};
  const std::vector extents(region.extents.begin(), region.extents.end());
  if (layout.is_dense()) {
    ArrayExpr stored = input(location, {region.type},
                             borrowed_span(region, layout, layout.in_memory_order(extents)));
    if (layout.is_row_major()) return stored;
    const Space space = space_over(layout.by_axis(extents_of(stored)));
    return generate(origin, space, read_inside(stored, layout.in_memory_order(space.index)));
  }
  const ArrayExpr span = input({region.type}, borrowed_span(region, layout, {layout.span()}));
  Exprs arguments;
  for (const std::int64_t extent : extents) arguments.push_back(host_extent(extent));
  const Space space = space_over(std::move(arguments));
  return generate(origin, space, read_inside(span, {layout.position_of(space.index)}));
}

Address address_on(const Backend& backend, const Storage& storage) {
  ir::Buffer& buffer = *storage.leaves.front();
  const bool has_addresses = backend.engine().device().kind != DeviceKind::OpenCl;
  const DeviceId device = has_addresses ? backend.engine().device() : DeviceId{};
  if (buffer.is_borrowed() && buffer.borrowed().device.kind != device.kind) {
    throw UnsupportedError("view_of: the array borrows memory that is not the " + backend.name() +
                           " back end's, and a copy would go stale; view a result of run instead");
  }
  if (buffer.bytes() == 0) return {nullptr, device};
  return {(has_addresses ? backend.engine().resident(buffer) : buffer.on_host()).get(), device};
}

void wait_for_application(const Backend& backend) noexcept {
  backend.engine().wait_for_application();
}

} // namespace weft::detail

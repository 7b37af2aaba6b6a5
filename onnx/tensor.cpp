#include "onnx/tensor.hpp"

namespace weft::onnx {
namespace {

std::optional<Expr> known_element(const Tensor& tensor, const Exprs& position) {
  if (!tensor.elements) return std::nullopt;
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis != position.size(); ++axis) {
    const std::int64_t place = known(position[axis]).value_or(-1);
    const std::int64_t extent = known(tensor.shape[axis]).value_or(0);
    if (place < 0 || place >= extent) return std::nullopt;
    flat = flat * extent + place;
  }
  return (*tensor.elements)[flat];
}

} // namespace

Expr Tensor::operator()(const Exprs& position) const {
  const auto element = known_element(*this, position);
  return cast(working(type()),
              element ? *element : element_in(detail::Space{shape, position}, array).front());
}

Expr Tensor::checked(detail::Origin origin, const Exprs& position) const {
  const auto element = known_element(*this, position);
  return cast(working(type()), element ? *element : read(origin, array, position).front());
}

Expr Tensor::stretched(const Exprs& position, const Exprs& extents) const {
  const std::size_t skipped = position.size() - rank();
  Exprs own = part(position, skipped);
  for (std::size_t axis = 0; axis != rank(); ++axis) {
    const Expr& extent = shape[axis];
    if (is_same(extent, extents[skipped + axis])) continue;
    if (known(extent) == 1) own[axis] = index(0);
    // A stride of 0 or 1 keeps the index affine.
    if (!known(extent)) own[axis] = own[axis] * cast(Type::I64, apply(Op::Decided, extent != 1));
  }
  return (*this)(own);
}

Tensor tensor_of(const detail::ArrayExpr& array) { return {array, extents_of(array)}; }

Tensor tensor_of(const HostTensor& host, bool is_constant) {
  Tensor tensor{detail::input({host.type}, host.storage), indices(host.storage->extents)};
  if (!is_constant || host.storage->size > most_known_elements) return tensor;
  tensor.elements.emplace();
  for (std::int64_t k = 0; k != host.storage->size; ++k)
    tensor.elements->push_back(detail::literal(host.type, host.bits_at(k)));
  return tensor;
}

} // namespace weft::onnx

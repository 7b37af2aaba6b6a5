// Making, reading and comparing host arrays.
#include <algorithm>
#include <string>

#include <weft/detail/storage.hpp>
#include <weft/error.hpp>
#include <weft/half.hpp>

#include "dsl/src/buffer.hpp"
#include "dsl/src/failure.hpp"

namespace weft::detail {
namespace {

std::shared_ptr<Storage> storage_of_shape(const char* operation, ExtentSpan extents) {
  const auto refuse = [&](const char* problem) {
    throw ShapeError(std::string(operation) + ": shape " + ir::shape_text(extents) + problem);
  };
  std::int64_t size = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0) refuse(" has a negative extent");
    if (__builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size))
      refuse(" has a size that overflows 64 bits");
  }
  if (std::ranges::count(extents, 0) != 0) size = 0;
  return std::make_shared<Storage>(Storage{{extents.begin(), extents.end()}, size, {}});
}

} // namespace

StoragePtr allocate_storage(const Types& types, ExtentSpan extents, std::int64_t count,
                            std::span<void*> leaves) {
  auto storage = storage_of_shape("Array", extents);
  if (storage->size != count) {
    throw ShapeError("Array: shape " + ir::shape_text(extents) + " holds " +
                     std::to_string(storage->size) + " elements, but the range has " +
                     std::to_string(count));
  }
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    const std::size_t bytes = ir::bytes_for(types[leaf], count);
    const ir::Block block = ir::allocate_host(bytes);
    leaves[leaf] = block.get();
    storage->leaves.push_back(std::make_shared<ir::Buffer>(block, bytes));
  }
  return storage;
}

StoragePtr borrow_storage(Type type, ExtentSpan extents, const void* data) {
  auto storage = storage_of_shape("borrow", extents);
  if (data == nullptr && storage->size != 0)
    throw ShapeError("borrow: a null pointer cannot have shape " + ir::shape_text(extents));
  if (storage->size != 0 && reinterpret_cast<std::uintptr_t>(data) % ir::bytes_of(type) != 0)
    throw ShapeError("borrow: the pointer is not aligned for " + std::string(ir::name_of(type)));
  storage->leaves.push_back(
      std::make_shared<ir::Buffer>(ir::Buffer::Borrowed{data}, ir::bytes_for(type, storage->size)));
  return storage;
}

const void* host_data(const Storage& storage, std::size_t leaf) {
  return storage.leaves[leaf]->on_host().get();
}

std::int64_t checked_position(const Storage& storage, ExtentSpan index) {
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis != index.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= storage.extents[axis]) {
      throw IndexError("Array: index " + ir::shape_text(index) + " is outside an array of shape " +
                       ir::shape_text(storage.extents));
    }
    position = position * storage.extents[axis] + index[axis];
  }
  return position;
}

std::size_t checked_axis(std::int64_t axis, int rank) {
  if (axis < 0 || axis >= rank) {
    throw IndexError("extent: an array of rank " + std::to_string(rank) + " has no axis " +
                     std::to_string(axis));
  }
  return static_cast<std::size_t>(axis);
}

void throw_ragged_literal(std::int64_t expected, std::int64_t found) {
  throw ShapeError("Array: the rows of a literal have different lengths, " +
                   std::to_string(expected) + " and " + std::to_string(found));
}

bool equal(const Types& types, const Storage& left, const Storage& right) {
  return equal(types, std::vector<bool>(types.size()), left, right);
}

bool equal(const Types& types, const std::vector<bool>& halves, const Storage& left,
           const Storage& right) {
  if (left.extents != right.extents) return false;
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    const auto compare = [&]<class T>() {
      const auto* first = static_cast<const T*>(host_data(left, leaf));
      return std::equal(first, first + left.size, static_cast<const T*>(host_data(right, leaf)));
    };
    if (!(halves[leaf] ? compare.operator()<Half>() : ir::with_type(types[leaf], compare)))
      return false;
  }
  return true;
}

} // namespace weft::detail

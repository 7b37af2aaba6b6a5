#include "ranks/exchange/exchange.hpp"

#include <cstring>
#include <utility>

namespace weft::ranks {
namespace {

/// The last axis on which the box leaves something out, or the first.
std::size_t last_narrowed(const Extents& extents, const Box& box) {
  std::size_t axis = box.size() - 1;
  while (axis != 0 && box[axis].size() == extents[axis]) --axis;
  return axis;
}

/// Copies runs along `last`, and returns the end of what it has written.
char* copy_box(char* to, const char* from, std::span<const std::int64_t> strides,
               std::span<const Range> box, std::size_t last) {
  const auto [first, limit] = box.front();
  if (last == 0) {
    const std::int64_t bytes = (limit - first) * strides.front();
    return static_cast<char*>(std::memcpy(to, from + first * strides.front(), bytes)) + bytes;
  }
  for (std::int64_t at = first; at != limit; ++at)
    to = copy_box(to, from + at * strides.front(), strides.subspan(1), box.subspan(1), last - 1);
  return to;
}

} // namespace

std::size_t Exchange::Window::bytes_in(std::size_t leaf, std::int64_t rows) const {
  return static_cast<std::size_t>(size_of(with_rows(extents, rows))) * ir::bytes_of(types[leaf]);
}

char* Exchange::hold(ir::Block block) {
  char* address = static_cast<char*>(block.get());
  held_.push_back(std::move(block));
  return address;
}

char* Exchange::scratch(std::size_t bytes) {
  return hold(is_host_ ? team_.engine().allocate(bytes)->on_host() : ir::allocate_host(bytes));
}

char* Exchange::stretch_of(const ir::Storage& array, std::size_t leaf, Type type, const Box& box) {
  if (last_narrowed(array.extents, box) != 0) return nullptr;
  return hold(team_.engine().resident(*array.leaves[leaf])) +
         size_of(with_rows(array.extents, box.front().first)) * ir::bytes_of(type);
}

void Exchange::pack(char* to, const ir::Storage& array, std::size_t leaf, Type type,
                    const Box& box) {
  if (const char* stretch = is_host_ ? nullptr : stretch_of(array, leaf, type, box)) {
    team_.engine().copy_to_host(to, stretch, size_of(extents_of(box)) * ir::bytes_of(type));
    return;
  }
  Extents strides(box.size(), ir::bytes_of(type));
  for (std::size_t axis = box.size() - 1; axis != 0; --axis)
    strides[axis - 1] = strides[axis] * array.extents[axis];
  copy_box(to, static_cast<const char*>(detail::host_data(array, leaf)), strides, box,
           last_narrowed(array.extents, box));
}

std::size_t Exchange::add_window(const Types& types, const Extents& extents, Filling filling) {
  const bool is_direct =
      filling == Filling::OwnRows || (filling == Filling::AnyRows && team_.takes_device_pointers());
  Window& window = windows_.emplace_back(Window{types, extents, !is_host_ && is_direct});
  window.leaves.resize(types.size());
  team_.attempt([&] {
    ir::Storage storage{extents, size_of(extents), {}};
    for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
      const std::size_t bytes = ir::bytes_for(types[leaf], storage.size);
      const bool is_engines = is_host_ || window.is_on_device;
      ir::Buffer& buffer = *storage.leaves.emplace_back(
          is_engines ? team_.engine().allocate(bytes)
                     : std::make_shared<ir::Buffer>(ir::allocate_host(bytes), bytes));
      window.leaves[leaf] =
          hold(window.is_on_device ? team_.engine().resident(buffer) : buffer.on_host());
    }
    window.array = std::make_shared<ir::Storage>(std::move(storage));
  });
  return windows_.size() - 1;
}

void Exchange::receive(std::size_t window, Range rows, int peer) {
  const Window& into = windows_[window];
  for (std::size_t leaf = 0; leaf != into.types.size(); ++leaf) {
    const std::size_t bytes = into.bytes_in(leaf, rows.size());
    if (bytes == 0) return;
    receives_.push_back(
        {peer, team_.is_idle() ? nullptr : into.leaves[leaf] + into.bytes_in(leaf, rows.first),
         bytes});
  }
}

void Exchange::copy(std::size_t window, std::int64_t row, const StoragePtr& array, const Box& box) {
  if (size_of(extents_of(box)) == 0) return;
  const Window& into = windows_[window];
  team_.attempt([&] {
    for (std::size_t leaf = 0; leaf != into.types.size(); ++leaf) {
      char* to = into.leaves[leaf] + into.bytes_in(leaf, row);
      if (into.is_on_device) {
        team_.engine().copy_within(to, stretch_of(*array, leaf, into.types[leaf], box),
                                   into.bytes_in(leaf, box.front().size()));
      } else {
        pack(to, *array, leaf, into.types[leaf], box);
      }
    }
  });
}

void Exchange::send(int peer, const Types& types, const StoragePtr& array, const Box& box) {
  const auto size = static_cast<std::size_t>(size_of(extents_of(box)));
  if (size == 0) return;
  held_.push_back(array);
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    Team::Message message{peer, nullptr, size * ir::bytes_of(types[leaf])};
    team_.attempt([&] {
      char* data = is_host_ || team_.takes_device_pointers()
                       ? stretch_of(*array, leaf, types[leaf], box)
                       : nullptr;
      if (data == nullptr) pack(data = scratch(message.bytes), *array, leaf, types[leaf], box);
      message.data = data;
    });
    sends_.push_back(message);
  }
}

void Exchange::start() {
  is_under_way_ = !sends_.empty() || !receives_.empty();
  if (is_under_way_) team_.start(sends_, receives_);
}

void Exchange::finish() {
  if (std::exchange(is_under_way_, false)) team_.finish();
  held_.clear();
}

Bits element_of(Team& team, const Held& array, int leaf, std::int64_t position) {
  const Type type = array.types[leaf];
  const ir::Block data = team.engine().resident(*array.local->leaves[leaf]);
  Bits value = 0;
  team.engine().copy_to_host(&value, static_cast<char*>(data.get()) + position * ir::bytes_of(type),
                             ir::bytes_of(type));
  return type == Type::Bool ? std::min<Bits>(value, 1) : value;
}

StoragePtr blank(Team& team, const Types& types, const Extents& extents) {
  Exchange none(team);
  return none.take_window(none.add_window(types, extents, Exchange::Filling::OwnRows));
}

Received all_to_all(Team& team, const Held& array, const Cut& parts) {
  team.agree();
  Cut expected = cut_by_counts(team.all_to_all(extents_of(parts)));
  return {all_to_all(team, array, parts, expected), std::move(expected)};
}

Held all_to_all(Team& team, const Held& array, const Cut& parts, const Cut& expected) {
  const Extents extents = with_rows(array.extents, expected.back().limit);
  Exchange exchange(team);
  const std::size_t window = exchange.add_window(array.types, extents, Exchange::Filling::AnyRows);
  Box box = box_of(array.extents);
  for (int peer = 0; peer != team.size(); ++peer) {
    box.front() = parts[peer];
    if (peer == team.rank()) {
      exchange.copy(window, expected[peer].first, array.local, box);
    } else {
      exchange.send(peer, array.types, array.local, box);
      exchange.receive(window, expected[peer], peer);
    }
  }
  exchange.start();
  exchange.finish();
  return {array.types, extents, {}, exchange.take_window(window)};
}

} // namespace weft::ranks

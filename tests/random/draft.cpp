#include "tests/random/draft.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "tests/support/inputs.hpp"

namespace weft::test::random {
namespace {

/// Near 2^24, 2^31 or 2^32, of either sign, where a float or a narrowed integer ends.
detail::Bits near_a_limit(std::uint64_t bits) {
  constexpr std::array<detail::Bits, 5> limits{1 << 24, (1U << 31) - (1 << 20), 1U << 31, 1U << 31,
                                               detail::Bits{1} << 32};
  const detail::Bits value = limits[bits % limits.size()] + bits / 8 % 7 - 3;
  return bits / 64 % 4 == 0 ? -value : value;
}

/// Mostly small numbers, which collide and compare equal, and sometimes those at a type's edge.
detail::Bits any_value(Dice& dice, Type type) {
  const int kind = dice.below(8);
  const std::uint64_t bits = dice.bits();
  const std::int64_t small = static_cast<std::int64_t>(bits % 13) - 3;
  if (ir::is_float(type)) {
    const std::array edges{-0.0, infinity<double>, -infinity<double>, not_a_number<double>, 1e-40};
    const double value = kind == 0 ? edges[bits % edges.size()] : static_cast<double>(small) / kind;
    return type == Type::F32 ? detail::to_bits(static_cast<float>(value)) : detail::to_bits(value);
  }
  const detail::Bits ones = ir::all_ones(type);
  if (kind == 0) return ones / 2 + bits % 2;
  if (kind == 1 && bits % 2 == 0) return near_a_limit(bits / 2) & ones;
  return (kind < 3 ? bits : static_cast<detail::Bits>(small)) & ones;
}

std::string describe(const AnyAcc& array) {
  constexpr std::array names{"bool", "i8",  "i16", "i32", "i64", "u8",
                             "u16",  "u32", "u64", "f16", "f32", "f64"};
  std::string text;
  for (const Type type : array.types) text += std::string(names[static_cast<int>(type)]) + ' ';
  text += "within (";
  for (const std::int64_t bound : array.bounds) text += ' ' + std::to_string(bound);
  return text + " )";
}

std::vector<Operation> weighted_operations(bool has_elements) {
  std::vector<Operation> list;
  for (const auto family :
       {primitive_operations(), view_operations(), algorithm_operations(), control_operations(),
        has_elements ? element_operations() : std::span<const Operation>(), nesting_operations(),
        product_operations()}) {
    for (const Operation& each : family) list.insert(list.end(), each.weight, each);
  }
  return list;
}

/// The operations on other elements work on their bits, or round too coarsely for differences.
Operation any_operation(Draft& draft) {
  static const std::array lists{weighted_operations(true), weighted_operations(false)};
  return draft.dice.pick(lists[draft.is_varied() ? 1 : 0]);
}

} // namespace

Draft::Draft(std::uint64_t seed, int variation, Passing passing)
    : dice(seed), data_(dice.bits() + variation), variation_(variation), passing_(passing),
      hazard_(!is_varied() && dice.one_in(3)
                  ? dice.pick({Hazard::Index, Hazard::Division, Hazard::Shape, Hazard::All})
                  : Hazard::None),
      long_extent_(dice.one_in(is_varied() ? 25 : 5)
                       ? capped(dice.pick({257, 1000, 1024, 2049, 4099, 9001, 100'003}))
                       : 0) {}

bool Draft::risks(Hazard kind) {
  return (hazard_ == kind || hazard_ == Hazard::All) && dice.one_in(3);
}

/// In a varied program, doubles seldom tie, and integers are too small to drown them.
detail::Bits Draft::value_of(Dice& source, Type type) const {
  if (!is_varied() || type == Type::F32) return any_value(source, type);
  if (type != Type::F64) return source.below(6) & ir::all_ones(type);
  return detail::to_bits(static_cast<double>(source.bits() >> 11) * 0x1p-53 * 3 - 1.25);
}

Type Draft::real_type() { return is_varied() ? Type::F64 : dice.pick({Type::F32, Type::F64}); }

Type Draft::any_type() {
  if (is_varied()) return dice.one_in(8) ? integer_type() : Type::F64;
  return dice.one_in(5) ? dice.pick({Type::Bool, Type::F32, Type::F64}) : integer_type();
}

Type Draft::integer_type() {
  using enum Type;
  return dice.pick({I8, I16, I32, I32, I32, I64, I64, U8, U16, U32, U64});
}

Types Draft::any_types() {
  Types types(dice.pick({1, 1, 1, 2, 2, 3}));
  for (Type& type : types) type = any_type();
  return types;
}

Extents Draft::any_extents(int rank) {
  Extents extents(rank);
  const bool has_long_axis = long_extent_ != 0 && rank != 0 && !dice.one_in(3);
  for (std::int64_t& extent : extents) {
    if (dice.one_in(20)) continue;
    const bool is_short = has_long_axis || (rank > 1 && dice.one_in(2));
    extent = is_short ? dice.between(1, 3) : dice.pick({1, 2, 4, 5, 7, 8, 9, 16, 17, 31, 33, 65});
  }
  if (has_long_axis) extents[dice.below(rank)] = long_extent_ / (long_extent_ > 10'000 ? rank : 1);
  while (!has_long_axis && volume(extents) > 3000) *std::ranges::max_element(extents) /= 2;
  return extents;
}

Term Draft::constant(Type type) {
  const detail::Bits value = value_of(dice, type);
  if (dice.one_in(3)) return {detail::literal(type, value), type};
  const bool varies = dice.one_in(2) && variation_ != 0;
  return {pass(type, varies ? any_value(data_, type) : value), type};
}

Term Draft::argument(Type type) {
  const detail::Bits value = value_of(data_, Type::I64);
  return {Term{detail::host_extent(static_cast<std::int64_t>(value)), Type::I64}.as(type), type};
}

Expr Draft::pass(Type type, detail::Bits scalar) {
  if (passing_ != Passing::AsParameters) return detail::host_scalar(type, scalar);
  Expr parameter = detail::scalar_parameter(type);
  parameters_.push_back(parameter);
  arguments_.push_back({nullptr, scalar});
  return parameter;
}

ArrayExpr Draft::pass(const Types& types, const detail::StoragePtr& array) {
  if (passing_ == Passing::Captured) return detail::input(types, array);
  ArrayExpr parameter = detail::array_parameter(types, static_cast<int>(array->extents.size()));
  parameters_.push_back(parameter);
  arguments_.push_back({array});
  return parameter;
}

AnyAcc Draft::add(std::string_view operation, AnyAcc array) {
  array.name = 'a' + std::to_string(named_++);
  trace_ += "  " + array.name + " = " + std::string(operation) + std::exchange(operands_, {}) +
            ": " + describe(array) + '\n';
  return arrays_.emplace_back(std::move(array));
}

AnyAcc Draft::add_input(const Types& types, const Extents& extents) {
  const std::int64_t size = std::ranges::count(extents, 0) == 0 ? volume(extents) : 0;
  std::vector<void*> leaves(types.size());
  const detail::StoragePtr storage = detail::allocate_storage(types, extents, size, leaves);
  for (std::size_t leaf = 0; leaf != types.size(); ++leaf) {
    const int bytes = ir::bytes_of(types[leaf]);
    for (std::int64_t position = 0; position != size; ++position) {
      const detail::Bits value = value_of(data_, types[leaf]);
      std::memcpy(static_cast<char*>(leaves[leaf]) + position * bytes, &value, bytes);
    }
  }
  std::string waiting = std::exchange(operands_, {});
  AnyAcc input = add("input", {pass(types, storage), types, extents});
  operands_ = std::move(waiting);
  return input;
}

AnyAcc Draft::add_any() {
  const Operation operation = any_operation(*this);
  return add(operation.name, operation.build(*this));
}

std::vector<AnyAcc> Draft::enclose(const std::vector<AnyAcc>& parameters, int count) {
  const std::size_t visible = arrays_.size();
  const std::string waiting = std::exchange(operands_, {});
  trace_ += "  {\n";
  for (const AnyAcc& parameter : parameters) add("parameter", parameter);
  const auto first = std::ssize(arrays_);
  while (count-- != 0) add_any();
  std::vector<AnyAcc> added(arrays_.begin() + first, arrays_.end());
  trace_ += "  }\n";
  operands_ = waiting + ' ' + added.back().name;
  arrays_.resize(visible);
  return added;
}

AnyAcc Draft::operand(int lowest_rank, int highest_rank) {
  std::vector<AnyAcc> fitting = arrays_;
  std::erase_if(fitting, [&](const AnyAcc& array) {
    return array.rank() < lowest_rank || array.rank() > highest_rank;
  });
  if (fitting.empty()) {
    const Types types = any_types();
    fitting.push_back(add_input(types, any_extents(dice.between(lowest_rank, highest_rank))));
  }
  AnyAcc chosen = dice.pick_recent(fitting);
  operands_ += ' ' + chosen.name;
  return chosen;
}

std::vector<AnyAcc> complete(Draft& draft) {
  if (draft.dice.one_in(4)) {
    draft.add("vmap", any_vmap(draft));
  } else {
    for (int count = draft.dice.between(1, 5); count != 0; --count) draft.add_any();
  }
  std::vector<AnyAcc> results{draft.arrays().back()};
  while (results.size() < 4 && draft.dice.one_in(2))
    results.push_back(draft.dice.pick_recent(draft.arrays()));
  // Only a program with a large array is planned for its short extents.
  if (draft.dice.one_in(2)) results.push_back(draft.add_input({Type::U8}, {1000}));
  return results;
}

} // namespace weft::test::random

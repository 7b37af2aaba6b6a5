#include "ranks/job/local_program.hpp"

#include <unordered_set>

#include "dsl/src/ir/notation.hpp"
#include "ranks/blueprint.hpp"
#include "ranks/job/gather.hpp"

namespace weft::ranks {

using namespace detail;

namespace {

constexpr std::int64_t long_extent = ir::PlanExtents::least_large_size;

StoragePtr outline(Extents extents) {
  const std::int64_t size = size_of(extents);
  return std::make_shared<Storage>(Storage{std::move(extents), size, {nullptr}});
}

Expr read_leaf(const Node& model, const ArrayExpr& array, Exprs index, bool is_checked) {
  return ir::make_scalar(model.type(),
                         ir::Read{array, model.as<ir::Read>()->leaf, std::move(index), is_checked},
                         model.origin);
}

} // namespace

LocalProgram::LocalProgram(const ArrayExprs& results, const Rows& rows, const Survey& survey,
                           const std::vector<ReadGroup>& groups, const std::vector<Way>& ways,
                           const std::vector<const Gather*>& gathers) {
  inputs_.push_back({Kind::First, 0, 0, rows.first});
  inputs_.push_back({Kind::Count, 0, 0, rows.count});
  ir::Redirections redirections;
  for (std::size_t k = 0; k != groups.size(); ++k) {
    groups_.push_back({groups[k].source(), ways[k]});
    add_reads(k, groups[k], rows, gathers[k], redirections);
  }
  const auto is_code = [&](const Node& node) {
    return !node.is_array() ||
           (node.as<ir::Parameter>() == nullptr && std::ranges::count(survey.sources, &node) == 0);
  };
  ir::Rewriter local(is_code, {});
  local.follow(redirections);
  for (std::size_t k = 0; k != survey.scalars.size(); ++k) {
    const Node& scalar = *survey.scalars[k];
    const auto* constant = scalar.as<ir::Constant>();
    const auto* extent = scalar.as<ir::ExtentOf>();
    if (const auto whole =
            extent != nullptr ? whole_input(survey.number_of(*extent->array)) : std::nullopt) {
      // The back end then sees that a copy of it is one, and can update it in place.
      local.replace(scalar, detail::extents_of(*whole)[extent->axis]);
      continue;
    }
    // A stage's own parameters may differ between ranks, so no plan is made for their values.
    const bool may_be_short = constant != nullptr
                                  ? constant->role == ir::Constant::Role::Extent
                                  : extent != nullptr || scalar.as<ir::Parameter>() == nullptr;
    const Expr input = may_be_short ? host_extent(0) : scalar_parameter(scalar.type());
    inputs_.push_back({Kind::Scalar, k, 0, input});
    local.replace(scalar, input);
  }
  std::vector<Handle> parameters;
  for (const Input& input : inputs_)
    if (input.node->as<ir::Parameter>() != nullptr) parameters.push_back(input.node);
  const ir::Program& program = program_.emplace(std::move(parameters), local(results));
  const std::unordered_set<const Node*> used(program.nodes().begin(), program.nodes().end());
  std::erase_if(inputs_, [&](const Input& input) { return !used.contains(input.node.get()); });
  for (Input& input : inputs_) input.binding = program.binding(*input.node);
}

Expr LocalProgram::scalar_input(Kind kind, std::size_t number, std::size_t part, Type type) {
  for (const Input& input : inputs_)
    if (input.kind == kind && input.number == number && input.part == part)
      return Expr(input.node.get());
  Expr node = kind == Kind::Extent ? host_extent(0) : scalar_parameter(type);
  inputs_.push_back({kind, number, part, node});
  return node;
}

std::optional<ArrayExpr> LocalProgram::whole_input(std::size_t source) const {
  for (const Input& input : inputs_)
    if (input.kind == Kind::Array && groups_[input.number].source == source &&
        groups_[input.number].way.kind == Way::Kind::Whole)
      return ArrayExpr(input.node.get());
  return std::nullopt;
}

ArrayExpr LocalProgram::array_input(Kind kind, std::size_t number, const Types& types,
                                    std::size_t rank) {
  // An array that is one parameter can be overwritten, and its loads shared.
  if (const auto whole = whole_input(groups_[number].source)) return *whole;
  ArrayExpr node = array_parameter(types, static_cast<int>(rank));
  inputs_.push_back({kind, number, 0, node});
  return node;
}

/// A check is made against the source's own extents, so that its message is that of a plain run.
void LocalProgram::add_reads(std::size_t number, const ReadGroup& group, const Rows& rows,
                             const Gather* gather, ir::Redirections& redirections) {
  const Way way = groups_[number].way;
  const ArrayExpr& source = group.reads().front()->as<ir::Read>()->array;
  const auto rank = static_cast<std::size_t>(source->signature.rank);
  const std::size_t key_axes = groups_[number].key_axes =
      gather != nullptr ? gather->key_axes() : 1;
  const ArrayExpr array =
      way.kind == Way::Kind::OnHost
          ? ArrayExpr()
          : array_input(Kind::Array, number, types_of(source), rank + 1 - key_axes);
  Exprs extents;
  for (std::size_t axis = 0; axis != rank; ++axis)
    extents.push_back(scalar_input(Kind::Extent, group.source(), axis));
  Expr entry;
  if (gather != nullptr) {
    const Types type{gather->slot_type()};
    const Exprs& index = gather->slot_index();
    entry =
        convert(Type::I64,
                read_inside(array_input(Kind::Slots, number, type, index.size()), index).front());
  }
  const auto in_window = [&](Exprs index) {
    if (gather != nullptr)
      return joined({greatest(entry, 0)}, slice_of(index, key_axes, rank - key_axes));
    if (way.kind == Way::Kind::Aligned)
      return with_axis(index, 0, rows.row->as<ir::Apply>()->operands.front());
    for (std::size_t axis = 0; axis != rank; ++axis)
      if (axis == 0 || (way.narrowed >> axis & 1) != 0)
        index[axis] = index[axis] - scalar_input(Kind::Origin, number, axis);
    if (Expr& row = index.front(); way.may_wrap) {
      row = pick(apply(Op::Decided, scalar_input(Kind::Wraps, number, 0, Type::Bool)),
                 pick(row < 0, row + extents.front(), row), row);
    }
    return index;
  };
  for (const Node* node : group.reads()) {
    const ir::Read& read = *node->as<ir::Read>();
    Handle& value = redirections[node];
    if (way.kind == Way::Kind::OnHost) {
      value = scalar_input(Kind::Element, group.source(), read.leaf, node->type());
    } else if (way.kind == Way::Kind::Whole) {
      value = read_leaf(*node, array, read.index, read.is_checked);
    } else {
      Expr element = read_leaf(*node, array, in_window(read.index),
                               read.is_checked && (gather == nullptr || key_axes != rank));
      Expr inside = is_inside(read.index, extents);
      if (gather != nullptr) {
        // The slot tells whether the entry is inside, so its index need not be loaded again.
        const std::size_t rest = rank - key_axes;
        inside = (entry >= 0) &
                 is_inside(slice_of(read.index, key_axes, rest), slice_of(extents, key_axes, rest));
        for (std::size_t axis = 0; axis != key_axes; ++axis)
          inside = apply(Op::After, read.index[axis] >= 0, inside);
      }
      value = read.is_checked ? require(node->origin, inside, element, ir::read_outside,
                                        shape_details(read.index, extents))
                              : element;
    }
  }
}

ir::Bindings LocalProgram::bindings_for(Arguments arguments) const {
  auto& [scalars, sources, rows, operands] = arguments;
  ir::Bindings bindings = program_->bindings();
  for (const auto& [kind, number, part, node, binding] : inputs_) {
    const auto set = [&, at = binding](auto value) {
      bindings.scalars[at] = static_cast<Bits>(value);
    };
    switch (kind) {
      case Kind::Scalar: set(scalars[number]); break;
      case Kind::First: set(rows.first); break;
      case Kind::Count: set(rows.size()); break;
      case Kind::Extent: set(sources[number].extents[part]); break;
      case Kind::Element: set(sources[number].on_host[part]); break;
      case Kind::Origin: set(operands[number].box[part].first); break;
      case Kind::Wraps:
        set(operands[number].box[0].limit > sources[groups_[number].source].extents[0]);
        break;
      case Kind::Array: bindings.arrays[binding] = std::move(operands[number].array); break;
      case Kind::Slots: bindings.arrays[binding] = std::move(operands[number].slots); break;
    }
  }
  return bindings;
}

std::vector<LocalProgram::Operand>
LocalProgram::whole_operands(const std::vector<Held>& sources) const {
  std::vector<Operand> operands;
  for (const auto& [source, way, key_axes] : groups_) {
    Extents extents = sources[source].extents;
    const Box box = box_of(extents);
    if (sources[source].is_cut()) {
      extents.erase(extents.begin() + 1, extents.begin() + static_cast<std::ptrdiff_t>(key_axes));
      extents.front() = std::max(extents.front(), long_extent);
    }
    operands.push_back({outline(std::move(extents)), box});
  }
  for (const Input& input : inputs_)
    if (input.kind == Kind::Slots)
      operands[input.number].slots = outline(Extents(input.node->signature.rank, long_extent));
  return operands;
}

const ir::Executable& LocalProgram::executable(ir::Engine& engine) {
  if (!executable_) executable_ = engine.prepare(*program_);
  return *executable_;
}

Plan LocalProgram::explain(ir::Engine& engine, const ir::Bindings& bindings) const {
  ir::Rewriter filled([](const Node& /*any*/) { return true; }, {});
  for (const auto& [kind, number, part, node, binding] : inputs_) {
    if (node->is_array()) {
      filled.replace(*node, input(types_of(ArrayExpr(node.get())), bindings.arrays[binding]));
    } else {
      const auto role = node->as<ir::Constant>() != nullptr ? ir::Constant::Role::Extent
                                                            : ir::Constant::Role::Slot;
      filled.replace(*node,
                     ir::make_scalar(node->type(), ir::Constant{bindings.scalars[binding], role}));
    }
  }
  return engine.explain({{}, filled(program_->results())});
}

} // namespace weft::ranks

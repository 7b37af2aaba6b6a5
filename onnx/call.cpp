// An operator gives a formula for the element at a position. That makes its array. Where all the
// operands' elements are known and the result is small, the same formula is also taken at each
// position in turn, which is how shapes that the graph computes come to be known.
#include "onnx/call.hpp"

#include <algorithm>

namespace weft::onnx {
namespace {

/// A list becomes a formula for each of its elements.
constexpr std::int64_t longest_list = 1 << 16;

std::string shape_text(const Exprs& shape) {
  std::vector<std::string> extents;
  for (const Expr& extent : shape)
    extents.push_back(known(extent) ? std::to_string(*known(extent)) : "?");
  return '(' + listed(extents) + ')';
}

Expr identity_of(Op op, Type type) {
  if (op == Op::Min) return highest(type);
  return op == Op::Max ? lowest(type) : number(type, op == Op::Mul ? 1 : 0);
}

} // namespace

Call::Call(const Node& node, std::vector<const Tensor*> inputs, Tracer tracer)
    : node_(node), origin_{detail::interned(node.label)}, inputs_(std::move(inputs)),
      tracer_(std::move(tracer)), is_used_(inputs_.size()) {
  for (std::size_t k = 0; k != inputs_.size(); ++k) {
    if (!has(k)) continue;
    if (!inputs_[k]->elements) unknown_.insert(k);
    are_operands_valid_ = are_operands_valid_ && inputs_[k]->is_valid;
  }
}

const Tensor& Call::input(std::size_t k, Kinds kinds) {
  if (!has(k)) fail("it lacks input " + std::to_string(k));
  is_used_[k] = true;
  const TypeFacts& facts = facts_of(inputs_[k]->type());
  if (kinds.find(facts.kind) == Kinds::npos)
    fail("its input " + quote(node_.inputs[k]) + " must not hold " + facts.numpy_name);
  return *inputs_[k];
}

const Tensor& Call::input_like(std::size_t k, const Tensor& model) {
  const Tensor& tensor = input(k);
  if (tensor.type() != model.type()) {
    fail("its input " + quote(node_.inputs[k]) + " holds " + facts_of(tensor.type()).numpy_name +
         ", and another holds " + facts_of(model.type()).numpy_name);
  }
  return tensor;
}

Expr Call::scalar(const Tensor& tensor) {
  require(product(tensor.shape) == 1, "shape {s} is not that of a scalar", {tensor.shape});
  return tensor.checked(origin_, Exprs(tensor.rank(), index(0)));
}

Exprs Call::list(std::size_t k) {
  const Tensor& tensor = input(k, integers);
  require_rank(tensor, 0, 1);
  const auto count = known(product(tensor.shape));
  if (!count) {
    refuse("the length of its input " + quote(node_.inputs[k]) +
           " must be known when the program is built");
  }
  if (*count > longest_list) fail("its input " + quote(node_.inputs[k]) + " is too long");
  Exprs values;
  for (std::int64_t at = 0; at != *count; ++at)
    values.push_back(cast(Type::I64, tensor(Exprs(tensor.rank(), index(at)))));
  return values;
}

Integers Call::known_list(std::size_t k) {
  if (const auto values = known(list(k))) return *values;
  refuse("the values of its input " + quote(node_.inputs[k]) +
         " must be known when the program is built; make them a constant of the model");
}

Exprs Call::extents(std::size_t k) {
  Exprs shape = list(k);
  check_rank(shape.size(), node_.label);
  return shape;
}

std::int64_t Call::integer(const std::string& name, std::int64_t otherwise) {
  return attribute<std::int64_t>(name).value_or(otherwise);
}

bool Call::flag(const std::string& name, bool otherwise) {
  return integer(name, otherwise ? 1 : 0) != 0;
}

double Call::real(const std::string& name, double otherwise) {
  const auto value = attribute<float>(name);
  return value ? *value : otherwise;
}

std::string Call::choice(const std::string& name, std::initializer_list<std::string_view> choices) {
  std::string value = attribute<std::string>(name).value_or(std::string(*choices.begin()));
  if (std::ranges::count(choices, value) == 0) {
    fail("its " + name + " is " + quote(value) + ", which is none of " +
         listed(std::vector<std::string>(choices.begin(), choices.end())));
  }
  return value;
}

std::size_t Call::axis(std::int64_t axis, std::size_t rank) const {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count)
    fail("a tensor of rank " + std::to_string(rank) + " has no axis " + std::to_string(axis));
  return axis < 0 ? axis + count : axis;
}

Axes Call::axes(const Integers& axes, std::size_t rank) const {
  Axes found;
  std::vector<bool> is_named(rank);
  for (const std::int64_t each : axes) {
    found.push_back(axis(each, rank));
    if (is_named[found.back()]) fail("it names axis " + std::to_string(each) + " twice");
    is_named[found.back()] = true;
  }
  return found;
}

void Call::fail(const std::string& problem) const { throw FileError(node_.label + ": " + problem); }

void Call::refuse(const std::string& problem) const {
  throw UnsupportedError(node_.label + ": " + problem);
}

void Call::require(const Expr& holds, const char* format, const std::vector<Exprs>& shapes) {
  const auto is_true = known(holds);
  if (!is_true) checks_.push_back({holds, format, shapes});
  if (is_true != 0) return;
  std::string problem = format;
  for (const Exprs& shape : shapes) problem.replace(problem.find("{s}"), 3, shape_text(shape));
  throw FailedCheck(node_.label + ": " + problem);
}

void Call::require_rank(const Tensor& tensor, std::size_t least, std::size_t most) const {
  if (least <= tensor.rank() && tensor.rank() <= most) return;
  fail("an input of shape " + shape_text(tensor.shape) + " has the wrong rank");
}

void Call::require_valid(const Exprs& shape) {
  Expr fits = number(Type::Bool, 1);
  Expr room = highest(Type::I64);
  Exprs ordered = shape;
  std::ranges::stable_partition(ordered, [](const Expr& each) { return known(each).has_value(); });
  for (const Expr& extent : ordered) {
    fits = fits && extent >= 0 && extent <= room;
    if (known(fits) == 0) break;
    if (&extent != &ordered.back()) room = room / greatest(extent, 1);
  }
  // Only so much fits the record of a failure.
  require(fits, "shape {s} has a negative extent, or is too large",
          {part(shape, 0, 2 * detail::max_rank)});
}

Exprs Call::broadcast(const Exprs& a, const Exprs& b) {
  const Exprs& shorter = a.size() < b.size() ? a : b;
  Exprs shape = a.size() < b.size() ? b : a;
  for (std::size_t axis = 0; axis != shorter.size(); ++axis) {
    const Expr& other = shorter[axis];
    Expr& extent = shape[shape.size() - shorter.size() + axis];
    require(extent == other || extent == 1 || other == 1, "shapes {s} and {s} do not broadcast",
            {a, b});
    if (is_same(extent, other) || known(other) == 1 || known(extent).value_or(1) != 1) continue;
    extent = known(other) ? other : pick(extent == 1, other, extent);
  }
  return shape;
}

void Call::require_stretches(const Exprs& from, const Exprs& to) {
  Expr fits = number(Type::Bool, from.size() <= to.size() ? 1 : 0);
  for (std::size_t k = 1; k <= std::min(from.size(), to.size()); ++k)
    fits = fits && (from[from.size() - k] == to[to.size() - k] || from[from.size() - k] == 1);
  require(fits, "shape {s} does not broadcast to {s}", {from, to});
}

void Call::finish() const {
  for (std::size_t k = 0; k != inputs_.size(); ++k)
    if (has(k) && !is_used_[k]) fail("its input " + quote(node_.inputs[k]) + " is one too many");
  for (const auto& [name, value] : node_.attributes)
    if (!asked_.contains(name)) refuse("Weft does not know its attribute " + quote(name));
}

Expr Call::with_checks(Expr value) const {
  for (auto check = checks_.rbegin(); check != checks_.rend(); ++check)
    value = require_shape(origin_, check->holds, value, check->format, check->shapes);
  return value;
}

detail::Space Call::space(const Exprs& shape) {
  const auto is_model = [&](const Tensor* each) { return each && is_same(each->shape, shape); };
  const std::size_t lasting = checks_.size();
  if (std::ranges::none_of(inputs_, is_model)) require_valid(shape);
  detail::Space all{shape, detail::variables(detail::Types(shape.size(), Type::I64))};
  if (!shape.empty()) all.extents[0] = with_checks(shape[0]);
  checks_.resize(lasting); // Later arrays check their own shapes.
  return all;
}

std::optional<std::int64_t> Call::known_size(const Exprs& shape) const {
  if (!unknown_.empty() || !checks_.empty() || !known(shape)) return std::nullopt;
  const auto size = size_of(*known(shape));
  return size <= most_known_elements ? size : std::nullopt;
}

Tensor Call::generate(Type type, const Exprs& shape, const Element& element) {
  const detail::Space all = space(shape);
  const Expr value = cast(type, element(all.index));
  Tensor tensor{detail::generate(origin_, all, {shape.empty() ? with_checks(value) : value}),
                shape};
  tensor.is_valid = are_operands_valid_;
  if (!shape.empty() && all.extents[0].get() != shape[0].get())
    tensor.is_valid = tensor.is_valid && all.extents[0] >= 0;
  if (const auto size = known_size(shape)) {
    tensor.elements.emplace();
    for (std::int64_t k = 0; k != *size; ++k)
      tensor.elements->push_back(folded(cast(type, element(unravel(index(k), shape)))));
  }
  return tensor;
}

Tensor Call::reduce(Op op, const Exprs& shape, const Exprs& inner, const Summand& term) {
  require_valid(inner);
  const Exprs extents = joined(shape, {product(inner)});
  const detail::Space all = space(extents);
  const Expr each = term(part(all.index, 0, shape.size()), unravel(all.index.back(), inner));
  const Type type = type_in(each);
  Tensor tensor{fold(origin_, detail::generate(origin_, all, {each}),
                     static_cast<int>(shape.size()), leafwise(op, {type}), {identity_of(op, type)}),
                shape};
  // Floats are left to the back end, whose order of adding is more accurate.
  if (is_float(type) || !known_size(extents) || !known_size(shape)) return tensor;
  tensor.elements.emplace();
  for (std::int64_t k = 0; k != *known_size(shape); ++k) {
    Expr total = identity_of(op, type);
    for (std::int64_t at = 0; at != *known(extents.back()); ++at)
      total = compute(op, total, term(unravel(index(k), shape), unravel(index(at), inner)));
    tensor.elements->push_back(total);
  }
  return tensor;
}

Tensor Call::convert(Type type, const Tensor& tensor) {
  return tensor.type() == type ? tensor : generate(type, tensor.shape, tensor);
}

} // namespace weft::onnx

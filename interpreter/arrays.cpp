#include "interpreter/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "interpreter/fourier.hpp"
#include "interpreter/sums.hpp"

namespace weft::interpreter {
namespace {

double float_value(ir::Type type, ir::Bits bits) {
  return ir::with_type(type,
                       [&]<class T>() { return static_cast<double>(detail::from_bits<T>(bits)); });
}

bool sorts_before(ir::Type type, ir::Bits a, ir::Bits b) {
  if (ir::is_signed_integer(type)) return ir::integer_value(type, a) < ir::integer_value(type, b);
  if (!ir::is_float(type)) return a < b;
  const double x = float_value(type, a);
  const double y = float_value(type, b);
  return x < y || (std::isnan(y) && !std::isnan(x));
}

class ArrayForms {
public:
  ArrayForms(const ir::Node& node, Evaluator& scalars, const ByteCount& bytes_in_use)
      : node_(node), scalars_(scalars), bytes_in_use_(bytes_in_use) {}

  MutableArray operator()(const ir::Generate& generate) const {
    MutableArray out = allocate(scalars_.coordinates(generate.space.extents));
    for (std::int64_t position = 0; position != out.size(); ++position) {
      scalars_.bind(generate.space.index, index_at(position, out.extents()));
      out.set(position, scalars_.element(generate.element));
    }
    return out;
  }

  MutableArray operator()(const ir::Fold& fold) const {
    Coordinates rows = scalars_.coordinates(fold.space.extents);
    const std::int64_t length = rows[static_cast<std::size_t>(fold.axis)];
    rows.erase(rows.begin() + fold.axis);
    MutableArray out = allocate(rows);
    for (std::int64_t row = 0; row != out.size(); ++row) {
      Coordinates index = index_at(row, out.extents());
      index.insert(index.begin() + fold.axis, 0);
      const auto element_at = [&](std::int64_t column) {
        index[static_cast<std::size_t>(fold.axis)] = column;
        scalars_.bind(fold.space.index, index);
        return scalars_.element(fold.element);
      };
      out.set(row, fold_range(fold.combine, fold.seed, false, element_at, 0, length));
    }
    return out;
  }

  MutableArray operator()(const ir::FoldSegments& fold) const {
    scalars_.coordinates(fold.space.extents); // They may fail, even if there is no segment.
    MutableArray out = allocate(scalars_.coordinates(fold.segments.extents));
    const auto element_at = [&](std::int64_t position) {
      scalars_.bind(fold.space.index, Coordinates{position});
      return scalars_.element(fold.element);
    };
    for (std::int64_t segment = 0; segment != out.size(); ++segment) {
      scalars_.bind(fold.segments.index, index_at(segment, out.extents()));
      const Coordinates bounds = scalars_.coordinates({fold.first, fold.limit});
      out.set(segment, fold_range(fold.combine, fold.seed, fold.seeds_on_right, element_at,
                                  bounds[0], bounds[1]));
    }
    return out;
  }

  MutableArray operator()(const ir::Permute& permute) const {
    MutableArray out = (*this)(permute.defaults);
    const Coordinates extents = scalars_.coordinates(permute.space.extents);
    const std::int64_t size = size_of(span_of(extents));
    WideSums sums(permute.combine, out.size());
    for (std::int64_t source = 0; source != size; ++source) {
      scalars_.bind(permute.space.index, index_at(source, span_of(extents)));
      if (!scalars_.holds(permute.keep)) continue;
      const Coordinates target = scalars_.coordinates(permute.target);
      if (!is_inside(target, out.extents()))
        raise_outside(ir::target_outside, ir::attribute(node_.origin), target, out.extents());
      const std::int64_t place = position_of(target, out.extents());
      Element element = scalars_.element(permute.element);
      sums.take(place, element);
      out.set(place, combine(permute.combine, element, out.get(place)));
    }
    for (std::int64_t place = 0; !sums.is_empty() && place != out.size(); ++place)
      out.set(place, sums.settled(place, out.get(place)));
    return out;
  }

  MutableArray operator()(const ir::Sort& sort) const {
    MutableArray out = (*this)(ir::Generate{sort.space, sort.element});
    const std::int64_t length = out.extents().back();
    for (std::int64_t first = 0; first != out.size(); first += length) {
      std::vector<Element> row;
      for (std::int64_t k = 0; k != length; ++k) row.push_back(out.get(first + k));
      std::ranges::stable_sort(row, [&](const Element& a, const Element& b) {
        return sorts_before(node_.type(), a.front(), b.front());
      });
      for (std::int64_t k = 0; k != length; ++k) out.set(first + k, row[k]);
    }
    return out;
  }

  MutableArray operator()(const ir::Fourier& fourier) const {
    MutableArray out = (*this)(ir::Generate{fourier.space, fourier.element});
    const ir::Type type = node_.type();
    const std::int64_t length = out.extents()[fourier.axis];
    const std::int64_t stride = size_of(out.extents().subspan(fourier.axis + 1));
    for (std::int64_t row = 0; row * length != out.size(); ++row) {
      const auto place = [&](std::int64_t k) {
        return (row / stride * length + k) * stride + row % stride;
      };
      Spectrum values;
      for (std::int64_t k = 0; k != length; ++k) {
        const Element parts = out.get(place(k));
        values.emplace_back(float_value(type, parts[0]), float_value(type, parts[1]));
      }
      values = transformed(std::move(values));
      for (std::int64_t k = 0; k != length; ++k) {
        out.set(place(k), {ir::float_bits(type, static_cast<double>(values[k].real())),
                           ir::float_bits(type, static_cast<double>(values[k].imag()))});
      }
    }
    return out;
  }

  [[nodiscard]] std::vector<ir::StoragePtr> outputs_of(const ir::Scan& scan) const {
    const std::int64_t size = scalars_.coordinates(scan.space.extents).front();
    std::vector<MutableArray> outputs = blank(scan.outputs);
    std::vector<Span> spans;
    for (std::int64_t position = 0; position != size; ++position) {
      scalars_.bind(scan.space.index, Coordinates{position});
      append(scan.combine, spans, scalars_.element(scan.element));
      scalars_.bind(scan.prefix, spans.back().prefix);
      for (std::size_t k = 0; k != outputs.size(); ++k) write(scan.outputs[k], outputs[k]);
    }
    return frozen(std::move(outputs));
  }

  [[nodiscard]] std::vector<ir::StoragePtr> outputs_of(const ir::Recur& recur) const {
    const auto axis = static_cast<std::size_t>(recur.axis);
    Coordinates rows = scalars_.coordinates(recur.space.extents);
    const std::int64_t length = rows[axis];
    rows.erase(rows.begin() + recur.axis);
    std::vector<MutableArray> outputs = blank(recur.outputs);
    MutableArray last(ir::signature_of(recur.initial), rows, bytes_in_use_);
    for (std::int64_t row = 0; row != last.size(); ++row) {
      Coordinates index = index_at(row, last.extents());
      index.insert(index.begin() + recur.axis, 0);
      scalars_.bind(recur.space.index, index);
      Element state = scalars_.element(recur.initial);
      for (std::int64_t steps = 0; steps != length; ++steps) {
        index[axis] = recur.is_backward ? length - 1 - steps : steps;
        scalars_.bind(recur.space.index, index);
        scalars_.bind(recur.step.element, scalars_.element(recur.element));
        scalars_.bind(recur.step.state, state);
        state = scalars_.element(recur.step.next);
        scalars_.bind(recur.emitted, scalars_.element(recur.step.emitted));
        for (std::size_t k = 0; k != outputs.size(); ++k) write(recur.outputs[k], outputs[k]);
      }
      last.set(row, state);
    }
    outputs.push_back(std::move(last));
    return frozen(std::move(outputs));
  }

  [[nodiscard]] std::vector<ir::StoragePtr> outputs_of(const ir::Compact& compact) const {
    MutableArray kept(ir::signature_of(compact.element),
                      scalars_.coordinates(compact.space.extents), bytes_in_use_);
    kept.fill_with_zeros();
    std::int64_t count = 0;
    for (std::int64_t position = 0; position != kept.size(); ++position) {
      scalars_.bind(compact.space.index, Coordinates{position});
      if (scalars_.holds(compact.keep)) kept.set(count++, scalars_.element(compact.element));
    }
    MutableArray counted({{ir::Type::I64}}, {}, bytes_in_use_);
    counted.set(0, {static_cast<ir::Bits>(count)});
    return {std::move(kept).freeze(), std::move(counted).freeze()};
  }

  /// These have parts, or are not the interpreter's to compute.
  template <class F>
    requires ir::ScalarForm<F> || ir::FormWithParts<F> ||
             ir::OneOf<F, ir::Parameter, ir::Input, ir::Spread, ir::Foreign, ir::Part>
  MutableArray operator()(const F& /*form*/) const {
    ir::internal_error("a node that is no array operation is computed as one");
  }

private:
  /// Consecutive elements of a scan.
  struct Span {
    std::int64_t count;
    Element total;
    Element prefix; ///< Of all the elements up to the end of the span.
  };

  [[nodiscard]] MutableArray allocate(const Coordinates& extents) const {
    return {node_.signature, extents, bytes_in_use_};
  }

  [[nodiscard]] std::vector<MutableArray> blank(const std::vector<ir::Scan::Output>& list) const {
    std::vector<MutableArray> outputs;
    for (const ir::Scan::Output& output : list) {
      outputs.emplace_back(ir::signature_of(output.element), scalars_.coordinates(output.extents),
                           bytes_in_use_);
      outputs.back().fill_with_zeros();
    }
    return outputs;
  }

  static std::vector<ir::StoragePtr> frozen(std::vector<MutableArray> outputs) {
    std::vector<ir::StoragePtr> arrays;
    arrays.reserve(outputs.size());
    for (MutableArray& output : outputs) arrays.push_back(std::move(output).freeze());
    return arrays;
  }

  [[nodiscard]] Element combine(const ir::Combiner& combiner, const Element& left,
                                const Element& right) const {
    scalars_.bind(combiner.left, left);
    scalars_.bind(combiner.right, right);
    return scalars_.element(combiner.result);
  }

  using ElementAt = std::function<Element(std::int64_t position)>;

  [[nodiscard]] Element fold_range(const ir::Combiner& combiner, const ir::Exprs& seed,
                                   bool seeds_on_right, const ElementAt& element_at,
                                   std::int64_t first, std::int64_t limit) const {
    if (first == limit) return scalars_.element(seed);
    Element total = fold_pairwise(combiner, element_at, first, limit - first);
    if (seed.empty()) return total;
    const Element start = scalars_.element(seed);
    return seeds_on_right ? combine(combiner, total, start) : combine(combiner, start, total);
  }

  /// Halving keeps a float sum's error, and the depth of this recursion, logarithmic.
  [[nodiscard]] Element fold_pairwise(const ir::Combiner& combiner, const ElementAt& element_at,
                                      std::int64_t first, std::int64_t count) const {
    if (count == 1) return element_at(first);
    const std::int64_t half = count / 2;
    const Element left = fold_pairwise(combiner, element_at, first, half);
    return combine(combiner, left, fold_pairwise(combiner, element_at, first + half, count - half));
  }

  /// Spans of equal size merge, as the bits of a counter carry, which brackets pairwise.
  void append(const ir::Combiner& combiner, std::vector<Span>& spans, Element total) const {
    std::int64_t count = 1;
    for (; !spans.empty() && spans.back().count == count; count *= 2) {
      total = combine(combiner, spans.back().total, total);
      spans.pop_back();
    }
    Element prefix = spans.empty() ? total : combine(combiner, spans.back().prefix, total);
    spans.push_back({count, std::move(total), std::move(prefix)});
  }

  void write(const ir::Scan::Output& output, MutableArray& out) const {
    if (!scalars_.holds(output.keep)) return;
    const std::int64_t target = scalars_.coordinates({output.target}).front();
    if (0 <= target && target < out.size()) out.set(target, scalars_.element(output.element));
  }

  const ir::Node& node_;
  Evaluator& scalars_;
  const ByteCount& bytes_in_use_;
};

} // namespace

bool has_parts(const ir::Node& operation) {
  return std::visit([]<class F>(const F& /*form*/) { return ir::FormWithParts<F>; },
                    operation.form);
}

bool is_operation(const ir::Node& node) {
  const auto is_computed = []<class F>(const F& /*form*/) {
    return ir::ArrayForm<F> &&
           !ir::OneOf<F, ir::Input, ir::Foreign, ir::Branch, ir::Repeat, ir::Vmap, ir::Part>;
  };
  return std::visit(is_computed, node.form);
}

ir::StoragePtr compute_array(const ir::Node& array, Evaluator& scalars,
                             const ByteCount& bytes_in_use) {
  scalars.enter(array.origin);
  return std::visit(ArrayForms(array, scalars, bytes_in_use), array.form).freeze();
}

ir::StoragePtr stack_arrays(const ir::Node& vmap, const ir::Signature& signature,
                            const std::vector<ir::StoragePtr>& rows, Coordinates extents,
                            const ByteCount& bytes_in_use) {
  for (const ir::StoragePtr& row : rows) {
    if (row->extents == rows.front()->extents) continue;
    ir::raise(ir::ErrorKind::Shape, ir::attribute(vmap.origin),
              "the rows' results differ in shape: " + ir::shape_text(rows.front()->extents) +
                  " and " + ir::shape_text(row->extents));
  }
  if (!rows.empty()) extents.assign(rows.front()->extents.begin(), rows.front()->extents.end());
  extents.insert(extents.begin(), std::ssize(rows));
  MutableArray out(signature, extents, bytes_in_use);
  std::int64_t next = 0;
  for (const ir::StoragePtr& row : rows) {
    for (std::int64_t position = 0; position != row->size; ++position) {
      Element element;
      for (const ir::Type type : signature.leaves)
        element.push_back(load(*row, element.size(), type, position));
      out.set(next++, element);
    }
  }
  return std::move(out).freeze();
}

std::vector<ir::StoragePtr> compute_parts(const ir::Node& operation, Evaluator& scalars,
                                          const ByteCount& bytes_in_use) {
  scalars.enter(operation.origin);
  const ArrayForms forms(operation, scalars, bytes_in_use);
  const auto outputs = [&]<class F>(const F& form) -> std::vector<ir::StoragePtr> {
    if constexpr (ir::FormWithParts<F> && !ir::TransformedForm<F> &&
                  !ir::OneOf<F, ir::Branch, ir::Repeat>) {
      return forms.outputs_of(form);
    } else {
      ir::internal_error("this form computes no parts");
    }
  };
  return std::visit(outputs, operation.form);
}

} // namespace weft::interpreter

#include "interpreter/arrays.hpp"

#include <algorithm>
#include <utility>

namespace weft::interpreter {
namespace {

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
      out.set(row, fold_row(fold, index, length));
    }
    return out;
  }

  MutableArray operator()(const ir::Permute& permute) const {
    MutableArray out = (*this)(permute.defaults);
    const Coordinates extents = scalars_.coordinates(permute.space.extents);
    const std::int64_t size = size_of(span_of(extents));
    for (std::int64_t source = 0; source != size; ++source) {
      scalars_.bind(permute.space.index, index_at(source, span_of(extents)));
      if (!scalars_.holds(permute.keep)) continue;
      const Coordinates target = scalars_.coordinates(permute.target);
      if (!is_inside(target, out.extents()))
        raise_outside(ir::target_outside, ir::attribute(node_.origin), target, out.extents());
      const std::int64_t place = position_of(target, out.extents());
      out.set(place, combine(permute.combine, scalars_.element(permute.element), out.get(place)));
    }
    return out;
  }

  MutableArray operator()(const ir::Distribute& distribute) const {
    MutableArray out = allocate(scalars_.coordinates(distribute.space.extents));
    std::vector<std::pair<ir::Bits, std::int64_t>> digits_and_sources;
    for (std::int64_t source = 0; source != out.size(); ++source) {
      scalars_.bind(distribute.space.index, Coordinates{source});
      digits_and_sources.emplace_back(scalars_.element({distribute.digit}).front(), source);
    }
    std::ranges::sort(digits_and_sources);
    std::int64_t place = 0;
    for (const auto& [digit, source] : digits_and_sources) {
      scalars_.bind(distribute.space.index, Coordinates{source});
      out.set(place++, scalars_.element(distribute.element));
    }
    return out;
  }

  [[nodiscard]] std::vector<ir::StoragePtr> outputs_of(const ir::Scan& scan) const {
    const std::int64_t size = scalars_.coordinates(scan.space.extents).front();
    std::vector<MutableArray> outputs;
    for (const ir::Scan::Output& output : scan.outputs) {
      outputs.emplace_back(ir::signature_of(output.element), scalars_.coordinates(output.extents),
                           bytes_in_use_);
      outputs.back().fill_with_zeros();
    }
    std::vector<Block> blocks;
    for (std::int64_t position = 0; position != size; ++position) {
      scalars_.bind(scan.space.index, Coordinates{position});
      append(scan.combine, blocks, scalars_.element(scan.element));
      scalars_.bind(scan.prefix, blocks.back().prefix);
      for (std::size_t k = 0; k != outputs.size(); ++k) write(scan.outputs[k], outputs[k]);
    }
    std::vector<ir::StoragePtr> arrays;
    arrays.reserve(outputs.size());
    for (MutableArray& output : outputs) arrays.push_back(std::move(output).freeze());
    return arrays;
  }

  MutableArray operator()(const auto& /*form*/) const {
    ir::internal_error("a node that is no array operation is computed as one");
  }

private:
  /// Consecutive elements of a scan.
  struct Block {
    std::int64_t count;
    Element total;
    Element prefix; ///< Of all the elements up to the block's end.
  };

  [[nodiscard]] MutableArray allocate(const Coordinates& extents) const {
    return {node_.signature, extents, bytes_in_use_};
  }

  [[nodiscard]] Element combine(const ir::Combiner& combiner, const Element& left,
                                const Element& right) const {
    scalars_.bind(combiner.left, left);
    scalars_.bind(combiner.right, right);
    return scalars_.element(combiner.result);
  }

  Element fold_row(const ir::Fold& fold, Coordinates& index, std::int64_t length) const {
    if (length == 0) return scalars_.element(fold.seed);
    const Element total = fold_pairwise(fold, index, 0, length);
    return fold.seed.empty() ? total : combine(fold.combine, scalars_.element(fold.seed), total);
  }

  /// Halving keeps a float sum's error, and the depth of this recursion, logarithmic.
  Element fold_pairwise(const ir::Fold& fold, Coordinates& index, std::int64_t first,
                        std::int64_t count) const {
    if (count == 1) {
      index[static_cast<std::size_t>(fold.axis)] = first;
      scalars_.bind(fold.space.index, index);
      return scalars_.element(fold.element);
    }
    const std::int64_t half = count / 2;
    const Element left = fold_pairwise(fold, index, first, half);
    return combine(fold.combine, left, fold_pairwise(fold, index, first + half, count - half));
  }

  /// Blocks of equal size merge, as the bits of a counter carry, which brackets pairwise.
  void append(const ir::Combiner& combiner, std::vector<Block>& blocks, Element total) const {
    std::int64_t count = 1;
    for (; !blocks.empty() && blocks.back().count == count; count *= 2) {
      total = combine(combiner, blocks.back().total, total);
      blocks.pop_back();
    }
    Element prefix = blocks.empty() ? total : combine(combiner, blocks.back().prefix, total);
    blocks.push_back({count, std::move(total), std::move(prefix)});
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

bool is_operation(const ir::Node& node) {
  return !node.is_nested &&
         (node.as<ir::Generate>() != nullptr || node.as<ir::Fold>() != nullptr ||
          node.as<ir::Permute>() != nullptr || node.as<ir::Distribute>() != nullptr ||
          node.as<ir::Scan>() != nullptr);
}

ir::StoragePtr compute_array(const ir::Node& array, Evaluator& scalars,
                             const ByteCount& bytes_in_use) {
  scalars.enter(array.origin);
  return std::visit(ArrayForms(array, scalars, bytes_in_use), array.form).freeze();
}

std::vector<ir::StoragePtr> compute_scan(const ir::Node& scan, Evaluator& scalars,
                                         const ByteCount& bytes_in_use) {
  scalars.enter(scan.origin);
  return ArrayForms(scan, scalars, bytes_in_use).outputs_of(std::get<ir::Scan>(scan.form));
}

} // namespace weft::interpreter

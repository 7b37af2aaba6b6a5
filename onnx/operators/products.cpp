// Products of matrices. Each is a plain sum, in which the compiler finds the contraction.
#include <algorithm>
#include <cmath>

#include <weft/detail/linalg.hpp>

#include "onnx/operators/common.hpp"

namespace weft::onnx {
namespace {

/// Choosing the order of pairs takes the cube of this.
constexpr std::size_t most_einsum_operands = 32;
/// Labels for the axes of an ellipsis. Weft's `einsum` takes them, and no equation can have them.
constexpr std::string_view spare_labels = "[]^_`{|}";
static_assert(spare_labels.size() == detail::max_rank);

constexpr const char* inner_mismatch = "shapes {s} and {s} cannot be multiplied";

Tensor matmul(Call& call) {
  const Tensor& a = call.input(0, numbers);
  const Tensor& b = call.input_like(1, a);
  call.require_rank(a, 1);
  call.require_rank(b, 1);
  // A vector has no rows on the left, and no columns on the right.
  const auto batch_of = [](const Tensor& x) {
    return part(x.shape, 0, std::max(x.rank(), 2UL) - 2);
  };
  const Exprs rows = part(a.shape, batch_of(a).size(), a.rank() - 1);
  const Exprs columns = part(b.shape, batch_of(b).size() + 1);
  const Exprs inner{a.shape.back()};
  call.require(inner[0] == b.shape[batch_of(b).size()], inner_mismatch, {a.shape, b.shape});
  const Exprs batch = call.broadcast(batch_of(a), batch_of(b));
  const std::size_t first_column = batch.size() + rows.size();
  const Exprs left = joined(joined(batch, rows), inner);
  const Exprs right = joined(batch, part(b.shape, batch_of(b).size()));
  const auto term = [&](const Exprs& at, const Exprs& k) {
    const Exprs plane = part(at, 0, batch.size());
    return multiplied(a.stretched(joined(part(at, 0, first_column), k), left),
                      b.stretched(joined(joined(plane, k), part(at, first_column)), right));
  };
  return call.convert(a.type(),
                      call.reduce(Op::Add, joined(joined(batch, rows), columns), inner, term));
}

Tensor gemm(Call& call) {
  const Tensor& a = call.input(0, numbers);
  const Tensor& b = call.input_like(1, a);
  const Tensor* c = call.has(2) ? &call.input_like(2, a) : nullptr;
  call.require_rank(a, 2, 2);
  call.require_rank(b, 2, 2);
  const auto turner = [&](const char* name) {
    return [is_turned = call.flag(name)](const Exprs& pair) {
      return is_turned ? Exprs{pair[1], pair[0]} : pair;
    };
  };
  const auto in_a = turner("transA");
  const auto in_b = turner("transB");
  const Exprs shape{in_a(a.shape)[0], in_b(b.shape)[1]};
  const Exprs inner{in_a(a.shape)[1]};
  call.require(inner[0] == in_b(b.shape)[0], inner_mismatch, {in_a(a.shape), in_b(b.shape)});
  if (c != nullptr) call.require_stretches(c->shape, shape);
  const Tensor sums = call.reduce(Op::Add, shape, inner, [&](const Exprs& at, const Exprs& k) {
    return multiplied(a(in_a({at[0], k[0]})), b(in_b({k[0], at[1]})));
  });

  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const Type type = is_float(a.type()) || (alpha == 1 && beta == 1) ? sums.type() : Type::F64;
  const auto times = [&](const Expr& x, double factor) {
    return factor == 1 ? cast(type, x) : cast(type, x) * factor;
  };
  return call.generate(a.type(), shape, [&](const Exprs& at) {
    const Expr scaled = times(sums(at), alpha);
    return c != nullptr && beta != 0 ? scaled + times(c->stretched(at, shape), beta) : scaled;
  });
}

/// A term of an equation, with labels in place of its ellipsis so that it has `rank` of them.
std::string labels_of(const Call& call, std::string term, std::size_t rank) {
  const std::size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  const auto is_letter = [](char c) { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z'); };
  if (!std::ranges::all_of(term, is_letter)) call.fail("its equation is malformed");
  if (dots != std::string::npos && term.size() < rank)
    term.insert(dots, spare_labels.substr(spare_labels.size() - (rank - term.size())));
  return term;
}

/// The labels of the result. With no arrow, they are the ellipsis and then those that occur once.
std::string result_labels(const Call& call, const std::optional<std::string>& term,
                          const std::string& all) {
  std::string spare(spare_labels);
  std::erase_if(spare, [&](char label) { return all.find(label) == std::string::npos; });
  if (term) {
    const bool has_dots = term->find("...") != std::string::npos;
    std::string labels = labels_of(call, *term, has_dots ? term->size() - 3 + spare.size() : 0);
    for (const char label : labels)
      if (std::ranges::count(labels, label) != 1 || all.find(label) == std::string::npos)
        call.fail("a label of its result is repeated, or is in no operand");
    return labels;
  }
  std::string once = all;
  std::erase_if(once, [&](char label) {
    return std::ranges::count(all, label) != 1 || spare.find(label) != std::string::npos;
  });
  std::ranges::sort(once);
  return spare + once;
}

Tensor einsum(Call& call) {
  auto equation = call.required<std::string>("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::vector<std::string> terms(1);
  for (const char letter : equation.substr(0, arrow)) {
    if (letter == ',') terms.emplace_back();
    if (letter != ',') terms.back() += letter;
  }
  if (terms.size() != call.input_count()) call.fail("its equation must have a term for each input");
  if (terms.size() > most_einsum_operands)
    call.refuse("it has more than " + std::to_string(most_einsum_operands) + " inputs");

  const Tensor& first = call.input(0, numbers);
  std::map<char, Exprs> extents;
  std::string all;
  for (std::size_t k = 0; k != terms.size(); ++k) {
    const Tensor& x = call.input_like(k, first);
    all += terms[k] = labels_of(call, terms[k], x.rank());
    call.require_rank(x, terms[k].size(), terms[k].size());
    for (std::size_t axis = 0; axis != x.rank(); ++axis)
      extents[terms[k][axis]] = call.broadcast(extents[terms[k][axis]], {x.shape[axis]});
  }
  const auto shape_for = [&](const std::string& labels) {
    Exprs shape;
    for (const char label : labels) shape.push_back(extents[label][0]);
    return shape;
  };
  const std::string result = result_labels(
      call, arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      all);
  check_rank(result.size(), call.node().label);

  detail::ArrayExprs operands;
  for (std::size_t k = 0; k != terms.size(); ++k) {
    const Exprs shape = shape_for(terms[k]);
    const auto element = [&](const Exprs& at) { return call.input(k).stretched(at, shape); };
    operands.push_back(call.generate(first.type(), shape, element).array);
  }
  const std::string subscripts = listed(terms) + "->" + result;
  return {einsum(call.origin(), subscripts.c_str(), operands, first.type()), shape_for(result)};
}

} // namespace

Table product_operators() { return {{"Einsum", einsum}, {"Gemm", gemm}, {"MatMul", matmul}}; }

} // namespace weft::onnx

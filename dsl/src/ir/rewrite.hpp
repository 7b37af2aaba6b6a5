// Makes changed copies of the IR. What a change does not reach is shared with the original.
#pragma once

#include <functional>
#include <unordered_map>

#include "dsl/src/ir/program.hpp"

namespace weft::ir {

/// What stands for `original`, given a copy of it whose operands have been rewritten.
using RewriteRule = std::function<Handle(const Node& original, Handle copy)>;

/// Where a node is to be copied, the copy of another stands for it. That must not depend on it.
using Redirections = std::unordered_map<const Node*, Handle>;

/// Remembers what it has copied, so the originals must outlive it.
class Rewriter {
public:
  Rewriter() = default;
  /// It also copies each node for which `enters` holds, and applies `rule` to every copy.
  Rewriter(std::function<bool(const Node&)> enters, RewriteRule rule)
      : enters_(std::move(enters)), rule_(std::move(rule)) {}

  /// What depends on a variable or a parameter that is replaced gets copied.
  void replace(const Node& node, Handle replacement);
  template <class H>
  void replace(const detail::List<H>& nodes, const detail::List<H>& replacements) {
    for (std::size_t k = 0; k != nodes.size(); ++k) replace(*nodes[k], replacements[k]);
  }

  /// They must outlive it.
  void follow(const Redirections& redirections) { redirections_ = &redirections; }

  template <std::derived_from<Handle> H>
  H operator()(H root) {
    copy_beneath(*root);
    update(root);
    return root;
  }
  template <class H>
  detail::List<H> operator()(detail::List<H> roots) {
    for (H& root : roots) root = (*this)(root);
    return roots;
  }

private:
  struct Visit {
    const Node* node;
    bool has_operands_copied;
  };

  void copy_beneath(const Node& root);
  [[nodiscard]] bool needs_copy(const Node& node) const;
  void push_operands(const Node& node);
  void update(Handle& operand) const;
  [[nodiscard]] Handle copy_of(const Node& node) const;

  std::function<bool(const Node&)> enters_;
  RewriteRule rule_;
  const Redirections* redirections_ = nullptr;
  NodeNumbers numbers_;
  boost::container::small_vector<Handle, 128> replacements_;
  boost::container::small_vector<Visit, 128> stack_;
};

/// A node like `model`, with another form.
Handle with_form(const Node& model, Form form);

/// With fresh variables for those that it binds, so that they can be bound again.
ArrayExpr rebound(const ArrayExpr& array);
/// The parts of such a copy of `form`.
ArrayExprs rebound_parts(Form form, Origin origin);

/// `roots`, with each of `variables` replaced by the value at its position in `values`. This lets
/// the library use a function in several places after tracing it once.
Exprs substitute(const Exprs& roots, const Exprs& variables, const Exprs& values);

/// The program with `rule` applied to each node that `matches`, from the inputs to the results.
Program rewrite(const Program& program, const std::function<bool(const Node&)>& matches,
                const RewriteRule& rule);

/// The same for a part of one: `nodes` are in order, and nothing else beneath `roots` changes.
ArrayExprs rewrite(const std::vector<const Node*>& nodes, const ArrayExprs& roots,
                   const std::function<bool(const Node&)>& matches, const RewriteRule& rule);

} // namespace weft::ir

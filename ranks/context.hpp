// What the stages of one run see: the arrays that have been computed, and scalars on the host.
#pragma once

#include <optional>
#include <unordered_map>

#include "ranks/exchange/team.hpp"

namespace weft::ranks {

class Blueprint;
class GatherPlans;

class Context {
public:
  Context(Team& team, const Blueprint& blueprint, const ir::Bindings& bindings,
          GatherPlans& gather_plans)
      : team_(team), blueprint_(blueprint), bindings_(bindings), gather_plans_(gather_plans) {}

  [[nodiscard]] Team& team() const { return team_; }
  [[nodiscard]] const ir::Bindings& bindings() const { return bindings_; }
  [[nodiscard]] GatherPlans& gather_plans() const { return gather_plans_; }

  [[nodiscard]] const Held& array(const Node& node) const { return arrays_.at(&node); }
  void set(const Node& node, Held array);
  /// Keeps the extents.
  void free(const Node& node);
  /// These two give a stage's own parameters their values, which may differ between ranks.
  void bind(const ArrayExpr& parameter, Held array);
  void bind(const Expr& parameter, std::int64_t value);

  /// Starts a stage. `on_release` lets go of its operands.
  void begin_stage(std::function<void()> on_release) { on_release_ = std::move(on_release); }
  /// The stage will ask for no more arrays, so its last kernel may overwrite those that are dead.
  void release_operands();
  /// The same for its own parameters alone.
  void release_bound();

  /// How far the host goes for a scalar. Beyond `Host`, all ranks must ask together.
  enum class Effort : std::uint8_t {
    Host,   ///< Only integer arithmetic on what it knows.
    Reads,  ///< It also fetches elements of arrays.
    Kernels ///< It also runs kernels, and throws if the scalar fails.
  };
  /// Nothing if that is not enough, or if the scalar fails. Each rank gets the same answer.
  std::optional<Bits> try_bits(const Expr& scalar, Effort effort);
  Bits bits(const Expr& scalar) { return try_bits(scalar, Effort::Kernels).value_or(0); }
  std::int64_t integer(const Expr& scalar) {
    return ir::integer_value(scalar->type(), bits(scalar));
  }
  Extents extents(const Exprs& scalars);
  /// For the messages of checks that have no origin of their own.
  void set_enclosing(ir::Origin origin) { enclosing_ = origin; }

private:
  struct Known {
    Bits value;
    std::uint64_t time;
  };
  /// The operands that a scalar waits for, or else its value, or neither if it has none.
  struct Outcome {
    Exprs missing = {};
    std::optional<Bits> value = {};
  };

  [[nodiscard]] const Bits* known(const Node& scalar) const;
  [[nodiscard]] Exprs unknown_among(const Exprs& scalars) const;
  [[nodiscard]] Extents known_integers(const Exprs& scalars) const;
  Outcome advance(const Node& node, Effort effort);
  Outcome advance(const Node& node, const ir::Apply& form, Effort effort);
  Outcome advance(const Node& node, const ir::Require& form, Effort effort);
  Outcome advance(const Node& node, const ir::Read& form, Effort effort);
  Outcome by_kernel(const Node& scalar, Effort effort);
  Bits agreed_element(const Held& array, int leaf, Extents index);

  Team& team_;
  const Blueprint& blueprint_;
  const ir::Bindings& bindings_;
  GatherPlans& gather_plans_;
  std::unordered_map<const Node*, Held> arrays_;
  std::vector<const Node*> bound_;
  std::function<void()> on_release_;
  /// A scalar stays known until a parameter that it depends on changes.
  std::unordered_map<const Node*, Known> scalars_;
  std::unordered_map<const Node*, std::uint64_t> changed_;
  std::uint64_t time_ = 0;
  ir::Origin enclosing_;
};

} // namespace weft::ranks

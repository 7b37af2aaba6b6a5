// A program as the ranks run it: its stored arrays, each a stage, and what each needs and keeps
// alive. It holds no data, and is the same on every rank.
#pragma once

#include <weft/detail/device.hpp>

#include "dsl/src/ir/known_numbers.hpp"
#include "ranks/fusion.hpp"
#include "ranks/job/job.hpp"

namespace weft::ranks {

class Stage;

/// What the ranks compute on.
struct Devices {
  detail::DeviceKind first;
  std::set<detail::DeviceKind> kinds;
  bool has_interpreter;
  bool is_mixed; ///< Their maths functions may round differently.
};

class Blueprint {
public:
  using Numbers = std::vector<std::uint32_t>;

  /// A node that depends on no index.
  struct Vertex {
    enum class Role : std::uint8_t {
      Scalar,
      Follower, ///< A part or an extent, which has its value as soon as its array does.
      Input,
      State,
      Fused,
      Stored,
      Branch,
      Repeat
    };
    const Node* node;
    Role role;
    Numbers needs = {}; ///< Whichever way it goes.
    /// They stay until it is done or no longer wanted. A loop holds what its trips take from
    /// outside.
    Numbers holds = {};
    /// A loop holds these only until its first trip.
    Numbers initial_holds = {};
    std::uint32_t holder_count = 0;
    Numbers followers = {};
    /// A branch's false and true arms; a loop's test and its next state.
    std::array<Numbers, 2> ways = {};
    Numbers members = {}; ///< Those that a loop's trips compute afresh.
    Exprs extents = {};
  };

  Blueprint(const ir::Program& program, const std::vector<bool>& is_promoted,
            const ir::PlanExtents& plan_extents, const Devices& devices);
  Blueprint(const Blueprint&) = delete;
  Blueprint& operator=(const Blueprint&) = delete;
  ~Blueprint();

  [[nodiscard]] const std::vector<Vertex>& vertices() const { return vertices_; }
  [[nodiscard]] const Numbers& results() const { return results_; }
  [[nodiscard]] bool has(const Node& node) const { return numbers_.contains(&node); }
  [[nodiscard]] std::uint32_t number(const Node& node) const { return numbers_.at(&node); }
  /// As in the program that it was made from.
  [[nodiscard]] std::uint32_t binding(const Node& node) const { return bindings_.at(&node); }

  [[nodiscard]] Expr fused(const Expr& scalar) const { return (*fusion_)(scalar); }
  [[nodiscard]] Exprs extents_of(const ArrayExpr& array) const;
  /// These two are made when they are first needed.
  [[nodiscard]] Stage& stage_for(const Node& array) const;
  [[nodiscard]] Job& job_for(const Node& scalar, ir::Origin origin) const;

  /// Equal on two ranks if their programs are, apart from bindings and lines; and if these are too.
  [[nodiscard]] std::int64_t program_print() const { return program_print_; }
  [[nodiscard]] std::int64_t own_print() const { return own_print_; }

private:
  ArrayExprs without_data(const ir::Program& program, const Devices& devices);
  void add_vertex(const Node& node, bool is_fused);
  void add_holds();

  std::unordered_map<const Node*, std::uint32_t> bindings_;
  std::optional<ir::Program> program_;
  std::unordered_map<const Node*, std::uint32_t> numbers_;
  std::vector<Vertex> vertices_;
  Numbers results_;
  std::unique_ptr<Fusion> fusion_;
  mutable std::unordered_map<const Node*, std::unique_ptr<Stage>> stages_;
  mutable std::unordered_map<const Node*, Job> scalar_jobs_;
  std::int64_t program_print_;
  std::int64_t own_print_;
};

} // namespace weft::ranks

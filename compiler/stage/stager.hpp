// The state of `stage_arrays`, whose parts are in the files stage*.cpp.
#pragma once

#include <functional>
#include <unordered_map>

#include "compiler/stage/lower.hpp"
#include "compiler/stage/place.hpp"
#include "compiler/stage/regions.hpp"
#include "dsl/src/ir/known_numbers.hpp"

namespace weft::compiler {

class Stager {
public:
  Stager(const ir::Program& program, const Regions& regions, const Placements& placements,
         const std::vector<bool>& is_promoted, const ir::PlanExtents& plan_extents,
         detail::DeviceKind device, Plan& plan);

  void stage_program();

private:
  using Task = std::function<void()>;
  /// Scalars that the host has evaluated and checked.
  using Learnt = std::unordered_map<const ir::Node*, Value>;

  // stage.cpp: regions, inputs, and the values that the host needs.
  /// Does the tasks in order, as soon as the current one returns.
  void then(std::vector<Task> tasks);
  Task staging(const Region& region);
  void stage_item(const ir::Node* array);
  void stage_item(const Region* deferred);
  void force(const Region& deferred);
  /// Adds a step of control. What is computed and learnt in a scope is forgotten when it closes.
  void add_bracket(Step bracket);
  void add_input(const ir::Node& node);
  StoredArray allocate(const ir::Node& array, const Values& extents);
  /// For whichever of the two it will stand for.
  StoredArray allocate_with_unknown_extents(const ir::Node& array, const ir::Node& other);
  Values on_host(const ir::Node& array, const ir::Exprs& exprs);
  Value fetch(const Lowering& code, Value value);
  Value read_scalar(BufferId buffer);
  Value checked(Value value);

  // stage_kernels.cpp
  Value needed_only_if(Value keep, Value value);
  std::vector<Store> stores(const StoredArray& stored, Value offset, const Values& leaves,
                            Value keep);
  Map map_over(Lowering& code, const ir::Generate& form, const StoredArray& stored);
  [[nodiscard]] std::optional<BufferId> copied_buffer(const Store& store, Value size) const;
  void add_stage(const Lowering& code, KernelBody body, std::string_view reason = {});
  StoredArray store_scalar(const Lowering& code, const Values& leaves, std::string_view reason);
  std::vector<StoredArray>& allocate(const ir::Node& array,
                                     const std::vector<ir::Scan::Output>& outputs);
  Function store_outputs(Lowering& code, const std::vector<ir::Scan::Output>& outputs,
                         const ir::Exprs& parameters, const ir::Space& space, const Values& index);
  void store_if_smaller(const ir::Node& table, Value most_elements);
  void stage(const ir::Node& array, const ir::Generate& form);
  void stage(const ir::Node& array, const ir::Fold& form);
  void stage(const ir::Node& array, const ir::FoldSegments& form);
  void stage(const ir::Node& array, const ir::Sort& form);
  void stage(const ir::Node& array, const ir::Fourier& form);
  void stage(const ir::Node& array, const ir::Spread& form);
  void stage(const ir::Node& array, const ir::Scan& form);
  void stage(const ir::Node& array, const ir::Recur& form);
  void stage(const ir::Node& array, const ir::Compact& form);

  // stage_permute.cpp
  void stage(const ir::Node& array, const ir::Permute& form);
  void keep_only_winners(const Lowering& code, Permute& permute);

  // stage_control.cpp
  [[nodiscard]] std::vector<bool> find_host_state(const ir::Repeat& form) const;
  void assign(const ir::Node& control, const std::vector<StoredArray>& destinations,
              const ir::ArrayExprs& sources);
  std::vector<StoredArray> with_buffers(const ir::Node& loop, std::vector<StoredArray> state);
  Value loop_test(const ir::Node& loop, const ir::Expr& test);
  void stage(const ir::Node& array, const ir::Branch& form);
  void stage(const ir::Node& array, const ir::Repeat& form);
  void stage(const ir::Node& array, const ir::Foreign& form);
  void stage(const ir::Node& array, const ir::Part& form);

  /// These are bound already, or are not arrays, or have been transformed.
  template <class F>
    requires ir::ScalarForm<F> || ir::TransformedForm<F> || ir::OneOf<F, ir::Input, ir::Parameter>
  static void stage(const ir::Node& /*array*/, const F& /*form*/) {
    ir::internal_error("this form has no stage");
  }

  struct Deferred {
    std::size_t number;
    Learnt learnt;
  };

  const Regions& regions_;
  const Placements& placements_;
  std::optional<ir::KnownNumbers> known_; ///< If there are short extents.
  detail::DeviceKind device_;
  Plan& plan_;
  Graph& graph_;
  Environment environment_;
  std::unordered_map<std::uint32_t, std::size_t> inputs_; ///< Their places, by binding.
  std::vector<Task> agenda_; ///< The next is last. Regions nest too deeply for recursion.
  ScopedMap<BufferId, Value> scalars_read_;
  ScopedMap<Value, bool> passed_checks_;
  std::vector<Learnt> learnt_{1};                        ///< In each open scope.
  std::unordered_map<const Region*, Deferred> deferred_; ///< Those that have steps.
  std::vector<ir::Exprs> temporaries_; ///< Lowering knows nodes by address, so they must last.
  std::unordered_map<const ir::Node*, std::vector<StoredArray>> parts_;
};

} // namespace weft::compiler

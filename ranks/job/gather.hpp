// Reads whose indices only data can tell, or that are scattered.
//
// An inspector computes the entry that each look-up wants. A rank lists the distinct ones, asks
// their owners for them, and numbers each look-up by its place in that list. That is the plan. As
// long as it holds, a run only sends the entries, which arrive as a table in the list's order.
#pragma once

#include "ranks/job/job.hpp"

namespace weft::ranks {

struct GatherPlan {
  /// What the inspector computed it from.
  std::vector<std::weak_ptr<ir::Buffer>> buffers = {};
  std::string numbers = {};
  StoragePtr slots = {};

  std::int64_t generation = 0; ///< Equal on all ranks if they made their plans together.
  Cut owners = {};
  std::vector<std::int64_t> wanted = {};
  Cut wanted_of = {};
  Received asked = {};
};

/// Those that a world keeps between runs.
class GatherPlans {
public:
  GatherPlan& plan_for(std::shared_ptr<const Gather> gather, std::size_t round) {
    return plans_[{std::move(gather), round}];
  }
  std::int64_t next_generation() { return ++generation_; }
  /// Drops those whose indices are gone, or were never stored.
  void drop_stale();
  void clear() { plans_.clear(); }

private:
  std::map<std::pair<std::shared_ptr<const Gather>, std::size_t>, GatherPlan> plans_;
  std::int64_t generation_ = 0;
};

class Gather : public std::enable_shared_from_this<Gather> {
public:
  /// Null unless the look-ups can be listed beforehand: they run over a box, with no loop inside.
  static std::shared_ptr<Gather> of(const Blueprint& blueprint, const ReadGroup& group,
                                    const Survey& survey, const Exprs& extents, const Rows& rows,
                                    Type slot_type);

  /// The leading axes of the source, which name an entry. It holds all of the others.
  [[nodiscard]] std::size_t key_axes() const { return key_.size(); }
  [[nodiscard]] Type slot_type() const { return slot_type_; }
  /// Where the job's code finds a look-up's slot.
  [[nodiscard]] const Exprs& slot_index() const { return slot_index_; }
  /// Of the extents of the box.
  [[nodiscard]] const Bounds& lookups() const { return lookups_; }
  [[nodiscard]] double count_lookups(Range rows, const Bounds::Numbers& numbers) const;

  LocalProgram::Operand table(Context& context, const Held& source, const Share& share,
                              std::size_t round);

  struct Parts {
    ArrayExpr source;
    Exprs key;
    Exprs counters;
  };
  Gather(const Blueprint& blueprint, const Parts& parts, const Counters& counters, Exprs extents,
         Rows rows, Type slot_type);

private:
  Job& inspector();
  Job& server();
  /// Returns whether it still holds on this rank.
  bool note_inputs(Context& context, GatherPlan& plan, const Held& source, const Share& share);
  void inspect(Context& context, GatherPlan& plan, const Cut& owners, const Share& share);

  const Blueprint& blueprint_;
  ArrayExpr source_;
  Exprs key_;
  Exprs counters_;
  Exprs starts_;
  Exprs lengths_;
  Exprs slot_index_;
  Exprs extents_;
  Rows rows_;
  Type slot_type_;
  Bounds lookups_;
  ArrayExpr block_;
  ArrayExpr asked_ = detail::array_parameter({Type::I64}, 1);
  Expr first_entry_ = detail::scalar_parameter(Type::I64);
  std::optional<Job> inspector_;
  std::optional<Job> server_;
};

} // namespace weft::ranks

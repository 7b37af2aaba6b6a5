// Arrays that each rank computes for a range of rows, from whatever sources their code reads. All
// that passes between the ranks for that follows from the reads.
#pragma once

#include <map>

#include "ranks/job/local_program.hpp"

namespace weft::ranks {

/// Which operands the stage is done with, so that the job may overwrite them if they are dead.
enum class Operands : std::uint8_t { Keep, ReleaseBound, ReleaseAll };

class Job {
public:
  /// The host has checked `extents`.
  Job(const Blueprint& blueprint, ArrayExprs results, const Exprs& extents, Rows rows = {});
  Job(const Blueprint& blueprint, ArrayExprs results, const Split& split)
      : Job(blueprint, std::move(results), split.extents(), split.rows()) {}
  Job(Job&&) noexcept;
  ~Job();

  /// This rank's part of each result. They are null if it is idle, or if it has no rows and the
  /// share gives no extents.
  std::vector<StoragePtr> run(Context& context, const Share& share,
                              Operands operands = Operands::Keep);
  /// Every rank does all of it.
  std::vector<StoragePtr> run_whole(Context& context, Operands operands = Operands::Keep);

  /// As in a `Schedule`.
  double repeated_bytes(Context& context, const Share& share);

  enum class Following : std::uint8_t {
    Loosely, ///< The ranges ascend, and equal the source's if it has as many rows.
    Exactly  ///< They may descend too.
  };
  /// Ranges that keep the rows near those of the largest source, or else even ones.
  Cut cut_for(Context& context, std::int64_t rows, Following following = Following::Loosely);

  [[nodiscard]] const Survey& survey() const { return survey_; }
  /// The run's own function, for a job that is a `Foreign`.
  void set_function(std::uint32_t binding) { function_ = binding; }

private:
  class Run;
  /// What was worked out last, and the numbers that it followed from.
  template <class T>
  struct Cached {
    std::string key;
    std::optional<T> value;
  };
  struct Prepared {
    Schedule schedule;
    LocalProgram* program;
    std::vector<LocalProgram::Operand> whole_operands;
  };

  const Footprint& footprint_of(std::size_t group);
  Gather* gather_for(std::size_t group, const Held& source);
  std::vector<GroupFacts> facts_of(Context& context, const std::vector<Held>& sources,
                                   ir::Key& key);
  const Prepared& prepare(Context& context, const Share& share, const std::vector<Held>& sources);

  const Blueprint& blueprint_;
  ArrayExprs results_;
  Exprs extents_;
  Rows rows_;
  Survey survey_;
  std::vector<ReadGroup> groups_;
  std::optional<std::uint32_t> function_;
  // Most jobs need few of these, so they are made on demand.
  std::vector<std::optional<Footprint>> footprints_;
  std::map<std::pair<std::size_t, Type>, std::shared_ptr<Gather>> gathers_;
  std::map<std::pair<std::vector<Way>, std::vector<const Gather*>>, LocalProgram> programs_;
  Cached<Prepared> prepared_;
  Cached<Cut> cut_;
};

} // namespace weft::ranks

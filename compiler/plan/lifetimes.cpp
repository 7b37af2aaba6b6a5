// Allocates each buffer before its first write, and releases it after its last use. A launch that
// is the last to read a buffer may overwrite it. The copy that starts an update is skipped if the
// original is not needed afterwards, or only by kernels that the update spares.
#include <algorithm>

#include "compiler/passes.hpp"
#include "compiler/plan/last_uses.hpp"

namespace weft::compiler {
namespace {

using BufferIds = std::vector<BufferId>;
using Moves = std::vector<Assign::Move<BufferId>>;

bool has(const BufferIds& buffers, BufferId buffer) {
  return std::ranges::count(buffers, buffer) != 0;
}

/// Finds whether updates can take over the arrays that they start from.
class Inheritance {
public:
  Inheritance(Plan& plan, const std::vector<BufferIds>& releases)
      : plan_(plan), releases_(releases) {}

  /// For the copy at that position. If there is none, the copies say why they are made.
  std::optional<Inherit> find(std::size_t at) {
    const Launch& copy = std::get<Launch>(plan_.steps[at]);
    Inherit inherit{{}, plan_.graph.boolean(true)};
    std::string_view obstacle;
    for (const Store& store : std::get<Map>(copy.kernel->body).element.stores) {
      const BufferId from = copy.buffers[copy.kernel->graph[store.value].immediate];
      if (plan_.buffers[from].is_oversized ||
          std::ranges::count(inherit.buffers, from, &Moves::value_type::from) != 0) {
        obstacle = "the update needs a copy, since the original has no memory of its own";
      } else if (!is_given_up(from, at, inherit.condition)) {
        obstacle = "the update needs a copy, since the original is needed later";
      }
      const BufferId to = copy.buffers[store.buffer];
      inherit.buffers.push_back({to, from});
      // It may be a copy of only the first part.
      const Value is_whole =
          plan_.graph.apply(Op::Eq, plan_.buffers[from].count, plan_.buffers[to].count);
      inherit.condition = plan_.graph.apply(Op::And, inherit.condition, is_whole);
    }
    for (const auto& [to, from] : inherit.buffers) {
      plan_.buffers[to].reason =
          obstacle.empty() ? "the update needs a copy while the original has another holder"
                           : obstacle;
    }
    return obstacle.empty() ? std::optional(inherit) : std::nullopt;
  }

private:
  /// Whether all that read the buffer after the copy are spared. Adds their conditions.
  bool is_given_up(BufferId buffer, std::size_t copy, Value& condition) const {
    for (std::size_t at = copy; at != plan_.steps.size(); ++at) {
      const auto* launch = std::get_if<Launch>(&plan_.steps[at]);
      if (launch == nullptr) return false;
      if (at != copy && has(launch->buffers, buffer)) {
        const auto spared = std::ranges::find(launch->spared, buffer, &Spared::buffer);
        if (spared == launch->spared.end()) return false;
        condition = plan_.graph.apply(Op::And, condition, spared->condition);
      }
      if (has(releases_[at], buffer)) return true;
    }
    return false;
  }

  Plan& plan_;
  const std::vector<BufferIds>& releases_;
};

/// Those of `dying` that `output` may overwrite.
BufferIds overwritable(const Plan& plan, const Launch& launch, BufferId output, BufferIds dying) {
  const auto bytes_of = [&](BufferId buffer) { return ir::bytes_of(plan.buffers[buffer].type); };
  const BufferIds written = buffers_written(launch);
  std::erase_if(dying, [&](BufferId input) {
    return !has(launch.buffers, input) || has(written, input) ||
           bytes_of(input) != bytes_of(output) || !reads_in_place(launch, input, output);
  });
  return dying;
}

} // namespace

void add_lifetimes(Plan& plan) {
  const std::vector<BufferIds> releases = find_last_uses(plan);
  Inheritance inheritance(plan, releases);
  std::vector<bool> is_written(plan.buffers.size());
  Steps steps;
  for (std::size_t at = 0; at != plan.steps.size(); ++at) {
    Step& step = plan.steps[at];
    const auto* launch = std::get_if<Launch>(&step);
    const auto inherit =
        launch != nullptr && launch->starts_update ? inheritance.find(at) : std::nullopt;
    if (inherit) steps.emplace_back(*inherit);
    for (const BufferId buffer : buffers_written(step)) {
      if (!is_written[buffer] && !is<Assign>(step))
        steps.emplace_back(Allocate{buffer, launch != nullptr
                                                ? overwritable(plan, *launch, buffer, releases[at])
                                                : BufferIds{}});
      is_written[buffer] = true;
    }
    steps.push_back(std::move(step));
    if (inherit) steps.emplace_back(End{});
    for (const BufferId buffer : releases[at]) steps.emplace_back(Release{buffer});
  }
  plan.steps = std::move(steps);
}

} // namespace weft::compiler

#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/executor.hpp"

namespace weft::jit {

/// Plans by the structure of their program.
///
/// A slot starts as a constant, so that `x % 256` folds. When its structure comes back with
/// another value there, the slot is promoted to an argument for good. Earlier plans stay, for the
/// values that they were made with.
class PlanCache {
public:
  using Planner =
      std::function<std::shared_ptr<const Executor>(const std::vector<bool>& is_promoted)>;

  std::shared_ptr<const Executor> find(const ir::Program& program, const Planner& plan);

private:
  struct Candidate {
    std::vector<bool> is_promoted;
    std::shared_ptr<const Executor> executor;
  };

  struct Structure {
    std::mutex mutex;
    std::vector<ir::Bits> first_scalars;
    std::vector<Candidate> candidates; ///< Each promotes more slots than the one before.
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Structure> structures_;
};

} // namespace weft::jit

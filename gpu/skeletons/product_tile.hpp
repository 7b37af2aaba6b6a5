// A block's tile of a contraction: how the factors lie in shared memory, and which thread has which
// totals. There is one kind for any term, and one for the matrix unit.
#pragma once

#include <memory>

#include "gpu/product_schedule.hpp"
#include "gpu/skeletons/thread.hpp"

namespace weft::gpu {

/// One stage of a factor in shared memory.
struct FactorLayout {
  FactorLayout(ProductShape shape, const compiler::Factor& factor, int line_count);

  template <class Line, class Term>
  [[nodiscard]] auto place(Line line, Term term) const {
    return runs_along_terms ? line * pitch + term : term * pitch + line;
  }

  int lines;
  bool runs_along_terms;
  int pitch;
  int size;
};

struct StagedFactor {
  FactorLayout layout;
  jit::Pointers values;
};

/// A thread's totals are some strips of columns in each of some rows. Positions are `Type::I32`.
class ProductTile {
public:
  virtual ~ProductTile() = default;

  /// Adds the first `count` terms of a stage. The factors are zeros after those.
  virtual void add(const StagedFactor& left, const StagedFactor& right, jit::Reg count) = 0;
  /// In the block's tile.
  [[nodiscard]] virtual jit::Reg row(jit::Reg number) const = 0;
  [[nodiscard]] virtual jit::Reg column(int strip) const = 0;

  std::vector<std::vector<jit::Vars>> totals;
};

std::unique_ptr<ProductTile> make_tile(jit::KernelEmitter& kernel, const Thread& thread,
                                       ProductShape shape, const Geometry& geometry);

} // namespace weft::gpu

#include "gpu/skeletons/product_tile.hpp"

namespace weft::gpu {

using namespace jit;

namespace {

std::vector<std::vector<Vars>> identities(KernelEmitter& kernel, int rows, int strips, int lanes) {
  std::vector<std::vector<Vars>> totals(rows);
  for (auto& row : totals)
    for (int strip = 0; strip != strips; ++strip) row.emplace_back(kernel.identities(lanes));
  return totals;
}

/// A thread's rows and columns come in strips, a whole side of threads apart, so that a warp's
/// loads of shared memory are wide and meet in no bank.
class RegisterTile final : public ProductTile {
public:
  RegisterTile(KernelEmitter& kernel, const Thread& thread, ProductShape shape, int side)
      : kernel_(kernel), b_(kernel.builder()), depth_(shape.depth), side_(side),
        lanes_(std::min<int>(shape.lanes, shape.columns / side)) {
    const int warp_columns = std::clamp(thread.warp_size() / 4, 1, side);
    const int warps_across = side / warp_columns;
    const Reg warp = narrow(thread.warp_in_block());
    const Reg in_warp = narrow(thread.in_warp());
    row_ = (warp / warps_across * (thread.warp_size() / warp_columns) + in_warp / warp_columns) *
           lanes_;
    column_ = (warp % warps_across * warp_columns + in_warp % warp_columns) * lanes_;
    totals = identities(kernel, shape.rows / side, shape.columns / side / lanes_, lanes_);
  }

  /// Zeros are not neutral for every term, so a short stage takes a loop.
  void add(const StagedFactor& left, const StagedFactor& right, Reg count) override {
    b_.if_(
        count == depth_,
        [&] {
          for (int term = 0; term != depth_; ++term) add_term(left, right, like(count, term));
        },
        [&] { b_.for_(like(count, 0), count, [&](Reg term) { add_term(left, right, term); }); },
        Builder::Odds::Likely);
  }

  [[nodiscard]] Reg row(Reg number) const override {
    return row_ + (number & -lanes_) * side_ + (number & (lanes_ - 1));
  }
  [[nodiscard]] Reg column(int strip) const override { return column_ + strip * side_ * lanes_; }

private:
  void add_term(const StagedFactor& left, const StagedFactor& right, Reg term) {
    const auto strips_of = [&](const StagedFactor& factor, Reg first) {
      std::vector<Regs> strips;
      for (int line = 0; line != factor.layout.lines; line += side_ * lanes_) {
        Regs& strip = strips.emplace_back();
        for (const Pointer values : factor.values)
          strip.push_back(b_.load(values + first + factor.layout.place(like(term, line), term),
                                  lanes_, {.alignment = lanes_}));
      }
      return strips;
    };
    const std::vector<Regs> rows = strips_of(left, row_);
    const std::vector<Regs> columns = strips_of(right, column_);
    for (int row = 0; row != std::ssize(totals); ++row) {
      Regs own = rows[row / lanes_];
      for (Reg& value : own) value = b_.splat(b_.lane(value, b_.index(row % lanes_)), lanes_);
      for (std::size_t strip = 0; strip != columns.size(); ++strip)
        totals[row][strip].set(with_term(kernel_, totals[row][strip].get(), own, columns[strip]));
    }
  }

  KernelEmitter& kernel_;
  Builder& b_;
  int depth_;
  int side_;
  int lanes_;
  Reg row_;
  Reg column_;
};

/// The warps stand in two rows, and each has a rectangle of units.
class UnitTile final : public ProductTile {
public:
  UnitTile(KernelEmitter& kernel, const Thread& thread, ProductShape shape, Type factors)
      : b_(kernel.builder()), intrinsics_(thread.intrinsics()), unit_(thread.warp_size(), factors),
        depth_(shape.depth), in_warp_(narrow(thread.in_warp())) {
    const int warps_across = thread.warps_per_block() / 2;
    const Reg warp = narrow(thread.warp_in_block());
    row_ = warp / warps_across * (shape.rows / 2);
    column_ = warp % warps_across * (shape.columns / warps_across);
    totals = identities(kernel, shape.rows / unit_.rows,
                        2 * shape.columns / warps_across / unit_.columns, 2);
  }

  void add(const StagedFactor& left, const StagedFactor& right, Reg /*count*/) override {
    for (int term = 0; term != depth_; term += unit_.terms) {
      const auto fragment = [&](const StagedFactor& factor, Reg first, int line) {
        const FactorLayout& layout = factor.layout;
        return intrinsics_.load_fragment(
            {factor.values.front() + layout.place(first, like(first, 0)) + layout.place(line, term),
             layout.pitch, layout.runs_along_terms, &factor == &right, in_warp_});
      };
      std::vector<Regs> columns;
      for (int across = 0; 2 * across != std::ssize(totals.front()); ++across)
        columns.push_back(fragment(right, column_, across * unit_.columns));
      for (int down = 0; 2 * down != std::ssize(totals); ++down) {
        const Regs rows = fragment(left, row_, down * unit_.rows);
        for (int across = 0; across != std::ssize(columns); ++across)
          multiply_add(rows, columns[across], down, across);
      }
    }
  }

  [[nodiscard]] Reg row(Reg number) const override {
    return row_ + number * (unit_.rows / 2) + in_warp_ / unit_.group_size;
  }
  [[nodiscard]] Reg column(int strip) const override {
    return column_ + in_warp_ % unit_.group_size * 2 + strip * (unit_.columns / 2);
  }

private:
  void multiply_add(const Regs& left, const Regs& right, int down, int across) {
    const auto pair = [&](int k) -> const Vars& {
      return totals[2 * down + k % 2][2 * across + k / 2];
    };
    Regs own;
    for (int k = 0; k != 8; ++k) own.push_back(b_.lane(pair(k / 2).get().front(), b_.index(k % 2)));
    own = intrinsics_.multiply_add(left, right, own);
    for (int k = 0; k != 8; k += 2)
      pair(k / 2).set({b_.with_lane(b_.splat(own[k], 2), 1, own[k + 1])});
  }

  Builder& b_;
  const Intrinsics& intrinsics_;
  MatrixUnit unit_;
  int depth_;
  Reg in_warp_;
  Reg row_; ///< Of the warp, as is `column_`.
  Reg column_;
};

} // namespace

/// A matrix unit reads either way, so its factors stay as they come. The padding spreads
/// neighbouring lines over the banks.
FactorLayout::FactorLayout(ProductShape shape, const compiler::Factor& factor, int line_count)
    : lines(line_count), runs_along_terms(shape.uses_matrix_unit && factor.runs_along_terms),
      pitch((runs_along_terms ? shape.depth : lines) + std::max<int>(shape.lanes, 4)),
      size(static_cast<int>(round_up(pitch * (runs_along_terms ? lines : shape.depth), 16))) {}

std::unique_ptr<ProductTile> make_tile(KernelEmitter& kernel, const Thread& thread,
                                       ProductShape shape, const Geometry& geometry) {
  if (!shape.uses_matrix_unit)
    return std::make_unique<RegisterTile>(kernel, thread, shape, threads_on_side(geometry));
  return std::make_unique<UnitTile>(kernel, thread, shape,
                                    kernel.leaves().front() == Type::F64 ? Type::F64 : Type::F16);
}

} // namespace weft::gpu

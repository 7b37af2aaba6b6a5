#pragma once

#include "jit/codegen/kernel_emitter.hpp"
#include "jit/skeleton/butterfly.hpp"
#include "jit/skeleton/fourier_plan.hpp"

namespace weft::jit {

/// Where a pass of a Fourier transform gets its elements, and where it puts its results. Strips are
/// of a row and a column, and run the way that the shape says.
class FourierEnds {
public:
  /// Reads the pass's `FourierWords`.
  FourierEnds(KernelEmitter& kernel, FourierShape shape, FourierPass pass);

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Reg rows() const { return words_.rows; }
  [[nodiscard]] Strip strip(Reg row, Reg column, int lanes, Reg count) const;

  /// The other lanes are zeros.
  Complex load(const Strip& strip);
  void store(const Strip& strip, Complex value);

private:
  [[nodiscard]] Reg columns_of(const Strip& strip) const;
  Complex chirp(Reg column);
  /// Calls `body` on the part of the strip that is not padding, if there is one.
  void within_row(Strip strip, const std::function<void(const Strip&)>& body);
  [[nodiscard]] std::array<Pointer, 2> parts_at(Reg buffer, Reg rows, Reg row, Reg column) const;
  Complex load_from(const std::array<Pointer, 2>& parts, const Strip& strip);

  KernelEmitter& kernel_;
  Builder& b_;
  FourierShape shape_;
  FourierPass pass_;
  Type type_;
  Reg length_; ///< Of the user's rows.
  FourierWords<Reg> words_;
};

} // namespace weft::jit

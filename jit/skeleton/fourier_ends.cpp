#include "jit/skeleton/fourier_ends.hpp"

namespace weft::jit {

using Sink = FourierPass::Sink;

FourierEnds::FourierEnds(KernelEmitter& kernel, FourierShape shape, FourierPass pass)
    : kernel_(kernel), b_(kernel.builder()), shape_(shape), pass_(pass),
      type_(kernel.types_of(kernel.element().results).front()),
      length_(kernel.extents<RecurExtents>().length),
      words_(kernel.read_words<FourierWords<Reg>>()) {}

Strip FourierEnds::strip(Reg row, Reg column, int lanes, Reg count) const {
  return {{row, column}, shape_.way == FourierShape::Way::AlongRows ? 1U : 0U, lanes, count, 1};
}

Reg FourierEnds::columns_of(const Strip& strip) const {
  return strip.indices[1] + b_.iota(Type::I64, strip.axis == 1 ? strip.lanes : 1);
}

/// exp(-pi i `column`² / the length). The square is the sum of two doubles, so that it is exact.
Complex FourierEnds::chirp(Reg column) {
  const Reg k =
      b_.cast(Type::F64, shape_.length <= INT32_MAX ? b_.cast(Type::I32, column) : column);
  const Reg whole = b_.cast(Type::F64, length_ * 2);
  const Reg square = k * k;
  const Reg turns = b_.apply(Op::Rint, {square * (real_like(k, -1) / whole)});
  const Reg rest = b_.apply(Op::Fma, {turns, whole, square}) +
                   b_.apply(Op::Fma, {k, k, b_.apply(Op::Neg, {square})});
  return unit_root(type_, b_.select(rest < real_like(k, 0), rest + whole, rest), whole);
}

void FourierEnds::within_row(Strip strip, const std::function<void(const Strip&)>& body) {
  const Reg left = length_ - strip.indices[1];
  if (strip.axis == 1 && strip.lanes != 1) strip.count = min(strip.count, left);
  b_.if_(left > 0, [&] { body(strip); });
}

/// Scratch memory is laid out so that strips are contiguous.
std::array<Pointer, 2> FourierEnds::parts_at(Reg buffer, Reg rows, Reg row, Reg column) const {
  const Pointer real = b_.pointer(type_, buffer) + (shape_.way == FourierShape::Way::AlongRows
                                                        ? row * shape_.length + column
                                                        : column * rows + row);
  return {real, real + rows * shape_.length};
}

Complex FourierEnds::load_from(const std::array<Pointer, 2>& parts, const Strip& strip) {
  const Vars value(zeros(b_, {type_, type_}, strip.lanes));
  const auto load_lanes = [&](Reg mask) {
    value.set({b_.load_masked(parts[0], b_.index(0), mask, strip.lanes),
               b_.load_masked(parts[1], b_.index(0), mask, strip.lanes)});
  };
  b_.if_(
      strip.count == strip.lanes, [&] { load_lanes(b_.boolean(true)); },
      [&] { load_lanes(b_.first_lanes(strip.count, strip.lanes)); }, Builder::Odds::Likely);
  return {value.get()[0], value.get()[1]};
}

Complex FourierEnds::load(const Strip& strip) {
  const Reg row = strip.indices[0];
  const Reg column = strip.indices[1];
  switch (pass_.source) {
    case FourierPass::Source::Element: {
      const Regs parts = kernel_.results(kernel_.element(), strip);
      return {parts[0], parts[1]};
    }
    case FourierPass::Source::Chirp: {
      const Reg distance = min(columns_of(strip), like(column, shape_.length) - columns_of(strip));
      const auto [real, imaginary] = conjugate(chirp(distance));
      const Regs parts = b_.splat(
          b_.select(distance < length_, {real, imaginary}, zeros(b_, {type_, type_})), strip.lanes);
      return {parts[0], parts[1]};
    }
    case FourierPass::Source::ChirpedElement: {
      const Vars parts(zeros(b_, {type_, type_}, strip.lanes));
      within_row(strip,
                 [&](const Strip& real) { parts.set(kernel_.results(kernel_.element(), real)); });
      return Complex{parts.get()[0], parts.get()[1]} * chirp(columns_of(strip));
    }
    case FourierPass::Source::Product: {
      const Strip along = strip.axis == 1 ? strip : this->strip(row, column, 1, b_.index(1));
      return conjugate(load_from(parts_at(words_.from, rows(), row, column), strip) *
                       load_from(parts_at(words_.filter, b_.index(1), b_.index(0), column), along));
    }
    case FourierPass::Source::Scratch: break;
  }
  return load_from(parts_at(words_.from, rows(), row, column), strip);
}

void FourierEnds::store(const Strip& strip, Complex value) {
  const compiler::Function& finish = kernel_.body<compiler::Fourier>().finish;
  if (pass_.sink == Sink::Finish) {
    kernel_.visit(finish, strip, {value.real, value.imaginary});
  } else if (pass_.sink == Sink::ChirpedFinish) {
    within_row(strip, [&](const Strip& own) {
      const auto [real, imaginary] = conjugate(value) * chirp(columns_of(own));
      const Reg scale = real_like(real, 1 / static_cast<double>(shape_.length));
      kernel_.visit(finish, own, {real * scale, imaginary * scale});
    });
  } else {
    const auto parts = parts_at(words_.to, rows(), strip.indices[0], strip.indices[1]);
    const auto store_lanes = [&](Reg mask) {
      b_.store_masked(parts[0], value.real, mask);
      b_.store_masked(parts[1], value.imaginary, mask);
    };
    b_.if_(
        strip.count == strip.lanes, [&] { store_lanes(b_.boolean(true)); },
        [&] { store_lanes(b_.first_lanes(strip.count, strip.lanes)); }, Builder::Odds::Likely);
  }
}

} // namespace weft::jit

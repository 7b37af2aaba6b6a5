// Mistakes in updates, reductions over several axes, vmap and recurrences.
#include <weft/weft.hpp>

using namespace weft;

void misuse_nesting(const Acc<Vector<int>>& v, const Acc<Matrix<int>>& m) {
#ifdef AT_ARITY // at needs one argument for each axis
  std::ignore = m.at(0).set(1);
#endif
#ifdef AT_WITH_HIGHER_RANK // more axes than the part
  std::ignore = m.at(0, all).set(m);
#endif
#ifdef AT_WITH_OTHER_TYPE // the array's element type
  std::ignore = m.at(0, all).set(cast<float>(v));
#endif
#ifdef AXIS_TWICE // each axis is reduced only once
  sum<0, 0>(m);
#endif
#ifdef EDGE_FOR_TOO_FEW_AXES // one rule for each axis
  stencil([](auto w) { return w(0, 1); }, boundary::each(boundary::wrap), m);
#endif
#ifdef VMAP_OF_TOO_FEW // takes a slice of each array
  vmap([](auto row) { return row; }, m, v);
#endif
#ifdef RECUR_WITHOUT_TUPLE // returns std::tuple
  recur([](auto s, auto x) { return s + x; }, 0, v);
#endif
#ifdef RECUR_FROM_WRONG_RANK // a state for each row
  recur([](auto s, auto x) { return std::tuple{s, x}; }, m, m);
#endif
#ifdef RECUR_WITH_ARRAY_AS_STATE // write the(a)
  recur([&](auto s, auto x) { return std::tuple{s + sum(v * x), x}; }, 0, v);
#endif
  std::ignore = std::tie(v, m);
}

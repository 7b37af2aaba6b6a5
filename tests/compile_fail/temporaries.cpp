// Assignments that would be lost, and views that would dangle.
#include <weft/weft.hpp>

using namespace weft;

struct Spot {
  int x;
  std::array<int, 2> items;
};
WEFT_STRUCT(Spot, x, items);

void misuse_temporaries(Acc<Vector<int>> v, Acc<Vector<Spot>> spots,
                        Acc<Vector<std::tuple<int, int>>> pairs,
                        Acc<Vector<std::complex<float>>> zs, Shape<1> extents) {
#ifdef ASSIGNMENT_TO_ELEMENT // with_at_and_set_or_with_where
  v(0) = 1;
#endif
#ifdef ASSIGNMENT_TO_SLICE // with_at_and_set_or_with_where
  slice(v, range(0, 1)) = v;
#endif
#ifdef ASSIGNMENT_TO_EXTENT // with_at_and_set_or_with_where
  extents[0] = 1;
#endif
#ifdef ASSIGNMENT_TO_SHAPE // with_at_and_set_or_with_where
  v.shape() = extents;
#endif
#ifdef ASSIGNMENT_TO_STRUCT_ELEMENT // with_at_and_set_or_with_where
  spots(0) = Spot{};
#endif
#ifdef ASSIGNMENT_TO_MEMBER // with_at_and_set_or_with_where
  spots(0).x = 1;
#endif
#ifdef ASSIGNMENT_TO_ITEM // with_at_and_set_or_with_where
  spots(0).items[1] = 1;
#endif
#ifdef ASSIGNMENT_TO_FIELD // with_at_and_set_or_with_where
  get<0>(pairs(0)) = 1;
#endif
#ifdef ASSIGNMENT_TO_REAL_PART // with_at_and_set_or_with_where
  zs(0).real() = 1;
#endif
#ifdef ADDITION_TO_ELEMENT // with_at_and_set_or_with_where
  v(0) += 1;
#endif
#ifdef ADDITION_TO_SLICE // with_at_and_set_or_with_where
  take(1, v) += 1;
#endif
#ifdef INCREMENT_OF_ELEMENT // with_at_and_set_or_with_where
  v(0)++;
#endif
#ifdef VIEW_OF_TEMPORARY // give_it_a_name
  view_of(default_backend(), run(v));
#endif
}

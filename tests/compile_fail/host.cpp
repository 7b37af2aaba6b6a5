// Mistakes in host arrays, and in running programs.
#include <iostream>
#include <list>
#include <string>

#include <weft/weft.hpp>

using namespace weft;

struct Unfinished {
  float x;
  std::complex<float> z;
  int id;
};
#ifdef STRUCT_WITH_UNLISTED_MEMBER // must list every member
WEFT_STRUCT(Unfinished, x, z);
#else
WEFT_STRUCT(Unfinished, x, z, id);
#endif

struct Tag {};
struct Derived : Tag, Unfinished {
  std::array<int, 2> more;
};
WEFT_STRUCT(Derived, x, z, id, more);

const Vector<Unfinished> unfinished;
const Vector<Derived> derived;

void misuse_host(const Vector<int>& v, const Vector<std::tuple<int, int>>& pairs,
                 const std::list<int>& list) {
#ifdef STRING_ELEMENTS // not an element type
  Vector<std::string> wrong;
#endif
#ifdef EXP_OF_POINTER // not an element type
  Exp<int*> wrong;
#endif
#ifdef HOST_READ_ARITY // one index for each axis
  v(0, 0);
#endif
#ifdef HOST_READ_BY_EXP // read use(array)
  v(Index(0));
#endif
#ifdef HOST_SHAPE_ARITY // one extent for each axis
  Matrix<int>({1, 2, 3}, list);
#endif
#ifdef SPAN_OF_TUPLES // span() is for primitive elements
  auto elements = pairs.span();
#endif
#ifdef BORROW_OF_TEMPORARY // cannot borrow a temporary
  borrow(std::vector<int>{1, 2});
#endif
#ifdef BORROW_OF_LIST // needs contiguous memory
  borrow(list);
#endif
#ifdef USE_OF_CONTAINER // view a container with borrow(range)
  use(std::vector<float>{1, 2});
#endif
#ifdef ASSIGNMENT_TO_HOST_ARRAY // an Array never changes
  Vector<int> copy = v;
  copy += 1;
#endif
#ifdef EQUALITY_OF_OTHER_TYPES // write use(a) == b
  v == Vector<float>();
#endif
#ifdef COND_ON_HOST_ARRAYS // use where(c, a, b)
  cond(true, v, v);
#endif
#ifdef PRINT_OF_ACC // run_it_and_print_the_result
  std::cout << use(v);
#endif
#ifdef PRINT_OF_EXP // run_unit_of_it_and_print_the_result
  std::cout << the(sum(v));
#endif
#ifdef RUN_INTO_CONST // into const elements
  run_into(v.span(), v);
#endif
#ifdef RUN_INTO_TEMPORARY // into a temporary container
  run_into(std::vector<int>(2), v);
#endif
#ifdef RUN_INTO_OTHER_TYPE // the result's element type
  run_into(std::span<float>(), v);
#endif
#ifdef RUN_INTO_OTHER_RANK // the result's rank
  run_into(MemoryView<int, 2>(), v);
#endif
#ifdef RUN_OF_EXP // with unit(x)
  run(Index(1));
#endif
#ifdef RUN_OF_HOST_ARRAY // with use(array)
  run(v);
#endif
#ifdef COMPILE_OF_GENERIC_LAMBDA // type written out
  compile([](auto xs) { return xs; });
#endif
#ifdef COMPILE_WITH_HOST_PARAMETER // parameters are Acc
  compile([](int x) { return unit(x); });
#endif
}

// Mistakes in scalar code.
#include <weft/weft.hpp>

using namespace weft;

void misuse_scalars(Exp<int> i, Exp<unsigned> u, Exp<float> x, Exp<std::tuple<int, int>> pair) {
#ifdef EXP_IN_IF // an_Exp_has_no_value_yet
  if (i > 0) return;
#endif
#ifdef EXP_AS_HOST_VALUE // Exp<int>
  const int host = i;
#endif
#ifdef SIGNED_WITH_UNSIGNED // mixing signed and unsigned
  i + u;
#endif
#ifdef SIGNED_COMPARED_WITH_UNSIGNED // mixing signed and unsigned
  i < u;
#endif
#ifdef FLOAT_REMAINDER // takes integers
  x % 2;
#endif
#ifdef FLOAT_SHIFT // takes integers
  i << x;
#endif
#ifdef TUPLE_ARITHMETIC // takes numbers
  std::ignore = pair * pair;
#endif
#ifdef TUPLE_PLUS_NUMBER // takes numbers
  pair + 1;
#endif
#ifdef SUM_OF_UNLIKE_TUPLES // must have the same type
  pair + Exp<std::tuple<int, float>>();
#endif
#ifdef SUM_OF_BOOL_FIELDS // a bool field cannot hold a sum
  Exp<std::tuple<int, bool>>() + std::tuple{1, true};
#endif
#ifdef NARROWING_ASSIGNMENT // must keep its variable's type
  i += 0.5;
#endif
#ifdef FLOAT_FOR_INTEGER // cannot stand for an integer
  i = 0.5;
#endif
#ifdef EXP_OF_OTHER_TYPE // Exp<float>
  const Exp<float> converted = i;
#endif
#ifdef CAST_OF_TUPLE // cast converts between primitive types
  cast<int>(pair);
#endif
#ifdef BIT_CAST_TO_OTHER_SIZE // of its operand's size
  bit_cast<double>(x);
#endif
#ifdef INTEGER_CONDITION // a condition must be an Exp<bool>
  cond(i, 1, 2);
#endif
#ifdef UNLIKE_ARMS // arms of cond must have the same type
  cond(i > 0, pair, 1);
#endif
#ifdef STEP_OF_OTHER_TYPE // must have the type of
  iterate(3, [&](Exp<int>) { return x; }, i);
#endif
#ifdef STEP_WITH_FEWER_FIELDS // must have the type of
  iterate(3, [&](auto) { return std::tuple{i}; }, pair);
#endif
#ifdef STEP_ON_OTHER_STATE // an Exp of the initial value's type
  iterate(3, [](Exp<float> state) { return state; }, i);
#endif
#ifdef FOR_LOOP_WITHOUT_INDEX // for_loop's function takes an Index
  for_loop(0, 3, [](Exp<int> state) { return state; }, i);
#endif
#ifdef FLOAT_COUNT // must be an integer
  iterate(x, [](Exp<int> state) { return state; }, i);
#endif
}

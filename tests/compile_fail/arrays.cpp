// Mistakes in array operations.
#include <weft/weft.hpp>

using namespace weft;

void misuse_arrays(Acc<Vector<int>> v, Acc<Vector<float>> floats, Acc<Matrix<int>> m) {
#ifdef ACC_OF_ELEMENT // Acc takes an array type
  Acc<int> wrong;
#endif
#ifdef TOO_FEW_INDICES // one index for each axis
  m(0);
#endif
#ifdef FLOAT_INDEX // must be an integer
  v(0.5);
#endif
#ifdef THE_OF_VECTOR // reads a rank-0 array
  the(v);
#endif
#ifdef RANK_NINE // rank is 0 to 8
  shape(1, 1, 1, 1, 1, 1, 1, 1, 1);
#endif
#ifdef GENERATE_ARITY // one Index for each axis
  generate(shape(2, 2), [](Index i) { return i; });
#endif
#ifdef MAP_OF_OTHER_TYPE // an Exp of each array's element type
  map([](Exp<float> x) { return x; }, v);
#endif
#ifdef MAP_ON_HOST_VALUES // an Exp of each array's element type
  map([](int x) { return x; }, v);
#endif
#ifdef MAP_RETURNS_ARRAY // read a rank-0 array with the(array)
  map([&](Exp<int>) { return sum(v); }, v);
#endif
#ifdef MAP_RETURNS_NOTHING // must return a value
  map([](Exp<int>) {}, v);
#endif
#ifdef ZIP_OF_UNEQUAL_RANKS // must have equal ranks
  zip(v, m);
#endif
#ifdef UNZIP_OF_NUMBERS // an array of tuples or structs
  unzip(v);
#endif
#ifdef COND_ON_ARRAYS // use where(c, a, b)
  cond(v > 0, v, v);
#endif
#ifdef ARRAY_IN_IF // an_Acc_has_no_value_yet
  if (sum(v) > 0) return;
#endif
#ifdef FLOAT_SEED // cannot stand for an integer
  fold(std::plus{}, 0.5, v);
#endif
#ifdef COMBINER_ARITY // takes two Exps
  fold1([](Exp<int> x) { return x; }, v);
#endif
#ifdef COMBINER_OF_OTHER_TYPE // must have the type of
  fold1(std::less{}, v);
#endif
#ifdef MISSING_AXIS // does not have this axis
  sum<2>(m);
#endif
#ifdef FOLD_OF_SCALAR // a rank-0 array has none
  sum(sum(v));
#endif
#ifdef TRANSPOSE_OF_VECTOR // rank 2 or more
  transpose(v);
#endif
#ifdef GATHER_FROM_SCALAR // gather picks along the first axis
  gather(v, sum(v));
#endif
#ifdef GATHER_BY_FLOATS // must be an integer
  gather(floats, v);
#endif
#ifdef INDEX_WITHOUT_IX // is built with ix
  backpermute(shape(2), [](Index i) { return i; }, m);
#endif
#ifdef INDEX_OF_OTHER_RANK // has another rank
  backpermute(shape(2), [](Index i) { return ix(i, i); }, v);
#endif
#ifdef PERMUTE_OF_OTHER_TYPE // the same element type
  permute(std::plus{}, v, [](Index i) { return i; }, floats);
#endif
#ifdef SCATTER_OF_OTHER_TYPE // the same element type
  scatter(v, v, floats);
#endif
#ifdef SCATTER_INTO_MATRIX // scatter writes to a Vector
  scatter(v, m, v);
#endif
}

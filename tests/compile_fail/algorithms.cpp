// Mistakes in scans, filters, sorting and array-level control.
#include <weft/weft.hpp>

using namespace weft;

void misuse_algorithms(Acc<Vector<int>> v, Acc<Vector<float>> floats, Acc<Matrix<int>> m) {
#ifdef SCAN_OF_SCALAR // a rank-0 array has none
  scanl1(std::plus{}, unit(1));
#endif
#ifdef FLOAT_LENGTHS // a Vector of integers
  fold_seg(std::plus{}, 0, v, floats);
#endif
#ifdef FILTER_BY_NUMBER // must be an Exp<bool>
  filter([](Exp<int> x) { return x; }, v);
#endif
#ifdef UNIQUE_OF_MATRIX // takes a Vector of keys
  unique(m);
#endif
#ifdef MATMUL_OF_TWO_TYPES // one element type
  matmul(m, cast<std::int8_t>(m));
#endif
#ifdef EINSUM_WITHOUT_ARROW // einsum's string has letters for each operand
  einsum<"ij,jk">(m, m);
#endif
#ifdef EINSUM_OF_WRONG_RANK // a letter for each of its axes
  einsum<"ij,j->i">(m, m);
#endif
#ifdef SOLVE_OF_INTEGERS // of floats or complex
  linalg::solve(cast<int>(m), cast<int>(v));
#endif
#ifdef FFT_OF_INTEGERS // takes float, double or std::complex
  fft(cast<int>(v));
#endif
#ifdef SORT_OF_TUPLES // with sort_by_key
  sort(zip(v, v));
#endif
#ifdef ACOND_ON_VECTOR // decide once for whole arrays
  acond(v > 0, v, v);
#endif
#ifdef ITERATE_ON_ARRAYS // use awhile, afor or aiterate
  auto doubled = iterate(3, [](auto a) { return a * 2; }, v);
#endif
#ifdef AFOR_WITHOUT_COUNTER // takes an Index, and the whole state
  afor(0, 3, [](auto a) { return a * 2; }, v);
#endif
#ifdef READ_WITH_BRACKETS // read with parentheses
  v[0];
#endif
#ifdef AWHILE_CHANGES_TYPE // same element type and rank
  awhile([](auto) { return true; }, [&](auto) { return floats; }, v);
#endif
}

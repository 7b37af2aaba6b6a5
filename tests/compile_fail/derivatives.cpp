// Mistakes in differentiation.
#include <weft/weft.hpp>

using namespace weft;

void misuse_derivatives(const Acc<Vector<double>>& v, const Acc<Vector<int>>& counts) {
#ifdef GRAD_OF_VECTOR // returns one floating number
  grad([](auto u) { return u * u; })(v);
#endif
#ifdef GRAD_OF_INTEGER // returns one floating number
  grad([](auto u) { return argmax(u); })(v);
#endif
#ifdef GRAD_IN_INTEGERS // has no floating field
  grad([](auto u) { return sum(cast<double>(u)); })(counts);
#endif
#ifdef JACOBIAN_OF_TUPLE // use jvp or vjp
  jacobian([](auto u) { return std::tuple{u, u}; })(v);
#endif
#ifdef TANGENT_OF_ANOTHER_TYPE // dx must have the type of x
  jvp([](auto u) { return u * u; }, v, counts);
#endif
#ifdef NUMBER_AS_ADJOINT_OF_ARRAY // dy must have the type
  vjp([](auto u) { return sum(u); }, v, 1);
#endif
#ifdef GRAD_IN_VECTOR_OF_ARRAYS // put several arrays in a tuple
  grad([](auto all_of_them) { return sum(all_of_them[0]); })(std::vector{v, v});
#endif
#ifdef RULE_WITH_TWO_PARAMETERS // the result's adjoint
  custom_vjp([](auto u) { return u; }, [](auto, auto dy) { return dy; })(v);
#endif
  std::ignore = std::tie(v, counts);
}

// Eigen's dense objects, in and out with no copy. Only this header needs Eigen.
#pragma once

#include <type_traits>

#include <Eigen/Core>

#include <weft/memory_view.hpp>

namespace weft {

/// A matrix, an array, a `Map`, a `Ref`, or a block or the transpose of one. Its rank is 1 if its
/// type is a vector's, and else 2.
template <class X, class Dense = std::remove_cvref_t<X>>
  requires std::is_base_of_v<Eigen::EigenBase<Dense>, Dense>
auto view_of(X&& dense) {
  static_assert((Dense::Flags & Eigen::DirectAccessBit) != 0,
                "weft: this Eigen expression has no memory to view; assign it to a matrix");
  static_assert(std::is_lvalue_reference_v<X> ||
                    !std::is_base_of_v<Eigen::PlainObjectBase<Dense>, Dense>,
                "weft: cannot view a temporary matrix; give it a name");
  if constexpr (Dense::IsVectorAtCompileTime) {
    return strided({dense.size()}, {dense.innerStride()}, dense.data());
  } else {
    return strided({dense.rows(), dense.cols()}, {dense.rowStride(), dense.colStride()},
                   dense.data());
  }
}

/// The elements on the host, valid while any copy of the array lives.
template <class T>
Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>> as_eigen(const Vector<T>& vector) {
  return {vector.span().data(), vector.size()};
}

template <class T>
Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>
as_eigen(const Matrix<T>& matrix) {
  return {matrix.span().data(), matrix.extent(0), matrix.extent(1)};
}

} // namespace weft

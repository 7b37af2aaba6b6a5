#pragma once

#include <initializer_list>
#include <vector>

#include <weft/detail/export.hpp>

namespace weft::detail {

/// A `std::vector` whose common operations are compiled once, in the library. Nearly every
/// template here makes, copies and destroys some, and inlining that dominates a user's build.
template <class T>
class WEFT_API List : public std::vector<T> {
public:
  using std::vector<T>::vector;

  List() noexcept;
  List(std::initializer_list<T> items);
  List(const List& other);
  List(List&& other) noexcept;
  List& operator=(const List& other);
  List& operator=(List&& other) noexcept;
  ~List();

  void push_back(T item);
};

} // namespace weft::detail

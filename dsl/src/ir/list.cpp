#include <utility>

#include <weft/detail/handle.hpp>
#include <weft/detail/list.hpp>
#include <weft/detail/type.hpp>

namespace weft::detail {

template <class T>
List<T>::List() noexcept = default;

template <class T>
List<T>::List(std::initializer_list<T> items) : std::vector<T, ListAllocator<T>>(items) {}

template <class T>
List<T>::List(const List& other) = default;

template <class T>
List<T>::List(List&& other) noexcept = default;

template <class T>
List<T>& List<T>::operator=(const List& other) = default;

template <class T>
List<T>& List<T>::operator=(List&& other) noexcept = default;

template <class T>
List<T>::~List() = default;

template <class T>
void List<T>::push_back(T item) {
  std::vector<T, ListAllocator<T>>::push_back(std::move(item));
}

template class List<Type>;
template class List<Expr>;
template class List<ArrayExpr>;

} // namespace weft::detail

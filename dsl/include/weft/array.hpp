// Arrays as the host sees them: immutable data behind a cheap shared handle.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/comparison.hpp>
#include <weft/detail/copy_on_move.hpp>
#include <weft/detail/element.hpp>
#include <weft/detail/host_array.hpp>
#include <weft/detail/narrowing.hpp>
#include <weft/detail/storage.hpp>

namespace weft {
namespace detail {

/// An extent of any integer type, so that `{rows, xs.size()}` is no narrowing error.
struct HostExtent {
  template <Integer Int>
  HostExtent(Int extent) : value(static_cast<std::int64_t>(extent)) {}
  std::int64_t value;
};

// NOLINTBEGIN(modernize-avoid-c-arrays): only this form deduces the rank from `{h, w}`.
template <std::size_t R>
using BracedIntegers = HostExtent[R];
// NOLINTEND(modernize-avoid-c-arrays)

template <std::size_t R>
std::array<std::int64_t, R> values_of(const BracedIntegers<R>& integers) {
  std::array<std::int64_t, R> values{};
  for (std::size_t axis = 0; axis != R; ++axis) values[axis] = integers[axis].value;
  return values;
}

template <int R>
struct HostShape {
  template <Integer... Int>
  HostShape(Int... each) {
    static_assert(sizeof...(Int) == R, "weft: an array needs one extent for each axis");
    extents = {HostExtent(each).value...};
  }
  HostShape(const std::array<std::int64_t, R>& all) : extents(all) {}
  std::array<std::int64_t, R> extents;
};

/// What one pair of braces holds in a literal of rank `R`.
template <class T, int R>
struct LiteralItem {
  using type = T;
};
template <class T, int R>
  requires(R > 1)
struct LiteralItem<T, R> {
  using type = std::initializer_list<typename LiteralItem<T, R - 1>::type>;
};

// These stand in for the concepts of <ranges>, which is slow to compile.

template <class Range>
using IteratorOf = decltype(std::ranges::begin(std::declval<Range&>()));

template <class Range, class T>
concept RangeOf =
    requires(Range& range) { std::ranges::end(range); } && std::input_iterator<IteratorOf<Range>> &&
    std::is_constructible_v<T, std::iter_reference_t<IteratorOf<Range>>>;

template <class Range>
concept ContiguousRange = std::contiguous_iterator<IteratorOf<Range>>;

/// Its elements outlive it: `std::ranges::begin` takes no other temporary.
template <class Range>
concept BorrowedRange = requires { std::ranges::begin(std::declval<Range>()); };

template <Element T>
void print_element(std::ostream& out, const T& value) {
  if constexpr (Primitive<T>) {
    print(out, type_of<T>, to_bits(value));
  } else if constexpr (is_half<T>) {
    print_element<float>(out, value);
  } else if constexpr (requires { Record<T>::print(out, value); }) {
    Record<T>::print(out, value);
  } else {
    const char* separator = "(";
    std::apply(
        [&](const auto&... field) {
          ((print(out, std::exchange(separator, ", ")), print_element(out, field)), ...);
        },
        Record<T>::split(value));
    print(out, ")");
  }
}

} // namespace detail

/// The `span()` of a temporary array. It keeps the array alive, as do the spans cut from it.
template <class T, std::size_t N = std::dynamic_extent>
class SharedSpan : public std::span<const T, N> {
  using Span = std::span<const T, N>;

public:
  SharedSpan(Span elements, detail::StoragePtr owner) : Span(elements), owner_(std::move(owner)) {}

  [[nodiscard]] auto first(std::size_t count) const { return shared(Span::first(count)); }
  [[nodiscard]] auto last(std::size_t count) const { return shared(Span::last(count)); }
  [[nodiscard]] auto subspan(std::size_t offset, std::size_t count = std::dynamic_extent) const {
    return shared(Span::subspan(offset, count));
  }
  template <std::size_t Count>
  [[nodiscard]] auto first() const {
    return shared(Span::template first<Count>());
  }
  template <std::size_t Count>
  [[nodiscard]] auto last() const {
    return shared(Span::template last<Count>());
  }
  template <std::size_t Offset, std::size_t Count = std::dynamic_extent>
  [[nodiscard]] auto subspan() const {
    return shared(Span::template subspan<Offset, Count>());
  }

  [[nodiscard]] const detail::StoragePtr& owner() const { return owner_; }

private:
  template <std::size_t Count>
  [[nodiscard]] SharedSpan<T, Count> shared(std::span<const T, Count> part) const {
    return {part, owner_};
  }

  detail::CopyOnMove<detail::StoragePtr> owner_;
};

/// `R` axes of `T`, in row-major order. It stays on the device that made it until the host reads
/// it.
template <class T, int R>
class Array {
  static_assert(detail::Element<T>,
                "weft: this is not an element type; use a number, std::complex, std::optional, "
                "std::array, std::tuple or a WEFT_STRUCT");
  static_assert(0 <= R && R <= detail::max_rank, "weft: an array's rank is 0 to 8");

  using Extents = std::array<std::int64_t, R>;
  using Literal = std::initializer_list<typename detail::LiteralItem<T, R>::type>;
  /// A copy of an element. An assignment to it would be lost, so it takes none.
  using Copy = std::conditional_t<std::is_class_v<T>, const T, T>;

public:
  using value_type = T;
  static constexpr int rank = R;

  /// No elements; for rank 0, a zero.
  Array() { assign(Extents{}, std::array<T, (R == 0 ? 1 : 0)>{}); }

  Array(const T& value)
    requires(R == 0)
  {
    assign(Extents{}, std::span(&value, 1));
  }

  /// `ArithmeticError` if `T` cannot hold it.
  template <detail::Integer Int>
    requires(R == 0 && detail::Integer<T>)
  Array(Int value) {
    assign(Extents{}, std::span(&value, 1));
  }

  Array(Literal literal)
    requires(R > 0)
  {
    Extents extents{};
    const std::int64_t count = measure<0>(literal, extents, true);
    Writer writer = allocate(extents, count);
    unnest<0>(literal, writer);
  }

  /// Copies a range; `ArithmeticError` for a value that an integer of `T` cannot hold.
  template <detail::RangeOf<T> Range>
    requires(R == 1)
  explicit Array(Range&& range) {
    if constexpr (std::forward_iterator<detail::IteratorOf<Range>>) {
      assign({std::ranges::distance(range)}, range);
    } else {
      *this = Array(collect(range));
    }
  }

  /// The same, in row-major order; `ShapeError` if its size is not the shape's.
  template <detail::RangeOf<T> Range = std::initializer_list<T>>
  Array(const detail::HostShape<R>& shape, Range&& range) {
    if constexpr (std::forward_iterator<detail::IteratorOf<Range>>) {
      assign(shape.extents, range);
    } else {
      assign(shape.extents, collect(range));
    }
  }

  explicit Array(detail::StoragePtr storage) : storage_(std::move(storage)) {}

  /// An array that is moved from is left as `Array()`.
  Array(Array&&) noexcept = default;
  Array(const Array&) = default;
  Array& operator=(Array&&) & noexcept = default;
  Array& operator=(const Array&) & = default;

  // NOLINTNEXTLINE(readability-const-return-type): an assignment to this copy would be lost.
  [[nodiscard]] const Extents shape() const {
    Extents extents{};
    for (std::size_t axis = 0; axis != extents.size(); ++axis)
      extents[axis] = storage()->extents[axis];
    return extents;
  }
  [[nodiscard]] std::int64_t extent(std::int64_t axis) const {
    return storage()->extents[detail::checked_axis(axis, R)];
  }
  [[nodiscard]] std::int64_t size() const { return storage()->size; }

  /// One element; `IndexError` outside the array.
  template <class... Int>
  Copy operator()(Int... index) const {
    static_assert(sizeof...(Int) == R, "weft: an array is read with one index for each axis");
    static_assert((std::is_integral_v<Int> && ...),
                  "weft: an Array is read with host integers; in scalar code, read use(array)");
    const Extents position{static_cast<std::int64_t>(index)...};
    return load(host_leaves(), detail::checked_position(*storage(), position));
  }

  [[nodiscard]] std::vector<T> to_vector() const {
    const auto leaves = host_leaves();
    const std::int64_t count = size();
    std::vector<T> elements;
    elements.reserve(static_cast<std::size_t>(count));
    for (std::int64_t position = 0; position != count; ++position)
      elements.push_back(load(leaves, position));
    return elements;
  }

  /// The elements in place, valid while any copy of this array lives.
  [[nodiscard]] std::span<const T> span() const& {
    static_assert(detail::Number<T>, "weft: span() is for primitive elements, as each field of "
                                     "the others has its own buffer; use to_vector()");
    return {static_cast<const T*>(detail::host_data(*storage(), 0)),
            static_cast<std::size_t>(size())};
  }

  [[nodiscard]] SharedSpan<T> span() const&& { return {span(), storage()}; }

  [[nodiscard]] const detail::StoragePtr& storage() const& {
    return storage_ != nullptr ? storage_ : default_storage();
  }
  [[nodiscard]] detail::StoragePtr storage() && {
    if (storage_ == nullptr) return default_storage();
    return std::move(storage_);
  }

  /// Compares shapes and values. The result converts to `bool`, but not to an `Exp`.
  friend detail::HostOnlyBool<detail::whole_arrays> operator==(const Array& left,
                                                               const Array& right) {
    return detail::HostOnlyBool<detail::whole_arrays>(left.equals(right));
  }
  friend detail::HostOnlyBool<detail::whole_arrays> operator!=(const Array& left,
                                                               const Array& right) {
    return detail::HostOnlyBool<detail::whole_arrays>(!left.equals(right));
  }

  template <std::same_as<T> Value>
    requires(R == 0 && !detail::Number<T>)
  friend bool operator==(const Array& scalar, const Value& value) {
    return scalar.equals(value);
  }

  /// By value. Converting `number` to an `Array` instead would make 3 equal 3.5.
  template <detail::HostNumber H>
    requires(R == 0 && detail::Number<T>)
  friend bool operator==(const Array& scalar, H number) {
    using Common = std::conditional_t<detail::Real<T>, T, long double>; // Holds every integer.
    return static_cast<Common>(scalar()) == static_cast<Common>(number);
  }

  friend std::ostream& operator<<(std::ostream& out, const Array& array) {
    if constexpr (detail::Primitive<T>) {
      detail::print(out, *array.storage(), detail::type_of<T>);
    } else {
      const auto leaves = array.host_leaves();
      detail::print(out, *array.storage(), [&](std::int64_t position) {
        detail::print_element(out, load(leaves, position));
      });
    }
    return out;
  }

private:
  using Leaves = std::array<const void*, detail::leaf_count<T>>;

  [[gnu::cold]] static const detail::StoragePtr& default_storage() {
    return detail::default_storage(detail::leaf_types<T>(), R);
  }

  [[nodiscard]] bool equals(const Array& other) const {
    return detail::equal(detail::leaf_types<T>(), *storage(), *other.storage());
  }

  [[nodiscard]] Leaves host_leaves() const {
    Leaves leaves{};
    for (std::size_t leaf = 0; leaf != leaves.size(); ++leaf)
      leaves[leaf] = detail::host_data(*storage(), leaf);
    return leaves;
  }

  static T load(const Leaves& leaves, std::int64_t position) {
    std::size_t leaf = 0;
    return detail::from_each_leaf<T>(
        [&]<class Leaf>() { return detail::load_leaf<Leaf>(leaves[leaf++], position); });
  }

  /// Fills in a new array, an element at a time.
  struct Writer {
    std::array<void*, detail::leaf_count<T>> leaves{};
    std::size_t position = 0;

    void put(const T& element) {
      std::size_t leaf = 0;
      detail::for_each_leaf(element, [&]<class Leaf>(Leaf value) {
        static_cast<Leaf*>(leaves[leaf++])[position] = value;
      });
      ++position;
    }
  };

  Writer allocate(const Extents& extents, std::int64_t count) {
    std::array<void*, detail::leaf_count<T>> leaves{};
    storage_ = detail::allocate_storage(detail::leaf_types<T>(), extents, count, leaves);
    return {leaves};
  }

  template <class Range>
  void assign(const Extents& extents, Range&& range) {
    Writer writer = allocate(extents, std::ranges::distance(range));
    for (auto&& element : range) {
      detail::check_fits<T>(element);
      writer.put(static_cast<T>(element));
    }
  }

  template <class Range>
  static std::vector<T> collect(Range& range) {
    std::vector<T> elements;
    for (auto&& element : range) {
      detail::check_fits<T>(element);
      elements.push_back(static_cast<T>(element));
    }
    return elements;
  }

  /// Counts the elements. The first list along each axis sets its extent, and the others must
  /// agree.
  template <int Axis, class Items>
  static std::int64_t measure(Items items, Extents& extents, bool is_first) {
    const auto length = static_cast<std::int64_t>(items.size());
    if (is_first) extents[Axis] = length;
    if (extents[Axis] != length) detail::throw_ragged_literal(extents[Axis], length);
    if constexpr (Axis + 1 == R) {
      return length;
    } else {
      std::int64_t count = 0;
      for (const auto& item : items)
        count += measure<Axis + 1>(item, extents, &item == items.begin() && is_first);
      return count;
    }
  }

  template <int Axis, class Items>
  static void unnest(Items items, Writer& writer) {
    for (const auto& item : items) {
      if constexpr (Axis + 1 == R) {
        writer.put(item);
      } else {
        unnest<Axis + 1>(item, writer);
      }
    }
  }

  detail::StoragePtr storage_; ///< Null once it is moved from.
};

template <class T>
using Scalar = Array<T, 0>;
template <class T>
using Vector = Array<T, 1>;
template <class T>
using Matrix = Array<T, 2>;

/// Views the caller's memory with no copy. It is read afresh at each `run` and never written.
template <class T, std::size_t R>
Array<T, R> borrow(const std::array<std::int64_t, R>& extents, const T* data) {
  static_assert(detail::Number<T>, "weft: only primitive elements can be borrowed");
  return Array<T, R>(detail::borrow_storage(detail::leaf_type<T>, extents, data));
}

template <class T, std::size_t R>
Array<T, R> borrow(const detail::BracedIntegers<R>& extents, const T* data) {
  return borrow(detail::values_of(extents), data);
}

template <class Range>
auto borrow(Range&& range) {
  static_assert(detail::ContiguousRange<Range>,
                "weft: borrow needs contiguous memory; copy other ranges with Vector<T>(range)");
  static_assert(detail::BorrowedRange<Range>,
                "weft: cannot borrow a temporary container; copy it with Vector<T>(range)");
  return borrow({std::ranges::size(range)}, std::ranges::data(range));
}

/// The result keeps the span's array alive.
template <class T, std::size_t N>
Vector<T> borrow(SharedSpan<T, N> elements) {
  const Vector<T> view = borrow({elements.size()}, elements.data());
  return Vector<T>(detail::with_owner(view.storage(), elements.owner()));
}

} // namespace weft

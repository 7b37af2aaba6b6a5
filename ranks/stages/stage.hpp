// How the ranks compute one stored array. Each kind of stage makes a few jobs of its form.
#pragma once

#include "ranks/blueprint.hpp"

namespace weft::ranks {

class Stage {
public:
  virtual ~Stage() = default;
  /// The array, or each of its parts.
  virtual std::vector<Held> run(Context& context) = 0;
};

/// `fused` is the array, with its producers inlined.
std::unique_ptr<Stage> make_stage(const Blueprint& blueprint, const Node& array,
                                  const ArrayExpr& fused);

std::unique_ptr<Stage> make_fold_stage(const Blueprint& blueprint, const ArrayExpr& array);
std::unique_ptr<Stage> make_segments_stage(const Blueprint& blueprint, const ArrayExpr& array);
std::unique_ptr<Stage> make_permute_stage(const Blueprint& blueprint, const ArrayExpr& array);
/// For a `Scan` or a `Recur`.
std::unique_ptr<Stage> make_sweep_stage(const Blueprint& blueprint, const ArrayExpr& array);
std::unique_ptr<Stage> make_sort_stage(const Blueprint& blueprint, const ArrayExpr& array);

/// What is made when it is first needed, as most stages go only one of their ways.
template <class T>
class Lazy {
public:
  template <class Make>
  T& operator()(const Make& make) {
    if (!value_) value_.reset(new T(make()));
    return *value_;
  }

private:
  std::unique_ptr<T> value_;
};

} // namespace weft::ranks

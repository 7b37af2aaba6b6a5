#pragma once

#include <cstddef>

namespace peer {

/// The product of a job's first two inputs. Its parameters say which are stored transposed.
struct ProductShape {
  template <class Job>
  explicit ProductShape(const Job& job, bool has_parameters = true)
      : is_left_turned(has_parameters && job.template parameter<bool>(0)),
        is_right_turned(has_parameters && job.template parameter<bool>(1)),
        rows(static_cast<int>(job.extent(0, is_left_turned ? 1 : 0))),
        columns(static_cast<int>(job.extent(1, is_right_turned ? 0 : 1))),
        terms(static_cast<int>(job.extent(0, is_left_turned ? 0 : 1))),
        left_pitch(static_cast<int>(job.extent(0, 1))),
        right_pitch(static_cast<int>(job.extent(1, 1))) {}

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }

  bool is_left_turned;
  bool is_right_turned;
  int rows;
  int columns;
  int terms;
  int left_pitch;
  int right_pitch;
};

} // namespace peer

// Some rows of a .npy file, for processes that share one.
#pragma once

#include <functional>
#include <optional>

#include "dsl/src/io/npy_header.hpp"

namespace weft::detail::npy {

struct Rows {
  std::int64_t first;
  std::int64_t count;
};

/// `choose` gets the file's shape.
StoragePtr load_rows(const std::string& path, Dtype dtype, const Types& leaves, int rank,
                     const std::function<Rows(ExtentSpan shape)>& choose);

/// A replacement for the file, with its header.
class Draft {
public:
  Draft(std::string path, Dtype dtype, ExtentSpan shape);

  [[nodiscard]] const std::string& name() const { return file_->draft_name(); }
  void commit();

private:
  std::string path_;
  std::optional<ir::ReplacementFile> file_;
};

/// Writes `rows` from `first_row` on, into the draft of that name.
void write_rows(const std::string& path, const std::string& draft, Dtype dtype, ExtentSpan shape,
                std::int64_t first_row, const Storage& rows);

} // namespace weft::detail::npy

// Weights that lie in other files beside the model's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace weft::onnx {

/// `FileError`, with the cause alone, unless it is a regular file.
std::int64_t size_of_file(const std::filesystem::path& path);

class ExternalData {
public:
  explicit ExternalData(const std::string& model_path);

  /// Checks that `entries` name so many bytes of a file in the model's folder, and returns what
  /// will read them. Each `FileError` starts with `owner`.
  std::function<void(char* into)> find(const std::map<std::string, std::string>& entries,
                                       std::int64_t bytes, const std::string& owner);

private:
  [[nodiscard]] std::filesystem::path resolve(const std::string& location) const;

  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::int64_t> bytes_taken_;
};

} // namespace weft::onnx

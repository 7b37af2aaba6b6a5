#include "onnx/external_data.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

#include <weft/error.hpp>

#include "onnx/types.hpp"

namespace weft::onnx {
namespace {

namespace fs = std::filesystem;

/// Tied weights may share their bytes, but a small file must not fill the memory that way.
constexpr std::int64_t most_readings = 4;

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::int64_t number_in(const std::map<std::string, std::string>& entries, const std::string& key,
                       std::int64_t otherwise) {
  const auto found = entries.find(key);
  if (found == entries.end()) return otherwise;
  const std::string& text = found->second;
  std::int64_t number = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 0)
    throw FileError("its " + key + ", " + quote(text) + ", is not a count of bytes");
  return number;
}

} // namespace

std::int64_t size_of_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    throw FileError(error ? error.message() : "it is not a regular file");
  const auto size = fs::file_size(path, error);
  if (error) throw FileError(error.message());
  constexpr std::string_view pointer = "version https://git-lfs";
  std::string start(pointer.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start == pointer)
    throw FileError("it is a Git LFS pointer; fetch the real file with git lfs pull");
  return static_cast<std::int64_t>(size);
}

ExternalData::ExternalData(const std::string& model_path) {
  std::error_code error;
  folder_ = fs::canonical(fs::absolute(model_path, error).parent_path(), error);
  if (error) throw FileError(error.message());
}

/// The name alone is judged first, so that a message does not tell which files exist elsewhere.
fs::path ExternalData::resolve(const std::string& location) const {
  constexpr const char* outside = "it is outside the model's folder";
  if (location.empty() || location.find('\0') != std::string::npos)
    throw FileError("that is not the name of a file");
  const fs::path named = (folder_ / location).lexically_normal();
  if (fs::path(location).is_absolute() || !is_inside(named, folder_)) throw FileError(outside);
  std::error_code error;
  fs::path real = fs::canonical(named, error);
  if (error) throw FileError("it cannot be opened: " + error.message());
  if (!is_inside(real, folder_))
    throw FileError(
        "a link leads from there to outside the model's folder; copy the folder with cp -rL");
  return real;
}

std::function<void(char*)> ExternalData::find(const std::map<std::string, std::string>& entries,
                                              std::int64_t bytes, const std::string& owner) {
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  const std::string where = owner + ": its data is in " + quote(location) + ", but ";
  try {
    const fs::path path = resolve(location);
    const std::int64_t size = size_of_file(path);
    const std::int64_t offset = number_in(entries, "offset", 0);
    const std::int64_t length = number_in(entries, "length", bytes);
    if (length != bytes) {
      throw FileError("its length is " + std::to_string(length) + " bytes, and its shape needs " +
                      std::to_string(bytes));
    }
    if (offset > size || bytes > size - offset) {
      throw FileError("that has " + std::to_string(size) + " bytes, too few for " +
                      std::to_string(bytes) + " at offset " + std::to_string(offset));
    }
    bytes_taken_[path] += bytes;
    if (bytes_taken_[path] / most_readings > size) {
      throw FileError("the tensors there add up to more than " + std::to_string(most_readings) +
                      " times its size");
    }
    return [=](char* into) {
      std::ifstream file(path, std::ios::binary);
      if (!file.seekg(offset).read(into, bytes)) throw FileError(where + "it cannot be read");
    };
  } catch (const FileError& error) {
    throw FileError(where + error.what());
  }
}

} // namespace weft::onnx

#include "process.hpp"

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

double seconds_of(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
}

std::string read_to_end(int file) {
  std::string text;
  std::array<char, 256> piece{};
  for (ssize_t count = 0; (count = read(file, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), count);
  return text;
}

} // namespace

Finished run_process(std::vector<std::string> arguments) {
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const std::string output = read_to_end(ends[0]);
  close(ends[0]);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);

  int status = 0;
  rusage usage{};
  if (wait4(process, &status, 0, &usage) != process || status != 0) {
    std::string message = "this failed:";
    for (const std::string& argument : arguments) message.append(" ").append(argument);
    throw std::runtime_error(message);
  }
  return {output, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)};
}

} // namespace bench

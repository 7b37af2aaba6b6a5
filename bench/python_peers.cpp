// The client of peers/server.py, which describes the protocol.
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <tuple>
#include <utility>

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "peer.hpp"

namespace bench {
namespace {

/// A Python script whose standard input is a socket to this process.
class Server {
public:
  Server(std::string script, std::string device) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "socketpair");
    socket_ = ends[0];

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    std::string python = "python3";
    std::string no_bytecode = "-B"; // A new file under peers/ would make bench/run rebuild them.
    const std::array<char*, 5> arguments{python.data(), no_bytecode.data(), script.data(),
                                         device.data(), nullptr};
    if (posix_spawnp(&process_, python.c_str(), &actions, nullptr, arguments.data(), environ) != 0)
      process_ = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
  }

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  ~Server() {
    close(socket_);
    if (!has_started()) return;
    kill(process_, SIGTERM); // A framework is slow to shut down.
    waitpid(process_, nullptr, 0);
  }

  [[nodiscard]] bool has_started() const { return process_ != 0; }

  void send(std::span<const std::byte> data) const {
    while (!data.empty())
      data = data.subspan(moved(::send(socket_, data.data(), data.size(), MSG_NOSIGNAL)));
  }

  void receive(std::span<std::byte> data) const {
    while (!data.empty()) data = data.subspan(moved(recv(socket_, data.data(), data.size(), 0)));
  }

  void send_line(const std::string& line) const {
    const std::string whole = line + '\n';
    send(std::as_bytes(std::span(whole)));
  }

  [[nodiscard]] std::string receive_line() const {
    std::string line;
    for (std::byte next{}; receive({&next, 1}), next != std::byte{'\n'};)
      line += static_cast<char>(next);
    return line;
  }

  [[nodiscard]] std::string ask(const std::string& request) const {
    send_line(request);
    return receive_line();
  }

private:
  static std::size_t moved(ssize_t count) {
    if (count <= 0) throw std::runtime_error("the Python process has ended");
    return static_cast<std::size_t>(count);
  }

  int socket_ = -1;
  pid_t process_ = 0;
};

class OpenPythonPeer final : public OpenPeer {
public:
  OpenPythonPeer(std::shared_ptr<Server> server, const std::string& workload,
                 const PeerProblem& problem)
      : server_(std::move(server)) {
    std::ostringstream request;
    request.precision(std::numeric_limits<double>::max_digits10);
    request << "open " << workload << ' ' << problem.input_count;
    for (const double parameter : std::span(problem.parameters, problem.parameter_count))
      request << ' ' << parameter;
    server_->send_line(request.str());
    for (const PeerArray& input : std::span(problem.inputs, problem.input_count)) send(input);
    std::ignore = server_->receive_line(); // It has compiled.
  }

  double time() override { return std::stod(server_->ask("time")); }

  std::span<const std::byte> output(std::size_t index) override {
    output_.resize(std::stoull(server_->ask("output " + std::to_string(index))));
    server_->receive(output_);
    return output_;
  }

private:
  void send(const PeerArray& input) const {
    std::string header = std::string(input.type) + ' ' + std::to_string(input.bytes);
    for (const std::int64_t extent : std::span(input.extents, input.rank))
      header += ' ' + std::to_string(extent);
    server_->send_line(header);
    server_->send({static_cast<const std::byte*>(input.data), input.bytes});
  }

  std::shared_ptr<Server> server_;
  std::vector<std::byte> output_;
};

} // namespace

std::vector<Peer> python_peers(const std::string& script, bool is_for_gpu) {
  const auto server = std::make_shared<Server>(script, is_for_gpu ? "cuda" : "cpu");
  std::vector<Peer> peers;
  for (std::string line; server->has_started() && !(line = server->receive_line()).empty();) {
    Peer peer;
    std::istringstream(line) >> peer.workload >> peer.name >> peer.target >> peer.fast_math;
    peer.open = [server, workload = peer.workload](const PeerProblem& problem) {
      return std::make_unique<OpenPythonPeer>(server, workload, problem);
    };
    peers.push_back(std::move(peer));
  }
  if (peers.empty()) {
    std::cout << "The framework of " << std::filesystem::path(script).filename().string()
              << " is not installed, so its peers are left out.\n";
  }
  return peers;
}

} // namespace bench

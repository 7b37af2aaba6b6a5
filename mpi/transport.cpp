// All that Weft asks of MPI. An error of MPI's own ends the job, as a rank that is lost cannot be
// told of it.
#include <algorithm>
#include <array>

#include <climits>
#include <memory>
#include <thread>
#include <vector>

#include <sched.h>

#include <weft/mpi.hpp>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace weft::detail {
namespace {

/// A longer message goes in parts: MPI counts in `int`, and a rank that discards one needs room for
/// it.
constexpr std::size_t longest_part = 16 << 20;

bool is_finalised() {
  int is_done = 0;
  MPI_Finalized(&is_done);
  return is_done != 0;
}

bool knows_cuda() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

/// Each processor counts in equal parts for the ranks on this host that may use it.
int fair_share(MPI_Comm communicator) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> users(CPU_SETSIZE);
  for (int k = 0; k != CPU_SETSIZE; ++k) users[k] = CPU_ISSET(k, &allowed) ? 1 : 0;
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, host);
  MPI_Comm_free(&host);
  double share = 1e-6;
  for (int k = 0; k != CPU_SETSIZE; ++k) share += CPU_ISSET(k, &allowed) ? 1.0 / users[k] : 0;
  return std::max(static_cast<int>(share), 1);
}

class MpiTransport final : public Transport {
public:
  explicit MpiTransport(MPI_Comm given) {
    MPI_Comm_dup(given, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
    fair_threads_ = fair_share(communicator_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    if (!is_finalised()) MPI_Comm_free(&communicator_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool is_open() const override { return !is_finalised(); }
  [[nodiscard]] bool takes_device_pointers() const override { return knows_cuda_; }
  [[nodiscard]] int fair_threads() const override { return fair_threads_; }

  void start(std::span<const Message> sends, std::span<const Message> receives) override {
    for_each_part(receives, [&](int peer, char* data, int bytes) {
      data == nullptr ? discarded_.push_back(peer)
                      : void(MPI_Irecv(data, bytes, MPI_BYTE, peer, 0, communicator_,
                                       &requests_.emplace_back()));
    });
    receive_count_ = requests_.size();
    for_each_part(sends, [&](int peer, char* data, int bytes) {
      MPI_Isend(data, data != nullptr ? bytes : 0, MPI_BYTE, peer, 0, communicator_,
                &requests_.emplace_back());
    });
  }

  bool finish() override {
    for (const int peer : discarded_)
      MPI_Recv(sink_.get(), longest_part, MPI_BYTE, peer, 0, communicator_, MPI_STATUS_IGNORE);
    statuses_.resize(requests_.size());
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), statuses_.data());
    discarded_.clear();
    requests_.clear();
    return std::ranges::all_of(std::span(statuses_).first(receive_count_),
                               [](const MPI_Status& status) {
                                 int bytes = 0;
                                 MPI_Get_count(&status, MPI_BYTE, &bytes);
                                 return bytes != 0;
                               });
  }

  void all_gather(const void* own, void* all, std::size_t bytes) override {
    const auto count = static_cast<int>(bytes);
    MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, communicator_);
  }

  void all_to_all(const void* sent, void* received, std::size_t bytes) override {
    const auto count = static_cast<int>(bytes);
    MPI_Alltoall(sent, count, MPI_BYTE, received, count, MPI_BYTE, communicator_);
  }

  void broadcast(void* data, std::size_t bytes, int root) override {
    MPI_Bcast(data, static_cast<int>(bytes), MPI_BYTE, root, communicator_);
  }

private:
  template <class F>
  static void for_each_part(std::span<const Message> messages, const F& f) {
    for (const auto& [peer, data, bytes] : messages)
      for (std::size_t done = 0; done < bytes; done += longest_part)
        f(peer, data != nullptr ? static_cast<char*>(data) + done : nullptr,
          static_cast<int>(std::min(longest_part, bytes - done)));
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  int fair_threads_ = 1;
  bool knows_cuda_ = knows_cuda();
  std::vector<MPI_Request> requests_; ///< The receives first.
  std::size_t receive_count_ = 0;
  std::vector<MPI_Status> statuses_;
  std::vector<int> discarded_;
  using Sink = std::array<char, longest_part>;
  /// Set aside now, as a rank that has run out of memory needs it. Until then no page is touched.

  std::unique_ptr<Sink> sink_ = std::make_unique_for_overwrite<Sink>();
};

} // namespace

std::unique_ptr<Transport> mpi_transport(MPI_Comm communicator) {
  int has_started = 0;
  MPI_Initialized(&has_started);
  if (has_started == 0 || is_finalised())
    throw UnsupportedError(
        "World: MPI is not running; make a World between MPI_Init and MPI_Finalize");
  int joins_two = 0;
  if (communicator != MPI_COMM_NULL) MPI_Comm_test_inter(communicator, &joins_two);
  if (communicator == MPI_COMM_NULL || joins_two != 0)
    throw UnsupportedError("World: the communicator is MPI_COMM_NULL, or joins two groups");
  return std::make_unique<MpiTransport>(communicator);
}

} // namespace weft::detail

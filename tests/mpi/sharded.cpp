// Arrays that are cut, and their files.
#include <filesystem>
#include <fstream>

#include <sys/resource.h>

#include "tests/mpi/ranks.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::test {
namespace {

/// Rank 0's, for all.
class SharedFolder {
public:
  SharedFolder() {
    if (world().rank() == 0) path_ = folder_.emplace().path();
    path_.resize(4096);
    MPI_Bcast(path_.data(), 4096, MPI_CHAR, 0, MPI_COMM_WORLD);
    path_.resize(path_.find('\0'));
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder() { MPI_Barrier(MPI_COMM_WORLD); }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  void write(const std::string& name, const std::string& bytes) const {
    if (folder_) std::ofstream(*this / name, std::ios::binary) << bytes;
    MPI_Barrier(MPI_COMM_WORLD);
  }

private:
  std::optional<TemporaryFolder> folder_;
  std::string path_;
};

TEST_CASE("a sharded array knows its rows, and a map keeps its cut") {
  const int rank = world().rank();
  const int ranks = world().size();
  const auto grid = world().from_local(run(fill(shape(rank, 2), rank)));
  CHECK(grid.shape() == std::array<int64_t, 2>{ranks * (ranks - 1) / 2, 2});
  CHECK(grid.first_row() == rank * (rank - 1) / 2);
  const auto [doubled, total] = world().run(mpi::sharded(use(grid) * 2), sum_all(use(grid)));
  CHECK(doubled.first_row() == grid.first_row());
  CHECK(doubled.local() == run(fill(shape(rank, 2), 2 * rank)));
  CHECK(total() == (ranks - 1) * ranks * (2 * ranks - 1) / 3);
  CHECK(doubled.whole() == run(use(grid.whole()) * 2));
}

TEST_CASE("a result that is marked sharded is cut evenly, also if it is small") {
  const auto [numbers] = world().run(std::tuple{mpi::sharded(iota(shape(7)))});
  CHECK(numbers.local().size() >= 7 / world().size());
  CHECK(numbers.local() == run(iota(shape(numbers.local().size())) + numbers.first_row()));
  CHECK(numbers.whole() == run(iota(shape(7))));
}

TEST_CASE("means, positions and running totals are those of the whole array") {
  CHECK(world().run(mean(use(cut_at(Vector<double>{1, 2, 9}, {0, 2}))))() == 4);
  const auto lone = use(cut_at(Vector<double>{-7}, {0, 0, 1}));
  CHECK(world().run(mean(lone), maximum(lone), fold(std::plus{}, 100, lone)) ==
        std::tuple{Scalar<double>(-7), Scalar<double>(-7), Scalar<double>(93)});
  CHECK(world().run(argmax(use(cut_at(Vector<int>{1, 3, 8, 2, 8}, {0, 2, 4}))))() == 2);
  CHECK(world().run(scanl1(std::plus{}, use(cut_at(Vector<int>{1, 2, 3, 4, 5}, {0, 2, 4})))) ==
        Vector<int>{1, 3, 6, 10, 15});
}

TEST_CASE("a halo may be wider than a shard") {
  const auto v = use(cut_at(Vector<int>{1, 2, 3, 4}, {0, 1, 2, 3}));
  const auto far = [](auto w) { return w(-3) + 10 * w(2); };
  CHECK(world().run(stencil(far, boundary::wrap, v)) == Vector<int>{32, 43, 14, 21});
  CHECK(world().run(stencil(far, boundary::clamp, v)) == Vector<int>{31, 41, 41, 41});
}

TEST_CASE("random numbers do not depend on the ranks") {
  const auto draws = random_uniform<float>(7, shape(5, 3));
  CHECK(world().run(mpi::sharded(draws)).whole() == run(own_backend(), draws));
}

TEST_CASE("an update at a computed start is inside the array, or fails on every rank") {
  const auto zeros = use(cut_at(Vector<int>{0, 0, 0, 0}, {0, 1, 3}));
  const auto written = [&](int start) {
    const Index first = cast<int64_t>(the(sum(zeros))) + start;
    return world().run(zeros.at(range(first, first + 2)).set(Vector<int>{7, 8}));
  };
  CHECK(written(2) == Vector<int>{0, 0, 7, 8});
  check_throws<ShapeError>([&] { written(3); }, {"outside"});
  check_throws<ShapeError>([&] { written(-1); }, {"outside"});
  CHECK(world().run(zeros) == Vector<int>{0, 0, 0, 0});
}

TEST_CASE("only its own world runs a sharded array") {
  const auto cut = cut_evenly(Vector<int>{1, 2, 3});
  for (const Backend& plain : {interpreter(), own_backend()}) {
    check_throws<UnsupportedError>([&] { run(plain, use(cut) + 1); }, {"Sharded", "world.run"});
    check_throws<UnsupportedError>([&] { std::ignore = explain(plain, use(cut)); }, {"Sharded"});
  }
  const mpi::World other(MPI_COMM_WORLD, own_backend());
  check_throws<UnsupportedError>([&] { other.run(use(cut)); }, {"another World"});
}

TEST_CASE("from_local needs equal inner extents, and copies what is borrowed") {
  if (world().size() > 1) {
    check_throws<ShapeError>(
        [] { std::ignore = world().from_local(run(fill(shape(2, 2 + world().rank()), 0))); },
        {"rank 0 has shape (2, 2)", "rank 1 has (2, 3)"});
  }
  std::vector<int> own{world().rank()};
  const auto cut = world().from_local(borrow(own));
  own.front() = -1;
  CHECK(cut.whole() == run(iota<int>(shape(world().size()))));
}

TEST_CASE("each rank saves and loads its own rows") {
  const SharedFolder folder;
  const auto grid = run(cast<std::complex<float>>(iota(shape(7, 3))) * std::complex<float>(1, -2));
  world().save_npy(folder / "a.npy", cut_at(grid, {0, 0, 5}));
  CHECK(load_npy<std::complex<float>, 2>(folder / "a.npy") == grid);
  const auto loaded = world().load_npy<std::complex<float>, 2>(folder / "a.npy");
  CHECK(loaded.local().extent(0) <= 7 / world().size() + 1);
  CHECK(loaded.whole() == grid);

  world().save_npy(folder / "empty.npy", cut_evenly(run(fill(shape(0, 4), true))));
  CHECK(world().load_npy<bool, 2>(folder / "empty.npy").shape() == std::array<int64_t, 2>{0, 4});
}

TEST_CASE("the ranks read their rows of a big-endian file in Fortran's order") {
  const SharedFolder folder;
  std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (5, 2, 3), }";
  header.resize(117, ' ');
  std::string bytes = std::string("\x93NUMPY\1\0\x76\0", 10) + header + '\n';
  for (char k = 0; k != 30; ++k) bytes += std::string{1, k};
  folder.write("f.npy", bytes);
  const auto expected = generate(shape(5, 2, 3), [](Index i, Index j, Index k) {
    return cast<int16_t>(256 + i + 5 * j + 10 * k);
  });
  CHECK(world().load_npy<int16_t, 3>(folder / "f.npy").whole() == run(expected));
}

TEST_CASE("ranks with unequal parts of a stage's own arrays still read a table in the same way") {
  const auto table = use(cut_evenly(run(iota<double>(shape(1024)))));
  const auto lengths = use(cut_at(run(fill(shape(20'000), 1)), {0, 15'000}));
  const auto entries = gather(cast<int>(iota<double>(shape(20'000)) * 0.05), table);
  CHECK(world().run(sum(fold_seg(std::plus{}, 0, entries, lengths)))() == 9'990'000);
}

TEST_CASE("a file that one rank cannot write stays as it was, and all are told") {
  const SharedFolder folder;
  const std::string path = folder / "a.npy";
  world().save_npy(path, cut_evenly(Vector<int>{1, 2}));
  const auto large = cut_evenly(run(iota<int>(shape(100'000))));
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit low{1000, limit.rlim_max};
  if (is_last_rank()) setrlimit(RLIMIT_FSIZE, &low);
  const std::string message = error_of<FileError>([&] { world().save_npy(path, large); });
  setrlimit(RLIMIT_FSIZE, &limit);
  check_message(message, {"a.npy", "too large"}, Location::current());
  CHECK(load_npy<int, 1>(path) == Vector<int>{1, 2});
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);

  check_throws<FileError>([&] { world().save_npy(folder / "no/a.npy", large); }, {"No such file"});
  check_throws<FileError>([&] { std::ignore = world().load_npy<int, 1>(folder / "b.npy"); },
                          {"No such file"});
  check_throws<FileError>([&] { std::ignore = world().load_npy<float, 1>(path); }, {"int32"});
}

} // namespace
} // namespace weft::test

// How the back ends cut up contractions and sorts.
#include <doctest/doctest.h>

#include "backend-llvm-cpu/product_schedule.hpp"
#include "gpu/product_schedule.hpp"
#include "gpu/sort_schedule.hpp"

namespace weft::test {
namespace {

using ir::Type;
using jit::ProductSizes;

constexpr cpu::Machine avx2{32, 8};
constexpr cpu::Machine avx512{64, 8};
constexpr gpu::Geometry hopper{.multiprocessors = 132,
                               .most_shared_bytes = 227 << 10,
                               .multiplies_halves = true,
                               .multiplies_doubles = true};
constexpr gpu::Geometry plain_gpu{.multiprocessors = 132};

constexpr ProductSizes square{4096, 4096, 1, 4096};
constexpr ProductSizes small{256, 256, 1, 256};
constexpr ProductSizes long_inner{64, 64, 1, 65536};

jit::KernelTraits product_of(Type type) {
  const int bytes = std::max(ir::bytes_of(type), 4);
  return {.skeleton = compiler::Skeleton::Contraction,
          .leaf_count = 1,
          .leaf_bytes = bytes,
          .product = {true, false, 2 * bytes, bytes, bytes == 4, type}};
}

TEST_CASE("a thin product is a plain fold only if that follows memory") {
  jit::KernelTraits traits = product_of(Type::F32);
  CHECK(cpu::suits_contraction(traits, small));
  CHECK(gpu::suits_contraction(traits, small, hopper));
  CHECK_FALSE(cpu::suits_contraction(traits, {4096, 1, 1, 4096}));
  CHECK(cpu::suits_contraction(traits, {1, 4096, 1, 4096}));
  CHECK(gpu::suits_contraction(traits, {1, 4096, 1, 4096}, hopper));
  traits.product.right_runs_along_terms = true;
  CHECK_FALSE(gpu::suits_contraction(traits, {1, 4096, 1, 4096}, hopper));
  CHECK_FALSE(gpu::suits_contraction(traits, {60'000, 10, 1, 784}, hopper));
  CHECK_FALSE(cpu::suits_contraction(traits, {60'000, 10, 1, 784}));
  CHECK(cpu::suits_contraction(traits, {60'000, 10, 1, 16}));
}

TEST_CASE("the CPU's tile of totals fills three quarters of the registers, and shrinks to a thin "
          "result") {
  jit::KernelTraits traits = product_of(Type::F32);
  const auto registers = [&](ProductSizes sizes, cpu::Machine machine) {
    const cpu::ProductShape shape = cpu::shape_product(traits, sizes, machine);
    return traits.leaf_count * shape.rows * shape.vectors;
  };
  CHECK(registers(square, avx2) == 12);
  CHECK(registers(square, avx512) == 24);
  CHECK(cpu::shape_product(traits, {4096, 4, 1, 4096}, avx512).columns() == 4);
  CHECK(cpu::shape_product(traits, {4, 4096, 1, 4096}, avx512).rows == 4);
  traits.leaf_count = 4;
  CHECK(registers(square, avx512) == 24);
}

TEST_CASE("the CPU packs no right factor for one tile of rows, and shares out the reading of it") {
  const jit::KernelTraits traits = product_of(Type::F32);
  const auto shape = [&](ProductSizes sizes) { return cpu::shape_product(traits, sizes, avx512); };
  CHECK_FALSE(shape({12, 512, 1, 512}).packs_right);
  CHECK(shape({13, 512, 1, 512}).packs_right);
  constexpr ProductSizes one_row{1, 512, 1, 512};
  const auto block = cpu::block_product(traits, one_row, one_row, shape(one_row), avx512);
  CHECK(cpu::divide_product(one_row, block, avx512).workers == avx512.threads);
}

TEST_CASE("the CPU cuts a long sum into the same chunks for any number of threads") {
  const jit::KernelTraits traits = product_of(Type::F32);
  const auto chunks = [&](ProductSizes sizes, int threads) {
    const cpu::Machine machine{64, threads};
    return cpu::block_product(traits, sizes, sizes, cpu::shape_product(traits, sizes, machine),
                              machine)
        .chunks;
  };
  CHECK(chunks(square, 16).count == 1);
  CHECK(chunks(long_inner, 16).count >= 16);
  CHECK(chunks(long_inner, 16).length == chunks(long_inner, 1).length);
}

TEST_CASE("the GPU takes small tiles or chunks where large tiles would leave it idle") {
  const auto shape = [](ProductSizes sizes) {
    return gpu::shape_product(product_of(Type::F32), sizes, hopper);
  };
  CHECK(shape(square).rows * shape(square).columns == 128 * 128);
  CHECK(shape(square).is_whole);
  CHECK_FALSE(shape(square).is_chunked);
  CHECK_FALSE(shape({1000, 1000, 1, 1000}).is_whole);
  CHECK(shape(small).rows == 32);
  CHECK(shape({65536, 64, 1, 64}).columns == 64);
  CHECK(gpu::chunk_product(long_inner, shape(long_inner), hopper).count >= 64);
}

TEST_CASE("the matrix unit takes only halves and doubles, and only where there is one") {
  CHECK(gpu::shape_product(product_of(Type::F16), square, hopper).uses_matrix_unit);
  CHECK(gpu::shape_product(product_of(Type::F64), square, hopper).uses_matrix_unit);
  CHECK_FALSE(gpu::shape_product(product_of(Type::F32), square, hopper).uses_matrix_unit);
  CHECK_FALSE(gpu::shape_product(product_of(Type::F16), square, plain_gpu).uses_matrix_unit);
}

TEST_CASE("tiles shrink to the shared memory that a GPU has") {
  gpu::Geometry turing = hopper;
  turing.most_shared_bytes = 64 << 10;
  CHECK(gpu::shape_product(product_of(Type::F16), square, hopper).columns == 256);
  CHECK(gpu::shape_product(product_of(Type::F16), square, turing).columns < 256);
  jit::KernelTraits wide = product_of(Type::F32);
  wide.product = {.factor_bytes = 32, .widest_value = 4};
  CHECK(gpu::suits_contraction(wide, square, hopper));
  CHECK_FALSE(gpu::suits_contraction(wide, square, turing));
  const jit::KernelTraits doubles{.target_bytes = 8, .widest_target = 8};
  const auto bytes = [&](const gpu::Geometry& geometry) {
    return gpu::shared_bytes_for(gpu::shape_radix_sort(doubles, {1 << 26, 1 << 26}, geometry),
                                 doubles, geometry);
  };
  CHECK(bytes(hopper) > turing.most_shared_bytes);
  CHECK(bytes(turing) <= turing.most_shared_bytes);
}

} // namespace
} // namespace weft::test

// Measurements that need a new process. The driver starts itself for each.
#pragma once

#include <string>
#include <string_view>

namespace bench {

/// `weft-bench --probe NAME BACKEND`.
constexpr std::string_view probe_option = "--probe";

/// Prints the probe's figures, and returns the exit status.
///
///     first-run     the seconds of the histogram's first run, and the kernels that it compiled
///     first-sort    the same for a sort of a million floats
///     many-kernels  the same for a plan of 32 different kernels
///     many-kernels-one-thread
///                   the same with `.threads = 1`
///     cholesky      the same for a batch of unrolled 16 x 16 Cholesky solves
///     jit-growth    the seconds of a first run, and of one ten times the size: for a program that
///                   is one kernel, and then for one that is many
int run_probe(std::string_view name, const std::string& backend_name);

} // namespace bench

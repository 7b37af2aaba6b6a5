// The section "products": products, solvers, transforms and selection. Its cliffs are the other
// spellings of a matrix product.
#pragma once

#include <span>

#include "cliffs.hpp"
#include "workloads.hpp"

namespace bench {

std::span<const Workload> product_workloads();
std::span<const Cliff> product_cliffs();

} // namespace bench

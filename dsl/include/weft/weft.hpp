// Weft: an array language embedded in C++20. This header brings in all of it, but for
// <weft/run_options.hpp>, <weft/eigen.hpp> and <weft/dlpack.hpp>.
#pragma once

#if __cplusplus < 202002L
#error "weft: the headers need C++20; compile with -std=c++20"
#endif

#include <weft/acc.hpp>
#include <weft/array.hpp>
#include <weft/array_control.hpp>
#include <weft/associative.hpp>
#include <weft/backend.hpp>
#include <weft/cast.hpp>
#include <weft/complex.hpp>
#include <weft/control.hpp>
#include <weft/derivative.hpp>
#include <weft/error.hpp>
#include <weft/exp.hpp>
#include <weft/fft.hpp>
#include <weft/filter.hpp>
#include <weft/fixed_array.hpp>
#include <weft/fold.hpp>
#include <weft/foreign.hpp>
#include <weft/half.hpp>
#include <weft/linalg.hpp>
#include <weft/map.hpp>
#include <weft/math.hpp>
#include <weft/memory_view.hpp>
#include <weft/npy.hpp>
#include <weft/operators.hpp>
#include <weft/optional.hpp>
#include <weft/permute.hpp>
#include <weft/plan.hpp>
#include <weft/profile.hpp>
#include <weft/random.hpp>
#include <weft/rearrange.hpp>
#include <weft/recur.hpp>
#include <weft/run.hpp>
#include <weft/run_into.hpp>
#include <weft/scan.hpp>
#include <weft/search.hpp>
#include <weft/segmented.hpp>
#include <weft/shape.hpp>
#include <weft/sort.hpp>
#include <weft/statistics.hpp>
#include <weft/stencil.hpp>
#include <weft/struct.hpp>
#include <weft/update.hpp>
#include <weft/views.hpp>
#include <weft/vmap.hpp>

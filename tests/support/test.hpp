// All that a file of conformance cases needs. It is precompiled.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "tests/support/backends.hpp"
#include "tests/support/check.hpp"
#include "tests/support/inputs.hpp"

// What an example that is not a whole program may take for granted.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <iostream>
#include <limits>
#include <numbers>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <weft/dlpack.hpp>
#include <weft/eigen.hpp>
#include <weft/run_options.hpp>
#include <weft/weft.hpp>

// The indices around a piece of scalar code, and sums over them.
#pragma once

#include "dsl/src/derivative/leaves.hpp"
#include "dsl/src/derivative/setting.hpp"

namespace weft::ir {

// A domain is a `Space` whose extents may depend on its earlier indices. It is then ragged.

bool is_ragged(const Space& domain);
Space picked(const Space& domain, const Mask& mask);
Space joined(const Space& outer, const Space& inner);

/// The totals of `values` over a domain, as scalars. For a `Bool` that is whether any holds.
Exprs summed(Setting& setting, Origin origin, const Space& domain, Exprs values);
/// The same at each index of `kept`, as one fold. Neither space is ragged. The last `trailing` axes
/// of `kept` are its innermost.
Leaves folded(Origin origin, const Space& kept, const Space& over, const Exprs& values,
              int trailing = 0);

/// One that is not ragged, and has the same points. `code` is rewritten for it.
Space flattened(Origin origin, Space domain, Exprs& code);

/// As `substitute`, but it leaves zeros alone.
Exprs moved(const Exprs& code, const Exprs& variables, const Exprs& values);
/// The same, for values that may be outside the variables' space. The reads get checks, which
/// also keep them from touching memory.
Exprs moved_with_checks(const Exprs& code, const Exprs& variables, const Exprs& values);

} // namespace weft::ir

// The derivatives of conditions, loops and recurrences, and the memory that they take.
#include <cstdlib>

#include "tests/support/slopes.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Real = Exp<double>;
using Grid = Acc<Matrix<double>>;

/// While it lives, derivatives are built with this budget for their tapes.
struct TapeBudget {
  explicit TapeBudget(const char* mebibytes) { setenv("WEFT_TAPE_MIB", mebibytes, 1); }
  TapeBudget(const TapeBudget&) = delete;
  TapeBudget& operator=(const TapeBudget&) = delete;
  ~TapeBudget() { unsetenv("WEFT_TAPE_MIB"); }
};

Reals smoothed(const Reals& u) {
  return stencil([](auto w) { return tanh(w(-1) + w(0) * w(1)); }, boundary::clamp, u);
}

TEST_CASE("a loop whose trips depend on the data has both modes") {
  const auto scalar = [](auto x) {
    return while_loop([](Real y) { return y < 50; }, [&](Real y) { return y * std::get<0>(x); },
                      std::get<1>(x));
  };
  const auto whole = [](auto x) {
    return awhile([](auto y) { return y < 50; }, [&](auto y) { return y * std::get<0>(x); },
                  unit(std::get<1>(x)));
  };
  const auto check_loop = [](auto f, double start, double value, double by_factor,
                             double by_start) {
    const auto [y, gradient] = value_and_grad(f)(std::tuple{3.0, start});
    check(y, value);
    check(std::get<0>(gradient), by_factor);
    check(std::get<1>(gradient), by_start);
    check(std::get<1>(jvp(f, std::tuple{3.0, start}, std::tuple{1.0, 1000.0})),
          by_factor + 1000 * by_start);
  };
  check_loop(scalar, 1, 81, 108, 81);
  check_loop(scalar, 60, 60, 0, 1);
  check_loop(whole, 1, 81, 108, 81);
  check_loop(whole, 60, 60, 0, 1);
}

TEST_CASE("the derivatives of scalar loops") {
  check_slopes(
      {5},
      [](Reals v) {
        return imap(
            [&](Index i, Real x) {
              return for_loop(0, i, [&](Index k, Real s) { return s + v(k) * x; }, x);
            },
            v);
      },
      2);
  check_slopes(
      {5},
      [](Reals v) {
        return imap(
            [&](Index i, Real x) {
              return for_loop(i, 5, [&](Index k, Real s) { return s * x + v(k); }, 0.0);
            },
            v);
      },
      2);
  check_slopes(
      {4},
      [](Reals v) {
        return imap(
            [&](Index i, Real x) {
              return iterate(i, [&](Real s) { return sin(s) * v(i - 1); }, x);
            },
            v);
      },
      2);
  check_slopes({4}, [](Reals v) {
    return map(
        [&](Real x) {
          return while_loop([](Real s) { return s < 9; },
                            [&](Real s) { return s * (1 + v(cast<int>(s) % 4)); }, x);
        },
        v);
  });
  check_slopes({3}, [](Reals v) {
    const auto grow = [](Real a, Real b) {
      return while_loop([](Real s) { return s < 9; },
                        [&](Real s) { return cond(s > 2.5, s * (a + b + 1), s + 1); }, 2.0);
    };
    return v.at(1).combine(grow, v(0));
  });
  const Acc<Vector<int>> starts = use(Vector<int>{0, 2, 2, 5});
  const Acc<Vector<int>> columns = use(Vector<int>{4, 1, 0, 1, 3});
  check_slopes({5}, [&](Reals v) {
    return generate(shape(3), [&](Index i) {
      return for_loop(
          starts(i), starts(i + 1), [&](Index k, Real s) { return s + v(k) * v(columns(k)); }, 0.0);
    });
  });
}

TEST_CASE("the derivatives of recurrences") {
  check_slopes(
      {3, 4},
      [](Grid m) {
        const auto step = [&](Real s, Real x) { return std::tuple{tanh(s * m(0, 0) + x), s * x}; };
        const auto [last, history] = recur(step, slice(m, all, 1), m);
        return concat(last, flatten(history), flatten(std::get<1>(recur_back<0>(step, 0.5, m))));
      },
      2);
  check_slopes({3, 4}, [](Grid m) {
    return std::get<1>(arecur([](Reals s, Reals x) { return std::tuple{smoothed(s) * x, s + x}; },
                              slice(m, 0, all), m));
  });
}

TEST_CASE("only the chosen arm of acond is differentiated, or can fail") {
  for (const double limit : {0.0, 9.0}) {
    check_slopes(
        {4},
        [&](Reals v) {
          const Reals shared = gather(unit(cond(v(0) < limit, 1, 7)) + iota(shape(2)), v);
          return concat(acond(v(0) < limit, shared * v(0), v),
                        acond(v(1) > limit, sin(v), acond(v(2) < limit, shared * shared, v)));
        },
        2);
  }
}

TEST_CASE("the derivatives of loops over arrays, with and without checkpoints") {
  for (const char* mebibytes : {"1024", "0"}) {
    const TapeBudget budget(mebibytes);
    for (const int trips : {0, 1, 7})
      check_slopes(
          {5},
          [&](Reals v) {
            return afor(
                2, 2 + trips, [&](Index t, Reals u) { return smoothed(u) * v + v(0) / t; }, v);
          },
          trips == 7 ? 2 : 1);
    check_slopes({4}, [](Reals v) {
      const auto wave = [&](auto s) {
        return std::tuple{smoothed(std::get<0>(s)) * v - std::get<1>(s), std::get<0>(s)};
      };
      return std::get<0>(aiterate(5, wave, std::tuple{v, fill(shape(4), 0.0)}));
    });
    check_slopes({3}, [](Reals v) {
      return awhile([](Reals u) { return u.size() < 8; },
                    [](Reals u) { return concat(sin(u), take(1, u * u)); }, v);
    });
    check_slopes({9},
                 [](Reals v) { return aiterate(5, [](Reals u) { return init(u) * tail(u); }, v); });
    check_slopes({4, 3}, [](Grid m) {
      return afor(
          1, 4,
          [&](Index i, Grid a) {
            return a.at(i, all).set(slice(a, i - 1, all) * slice(m, i, all));
          },
          m);
    });
  }
  check_slopes({3}, [](Reals v) {
    return afor(
        0, 3,
        [&](Index t, Reals u) {
          return aiterate(t, [&](Reals w) { return sin(w) * v; }, acond(t == 1, u * u, u));
        },
        v);
  });
  check_slopes({2, 3}, [](Grid m) {
    return vmap(
        [](Reals row) {
          return awhile([](Reals u) { return sum(u) < 9; }, [&](Reals u) { return u * (1 + row); },
                        row);
        },
        m);
  });
}

TEST_CASE("the derivatives of loops that update small parts of their state") {
  for (const char* mebibytes : {"1024", "0"}) {
    const TapeBudget budget(mebibytes);
    for (const int limit : {1, 2, 6})
      check_slopes(
          {6},
          [&](Reals v) {
            return afor(
                1, limit, [](Index k, Reals u) { return u.at(k).set(sin(u(k - 1)) * u(k)); }, v);
          },
          limit == 6 ? 2 : 1);
    // The second update reads the first, its target depends on the data, and its length changes.
    check_slopes({4, 4}, [](Grid m) {
      const auto step = [](Index k, Grid a) {
        const Grid b = a.at(k, all).combine(std::multiplies{}, sin(slice(a, 3 - k, all)));
        return b.at(the(argmax(slice(b, all, k))), range(k, 4))
            .add(slice(b, range(k, 4), k) * b(0, k));
      };
      return afor(0, 4, step, m);
    });
    check_slopes({2, 4}, [](Grid m) {
      const auto step = [](Index k, Reals u) { return u.at(k).set(u(k - 1) * u(k)); };
      return vmap([&](Reals row) { return afor(1, 4, step, row); }, m);
    });
  }
  const auto too_far = [](Reals v) {
    return sum(afor(0, 3, [](Index k, Reals u) { return u.at(k).set(sin(u(0))); }, v));
  };
  check_fails<ShapeError>(grad(too_far)(Vector<double>{1, 2}), {"at: position 2"});
}

TEST_CASE("a loop that touches a row on each trip keeps and moves only rows") {
  constexpr int64_t side = 200;
  const Matrix<double> x({side, side}, some_reals(side * side).to_vector());
  const auto total = [](Grid m) {
    const Grid turned = transpose(m);
    const auto step = [&](Index k, Grid a) {
      return a.at(k, range(0, k))
          .set(tanh(slice(a, k - 1, range(0, k)) * slice(turned, k, range(0, k))));
    };
    return sum_all(afor(1, side, step, m));
  };
  on_each_backend([&](const Backend& backend) {
    if (backend.name() != "cpu" && backend.name() != "ptx") return;
    backend.release_memory();
    const int64_t before = backend.stats().bytes_in_use;
    int64_t moved = 0;
    for (const auto& kernel : profile(backend, grad(total)(x)).kernels) moved += kernel.bytes;
    CHECK(backend.stats().peak_bytes_in_use - before < 12 * x.size() * 8);
    CHECK(moved < 100 * x.size() * 8);
  });
}

TEST_CASE("an array that a loop captures, and that no trip needs, cannot fail") {
  for (const int trips : {0, 2})
    check_slopes({2}, [&](Reals v) {
      const Reals failing = filter([](Real x) { return x > 0; }, gather(Vector<int>{9}, v));
      const auto use_it = [&](const Reals& u) { return u * failing(cast<int>(u(0))); };
      const auto step = [&](Index t, Reals u) {
        return trips == 0 ? use_it(u) : acond(t > 5, use_it(u), u * u);
      };
      return afor(0, trips, step, v);
    });
  check_slopes({2, 2}, [](Grid m) {
    const Index none = m.extent(0) - 2;
    const Reals part = take(2 / none, sin(slice(m, 0, all)));
    return afor(
        0, none, [&](Index k, Grid a) { return a.at(k, range(0, 2 / none)).set(part * a(0, 0)); },
        m);
  });
  check_slopes(
      {3},
      [](Reals v) {
        const Reals kept = filter([](Real x) { return x > 0; }, v * v);
        return afor(0, 4, [&](Index t, Reals u) { return acond(t % 2 == 1, u * kept, sin(u)); }, v);
      },
      2);
}

TEST_CASE("beyond its budget, a tape keeps about twice the root of the trips") {
  constexpr int64_t size = 4096;
  constexpr int trips = 400;
  const auto total = [](Reals u) {
    return sum(aiterate(trips, [](Reals v) { return v / (1 + v); }, u));
  };
  const Vector<double> x(std::vector<double>(size, 1.0 / trips));
  on_each_backend([&](const Backend& backend) {
    if (backend.name() != "cpu" && backend.name() != "ptx") return;
    const auto states_at_peak = [&](const char* mebibytes) {
      const TapeBudget budget(mebibytes);
      backend.release_memory();
      const int64_t before = backend.stats().bytes_in_use;
      CHECK(run(backend, grad(total)(x))(size - 1) == doctest::Approx(0.25));
      return (backend.stats().peak_bytes_in_use - before) / (size * 8);
    };
    CHECK(states_at_peak("1024") >= trips);
    CHECK(states_at_peak("1") < 60);
  });
  const TapeBudget nonsense("1 GiB");
  check_throws<BackendError>([&] { grad(total)(x); }, {"WEFT_TAPE_MIB", "1 GiB"});
}

} // namespace
} // namespace weft::test

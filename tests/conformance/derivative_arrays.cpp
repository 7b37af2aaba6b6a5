// The derivatives of array operations against differences, and the plans that they get.
#include "tests/support/slopes.hpp"
#include "tests/support/test.hpp"

namespace weft::test {
namespace {

using Real = Exp<double>;
using Grid = Acc<Matrix<double>>;

constexpr auto lopsided = [](auto w) { return sin(w(-1, 0) + 2 * w(0, 2)) * w(1, -1) + w(0, 0); };
/// Composes maps h -> a h + b.
constexpr auto compose = [](auto f, auto g) {
  return std::tuple{get<0>(f) * get<0>(g), get<0>(g) * get<1>(f) + get<1>(g)};
};

Reals ends(const auto&... arrays) { return concat(flatten(arrays)...); }

Reals correlate(const Reals& signal, const Reals& taps) {
  return sum(generate(shape(signal.size() - taps.size() + 1, taps.size()),
                      [&](Index i, Index k) { return signal(i + k) * taps(k); }));
}

std::string plan_of(const Backend& backend, const auto& program) {
  std::ostringstream text;
  text << explain(backend, program);
  return text.str();
}

TEST_CASE("the derivatives of views") {
  check_slopes({4, 6}, [](Grid m) {
    return ends(transpose(m), reverse(m), reshape(shape(3, 8), m), take(2, m), drop<0>(1, m));
  });
  check_slopes({4, 6}, [](Grid m) {
    return ends(slice(m, 2, all), slice(m, range(3, -1, -2), range(1, 6, 2)),
                replicate(m, all, 2, all));
  });
  check_slopes({4, 6}, [](Grid m) {
    return ends(roll(2, m), roll<0>(-5, m), stack(m, m * m), m * slice(m, 0, all));
  });
  check_slopes(
      {4, 4},
      [](Grid m) {
        return generate(shape(7), [&](Index i) {
          return m(i / 2, i % 3) * m(i % 4, i % 4) + m(min(i, 3), max(i - 3, 0)) +
                 cond(i > 2, m(i - 3, 6 - i), m(0, 0));
        });
      },
      2);
  check_slopes({12}, [](Reals v) {
    const Index three = v.size() / 4;
    return generate(shape(4, three), [&](Index i, Index j) {
      return v(i * three + j) * v(2 * i + j) * v(i + 2 * j) * v(j * (three - 3));
    });
  });
  check_slopes({5}, [](Reals v) { return gather(Vector<int>{4, 0, 4, 2}, v * v); }, 2);
}

TEST_CASE("the derivatives of reads at quotients, remainders and clamps") {
  constexpr std::int64_t far = 1'000'000'000'000;
  check_slopes({4}, [](Reals v) {
    return generate(shape(6), [&](Index i) {
      return v(3 + i / -2) * v((i - 6) % 4 + 3) + v(i / far) * v(max(i - far, 0));
    });
  });
  check_slopes({40}, [](Reals v) {
    return generate(shape(35), [&](Index i) {
      return v(i % 3) * v(min(i, 3)) + v((i + 5) / 12) * v(clamp(i - 12, 2, 9));
    });
  });
  check_slopes({30}, [](Reals v) {
    return concat(pad(12, 9, boundary::mirror, v), pad(12, 40, boundary::clamp, v));
  });
}

TEST_CASE("the derivative of a clamped read whose offset is another clamped index") {
  check_slopes({3, 3}, [](Grid m) {
    return generate(shape(3, 3),
                    [&](Index i, Index j) { return m(clamp(i - 1, 0, 2), clamp(j + i, 0, 2)); });
  });
}

TEST_CASE("the derivative of a part of a wide mirrored border") {
  check_slopes({2, 40}, [](Grid m) {
    return generate(shape(2), [&](Index i) {
      const auto padded = pad(30, 30, boundary::mirror, slice(m, i, all));
      return the(sum(take(10, padded))) * the(sum(drop(90, padded)));
    });
  });
}

TEST_CASE("a gradient evaluates nothing that the function does not") {
  const auto none = use(Vector<double>(std::vector<double>{}));
  check_slopes({2}, [&](Reals v) {
    const Index zero = none.size();
    return ends(v, map([&](Real x) { return x * (v(0) / none(0)); }, none),
                generate(shape(zero), [&](Index i) { return v(i + cast<std::int64_t>(none(0))); }),
                generate(shape(zero, 3), [&](Index i, Index k) { return v(i + k) * v(k); }),
                generate(shape(2, zero),
                         [&](Index i, Index j) {
                           const Reals part = take(cast<std::int64_t>(none(i)), v);
                           return the(sum(part)) + the(sum(part * cast<double>(j)));
                         }),
                generate(shape(2), [&](Index i) {
                  return cond(zero != 0, v(i + 2 / zero) * v(i % zero) * v(i / zero), v(i));
                }));
  });
}

TEST_CASE("a gradient evaluates an index, or its guard, only where the function does") {
  const auto none = use(Vector<double>(std::vector<double>{}));
  check_slopes({3, 3}, [&](Grid a) {
    return generate(shape(3), [&](Index i) { return cond(i != 0, a(i, 2 / i), a(i, i)); });
  });
  check_slopes({3}, [&](Reals v) {
    const Index zero = none.size();
    return generate(shape(3),
                    [&](Index i) { return cond(zero != 0, v(min(i + 2 / zero, 2)), v(i)); });
  });
  check_slopes({3}, [&](Reals v) {
    return ends(v, generate(shape(2, none.size()),
                            [&](Index i, Index) { return cond(none(i) > 0, v(i + 1), 0); }));
  });
}

TEST_CASE("the elements of a nested array that are not read cannot fail") {
  check_slopes(
      {3},
      [](Reals v) {
        return generate(shape(3), [&](Index i) {
          const Reals late = generate(shape(3), [&](Index j) { return v(j) * sin(v(i + j)); });
          const Reals rows =
              sum(generate(shape(3, 2), [&](Index j, Index k) { return late(j) * v(k); }));
          return late(0) + exp(late)(2 - i) + rows(cond(i == 0, 1, 0));
        });
      },
      2);
}

TEST_CASE("the derivative of a statistic of each window") {
  check_slopes(
      {7},
      [](Reals v) {
        return generate(shape(5),
                        [&](Index i) { return the(variance(slice(v, range(i, i + 3)))); });
      },
      2);
}

TEST_CASE("a gradient over all pairs stores nothing for each pair, and is exact beside a zero") {
  constexpr int64_t count = 300;
  const Matrix<double> points({count, 3}, some_reals(count * 3).to_vector());
  const auto check_gradient = [&](const std::function<Acc<Scalar<double>>(Grid squares)>& energy) {
    const auto gradient = grad([&](Grid x) {
      const auto apart = replicate(x, all, x.extent(0), all) - x;
      return energy(sum(apart * apart));
    })(points);
    check_close(flatten(gradient), run(interpreter(), flatten(gradient)).to_vector(), 1e-10);
    on_each_backend([&](const Backend& backend) {
      if (backend.name() != "cpu" && backend.name() != "ptx") return;
      backend.release_memory();
      const int64_t before = backend.stats().bytes_in_use;
      run(backend, gradient);
      CHECK(backend.stats().peak_bytes_in_use - before < count * count * 4);
    });
  };
  // A point's distance from itself has an infinite slope.
  check_gradient([](Grid squares) { return sum(sum(sqrt(squares))); });
  check_gradient([](Grid squares) { return sum_all(1.0 / sqrt(squares + 1)); });
  check_gradient([](Grid squares) {
    const Grid soft = squares + 1;
    const Grid sixth = 1.0 / (soft * soft * soft);
    return sum_all(4.0 * (sixth * sixth - sixth));
  });
}

TEST_CASE("a loop in an index has its value wherever the gradient takes a shortcut") {
  constexpr int64_t width = 65;
  const auto picked = [](Grid x) {
    return sum(generate(shape(5), [&](Index i) {
      const Index column = for_loop(0, i, [](Index k, Index s) { return 3 * s + k + 1; }, i);
      return x(clamp(i + 1, 0, x.extent(0) - 1), column % width) * cast<double>(i + 1);
    }));
  };
  check_against_interpreter(grad(picked)(fill(shape(16, width), 1.0)));
}

TEST_CASE("the derivatives of triangular sums, and of views inside a scalar function") {
  check_slopes(
      {7},
      [](Reals v) {
        return generate(shape(v), [&](Index i) {
          const auto term = [&](Index j, Real s) { return s + sin(v(i) - 2 * v(j)); };
          return for_loop(0, i, term, 0.0) * the(sum(take(i + 1, v))) +
                 pow(the(sum(slit(i, 3, v))), 2);
        });
      },
      2);
}

TEST_CASE("the derivatives of stencils and pads, with each boundary") {
  const auto check_edge = [](auto edge) {
    for (const int64_t rows : {1, 2, 7})
      check_slopes({rows, rows + 1}, [&](Grid m) { return stencil(lopsided, edge(m), m); });
    check_slopes({2, 3}, [&](Grid m) { return pad(4, 7, edge(m), m); });
  };
  check_edge([](Grid) { return boundary::clamp; });
  check_edge([](Grid) { return boundary::mirror; });
  check_edge([](Grid) { return boundary::wrap; });
  check_edge([](Grid m) { return boundary::constant(m(0, 0) * 3); });
  check_edge([](Grid m) {
    return boundary::function([m](Index i, Index j) { return m(0, 1) * (i - j); });
  });
  check_slopes(
      {9},
      [](Reals v) { return stencil([](auto w) { return w(-5) * w(4); }, boundary::mirror, v); }, 2);
}

TEST_CASE("the derivatives of folds") {
  check_slopes(
      {3, 5},
      [](Grid m) { return ends(sum(m * m), sum<0>(m), sum_all(m), mean(m), variance<0>(m)); }, 2);
  check_slopes(
      {3, 5}, [](Grid m) { return ends(maximum(m), minimum<0>(m * m), product(m), product<0>(m)); },
      2);
  check_slopes({3, 5}, [](Grid m) {
    const auto horner = [&](Real total, Real x) { return total * m(0, 0) + x; };
    const auto blend = [&](Real a, Real b) { return a + b + m(1, 1) * a * b; };
    return ends(fold(horner, m(2, 2), m), fold(associative(blend), m(0, 1), m),
                std::get<1>(unzip(fold1(compose, zip(m, m * m)))));
  });
  check_slopes({9}, [](Reals v) {
    const Vector<int> lengths{2, 0, 4, 1};
    return ends(fold_seg(std::plus{}, v(8), v * v, lengths),
                fold_seg(std::multiplies{}, v(0), v, lengths),
                fold_seg_offsets(op::max, 0.0, v, Vector<int>{1, 4, 8}));
  });
}

TEST_CASE("the derivatives of scans") {
  check_slopes(
      {7},
      [](Reals v) { return ends(scanl(std::plus{}, v(3), v * v), scanr1(std::multiplies{}, v)); },
      2);
  check_slopes({3, 4}, [](Grid m) {
    return ends(prescanl(std::plus{}, 1.0, m), postscanr<0>(std::multiplies{}, m(0, 0), m),
                scanl1(op::min, m));
  });
  check_slopes({7}, [](Reals v) {
    const Vector<int> lengths{2, 0, 4};
    return ends(scanl_seg(std::multiplies{}, v(6), v, lengths),
                scanr1([](Real a, Real b) { return sin(a) - a * b; }, v));
  });
  const auto total = [](auto x) {
    return sum(std::get<1>(unzip(scanl1(compose, zip(std::get<0>(x), std::get<1>(x))))));
  };
  const auto [value, gradient] =
      value_and_grad(total)(std::tuple{Vector<double>{2, 0, 3}, Vector<double>{1, 4, 5}});
  check(value, 22);
  check(std::get<0>(gradient), {0, 4, 4});
  check(std::get<1>(gradient), {1, 4, 1});
}

TEST_CASE("the derivatives of permutes and updates") {
  const Vector<int> targets{2, 0, 2, 2, 3, 0};
  const auto by = [&](auto f) {
    return [=](Reals v) { return scatter(f, targets, take(5, v * v), v); };
  };
  check_slopes({6}, by(std::plus{}));
  check_slopes({6}, by(std::multiplies{}), 2);
  check_slopes({6}, by(op::max));
  check_slopes({6}, by([](Real x, Real old) { return old * (1 + x * x); }));
  check_slopes(
      {3, 4},
      [](Grid m) {
        return m.at(1, all)
            .set(slice(m, 2, all) * 3)
            .at(all, range(0, 4, 2))
            .combine(std::multiplies{}, m(0, 1))
            .at(0, 0)
            .add(m(2, 2));
      },
      2);
}

TEST_CASE("the derivatives of filters, sorts and selections") {
  check_slopes(
      {9}, [](Reals v) { return ends(filter([](Real x) { return x > 0.7; }, v * v), sort(v) * v); },
      2);
  check_slopes({3, 6}, [](Grid m) {
    return ends(sort<0>(m), std::get<1>(sort_by_key(m, m * m)), std::get<0>(top_k(2, m)), median(m),
                quantile<0>(0.3, m));
  });
  check_slopes({6}, [](Reals v) {
    return ends(sort_seg(v, Vector<int>{4, 2}),
                expand([](Real x) { return cast<int>(x * 3); },
                       [](Real x, Index k) { return x * x * k; }, v));
  });
}

TEST_CASE("the derivatives of products, solvers and transforms") {
  check_slopes({3, 4}, [](Grid m) {
    return ends(matmul(m, transpose(m)), einsum<"ij,ik,lk->jl">(m, m, m * m(0, 0)),
                linalg::dot(flatten(m), flatten(m)));
  });
  check_slopes(
      {3, 4},
      [](Grid m) {
        return generate(shape(3, 3), [&](Index i, Index j) {
          return tanh(the(sum(slice(m, i, all) * slice(m, j, all))));
        });
      },
      2);
  check_slopes(
      {11}, [](Reals v) { return ends(correlate(v, take(3, v)), correlate(v, drop(2, v))); }, 2);
  const auto dominant = [](auto m) {
    return imap([](Index i, Index j, auto x) { return x + cond(i == j, 4.0, 0.0); }, m);
  };
  check_slopes({3, 3}, [&](Grid m) {
    return ends(linalg::solve(dominant(m), slice(m, 0, all)), linalg::solve(dominant(m), m));
  });
  check_slopes({3, 3}, [&](Grid m) { return linalg::cholesky(dominant(m)); });
  check_slopes({2, 6}, [](Grid m) {
    const auto z = ifft<0>(fft(m) * fft(m));
    return ends(real(z), imag(z), irfft(6, rfft(m) * rfft(m)));
  });
}

TEST_CASE("the derivatives of nested work and of foreign functions") {
  check_slopes(
      {3, 4},
      [](Grid m) {
        return vmap(
            [&](Reals row) {
              return scanl1(std::multiplies{}, row / the(sum(row * slice(m, 0, all))));
            },
            m);
      },
      2);
  check_slopes({3, 4}, [](Grid m) {
    return vmap([](Reals row) { return sum(filter([](Real x) { return x > 0.7; }, row * row)); },
                m);
  });
  check_slopes({6}, [](Reals v) {
    return generate(shape(6),
                    [&](Index i) { return cond(i > 0, the(maximum(take(i, v))) * v(i - 1), 0); });
  });
  check_slopes({2, 2}, [](Grid m) {
    return vmap(
        [&](Reals row) {
          return linalg::solve(
              imap([&](Index i, Index j, Real x) { return x + cond(i == j, 3 * row(i), 0); }, m),
              row);
        },
        m);
  });
  using Square = Foreign<Vector<double>(Vector<double>)>;
  check_slopes({3}, [](Reals v) { return foreign(Square{}, v * v, v); });
}

TEST_CASE("the adjoints of views, stencils and products use no atomics") {
  const Grid m = use(Matrix<double>({64, 64}, some_reals(int64_t{64} * 64).to_vector()));
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    const auto plan = [&](auto f) {
      return plan_of(backend, grad([&](Grid u) { return sum_all(sin(f(u))); })(m));
    };
    const auto scatters = [&](auto f) { return plan(f).find("permute for") != std::string::npos; };
    CHECK(scatters([](Grid u) { return gather(Vector<int>{1, 1}, u); }));
    CHECK(!scatters([](Grid u) {
      return ends(transpose(u), roll(3, u), slice(u, range(0, 9, 2), 3), replicate(u, 2, all, all));
    }));
    CHECK(!scatters([](Grid u) {
      return stencil(lopsided, boundary::clamp, stencil(lopsided, boundary::mirror, u));
    }));
    CHECK(!scatters([](Grid u) { return reshape(shape(u.extent(0) / 2, 2), slice(u, 0, all)); }));
    CHECK(plan_of(backend, grad([](Reals v) {
                    return sum_all(sin(reshape(shape(v.size() / 2, 2), v)));
                  })(some_reals(64)))
              .find("permute for") == std::string::npos);
    CHECK(!scatters([](Grid u) { return correlate(flatten(u), slice(u, 0, all)); }));
    CHECK(plan([&](Grid u) {
            return matmul(m, u);
          }).find("contraction for gradient of matmul at ") != std::string::npos);
    CHECK(explain(backend, grad([](Grid u) { return sum_all(u * u); })(m)).kernel_count() == 1);
    CHECK(explain(backend, grad([&](Grid u) { return sum_all(u * sort(m)); })(m)).kernel_count() <=
          explain(backend, sort(m)).kernel_count() + 1);
  });
}

TEST_CASE("the adjoints of a strided convolution, and of products side by side, are contractions") {
  const auto convolve = [](Acc<Array<double, 3>> weights, Grid u) {
    const auto each = [&](Index f, Index x, Index c, Index k) {
      return weights(f, c, k) * u(c, 2 * x + k);
    };
    return sum<2, 3>(
        generate(shape(weights.extent(0), (u.extent(1) - 1) / 2, u.extent(0), 3), each));
  };
  const auto weights = [](int n) { return reshape(shape(n, n, 3), some_reals(n * n * 3)); };
  check_slopes({2, 7}, [&](Grid u) { return convolve(weights(2), u); }, 2);

  const Grid m = use(Matrix<double>({64, 64}, some_reals(int64_t{64} * 64).to_vector()));
  on_each_backend([&](const Backend& backend) {
    if (!is_compiled(backend)) return;
    const auto plan = [&](auto f) { return plan_of(backend, std::get<1>(vjp(f, m, f(m)))); };
    CHECK(plan([&](Grid u) {
            return convolve(weights(64), u);
          }).find("contraction for gradient of") != std::string::npos);
    const std::string both = plan([](Grid u) { return matmul(u, u); });
    CHECK(both.find("contraction for gradient of") != std::string::npos);
    CHECK(both.find("fold for") == std::string::npos);
  });
}

} // namespace
} // namespace weft::test

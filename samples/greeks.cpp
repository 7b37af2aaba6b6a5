// A call option's Greeks: the slopes of its price in the spot price, the volatility, the interest
// rate and the time left. One gradient of a Monte Carlo price gives all four, and they are compared
// with Black and Scholes's formulas.
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/weft.hpp>

#include "support/command_line.hpp"
#include "support/picture.hpp"

using namespace weft;

struct Market {
  double spot, volatility, rate, years;
};
WEFT_STRUCT(Market, spot, volatility, rate, years);

namespace {

constexpr double strike = 100;

/// The mean payoff over some paths, each of which ends as one normal number says.
Acc<Scalar<double>> price(const Exp<Market>& market, const Acc<Vector<double>>& shocks) {
  const auto drift = market.rate - market.volatility * market.volatility / 2;
  const auto last =
      market.spot * exp(drift * market.years + market.volatility * sqrt(market.years) * shocks);
  return exp(-market.rate * market.years) * mean(max(last - strike, 0));
}

Market exact_greeks(const Market& market) {
  const auto [spot, volatility, rate, years] = market;
  const double spread = volatility * std::sqrt(years);
  const double d = (std::log(spot / strike) + rate * years) / spread + spread / 2;
  const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double density = std::exp(-d * d / 2) / std::sqrt(2 * std::numbers::pi);
  const double paid = strike * std::exp(-rate * years) * below(d - spread);
  return {below(d), spot * density * std::sqrt(years), years * paid,
          spot * density * spread / (2 * years) + rate * paid};
}

/// Delta and vega against the spot price: the formulas as grey lines, and the gradients as dots.
Acc<Array<std::uint8_t, 3>> picture_of(Market market, const Acc<Vector<double>>& shocks) {
  constexpr int width = 400;
  constexpr int height = 200;
  constexpr int gap = 16;
  std::vector<Market> markets;
  std::vector<Market> exact;
  for (int column = 0; column != width; ++column) {
    market.spot = strike * (0.5 + 1.0 * column / width);
    exact.push_back(exact_greeks(market));
    if (column % gap == gap / 2) markets.push_back(market);
  }
  const auto lines = use(Vector<Market>(exact));
  const auto dots = compute(
      map([&](Exp<Market> each) { return grad(price)(each, shocks); }, Vector<Market>(markets)));
  const double most_vega = 0.45 * strike * std::sqrt(market.years);
  return generate(shape(height, width, 3), [&](Index i, Index j, Index channel) {
    const auto above = [&](const Exp<double>& share) { return (0.95 - 0.9 * share) * height - i; };
    const auto is_dot = [&](const Exp<double>& share) {
      return hypot(above(share), cast<double>(j % gap - gap / 2)) < 3.5;
    };
    const Exp<Market> dot = dots(j / gap);
    const Exp<Market> line = lines(j);
    const auto to_line = min(abs(above(line.spot)), abs(above(line.volatility / most_vega)));
    const auto shade = cond(is_dot(dot.spot), cond(channel == 0, 210.0, 40.0),
                            cond(is_dot(dot.volatility / most_vega),
                                 cond(channel == 2, 210.0, 60.0), min(90 + 110 * to_line, 255)));
    return cast<std::uint8_t>(shade);
  });
}

} // namespace

int main(int argc, char** argv) {
  std::optional<int> given_paths;
  Market market{.spot = 105, .volatility = 0.2, .rate = 0.03, .years = 1};
  std::optional<std::string> picture;
  support::CommandLine command("Finds the Greeks of a call at a strike of 100, by Monte Carlo.");
  command.option("--paths", given_paths, 100, 2'000'000'000, "How many (default: 4000000)");
  command.option("--spot", market.spot, 50, 200, "Today's price (default: 105)");
  command.option("--volatility", market.volatility, 0.05, 0.5, "Over a year (default: 0.2)");
  command.option("--picture", picture, "Draw delta and vega against the spot in this PNG file");

  return command.run(argc, argv, [&](const Backend& device) {
    const int paths = given_paths.value_or(4'000'000);
    const auto shocks = random_normal<double>(1, shape(paths));
    const auto [value, gradient] = value_and_grad(price)(market, shocks);
    const auto [found_price, found] = run(device, value, unit(gradient));
    std::cout << std::fixed << std::setprecision(4) << "Price: " << found_price() << " from "
              << paths << " paths\n";

    const Market exact = exact_greeks(market);
    const auto compare = [&](const char* name, double Market::* field, double scale) {
      std::cout << name << ": " << found().*field << " (exactly " << exact.*field << ")\n";
      if (!(std::abs(found().*field - exact.*field) <= 5 * scale / std::sqrt(paths)))
        throw std::runtime_error(std::string(name) + " is further off than chance explains");
    };
    // Each scale bounds the standard deviation of one path's slope.
    compare("Delta", &Market::spot, 1);
    compare("Vega", &Market::volatility, 2 * market.spot);
    compare("Rho", &Market::rate, strike);
    compare("Slope in time", &Market::years,
            market.spot * market.volatility + strike * market.rate);
    if (picture) support::write_png(*picture, run(device, picture_of(market, shocks)));
  });
}

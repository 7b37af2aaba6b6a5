// The two ways to move elements: each chooses where it goes, or each place chooses what it gets.
#include <iostream>
#include <string>

#include <weft/weft.hpp>

#include "support/command_line.hpp"

using namespace weft;

namespace {

std::string list(const Vector<int>& xs) {
  std::string items;
  for (const int x : xs.span()) items += (items.empty() ? "" : ",") + std::to_string(x);
  return '[' + items + ']';
}

void show_scatter(const Backend& device) {
  const Vector<int> values{1, 9, 6, 4, 4, 2, 5};
  const Vector<int> targets{1, 3, 7, 2, 5, 8};
  const auto scattered = scatter(use(targets), fill(shape(10), 0), use(values));

  std::cout << "scatter of " << list(values) << " to " << list(targets)
            << " over ten zeros: " << list(run(device, scattered)) << '\n';
}

void show_gather(const Backend& device) {
  const Vector<int> values{1, 9, 6, 4, 4, 2, 0, 1, 2};
  const Vector<int> sources{1, 3, 7, 2, 5, 3};
  const auto from = use(sources);
  const auto gathered = gather(from, use(values));
  const auto backpermuted = backpermute(shape(from), [&](Index i) { return from(i); }, use(values));

  std::cout << "gather of " << list(sources) << " from " << list(values) << ": "
            << list(run(device, gathered)) << '\n'
            << "the same by backpermute: " << list(run(device, backpermuted)) << '\n';
}

} // namespace

int main(int argc, char** argv) {
  support::CommandLine command("Scatters and gathers a few numbers.");
  return command.run(argc, argv, [](const Backend& device) {
    show_scatter(device);
    show_gather(device);
  });
}

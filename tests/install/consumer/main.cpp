// A user's program: results and exceptions must both cross the library's boundary.
#include <iostream>

#include <weft/weft.hpp>

using namespace weft;

int main() {
  const Vector<int> xs{1, 2, 3};
  const int squares = run(sum(use(xs) * use(xs)))();
  std::cout << "The squares add up to " << squares << '\n';
  try {
    run(gather(Vector<int>{3}, xs));
  } catch (const IndexError& error) {
    std::cout << "Caught, as expected: " << error.what() << '\n';
    return squares == 14 ? 0 : 1;
  }
  return 1;
}

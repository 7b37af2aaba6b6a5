// weft-process-tests. CTest runs each file's cases in a process of their own.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "tests/support/user_cache.hpp"

int main(int argc, char** argv) {
  weft::test::leave_user_cache_alone();
  return doctest::Context(argc, argv).run();
}

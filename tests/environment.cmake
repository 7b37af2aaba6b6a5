# CTest runs this before any test, so that none reads or fills the user's cache of kernels.
set(ENV{WEFT_CACHE_DIR} off)

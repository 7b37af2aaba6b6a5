#pragma once

/// Marks what libweft.so exports. Everything else in it, LLVM included, is hidden.
#define WEFT_API __attribute__((visibility("default")))

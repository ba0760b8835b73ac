#pragma once

/// The `weir` program's main(), which lives in libweir.so.
extern "C" [[gnu::visibility("default")]] int weir_main(int argc, char** argv);

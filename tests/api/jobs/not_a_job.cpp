// A library that is no job, and that a misfit needs.

// NOLINTNEXTLINE(misc-use-internal-linkage)
[[gnu::visibility("default")]] int from_a_missing_library() { return 0; }

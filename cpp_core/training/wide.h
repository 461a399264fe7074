#pragma once

// Training happens on a workstation, so its plain loops may use wider vectors than the unit has.
// They do no sums across lanes, so the results are the same.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

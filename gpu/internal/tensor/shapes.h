// The shapes of the kernels. Go reads these lines too, so to retune, change one and run `go generate`.
// A group may have 99 KB of shared memory on sm_86, sm_89 and sm_120. The last number is how many
// groups must fit a multiprocessor, which bounds their registers.

// The bits in a code, and then TILES, EIGHTS, DOWN, ACROSS, AHEAD and BUFFERS: see linear.h. The
// first shape that has room for all the lines takes a job, or else the last.
LINEAR(4, 1, 1, 1, 8, 2, 0, 4)
LINEAR(4, 2, 2, 2, 4, 2, 3, 2)
LINEAR(4, 2, 8, 4, 2, 2, 2, 1)
LINEAR(8, 1, 1, 1, 8, 1, 0, 4)
LINEAR(8, 1, 2, 2, 4, 2, 3, 2)
LINEAR(8, 2, 4, 2, 4, 2, 2, 1)

// M, N, DEPTH, DOWN, ACROSS, STAGES: see gemm.h.
GEMM(128, 128, 64, 2, 2, 3, 2)

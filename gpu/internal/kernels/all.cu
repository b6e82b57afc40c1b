// The same files, in the same order, as Source in kernels.go.
#include "prelude.cl"
#include "values.cl"
#include "convert.cl"
#include "gemm.cl"
#include "linear.cl"

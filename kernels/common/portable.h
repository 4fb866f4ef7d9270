#pragma once

// References are written once, for the GPU and for the tests on the CPU.

#ifdef __CUDACC__
#define PORTABLE __device__ inline
#else
#include <math.h>
#include <string.h>
#define PORTABLE inline
#endif

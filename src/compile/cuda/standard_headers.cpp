#include "compile/cuda/standard_headers.hpp"

#include <fmt/format.h>

namespace ksweep {
namespace {

// Written out, since CCCL's would slow the commonest kernels' builds. The types match CCCL's.
std::string integer_header() {
  std::string text = "#pragma once\n";
  const auto alias = [&](const std::string& name, const std::string& type) {
    text += fmt::format("using {0} = {1};\nnamespace std {{ using ::{0}; }}\n", name, type);
  };
  for (const auto& [bits, type] :
       std::map<int, std::string>{{8, "char"}, {16, "short"}, {32, "int"}, {64, "long long"}}) {
    alias(fmt::format("int{}_t", bits), "signed " + type);
    alias(fmt::format("uint{}_t", bits), "unsigned " + type);
  }
  alias("intptr_t", "int64_t");
  alias("uintptr_t", "uint64_t");
  return text + R"(#include <cstddef>
#ifndef INT8_MAX
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807LL - 1)
#define INT64_MAX 9223372036854775807LL
#define UINT64_MAX 18446744073709551615ULL
#endif
)";
}

constexpr const char* size_header = R"(#pragma once
namespace std {
using size_t = decltype(sizeof(0));
using ptrdiff_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));
using nullptr_t = decltype(nullptr);
}
)";

// CCCL's <cuda/std/cfloat> defines nothing under NVRTC.
constexpr const char* float_header = R"(#pragma once
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define FLT_EPSILON 0x1p-23F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
)";

constexpr const char* math_header = R"(#pragma once
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#define M_PI 3.14159265358979323846
#define M_LN2 0.69314718055994530942
#define M_LOG2E 1.44269504088896340736
#define M_SQRT1_2 0.70710678118654752440
namespace std {
using ::abs; using ::fabs; using ::sqrt; using ::exp; using ::exp2; using ::expm1; using ::log;
using ::log2; using ::log1p; using ::pow; using ::sin; using ::cos; using ::tanh; using ::erf;
using ::floor; using ::ceil; using ::round; using ::rint; using ::trunc; using ::fmod; using ::fma;
using ::fmin; using ::fmax; using ::copysign; using ::isnan; using ::isinf; using ::isfinite;
}
)";

}  // namespace

std::map<std::string, std::string> standard_headers() {
  std::map<std::string, std::string> headers = {{"cstdint", integer_header()},
                                                {"cstddef", size_header},
                                                {"cfloat", float_header},
                                                {"cmath", math_header}};
  for (const char* name :
       {"type_traits", "limits", "utility", "array", "tuple", "bit", "concepts", "climits"}) {
    headers[name] = fmt::format(
        "#include <cuda/std/{}>\nnamespace cuda::std {{}}\n"
        "namespace std {{ using namespace ::cuda::std; }}\n",
        name);
  }
  // NVRTC declares what device code can use of these.
  for (const char* name : {"cassert", "cstdio", "cstdlib", "cstring"}) headers.emplace(name, "\n");
  for (const char* name :
       {"stdint", "stddef", "math", "limits", "float", "assert", "stdio", "stdlib", "string"}) {
    headers[fmt::format("{}.h", name)] = fmt::format("#include <c{}>\n", name);
  }
  return headers;
}

}  // namespace ksweep

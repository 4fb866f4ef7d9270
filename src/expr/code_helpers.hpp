#pragma once

#include <array>
#include <string_view>

namespace ksweep {

/// An operation that generated code cannot leave to its language. A C++ helper clears `ok` where
/// the expression has no value, and a Python helper raises ArithmeticError.
struct CodeHelper {
  std::string_view name;
  std::array<std::string_view, 2> calls;  ///< Only helpers that come earlier.
  std::string_view cpp;
  std::string_view python;
};

inline constexpr std::array<CodeHelper, 15> code_helpers = {{
    {"fail",
     {},
     "constexpr int fail() { return ok = false; }",
     "def _fail():\n    raise ArithmeticError"},
    {"fit", {"fail"}, "", "def _fit(a):\n    return a if -(2**63) <= a < 2**63 else _fail()"},
    {"add",
     {"fit"},
     "constexpr Int add(Int a, Int b) {\n"
     "    return (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) ? fail() : a + b;\n  }",
     "def _add(a, b):\n    return _fit(a + b)"},
    {"subtract",
     {"fit"},
     "constexpr Int subtract(Int a, Int b) {\n"
     "    return (b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b) ? fail() : a - b;\n  }",
     "def _subtract(a, b):\n    return _fit(a - b)"},
    {"multiply",
     {"fit"},
     "constexpr Int multiply(Int a, Int b) {\n"
     "    if (((a | b) >> 31) == 0 || a == 0 || b == 0) return a * b;\n"
     "    const bool fits = a > 0 ? (b > 0 ? a <= INT64_MAX / b : b >= INT64_MIN / a)\n"
     "                            : (b > 0 ? a >= INT64_MIN / b : a >= INT64_MAX / b);\n"
     "    return fits ? a * b : fail();\n  }",
     "def _multiply(a, b):\n    return _fit(a * b)"},
    {"divide",
     {"fit"},
     "constexpr Int divide(Int a, Int b) {\n"
     "    return b == 0 || (b == -1 && a == INT64_MIN) ? fail() : a / b;\n  }",
     "def _divide(a, b):\n    return _fit(a // b if (a < 0) == (b < 0) else -(-a // b))"},
    // For operands known to fit 32 bits, which many CPUs divide several times faster.
    {"divide_small",
     {},
     "constexpr Int divide_small(Int a, Int b) { return std::uint32_t(a) / std::uint32_t(b); }",
     ""},
    {"modulo",
     {"divide"},
     "constexpr Int modulo(Int a, Int b) { return a - divide(a, b) * b; }",
     "def _modulo(a, b):\n    return a - _divide(a, b) * b"},
    {"ceil_div",
     {"modulo"},
     "constexpr Int ceil_div(Int a, Int b) {\n"
     "    return divide(a, b) + (modulo(a, b) != 0 && (a < 0) == (b < 0) ? 1 : 0);\n  }",
     "def _ceil_div(a, b):\n    return _fit(-(-a // b))"},
    {"round_up",
     {"ceil_div", "multiply"},
     "constexpr Int round_up(Int a, Int b) { return multiply(ceil_div(a, b), b); }",
     "def _round_up(a, b):\n    return _fit(_ceil_div(a, b) * b)"},
    {"shift_left",
     {"multiply"},
     "constexpr Int shift_left(Int a, Int b) {\n"
     "    if (b < 0 || b > 63) return fail();\n"
     "    return multiply(multiply(a, Int{1} << (b / 2)), Int{1} << (b - b / 2));\n  }",
     "def _shift_left(a, b):\n    return _fit(a << b) if 0 <= b <= 63 else _fail()"},
    {"shift_right",
     {"fail"},
     "constexpr Int shift_right(Int a, Int b) { return b < 0 || b > 63 ? fail() : a >> b; }",
     "def _shift_right(a, b):\n    return a >> b if 0 <= b <= 63 else _fail()"},
    {"next_pow2",
     {"add"},
     "constexpr Int next_pow2(Int a) {\n"
     "    Int power = 1;\n"
     "    while (power < a && ok) power = add(power, power);\n"
     "    return power;\n  }",
     "def _next_pow2(a):\n    return _fit(1 << (max(a, 1) - 1).bit_length())"},
    {"real",
     {"fail"},
     "constexpr double real(double a, char op, double b) {\n"
     "    if (op == '/' && b == 0) return fail();\n"
     "    const double c = op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b;\n"
     "    return c - c == 0 ? c : fail();\n  }",
     "def _real(a, op, b):\n"
     "    c = a + b if op == '+' else a - b if op == '-' else a * b if op == '*' else a / b\n"
     "    return c if c - c == 0 else _fail()"},
    {"root",
     {"fail"},
     "constexpr double root(double a) {\n"
     "    if (a <= 0) return a < 0 ? fail() : 0;\n"
     "    long double x = a > 1 ? a : 1;\n"
     "    while ((x + a / x) / 2 < x) x = (x + a / x) / 2;\n"
     "    return static_cast<double>(x);\n  }",
     "def _root(a):\n    return a**0.5 if a >= 0 else _fail()"},
}};

}  // namespace ksweep

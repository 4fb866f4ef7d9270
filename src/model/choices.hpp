#pragma once

#include <array>

#include "support/enum_names.hpp"

// The closed sets of words in configs and flags.
namespace ksweep {

enum class SourceKind {
  compiled,  ///< By the target's own compiler.
  nvcc,      ///< GPU kernels in a file that may also hold host code.
  launcher,  ///< Host code that launches GPU work, built by nvcc.
  prebuilt,  ///< A cubin, a fatbin or PTX.
};

inline bool is_built_by_nvcc(SourceKind kind) {
  return kind == SourceKind::nvcc || kind == SourceKind::launcher;
}

enum class CacheMode { cold, warm, steady, memset, layer };

template <>
struct EnumNames<CacheMode> {
  static constexpr std::array names = {"cold", "warm", "steady", "memset", "layer"};
};

enum class Timer { cupti, events, clock };

template <>
struct EnumNames<Timer> {
  static constexpr std::array names = {"cupti", "events", "clock"};
};

enum class Sanitize { automatic, on, off };

template <>
struct EnumNames<Sanitize> {
  static constexpr std::array names = {"auto", "on", "off"};
};

enum class Role { in, out, inout, scratch };

template <>
struct EnumNames<Role> {
  static constexpr std::array names = {"in", "out", "inout", "scratch"};
};

inline bool is_checked_output(Role role) { return role == Role::out || role == Role::inout; }

enum class FillKind { none, zeros, normal, uniform, constant, sequence, file, generator };

template <>
struct EnumNames<FillKind> {
  static constexpr std::array names = {"none",     "zeros",    "normal", "uniform",
                                       "constant", "sequence", "file",   "generator"};
};

// clang-format off
enum class ElementType {
  f64, f32, f16, bf16, e4m3, e5m2, e2m1, i64, i32, i16, i8, u64, u32, u16, u8
};
// clang-format on

template <>
struct EnumNames<ElementType> {
  static constexpr std::array names = {"f64", "f32", "f16", "bf16", "e4m3", "e5m2", "e2m1", "i64",
                                       "i32", "i16", "i8",  "u64",  "u32",  "u16",  "u8"};
};

enum class ScalarType { i32, i64, u32, u64, f32, f64, i8, i16, u8, u16 };

template <>
struct EnumNames<ScalarType> {
  static constexpr std::array names = {"i32", "i64", "u32", "u64", "f32",
                                       "f64", "i8",  "i16", "u8",  "u16"};
};

}  // namespace ksweep

#pragma once

/// Puts a file's bytes in the binary, between the symbols NAME and NAME_end.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares names.
#define KSWEEP_EMBED_FILE(name, path)                                                  \
  asm(".section .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end:\n.previous"); \
  extern "C" const char name;                                                          \
  extern "C" const char name##_end
// NOLINTEND(bugprone-macro-parentheses)

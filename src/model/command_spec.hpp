#pragma once

#include <optional>
#include <variant>

#include "model/formula.hpp"

// What a config of the command target holds in place of programs.
namespace ksweep {

/// Text with the values of expressions put in.
using Template = std::vector<std::variant<std::string, Formula>>;

/// In templates: a fresh folder for each distinct build.
inline constexpr const char* build_folder_name = "build_folder";

struct CommandSpec {
  std::vector<Template> command{};
  std::vector<Template> build{};  ///< Empty where there is none, like `check`.
  std::vector<Template> check{};
  std::vector<std::pair<std::string, Template>> environment{};
};

/// How a run of a command becomes a time.
struct CommandTiming {
  std::string pattern{};  ///< For kernels' names, or with a group for the figure in its output.
  bool reads_output = false;
  std::size_t skip = 0;  ///< Launches of each kernel, or figures.
  double unit_us = 1;
  bool is_rate = false;       ///< The figure counts per `unit_us`.
  std::size_t most_runs = 8;  ///< Of one variant, in a race and again as a finalist.
  std::size_t calls = 0;      ///< How often a run does the timed work; 0 where it is not stated.
  bool calls_vary = false;    ///< The command chooses how often, so counts say nothing.
};

/// Each throws InputError.
std::string fill_in(const Template& text, const Scope& scope);
Strings fill_in(const std::vector<Template>& words, const Scope& scope);

std::vector<const Formula*> formulas_of(const std::vector<Template>& words);

}  // namespace ksweep

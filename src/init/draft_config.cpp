#include "init/draft_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "init/draft_arguments.hpp"
#include "results/json_values.hpp"

namespace ksweep {
namespace {

std::string json_text(const std::string& text) { return one_line(text); }

std::string block_of(const std::vector<Line>& lines, std::size_t depth,
                     std::string_view brackets = "{}") {
  const std::string indent(2 * depth, ' ');
  std::string text = {brackets[0], '\n'};
  for (const Line& line : lines) {
    text += fmt::format("{}  {}{}{}\n", indent, line.text, &line == &lines.back() ? "" : ",",
                        !line.todo.empty()  ? "  // TODO: " + line.todo
                        : line.note.empty() ? ""
                                            : "  // " + line.note);
  }
  return text + indent + brackets[1];
}

class Drafter {
 public:
  Drafter(const SourceOutline& outline, const Signature& kernel, BuildSetup setup)
      : outline_(&outline), kernel_(&kernel), setup_(std::move(setup)), arguments_(outline) {
    add_template_parameters();
    for (const Declaration& macro : outline.open_macros) add_knob(macro, {});
    arguments_.draft(kernel);
  }

  std::string config() const {
    return fmt::format(
        R"(// A kernel config for ksweep. Go through each TODO; `ksweep check` then tries it without a GPU.
{{
  "$schema": ".ksweep/kernel.schema.json",
  "format": 1,
  "name": {name},
  // Axes and their defaults. The sweep lists the values to measure.
  "shape": {shape},
  "define": {{
    "elements": {count}  // TODO: how many elements a launch covers
  }},
  // Sizes count elements. A role is "in", "out", "inout" (read and written) or "scratch".
  "buffers": {buffers},
{reference}
  "implementations": {{
    {name}: {{
      {source},
      // Every combination is a variant.
      "parameters": {parameters},
      // A variant is left out where one of these is false, as in "n % ITEMS == 0".
      "require": [],
      "launch": {launch}
    }}
  }}
  // For speed-ups and GB/s, add:
  // "baseline": {{"implementation": {name}, "parameters": {{...}}}},
  // "work": {{"bytes": "8 * elements", "flops": "elements"}}
}}
)",
        fmt::arg("name", json_text(short_name(*kernel_))),
        fmt::arg("shape", block_of(arguments_.axes, 1)),
        fmt::arg("count", json_text(join(arguments_.sizes, " * "))),
        fmt::arg("buffers", block_of(arguments_.buffers, 1)), fmt::arg("reference", reference()),
        fmt::arg("source", join(source_lines(), ",\n      ")),
        fmt::arg("parameters", block_of(knobs_, 3)), fmt::arg("launch", variant_launch()));
  }

  std::string sweep(const std::string& config_file) const {
    return fmt::format(
        R"(// Where to measure the kernel. Run it with `ksweep run`.
{{
  "$schema": ".ksweep/sweep.schema.json",
  "format": 1,
  "kernel": {},
  // TODO: the shapes that your engine runs, as a grid, a list, or the path of a CSV file
  "shapes": {{"{}": {}}},
  // "layer" times it between other kernels, as an engine runs it. Also: cold, warm, steady, memset
  "cache": "layer"
}}
)",
        json_text(config_file), arguments_.sizes[0],
        arguments_.sizes.size() == 1 ? "[4096, 65536, 1048576, 16777216]" : "[1, 16, 256]");
  }

 private:
  Strings source_lines() const {
    Strings lines = {"\"source\": " + json_text(setup_.source)};
    if (!setup_.compile_commands.empty())
      lines.push_back("\"compile_commands\": " + json_text(setup_.compile_commands));
    if (setup_.uses_nvcc) lines.emplace_back(R"("compiler": "nvcc")");
    Strings folders;
    for (const std::string& folder : setup_.include_folders) folders.push_back(json_text(folder));
    if (!folders.empty()) lines.push_back(fmt::format("\"include\": [{}]", join(folders)));
    return lines;
  }

  // Switches with defaults at the end of the list mostly choose what is computed, not how.
  void add_template_parameters() {
    const auto& all = kernel_->template_parameters;
    const auto is_type = [](const Declaration& one) {
      return one.plain_type() == "typename" || one.plain_type() == "class";
    };
    std::size_t named = all.size();
    while (named > 1 && !all[named - 1].default_value.empty() &&
           (is_type(all[named - 1]) || all[named - 1].plain_type() == "bool"))
      --named;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Declaration& parameter = all[i];
      const std::string type =
          known_type(parameter.default_value) ? parameter.default_value : "float";
      if (is_type(parameter)) arguments_.template_types[parameter.name] = type;
      if (i >= named) {
        defaulted_.push_back(parameter.name);
      } else if (is_type(parameter)) {
        template_names_.push_back(arguments_.claim(parameter.name));
        arguments_.axes.push_back(
            {fmt::format("\"{}\": {}", template_names_.back(), json_text(type)),
             "a C++ type; its buffers' \"type\" must match"});
      } else {
        const auto seen = kernel_->instantiated.find(i);
        template_names_.push_back(add_knob(
            parameter, seen == kernel_->instantiated.end() ? std::set<int>() : seen->second));
      }
    }
  }

  std::string add_knob(const Declaration& knob, const std::set<int>& seen) {
    std::string name = arguments_.claim(knob.name);
    const auto constant = outline_->constants.find(knob.default_value);
    const auto given =
        constant != outline_->constants.end() ? constant->second : small_number(knob.default_value);
    const bool is_block =
        block_.empty() && (kernel_->launch_bound.empty()
                               ? (mentions_any(name, {"thread", "block_size", "blocksize"}) ||
                                  lower_case(name) == "block") &&
                                     !mentions_any(name, {"per_thread", "perthread"})
                               : kernel_->launch_bound == knob.name);
    std::set<int> numbers = is_block ? std::set{128, 256, 512} : std::set{1, 2, 4};
    if (!is_block && (given > 4 || !seen.empty())) numbers.clear();
    numbers.insert(seen.begin(), seen.end());
    if (given) numbers.insert(*given);
    const bool is_flag = knob.plain_type() == "bool";
    if (is_block) block_ = name;
    if (!is_block && !is_flag &&
        mentions_any(name, {"item", "per_thread", "perthread", "vec", "elem"}))
      per_thread_.push_back(name);
    knobs_.push_back(
        {fmt::format("\"{}\": [{}]", name,
                     is_flag ? "false, true" : fmt::format("{}", fmt::join(numbers, ", "))),
         is_flag ? "keep both only if they compute the same" : "the values to try"});
    return name;
  }

  // A long list gets a line for each argument.
  Line kernel_arguments() const {
    constexpr std::size_t most_on_a_line = 6;
    const std::vector<Line> lines = arguments_.lines_for(*kernel_);
    if (lines.size() > most_on_a_line) return {"\"args\": " + block_of(lines, 4, "[]")};
    return on_one_line(lines);
  }

  static Line on_one_line(const std::vector<Line>& arguments) {
    Strings texts;
    Strings todos;
    for (const Line& argument : arguments) {
      texts.push_back(argument.text);
      if (!argument.todo.empty()) todos.push_back(argument.todo);
    }
    return {fmt::format("\"args\": [{}]", join(texts)), join(todos, "; ")};
  }

  static std::string entry_line(const std::string& name, const Strings& arguments) {
    return "\"entry\": " + json_text(name + (arguments.empty() ? "" : "<" + join(arguments) + ">"));
  }

  std::string variant_launch() const {
    const std::string& bound = kernel_->launch_bound;
    const auto constant = outline_->constants.find(bound);
    const auto fixed =
        constant != outline_->constants.end() ? constant->second : small_number(bound);
    // Bounds that cannot be read here allow a warp at least.
    const std::string block =
        !block_.empty() ? block_ : std::to_string(fixed.value_or(bound.empty() ? 256 : 32));
    Strings per_block = per_thread_;
    per_block.insert(per_block.begin(), block);
    std::vector<Line> lines = {
        {entry_line(kernel_->name, template_names_), "",
         defaulted_.empty() ? "" : "It also takes " + join(defaulted_)},
        {"\"grid\": " + json_text(!arguments_.rows.empty() ? arguments_.rows
                                                           : fmt::format("ceil_div(elements, {})",
                                                                         join(per_block, " * "))),
         "blocks, or a list for x, y and z"}};
    if (kernel_->reads_thread_y) {
      const auto threads = small_number(block);
      const std::string warps =
          threads ? std::to_string(std::max(*threads / 32, 1)) : json_text(block + " / 32");
      lines.push_back({fmt::format(R"("block": [32, {}])", warps), "threads in x and y"});
    } else {
      lines.push_back(
          {fmt::format(R"("block": "{}")", block), block_.empty() && !fixed ? "threads" : ""});
    }
    if (kernel_->has_dynamic_shared_memory)
      lines.push_back({R"("shared_memory": 128)", "the bytes of its extern __shared__ array"});
    lines.push_back(kernel_arguments());
    return block_of(lines, 3);
  }

  std::string reference() const {
    const auto& all = outline_->kernels;
    const auto found = std::find_if(all.begin(), all.end(), [&](const Signature& one) {
      return one.name != kernel_->name && looks_like_reference(one);
    });
    Strings types;
    for (const Declaration& parameter :
         found == all.end() ? std::vector<Declaration>() : found->template_parameters)
      types.push_back(arguments_.template_types.contains(parameter.name) ? parameter.name
                      : parameter.default_value.empty()                  ? "1"
                                                                         : parameter.default_value);
    std::vector<Line> arguments = arguments_.lines_for(found == all.end() ? *kernel_ : *found);
    while (found == all.end() && !arguments.empty() &&
           !kernel_->arguments[arguments.size() - 1].default_value.empty())
      arguments.pop_back();
    const std::string launch =
        block_of({{entry_line(found == all.end() ? "reference" : found->name, types)},
                  {R"j("grid": "ceil_div(elements, 256)")j", "the reference's own launch"},
                  {R"("block": 256)"},
                  {on_one_line(arguments).text}},
                 2);
    std::vector<Line> lines;
    for (const std::string& line :
         found == all.end() ? Strings{R"("source": "reference.cu")"} : source_lines())
      lines.push_back({line});
    lines.push_back({"\"launch\": " + launch});
    const std::string text = "\"reference\": " + block_of(lines, 1) + ",";
    if (found != all.end()) return "  // Every variant must give this kernel's outputs.\n  " + text;
    std::string commented =
        "  // TODO: write a plain kernel whose outputs are right, and name it here. Until then, "
        "`run` needs\n"
        "  // --no-verify, and a wrong variant can win.";
    for (const std::string& line : split("  " + text, '\n')) commented += "\n  //" + line.substr(1);
    return commented;
  }

  const SourceOutline* outline_;
  const Signature* kernel_;
  BuildSetup setup_;
  DraftedArguments arguments_;
  std::vector<Line> knobs_;
  Strings template_names_;
  Strings defaulted_;
  std::string block_;
  Strings per_thread_;
};

}  // namespace

std::string short_name(const Signature& kernel) {
  return kernel.name.substr(kernel.name.rfind(':') + 1);
}

bool looks_like_reference(const Signature& kernel) {
  const std::string name = "_" + short_name(kernel) + "_";
  return mentions_any(name, {"reference", "_ref_", "naive", "golden"});
}

DraftedFiles draft_config(const SourceOutline& outline, const Signature& kernel,
                          const BuildSetup& setup, const std::string& config_file) {
  const Drafter drafter(outline, kernel, setup);
  return {drafter.config(), drafter.sweep(config_file)};
}

}  // namespace ksweep

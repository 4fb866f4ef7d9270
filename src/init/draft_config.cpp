#include "init/draft_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/json_values.hpp"

namespace ksweep {
namespace {

struct KnownType {
  std::string element;
  int lanes = 1;
};

std::optional<KnownType> known_type(std::string name) {
  static const std::map<std::string, std::string> elements = [] {
    std::map<std::string, std::string> all;
    for (const auto& [element, spellings] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"f64", "double"},
             {"f32", "float"},
             {"f16", "half,__half"},
             {"bf16", "__nv_bfloat16,nv_bfloat16,bfloat16"},
             {"e4m3", "__nv_fp8_e4m3"},
             {"e5m2", "__nv_fp8_e5m2"},
             {"i64", "int64_t,long,long int,long long,long long int,ptrdiff_t,ssize_t"},
             {"u64", "uint64_t,size_t,unsigned long,unsigned long long,unsigned long long int"},
             {"i32", "int,int32_t"},
             {"u32", "unsigned,unsigned int,uint,uint32_t"},
             {"i16", "short,int16_t"},
             {"u16", "unsigned short,ushort,uint16_t"},
             {"i8", "char,int8_t"},
             {"u8", "unsigned char,uchar,uint8_t"}}) {
      for (const std::string& spelling : split(spellings, ',')) all[spelling] = element;
    }
    return all;
  }();
  if (elements.contains(name)) return KnownType{elements.at(name)};
  if (!name.ends_with('2') && !name.ends_with('4')) return std::nullopt;
  const int lanes = name.back() - '0';
  name.pop_back();
  return elements.contains(name) ? std::optional(KnownType{elements.at(name), lanes})
                                 : std::nullopt;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(c & 0xFF));
  return text;
}

bool mentions_any(const std::string& name, const Strings& parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [lower = lower_case(name)](const std::string& part) {
                       return lower.find(part) != std::string::npos;
                     });
}

std::string json_text(const std::string& text) { return one_line(text); }

// A member of an object, with what is left to do about it.
struct Line {
  std::string text;
  std::string todo{};
};

std::string block_of(const std::vector<Line>& lines, std::size_t depth) {
  const std::string indent(2 * depth, ' ');
  std::string text = "{\n";
  for (const Line& line : lines) {
    text += fmt::format("{}  {}{}{}\n", indent, line.text, &line == &lines.back() ? "" : ",",
                        line.todo.empty() ? "" : "  // TODO: " + line.todo);
  }
  return text + indent + "}";
}

class Drafter {
 public:
  Drafter(const SourceOutline& outline, const Signature& kernel, std::string source)
      : outline_(&outline), kernel_(&kernel), source_(std::move(source)) {
    for (const Declaration& parameter : kernel.template_parameters)
      add_template_parameter(parameter);
    for (const Declaration& macro : outline.open_macros) add_knob(macro);
    for (const Declaration& argument : kernel.arguments) {
      if (!argument.is_pointer()) add_scalar(argument);
    }
    if (sizes_.empty()) add_size("n");
    for (const Declaration& argument : kernel.arguments) {
      if (argument.is_pointer()) add_buffer(argument);
    }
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
      "source": {source},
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
        fmt::arg("name", json_text(short_name(*kernel_))), fmt::arg("shape", block_of(axes_, 1)),
        fmt::arg("count", json_text(join(sizes_, " * "))),
        fmt::arg("buffers", block_of(buffers_, 1)), fmt::arg("reference", reference()),
        fmt::arg("source", json_text(source_)), fmt::arg("parameters", block_of(knobs_, 3)),
        fmt::arg("launch", variant_launch()));
  }

  std::string sweep(const std::string& config_file) const {
    return fmt::format(R"(// Where to measure the kernel. Run it with `ksweep run`.
{{
  "$schema": ".ksweep/sweep.schema.json",
  "format": 1,
  "kernel": {},
  // TODO: the shapes that your engine runs, as a grid, a list, or the path of a CSV file
  "shapes": {{"{}": {}}},
  // cold, warm, steady or memset
  "cache": "cold"
}}
)",
                       json_text(config_file), sizes_[0],
                       sizes_.size() == 1 ? "[4096, 65536, 1048576, 16777216]" : "[1, 16, 256]");
  }

 private:
  // Expressions have one space of names, and a few are ksweep's own.
  std::string claim(std::string name) {
    while (!taken_.insert(name).second) name += "_";
    return name;
  }

  void add_template_parameter(const Declaration& parameter) {
    const std::string kind = parameter.plain_type();
    if (kind != "typename" && kind != "class") {
      template_names_.push_back(add_knob(parameter));
      return;
    }
    const std::string type =
        known_type(parameter.default_value) ? parameter.default_value : "float";
    template_names_.push_back(claim(parameter.name));
    type_defaults_[parameter.name] = type;
    axes_.push_back({fmt::format("\"{}\": {}", template_names_.back(), json_text(type)),
                     "a C++ type; its buffers' \"type\" must match"});
  }

  std::string add_knob(const Declaration& knob) {
    std::string name = claim(knob.name);
    const std::string& given = knob.default_value;
    const bool has_number = !given.empty() && given.size() < 10 &&
                            given.find_first_not_of("0123456789") == std::string::npos;
    const bool is_block =
        block_.empty() && (kernel_->launch_bound.empty()
                               ? (mentions_any(name, {"thread", "block_size", "blocksize"}) ||
                                  lower_case(name) == "block") &&
                                     !mentions_any(name, {"per_thread", "perthread"})
                               : kernel_->launch_bound == knob.name);
    std::set<int> numbers = is_block ? std::set{128, 256, 512} : std::set{1, 2, 4};
    if (has_number && !is_block && std::stoi(given) > 4) numbers.clear();
    if (has_number) numbers.insert(std::stoi(given));
    const bool is_flag = knob.plain_type() == "bool";
    if (is_block) block_ = name;
    if (!is_block && !is_flag &&
        mentions_any(name, {"item", "per_thread", "perthread", "vec", "elem"}))
      per_thread_.push_back(name);
    knobs_.push_back(
        {fmt::format("\"{}\": [{}]", name,
                     is_flag ? "false, true" : fmt::format("{}", fmt::join(numbers, ", "))),
         is_flag ? "" : "the values to try"});
    return name;
  }

  std::string add_size(const std::string& wanted) {
    const std::string& name = sizes_.emplace_back(claim(wanted));
    axes_.push_back({fmt::format("\"{}\": {}", name, sizes_.size() <= 2 ? 1024 : 1)});
    return name;
  }

  std::optional<KnownType> type_of(const Declaration& declared) const {
    const auto given = type_defaults_.find(declared.plain_type());
    return known_type(given == type_defaults_.end() ? declared.plain_type() : given->second);
  }

  void add_scalar(const Declaration& argument) {
    const auto type = type_of(argument);
    const bool is_passable = type && type->lanes == 1 &&
                             (type->element.ends_with("32") || type->element.ends_with("64"));
    std::string& text = arguments_[argument.name];
    if (is_passable && type->element[0] != 'f') {
      text = fmt::format("{}({})", type->element, add_size(argument.name));
      return;
    }
    text = is_passable ? type->element + "(0.5)" : "i32(0)";
    argument_todos_.push_back(
        is_passable ? "the value of " + argument.name
                    : fmt::format("{} is of type {}", argument.name, argument.plain_type()));
  }

  void add_buffer(const Declaration& argument) {
    const auto type = type_of(argument);
    const int lanes = type ? type->lanes : 1;
    const bool is_input = argument.points_to_const();
    arguments_[argument.name] = argument.name;
    buffers_.push_back(
        {fmt::format(R"("{}": {{"type": "{}", "size": "{}elements", "role": "{}"}})", argument.name,
                     type ? type->element : "u8", lanes > 1 ? fmt::format("{} * ", lanes) : "",
                     is_input ? "in" : "inout"),
         fmt::format("its size{}{}", type ? "" : " and type",
                     is_input ? "" : "; \"out\" if it is only written")});
  }

  std::string arguments_of(const Signature& function) const {
    Strings texts;
    for (std::size_t i = 0; i < function.arguments.size(); ++i) {
      const Declaration& argument = function.arguments[i];
      const auto& ours = kernel_->arguments;
      const std::string& name =
          arguments_.contains(argument.name) || i >= ours.size() ? argument.name : ours[i].name;
      std::string text = arguments_.contains(name) ? arguments_.at(name) : "i32(0)";
      // The two functions may take one value in different widths.
      if (const auto type = type_of(argument);
          type && !argument.is_pointer() && text.ends_with(')'))
        text = type->element + text.substr(text.find('('));
      texts.push_back(json_text(text));
    }
    return fmt::format("\"args\": [{}]", join(texts));
  }

  static std::string entry_line(const std::string& name, const Strings& arguments) {
    return "\"entry\": " + json_text(name + (arguments.empty() ? "" : "<" + join(arguments) + ">"));
  }

  std::string variant_launch() const {
    const std::string& bound = kernel_->launch_bound;
    const bool is_fixed =
        !bound.empty() && bound.find_first_not_of("0123456789") == std::string::npos;
    const std::string block = !block_.empty() ? block_ : is_fixed ? bound : "256";
    Strings per_block = per_thread_;
    per_block.insert(per_block.begin(), block);
    return block_of(
        {{entry_line(kernel_->name, template_names_)},
         {fmt::format(R"j("grid": "ceil_div(elements, {})")j", join(per_block, " * ")),
          "blocks, or a list for x, y and z"},
         {fmt::format(R"("block": "{}")", block), block_.empty() && !is_fixed ? "threads" : ""},
         {arguments_of(*kernel_), join(argument_todos_, "; ")}},
        3);
  }

  std::string reference() const {
    const auto& all = outline_->kernels;
    const auto found = std::find_if(all.begin(), all.end(), [&](const Signature& one) {
      return one.name != kernel_->name && looks_like_reference(one);
    });
    Strings types;
    for (const Declaration& parameter :
         found == all.end() ? std::vector<Declaration>() : found->template_parameters)
      types.push_back(type_defaults_.contains(parameter.name) ? parameter.name
                      : parameter.default_value.empty()       ? "1"
                                                              : parameter.default_value);
    const std::string launch =
        block_of({{entry_line(found == all.end() ? "reference" : found->name, types)},
                  {R"j("grid": "ceil_div(elements, 256)")j", "the reference's own launch"},
                  {R"("block": 256)"},
                  {arguments_of(found == all.end() ? *kernel_ : *found)}},
                 2);
    const std::string text =
        "\"reference\": " +
        block_of({{"\"source\": " + json_text(source_)}, {"\"launch\": " + launch}}, 1) + ",";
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
  std::string source_;
  std::set<std::string> taken_ = {"elements", "device", "weight", "blocks_per_sm"};
  std::vector<Line> axes_;
  std::vector<Line> knobs_;
  std::vector<Line> buffers_;
  Strings sizes_;
  Strings template_names_;
  std::string block_;
  Strings per_thread_;
  std::map<std::string, std::string> type_defaults_;
  std::map<std::string, std::string> arguments_;
  Strings argument_todos_;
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
                          const std::string& source, const std::string& config_file) {
  const Drafter drafter(outline, kernel, source);
  return {drafter.config(), drafter.sweep(config_file)};
}

}  // namespace ksweep

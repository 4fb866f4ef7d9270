// Every command, flag and choice in the release's --help still parses.

#include <regex>

#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

struct ReleasedCommand {
  Strings required;           // Its name, and what it cannot go without.
  std::vector<Strings> uses;  // One for each spelling of each flag, and for each choice.
};

// `unit` is what the help shows after the flag, such as "PERCENT" or "TEXT:cold|warm".
std::vector<Strings> values_for(const std::string& unit) {
  if (unit.empty()) return {{}};
  if (unit.starts_with("REF x 2")) return {{"main", "."}};
  if (!unit.starts_with("TEXT:")) return {{unit.starts_with("PERCENT") ? "3%" : "3"}};
  std::vector<Strings> choices;
  for (const std::string& choice : split(split(unit.substr(5), ' ')[0], '|'))
    choices.push_back({choice});
  return choices;
}

std::vector<ReleasedCommand> released_commands() {
  const std::regex usage("Usage: ksweep ([a-z]+).*");
  const std::regex option("^  ([-a-z,0-9]+)((?: [^ ]+)*)");
  std::vector<ReleasedCommand> commands;
  const std::string help =
      try_read_file(project_file("tests/data/release/format-1/help.txt")).value();
  for (const std::string& line : split(help, '\n')) {
    std::smatch match;
    if (std::regex_match(line, match, usage)) commands.push_back({{match[1]}, {{}}});
    if (!std::regex_search(line, match, option)) continue;
    const std::string unit(trim(match[2].str()));
    const bool is_required = unit.ends_with("REQUIRED");
    for (const std::string& name : split(match[1].str(), ',')) {
      if (name == "-h" || name == "--help") continue;
      for (Strings words : values_for(unit)) {
        if (name.starts_with('-')) words.insert(words.begin(), name);
        if (!is_required) {
          commands.back().uses.push_back(words);
        } else if (!name.starts_with("--")) {
          commands.back().required.insert(commands.back().required.end(), words.begin(),
                                          words.end());
          break;
        }
      }
    }
  }
  return commands;
}

// A stray flag at the end stops the command before it runs. It must be the only complaint.
bool parses(const Sandbox& box, Strings words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
  words.emplace_back("-Z");
  return box.ksweep(words).output.find("argument was not expected: -Z") != std::string::npos;
}

TEST(ReleasedFlags, AllStillParse) {
  const Sandbox box;
  const auto commands = released_commands();
  std::size_t uses = 0;
  for (const ReleasedCommand& command : commands) {
    for (const Strings& use : command.uses) {
      EXPECT_TRUE(parses(box, command.required, use))
          << command.required[0] << " " << join(use, " ");
      ++uses;
    }
  }
  EXPECT_EQ(commands.size(), 14);
  EXPECT_EQ(uses, 171);
}

TEST(ReleasedFlags, TheCheckSeesWhatDoesNotParse) {
  const Sandbox box;
  EXPECT_FALSE(parses(box, {"tune-up"}, {}));
  for (const Strings& use : {Strings{"--gone"}, {"-q"}, {"--cache", "tepid"}, {"--seed"}})
    EXPECT_FALSE(parses(box, {"run", "sweep.json"}, use)) << use[0];
}

}  // namespace
}  // namespace ksweep::test

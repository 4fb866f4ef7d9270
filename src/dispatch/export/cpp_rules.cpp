#include "dispatch/export/cpp_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep {
namespace {

// More rules than this are found by halving, which keeps `select` quick however many there are.
constexpr std::size_t most_rules_in_a_row = 6;

// A rule, with those of its tests that no branch has settled yet.
struct OpenRule {
  const Rule* rule;
  AxisTests when;
};

// One value of a string axis, or the values of an integer axis up to `most`.
struct Branch {
  std::size_t axis;
  AxisTest test;
};

// The rules that can hold on one side of a branch, without the tests that it has settled.
std::vector<OpenRule> rules_on_side(const std::vector<OpenRule>& rules, const Branch& branch,
                                    bool inside) {
  std::vector<OpenRule> side;
  for (OpenRule rule : rules) {
    AxisTest& test = rule.when[branch.axis];
    if (const auto& text = branch.test.is) {
      if (inside ? !test.holds(*text) : test.is == text) continue;
      std::erase(test.is_not, *text);
      if (inside) test = {};
    } else {
      const std::int64_t end = branch.test.most.value_or(0);
      if (inside ? test.least > end : test.most && *test.most <= end) continue;
      if (inside && test.most >= end) test.most.reset();
      if (!inside && test.least && *test.least <= end + 1) test.least.reset();
    }
    if (test == AxisTest()) rule.when.erase(branch.axis);
    side.push_back(std::move(rule));
  }
  return side;
}

// The branch that leaves the fewest rules on its larger side, if it repeats few of them.
std::optional<Branch> best_branch(const std::vector<OpenRule>& rules) {
  struct Ends {
    std::vector<std::int64_t> least, most;
    std::map<std::string, std::size_t> only, except;
    std::size_t with_one_string = 0;
  };
  std::map<std::size_t, Ends> by_axis;
  for (const OpenRule& rule : rules) {
    for (const auto& [axis, test] : rule.when) {
      Ends& ends = by_axis[axis];
      if (test.least) ends.least.push_back(*test.least);
      if (test.most && *test.most < INT64_MAX) ends.most.push_back(*test.most);
      if (test.is) ++ends.only[*test.is];
      ends.with_one_string += test.is ? 1 : 0;
      for (const std::string& text : test.is_not) ++ends.except[text];
    }
  }
  std::optional<Branch> best;
  std::size_t fewest = rules.size() - rules.size() / 10;
  const auto consider = [&](std::size_t inside, std::size_t outside, const Branch& branch) {
    if (std::max(inside, outside) >= fewest || inside + outside > rules.size() * 5 / 4) return;
    fewest = std::max(inside, outside);
    best = branch;
  };
  for (auto& [axis, ends] : by_axis) {
    std::sort(ends.least.begin(), ends.least.end());
    std::sort(ends.most.begin(), ends.most.end());
    for (const std::int64_t end : ends.most) {
      const auto above =
          ends.least.end() - std::upper_bound(ends.least.begin(), ends.least.end(), end);
      const auto below =
          std::upper_bound(ends.most.begin(), ends.most.end(), end) - ends.most.begin();
      consider(rules.size() - above, rules.size() - below, {axis, {.most = end}});
    }
    for (const auto& [text, count] : ends.only) {
      consider(rules.size() - (ends.with_one_string - count) - ends.except[text],
               rules.size() - count, {axis, {.is = text}});
    }
  }
  return best;
}

class CppRuleWriter {
 public:
  CppRuleWriter(const DeviceTable& device, const std::vector<std::size_t>& positions,
                std::size_t first_cost, CodeWriter& writer)
      : device_(&device), positions_(&positions), first_cost_(first_cost), writer_(&writer) {}

  std::string statements(const std::vector<OpenRule>& rules, const std::string& indent) const {
    if (const auto branch =
            rules.size() > most_rules_in_a_row ? best_branch(rules) : std::nullopt) {
      const std::string inside = statements(rules_on_side(rules, *branch, true), indent + "  ");
      return fmt::format("{0}if ({1}) {{\n{2}{0}}}\n{3}", indent,
                         writer_->when({{branch->axis, branch->test}}), inside,
                         statements(rules_on_side(rules, *branch, false), indent));
    }
    std::string text;
    for (const OpenRule& rule : rules) {
      if (rule.when.empty())
        return fmt::format("{}{}return {};\n", text, indent, answer(*rule.rule));
      text += fmt::format("{}if ({}) return {};\n", indent, writer_->when(rule.when),
                          answer(*rule.rule));
    }
    return text + indent + "return -1;\n";
  }

 private:
  std::string answer(const Rule& rule) const {
    return rule.costs.empty() ? first_valid(rule) : cheapest(rule);
  }

  std::string first_valid(const Rule& rule) const {
    std::string text;
    for (const std::size_t pick : rule.picks) {
      const auto requirement = writer_->requirement_of(device_->variants[pick]);
      if (!requirement) return text + std::to_string((*positions_)[pick]);
      text += fmt::format("meets_{}(shape) ? {} : ", *requirement, (*positions_)[pick]);
    }
    return text + "-1";
  }

  std::string cheapest(const Rule& rule) const {
    Strings offers;
    for (std::size_t i = 0; i < rule.picks.size(); ++i) {
      const auto requirement = writer_->requirement_of(device_->variants[rule.picks[i]]);
      offers.push_back(fmt::format("Offer{{{}, {}, {}}}", (*positions_)[rule.picks[i]],
                                   i < rule.costs.size()
                                       ? fmt::format("cost_{}(shape)", first_cost_ + rule.costs[i])
                                       : "INT64_MAX",
                                   requirement ? fmt::format("meets_{}", *requirement) : "always"));
    }
    return fmt::format("cheapest(shape, {}, {})", writer_->surely_valid(rule, *device_),
                       join(offers));
  }

  const DeviceTable* device_;
  const std::vector<std::size_t>* positions_;
  std::size_t first_cost_;
  CodeWriter* writer_;
};

}  // namespace

std::string cpp_rules(const DeviceTable& device, const std::vector<std::size_t>& positions,
                      std::size_t first_cost, CodeWriter& writer) {
  std::vector<OpenRule> rules;
  for (const Rule& rule : device.rules) rules.push_back({&rule, rule.when});
  return CppRuleWriter(device, positions, first_cost, writer).statements(rules, "  ");
}

}  // namespace ksweep

#include <random>

#include "expr/evaluate.hpp"
#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/sandbox.hpp"

namespace ksweep::test {
namespace {

Scope sample_scope() {
  Scope scope;
  scope.set_all(
      {{"n", std::int64_t{10}}, {"layout", std::string("row")}, {"device.arch", std::int64_t{90}}});
  return scope;
}

// The value as a literal, or the error.
std::string outcome(const std::function<Expr()>& make) {
  try {
    return to_literal(evaluate(make(), sample_scope()));
  } catch (const ExprError& error) {
    return fmt::format("error: {}", error.what());
  }
}

std::string outcome(const std::string& text) {
  return outcome([&] { return parse_expression(text); });
}

TEST(Expressions, FollowC) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 + 2 * 3", "7"},
      {"10 - 4 - 3", "3"},
      {"-7 / 2", "-3"},
      {"-7 % 2", "-1"},
      {"7 / 2.0", "3.5"},
      {"1 << 2 + 1", "8"},
      {"-8 >> 1", "-4"},
      {"6 & 3 | 8 ^ 1", "11"},
      {"1 & 2 == 2", "1"},
      {"~0", "-1"},
      {"!n", "false"},
      {"1 < 2 == true", "true"},
      {"true + true", "2"},
      {"0 ? 1 : 0 ? 2 : 3", "3"},
      {"1 || 1 && 0", "true"},
      {"0x1F + 1e2", "131.0"},
      {"2.5e-1", "0.25"},
      {"layout == 'row' ? \"a\" : 'b'", "'a'"},
      {"device.arch >= 90", "true"},
      {"9007199254740993 > 9007199254740992", "true"},
      {"ceil_div(n, 4)", "3"},
      {"ceil_div(-10, 4)", "-2"},
      {"round_up(n, 8)", "16"},
      {"min(n, 3, 7)", "3"},
      {"max(n, 2.5)", "10.0"},
      {"pow2(n)", "1024"},
      {"next_pow2(n)", "16"},
      {"abs(-n)", "10"},
      {"sqrt(16)", "4.0"},
      {"0 && 1 / 0", "false"},
      {"n ? 1 : 1 / 0", "1"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(outcome(text), expected) << text;
}

TEST(Expressions, SayWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 / 0", "division by zero"},
      {"1 % 0", "division by zero"},
      {"1.0 / 0", "division by zero"},
      {"ceil_div(1, 0)", "division by zero"},
      {"9223372036854775807 + 1", "overflow"},
      {"4294967296 * 4294967296", "overflow"},
      {"(-9223372036854775807 - 1) / -1", "overflow"},
      {"-(-9223372036854775807 - 1)", "overflow"},
      {"round_up(9223372036854775807, 2)", "overflow"},
      {"1 << 63", "overflow"},
      {"1 << -1", "overflow"},
      {"pow2(64)", "overflow"},
      {"1e308 * 10", "overflow"},
      {"99999999999999999999", "overflows"},
      {"layout + 1", "'row' is a string"},
      {"layout == 1", "cannot compare"},
      {"2.5 % 2", "2.5 is a float"},
      {"n = 1", "write =="},
      {"n and n", "write &&"},
      {"n // 2", "write /"},
      {"ceildiv(n, 2)", "did you mean \"ceil_div\""},
      {"min(n)", "at least 2 arguments"},
      {"(n", "expected )"},
      {"n +", "column 4"},
      {"'open", "close the string"},
      {"010", "octal"},
      {"1.0f", "suffix"},
      {"", "expected a value"},
      {std::string(100'000, '('), "limit"},
      {std::string(100'000, '-') + "1", "limit"},
      {join(Strings(100'000, "1"), "+"), "limit"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(outcome(text), HasSubstr(expected)) << shorten(text, 50);
  }
}

Expr random_tree(std::mt19937& random, int depth) {
  const auto child = [&] { return random_tree(random, depth - 1); };
  switch (random() % (depth == 0 ? 3 : 9)) {
    case 0:
      return make_literal(static_cast<std::int64_t>(random() % 19) - 9);
    case 1:
      return random() % 4 == 0 ? make_literal(0.25 * (random() % 9)) : make_name("n");
    case 2:
      return random() % 8 == 0 ? make_literal(std::string("it's \\")) : make_literal(true);
    case 3:
      return make_operation(unary_operators.at(random() % unary_operators.size()).op, {child()});
    case 4:
      return make_operation(Op::choose, {child(), child(), child()});
    case 5:
      return make_operation(random() % 2 == 0 ? Op::ceil_div : Op::max, {child(), child()});
    default:
      return make_operation(binary_operators.at(random() % binary_operators.size()).op,
                            {child(), child()});
  }
}

TEST(Expressions, PrintedTextKeepsTheValue) {
  std::mt19937 random(1);
  int with_value = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const Expr tree = random_tree(random, 4);
    const std::string expected = outcome([&] { return Expr(tree); });
    ASSERT_EQ(outcome(to_text(tree)), expected) << to_text(tree);
    with_value += expected.starts_with("error") ? 0 : 1;
  }
  EXPECT_GT(with_value, 2500);
}

TEST(Expressions, RandomTextParsesStablyOrIsRefused) {
  const Strings tokens = {"n", "1", "0", "2.", "e",   "(", ")", "-", "<",  "=",
                          "?", ":", "'", ",",  "min", " ", "&", "!", "\\", "\xFF"};
  std::mt19937 random(2);
  int parsed = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text;
    for (auto length = random() % 7; length > 0; --length) text += tokens[random() % tokens.size()];
    std::string printed;
    try {
      printed = to_text(parse_expression(text));
    } catch (const ExprError&) {
      continue;
    }
    ++parsed;
    ASSERT_EQ(to_text(parse_expression(printed)), printed) << text;
  }
  EXPECT_GT(parsed, 500);
}

}  // namespace
}  // namespace ksweep::test
